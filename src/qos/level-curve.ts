import { SlidingWindow } from './window.ts';

const MAX_COUNT = 16;
/** A level whose count has fallen below this is unexplored again. */
const LEAST_COUNT = 0.25;
/** For this many slots after a change of level, samples update that level's offset. Later ones update the baseline. */
const LEARNING_SLOTS = 4;

/**
 * One quantity of a task as a function of its level, learned online. It is a baseline shared by all levels plus an
 * offset for each, so a drift measured at one level carries over to all. The offset of an unexplored level is
 * interpolated, or extrapolated, from the nearest explored ones.
 */
export class LevelCurve {
  readonly #baseline = new SlidingWindow();
  /** Indexed by level − 1. `count` is the decayed number of samples. */
  readonly #points: { offset: number; count: number }[];
  #level = 0;
  #slotsAtLevel = 0;

  constructor(levels: number) {
    this.#points = Array.from({ length: levels }, () => ({ offset: 0, count: 0 }));
  }

  isExplored(level: number): boolean {
    return (this.#points[level - 1]?.count ?? 0) >= LEAST_COUNT;
  }

  at(level: number): number {
    return (this.#baseline.mean ?? 0) + this.#offsetAt(level);
  }

  add(level: number, value: number): void {
    const point = this.#points[level - 1]!;
    this.#slotsAtLevel = level === this.#level ? this.#slotsAtLevel + 1 : 1;
    this.#level = level;
    if (!this.isExplored(level)) Object.assign(point, { offset: this.#offsetAt(level), count: 0 });
    const baseline = this.#baseline.mean;
    if (baseline === undefined || this.#slotsAtLevel > LEARNING_SLOTS) this.#baseline.add(value - point.offset);
    else point.offset += (value - baseline - point.offset) / Math.min(point.count + 1, this.#slotsAtLevel + 0.5);
    point.count = Math.min(MAX_COUNT, point.count + 1);
  }

  /** Decays the sample counts of all levels but the one in use. */
  forget(factor: number): void {
    for (const [index, point] of this.#points.entries()) if (index + 1 !== this.#level) point.count *= factor;
  }

  #offsetAt(level: number): number {
    if (this.isExplored(level)) return this.#points[level - 1]!.offset;
    const [below, above] = [this.#nearest(level, -1), this.#nearest(level, 1)];
    if (below && above) return this.#along(below, above, level);
    const nearest = below ?? above;
    if (!nearest) return 0;
    return this.#along(nearest, this.#nearest(nearest, below ? -1 : 1) ?? nearest, level);
  }

  #nearest(level: number, step: 1 | -1): number | undefined {
    for (let other = level + step; other >= 1 && other <= this.#points.length; other += step) {
      if (this.isExplored(other)) return other;
    }
    return undefined;
  }

  /** The line through the offsets of two levels. */
  #along(first: number, second: number, level: number): number {
    const [from, to] = [this.#points[first - 1]!.offset, this.#points[second - 1]!.offset];
    return first === second ? from : from + ((to - from) * (level - first)) / (second - first);
  }
}
