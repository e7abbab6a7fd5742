import { type Change, changeBytes } from '../events/effects.ts';
import { Deadlines } from './deadlines.ts';

/** Values and timers share one map, told apart by the first letter of their keys. */
export const VALUE = 'v';
export const TIMER = 't';

/** A function's working copy of its state. A call's changes can be undone until the next call begins. */
export class State {
  readonly #maxBytes: number;
  readonly #entries = new Map<string, Change>();
  /** It may also hold entries that have since been replaced. */
  readonly #deadlines = new Deadlines();
  readonly #touched = new Set<string>();
  readonly #undo: [string, Change | undefined][] = [];
  #bytes = 0;

  constructor(entries: Iterable<Change>, maxBytes: number) {
    this.#maxBytes = maxBytes;
    this.restore(entries);
  }

  /** Adds entries that are committed already. They count as no change, and may pass the cap. */
  restore(entries: Iterable<Change>): void {
    for (const entry of entries) this.#put(entry[0], entry);
  }

  /** The timer or expiring value that is due first. */
  get next(): Change | undefined {
    const isCurrent = (entry: Change): boolean => this.#entries.get(entry[0]) === entry;
    if (this.#deadlines.size > 2 * this.#entries.size + 64) this.#deadlines.keepOnly(isCurrent);
    while (this.#deadlines.first && !isCurrent(this.#deadlines.first)) this.#deadlines.removeFirst();
    return this.#deadlines.first;
  }

  get(key: string, nowMs: number): string | undefined {
    const entry = this.#entries.get(key);
    return entry && (entry[2] === 0 || entry[2] > nowMs) ? (entry[1] ?? undefined) : undefined;
  }

  valueKeys(nowMs: number): string[] {
    const keys = [...this.#entries.keys()];
    return keys.filter((key) => key.startsWith(VALUE) && this.get(key, nowMs) !== undefined).map((key) => key.slice(1));
  }

  set(key: string, value: string, dueMs: number): void {
    const entry: Change = [key, value, dueMs];
    const growth = changeBytes(entry) - changeBytes(this.#entries.get(key));
    if (growth > 0 && this.#bytes + growth > this.#maxBytes) {
      throw new RangeError(
        `the state would pass ${this.#maxBytes} bytes; delete keys, give them a ttl, or raise maxStateBytes`,
      );
    }
    this.#change(key, entry);
  }

  delete(key: string): void {
    if (this.#entries.has(key)) this.#change(key, undefined);
  }

  beginCall(): void {
    if (this.#undo.length > 0) this.#undo.length = 0;
  }

  undoCall(): void {
    for (let step; (step = this.#undo.pop());) this.#put(...step);
  }

  /** What has changed since this was last asked. */
  takeChanges(): Change[] {
    const changes = Array.from(this.#touched, (key): Change => this.#entries.get(key) ?? [key, null, 0]);
    this.#touched.clear();
    this.beginCall();
    return changes;
  }

  #change(key: string, entry: Change | undefined): void {
    this.#undo.push([key, this.#entries.get(key)]);
    this.#touched.add(key);
    this.#put(key, entry);
  }

  #put(key: string, entry: Change | undefined): void {
    this.#bytes += changeBytes(entry) - changeBytes(this.#entries.get(key));
    if (entry) this.#entries.set(key, entry);
    else this.#entries.delete(key);
    if (entry && entry[2] > 0) this.#deadlines.add(entry);
  }
}
