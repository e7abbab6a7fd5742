import { type Change, changeBytes } from '../events/effects.ts';
import { noteStateTraffic } from '../garbage.ts';
import { PredatingKeys } from './predating-keys.ts';

/**
 * The latest change of each key. One that never falls due is kept as its value alone, which nearly halves the memory
 * of a small key. One that does is kept as it was given, so it can be told from its replacement by identity.
 */
export class StateMap {
  /** What it counts for against `maxStateBytes`. */
  bytes = 0;
  /** While it is set, each key that changes is added to it. `clear` unsets it, since all have changed. */
  changedKeys: Set<string> | undefined;
  /** A key leaves it with its next change. */
  readonly predating = new PredatingKeys();
  readonly #entries = new Map<string, string | Change>();

  get size(): number {
    return this.#entries.size;
  }

  get(key: string): Change | undefined {
    const entry = this.#entries.get(key);
    return typeof entry === 'string' ? [key, entry, 0] : entry;
  }

  keys(): Iterable<string> {
    return this.#entries.keys();
  }

  *values(): Generator<Change> {
    for (const [key, entry] of this.#entries) yield typeof entry === 'string' ? [key, entry, 0] : entry;
  }

  entriesOf(keys: readonly string[]): Change[] {
    return keys.map((key) => this.get(key) ?? [key, null, 0]);
  }

  /** The entries as they are now, whatever changes while they are read. It copies two references a key, and no text. */
  snapshot(): Iterable<Change> {
    const [keys, entries] = [[...this.#entries.keys()], [...this.#entries.values()]];
    return (function* (): Generator<Change> {
      for (const [index, entry] of entries.entries())
        yield typeof entry === 'string' ? [keys[index] ?? '', entry, 0] : entry;
    })();
  }

  /** `backdatedMs` is given for a deadline that predates the last outage. */
  apply(change: Change, backdatedMs?: number): void {
    const [key, value, dueMs] = change;
    const bytes = changeBytes(change);
    this.bytes += bytes - changeBytes(this.get(key));
    if (value === null) this.#entries.delete(key);
    else this.#entries.set(key, dueMs === 0 ? value : change);
    this.changedKeys?.add(key);
    if (!this.predating.isEmpty) this.predating.delete(key);
    if (backdatedMs !== undefined) this.predating.add(key, backdatedMs);
    noteStateTraffic(bytes);
  }

  /** Notes that every deadline predates a new outage. */
  beginOutage(): void {
    this.predating.clear();
    for (const [key, entry] of this.#entries) if (typeof entry !== 'string') this.predating.add(key, 0);
  }

  clear(): void {
    this.#entries.clear();
    this.predating.clear();
    this.bytes = 0;
    this.changedKeys = undefined;
  }
}
