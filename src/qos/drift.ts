import { sum } from './numbers.ts';

/** ε, the paper's forgetting factor: counts are multiplied by it after a drift. */
export const EPSILON = 0.55;
/** The paper's grid for throughput, and the unit in which its adjustments are counted. */
export const THROUGHPUT_STEP = 0.04;

export interface Counts {
  adjustments: number;
  unexplored: number;
}

/** The paper's two counters. Either one reaching its limit within the last `slots` slots is a concept drift. */
export class DriftDetector {
  readonly #limits: Counts;
  readonly #slots: number;
  #recent: Counts[] = [];

  constructor(limits: Counts, slots: number) {
    this.#limits = limits;
    this.#slots = slots;
  }

  /** Counts one slot. On a drift it returns true and starts afresh. */
  add(counts: Counts): boolean {
    if (this.#recent.push(counts) > this.#slots) this.#recent.shift();
    const drifted =
      sum(this.#recent, ({ adjustments }) => adjustments) >= this.#limits.adjustments ||
      sum(this.#recent, ({ unexplored }) => unexplored) >= this.#limits.unexplored;
    if (drifted) this.#recent = [];
    return drifted;
  }
}
