// Keeps the digits of numbers that a double cannot hold, such as times in nanoseconds and 64-bit ids, across a function.
// The function sees plain numbers, so its arithmetic runs. Where it writes one of them back, the digits are restored.
import { TOKENS } from './text.ts';

/** Numbers that may be beyond a double: 16 digits or more, or an exponent of three. It can match inside a string. */
const LONG_NUMBERS = /(?<![\w."-])-?(?:[\d.]{16,}(?:[eE][-+]?\d+)?|[\d.]{1,15}[eE][-+]?\d{3,})/g;

/** Matches wherever `LONG_NUMBERS` can. With no quantifier V8 skips through the text, five to ten times as fast. */
const MAY_BE_LONG = new RegExp(`${'[\\d.]'.repeat(16)}|[\\d.][eE][-+\\d]\\d\\d`);

/** Starts a string that stands for a number while JSON is parsed or written. It is random, so no data holds it. */
const MARK = `#${Math.random().toString(36).slice(2)}${Math.random().toString(36).slice(2)}:`;
const MARKED = new RegExp(`"${MARK}([^"]+)"`, 'g');

/** How many digits a double must need before it is taken, under another key, for a number that was read. */
const DISTINCTIVE_DIGITS = 15;

interface Occurrence {
  holder: object;
  key: string;
  literal: string;
}

/** The literals that gave one double. A literal is undefined where they differ. */
interface Origin {
  literal: string | undefined;
  /** All items of arrays share one key. */
  byKey: Map<string, string | undefined>;
  untagged: Occurrence[];
}

/** The long numbers that one call of a function has read. Most calls read none, and then it allocates nothing. */
export class Digits {
  /** Says so, once a number has been written with other digits than it came with. */
  rounded: string | undefined;
  #origins: Map<number, Origin> | undefined;
  #tags: Tags | undefined;

  /** As `JSON.parse`. */
  parse(json: string): unknown {
    const inexact = inexactValues(json);
    if (!inexact) return JSON.parse(json);
    const marked = json.replace(TOKENS, (token) => (inexact.has(Number(token)) ? `"${MARK}${token}"` : token));
    const found: Occurrence[] = [];
    const value: unknown = JSON.parse(marked, function (this: object, key, each: unknown) {
      if (typeof each !== 'string' || !each.startsWith(MARK)) return each;
      found.push({ holder: this, key, literal: each.slice(MARK.length) });
      return Number(each.slice(MARK.length));
    });
    for (const occurrence of found) this.#note(occurrence);
    return value;
  }

  /** As `JSON.stringify`. */
  stringify(value: unknown, indent?: number): string {
    if (!this.#origins) return JSON.stringify(value, undefined, indent);
    const restore = this.#restore.bind(this);
    function replacer(this: object, key: string, each: unknown): unknown {
      return restore(this, key, each);
    }
    return JSON.stringify(value, replacer, indent).replace(MARKED, '$1');
  }

  /** As `String`, for a number that becomes an attribute. */
  textOf(value: number): string {
    return this.#literalOf({}, '', value) ?? String(value);
  }

  /** Looks for a long whole number that a function has itself turned into text. Text is never rewritten. */
  inspect(text: string): void {
    if (!this.#origins) return;
    for (const token of text.match(LONG_NUMBERS) ?? []) {
      const origin = isUnsafe(Number(token)) ? this.#origins.get(Number(token)) : undefined;
      if (origin && origin.literal !== token && String(Number(token)) === token)
        this.rounded = `a number was rounded to ${token} when it was turned into text`;
    }
  }

  #restore(holder: object, key: string, value: unknown): unknown {
    if (typeof value === 'string') this.inspect(value);
    const literal = typeof value === 'number' ? this.#literalOf(holder, key, value) : undefined;
    return literal === undefined ? value : MARK + literal;
  }

  /** Goes by the tag, then by the key, then by the value alone. It never picks one of several that fit. */
  #literalOf(holder: object, key: string, value: number): string | undefined {
    const origin = this.#origins?.get(value);
    if (!origin) return undefined;
    const tagged = this.#tags?.get(holder, key);
    if (Number(tagged) === value) return tagged;
    // A value that stands alone has the empty key, which says nothing of where it came from.
    const byKey = key === '' && origin.literal === undefined ? undefined : origin.byKey.get(keyOf(holder, key));
    if (byKey !== undefined || !isDistinctive(value)) return byKey;
    if (origin.literal === undefined) this.rounded = `${value} went out for one of several numbers that round to it`;
    return origin.literal;
  }

  #note(occurrence: Occurrence): void {
    const { literal } = occurrence;
    const key = keyOf(occurrence.holder, occurrence.key);
    this.#origins ??= new Map();
    const origin: Origin = this.#origins.get(Number(literal)) ?? { literal, byKey: new Map(), untagged: [] };
    this.#origins.set(Number(literal), origin);
    origin.byKey.set(key, !origin.byKey.has(key) || origin.byKey.get(key) === literal ? literal : undefined);
    origin.untagged.push(occurrence);
    if (origin.literal === literal) return;
    origin.literal = undefined;
    for (const each of origin.untagged.splice(0)) (this.#tags ??= new Tags()).add(each);
  }
}

/**
 * Tells apart numbers that round to one double, as consecutive ids do. A tag is a property under a symbol:
 * `{ ...row }` copies it along with its number, and neither JSON nor `Object.keys` sees it.
 */
class Tags {
  readonly #symbols = new Map<string, symbol>();
  /** An array's indexes mean nothing once an item has been added or removed. */
  readonly #lengths = new Map<object, number>();

  add({ holder, key, literal }: Occurrence): void {
    const symbol = this.#symbols.get(key) ?? Symbol(`digits of ${key}`);
    this.#symbols.set(key, symbol);
    Reflect.set(holder, symbol, literal);
    if (Array.isArray(holder)) this.#lengths.set(holder, holder.length);
  }

  get(holder: object, key: string): string | undefined {
    if (Array.isArray(holder) && this.#lengths.get(holder) !== holder.length) return undefined;
    const symbol = this.#symbols.get(key);
    const literal: unknown = symbol && Reflect.get(holder, symbol);
    return typeof literal === 'string' ? literal : undefined;
  }
}

/** Whether a double holds all the digits of every number in this JSON. */
export function isExact(json: string): boolean {
  return inexactValues(json) === undefined;
}

/** The doubles that would be written back with other digits, or that stand for several whole numbers. */
function inexactValues(json: string): Set<number> | undefined {
  if (!MAY_BE_LONG.test(json)) return undefined;
  let values: Set<number> | undefined;
  for (const token of json.match(LONG_NUMBERS) ?? []) {
    const value = Number(token);
    if (isUnsafe(value) || (!Number.isNaN(value) && String(value) !== token)) (values ??= new Set()).add(value);
  }
  return values;
}

/** A function's own 1 or 0.1 is not the 1.0000000000000000001 that it has read under another key. */
function isDistinctive(value: number): boolean {
  const digits = value.toExponential().replace(/e.*|\D/g, '').length;
  return Number.isFinite(value) && (isUnsafe(value) || digits >= DISTINCTIVE_DIGITS);
}

function isUnsafe(value: number): boolean {
  return Math.abs(value) > Number.MAX_SAFE_INTEGER;
}

function keyOf(holder: object, key: string): string {
  return Array.isArray(holder) ? '[]' : key;
}
