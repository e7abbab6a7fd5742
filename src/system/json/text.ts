// Finds the parts of JSON text without parsing them, so that numbers keep their digits. The text must be valid JSON.

const [QUOTE, BACKSLASH, COMMA, COLON] = [0x22, 0x5c, 0x2c, 0x3a];

const STRING = String.raw`"[^"\\]*(?:\\.[^"\\]*)*"`;
const STRINGS_AND_SPACE = new RegExp(String.raw`(${STRING})|\s+`, 'g');

/** Strings, with their quotes, and numbers. */
export const TOKENS = new RegExp(String.raw`${STRING}|-?\d[\d.eE+-]*`, 'g');

const opens = (code: number): boolean => code === 0x7b || code === 0x5b;
const closes = (code: number): boolean => code === 0x7d || code === 0x5d;

/** The index of the quote that ends the string which opens at `start`. */
export function closingQuote(json: string, start: number): number {
  for (let end = json.indexOf('"', start + 1); end >= 0; end = json.indexOf('"', end + 1)) {
    let backslashes = 0;
    while (json.charCodeAt(end - backslashes - 1) === BACKSLASH) backslashes++;
    if (backslashes % 2 === 0) return end;
  }
  return json.length;
}

/**
 * The text of each member of an object, or each item of an array, in order. It takes any trimmed text that opens with a
 * bracket, and throws if the brackets do not close at its end. What lies between the commas is for a parser to judge.
 */
export function* membersOf(json: string): Generator<{ key: string | undefined; text: string }> {
  const isObject = json.startsWith('{');
  let key: string | undefined;
  for (let at = 1, depth = 1, start = 1; at < json.length; at++) {
    const code = json.charCodeAt(at);
    if (code === QUOTE) at = closingQuote(json, at);
    else if (opens(code)) depth++;
    else if (isObject && depth === 1 && code === COLON) {
      const quoted = json.slice(start, at).trim();
      key = quoted.includes('\\') ? String(JSON.parse(quoted)) : quoted.slice(1, -1);
      start = at + 1;
    } else if (closes(code) ? --depth === 0 : depth === 1 && code === COMMA) {
      const text = json.slice(start, at).trim();
      if (text !== '' || depth > 0 || start > 1) yield { key, text };
      if (depth === 0 && json.slice(at) === (isObject ? '}' : ']')) return;
      if (depth === 0) break;
      start = at + 1;
    }
  }
  throw new SyntaxError('the brackets of the JSON do not close at its end');
}

/** The text of each value in an object or an array, by key or index. As in `JSON.parse`, a repeated key's last wins. */
export function childrenOf(json: string): Map<string, string> {
  const children = new Map<string, string>();
  const trimmed = json.trim();
  if (!opens(trimmed.charCodeAt(0))) return children;
  for (const { key, text } of membersOf(trimmed)) children.set(key ?? String(children.size), text);
  return children;
}

/** Without the white space between its tokens. */
export function compact(json: string): string {
  return /\s/.test(json) ? json.replace(STRINGS_AND_SPACE, '$1') : json;
}

/** The text of the value at a path of keys and indexes. */
export function textAt(json: string, path: readonly string[]): string | undefined {
  let text: string | undefined = json.trim();
  for (const step of path) text = text === undefined ? undefined : childrenOf(text).get(step);
  return text;
}

/** Whether objects and arrays nest to more than `limit` levels. It takes any text, so it can guard a parser. */
export function isDeeperThan(json: string, limit: number): boolean {
  if (json.length <= 2 * limit) return false;
  for (let at = 0, depth = 0; at < json.length; at++) {
    const code = json.charCodeAt(at);
    if (code === QUOTE) at = closingQuote(json, at);
    else if (closes(code)) depth--;
    else if (opens(code) && ++depth > limit) return true;
  }
  return false;
}
