/**
 * The keys whose deadlines were set before the log's last outage, grouped by how far they have been backdated for it.
 * There is seldom more than one group, and mostly none.
 */
export class PredatingKeys {
  readonly #groups = new Map<number, Set<string>>();

  get isEmpty(): boolean {
    return this.#groups.size === 0;
  }

  groups(): [backdatedMs: number, keys: ReadonlySet<string>][] {
    return [...this.#groups];
  }

  has(key: string): boolean {
    for (const keys of this.#groups.values()) if (keys.has(key)) return true;
    return false;
  }

  hasAnyBelow(offMs: number): boolean {
    return [...this.#groups.keys()].some((backdatedMs) => backdatedMs < offMs);
  }

  /** The key must be in no group. */
  add(key: string, backdatedMs: number): void {
    this.#groups.set(backdatedMs, (this.#groups.get(backdatedMs) ?? new Set<string>()).add(key));
  }

  delete(key: string): void {
    for (const [backdatedMs, keys] of this.#groups)
      if (keys.delete(key) && keys.size === 0) this.#groups.delete(backdatedMs);
  }

  clear(): void {
    this.#groups.clear();
  }
}
