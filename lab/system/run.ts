import { spawn } from 'node:child_process';
import { basename } from 'node:path';
import { Readable } from 'node:stream';

export interface RunOptions {
  input?: string | Readable;
  /** Added to this process's environment. */
  env?: NodeJS.ProcessEnv;
  cwd?: string;
}

export type Command = readonly [program: string, ...args: string[]];

export class CommandError extends Error {
  /** What it wrote to standard error, or to standard output if that was all. */
  readonly output: string;

  constructor(command: Command, ending: string, output: string) {
    const [program = '', ...args] = command[0] === 'nsenter' ? command.slice(command.indexOf('--') + 1) : command;
    super(`${[basename(program), ...args].join(' ').slice(0, 300)} ${ending}: ${output}`);
    this.output = output;
  }
}

/** Runs a command, with no shell, to its end. Returns its standard output; throws unless it succeeds. */
export function run(command: Command, { input = '', env, cwd }: RunOptions = {}): Promise<string> {
  const [program, ...args] = command;
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env } });
  let stdout = '';
  let stderr = '';
  child.stdout.setEncoding('utf8').on('data', (text: string) => (stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text: string) => (stderr += text));
  // A command may exit without reading its input; its exit status then reports the failure.
  child.stdin.on('error', () => undefined);
  if (input instanceof Readable) input.pipe(child.stdin);
  else child.stdin.end(input);
  return new Promise((resolve, reject) => {
    child.on('error', reject);
    child.on('close', (status, signal) => {
      if (status === 0) resolve(stdout);
      else reject(new CommandError(command, signal ? `got ${signal}` : 'failed', stderr.trim() || stdout.trim()));
    });
  });
}

/**
 * Wraps a command whose timing must not suffer on a busy machine. It needs root, and a session of its own: where the
 * kernel schedules by session, it is the session's niceness that counts.
 */
export function urgently(command: Command): Command {
  return ['sh', '-c', 'echo -20 >/proc/self/autogroup; exec nice -n -20 "$@"', 'sh', ...command];
}

/** Runs a command on this process's terminal and returns its exit status. */
export function runAttached(
  [program, ...args]: Command,
  { env, cwd }: Omit<RunOptions, 'input'> = {},
): Promise<number> {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env }, stdio: 'inherit' });
  const end = (): boolean => child.kill();
  process.once('exit', end);
  return new Promise<number>((resolve, reject) => {
    child.on('error', reject).on('exit', (status) => resolve(status ?? 1));
  }).finally(() => process.off('exit', end));
}
