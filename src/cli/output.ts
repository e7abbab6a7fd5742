// Results go to standard output, and everything else to standard error.

export interface OutputOptions {
  output: 'text' | 'yaml' | 'json';
}

/** Prints a command's result. In JSON, a number that is not finite is null. */
export function printResult({ output }: OutputOptions, json: unknown, text: () => string): void {
  process.stdout.write(`${output === 'json' ? JSON.stringify(json, undefined, 2) : printable(text())}\n`);
}

export function printProgress(message: string): void {
  process.stderr.write(`${printable(message)}\n`);
}

export function printWarning(message: string): void {
  for (const line of message.split('\n')) printProgress(`warning: ${line}`);
}

/** Escapes control characters, so that text from a file or a cluster cannot send escape sequences to the terminal. */
function printable(text: string): string {
  return text.replace(/[^\P{Cc}\n\t]/gu, (character) => `\\x${character.charCodeAt(0).toString(16).padStart(2, '0')}`);
}
