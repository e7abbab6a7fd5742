import { canBeCrowded, type Crowd, joined, NO_CROWD, stretchOf } from '../model/crowding.ts';
import type { Assignment, Space } from './space.ts';

export interface DelayTable {
  readonly seconds: Float64Array;
  readonly deviations: Float64Array;
}

export function delayTable(length: number): DelayTable {
  return { seconds: new Float64Array(length), deviations: new Float64Array(length) };
}

interface Host {
  readonly crowd: Crowd;
  readonly stretch: number;
  /** Its operators' CPU times, each by its weight in the cost. */
  readonly weightedSeconds: number;
}

const EMPTY: Host = { crowd: NO_CROWD, stretch: 0, weightedSeconds: 0 };

/** The time that operators lose to others on their nodes, kept up to date as they move. */
export class Crowds {
  /** Its part of a placement's cost. */
  costSeconds = 0;
  readonly #space: Space;
  readonly #hosts = new Map<number, Host>();
  readonly #delays: DelayTable;

  /** Undefined where no node can be crowded, so that such a search pays nothing for it. */
  static of(space: Space): Crowds | undefined {
    return space.nodes.some(canBeCrowded) ? new Crowds(space) : undefined;
  }

  private constructor(space: Space) {
    this.#space = space;
    this.#delays = delayTable(space.operatorCount);
  }

  /** Adds an operator to a node or, with `sign` −1, takes it away. */
  account(operator: number, node: number, sign: number): void {
    const [before, after] = [this.#hosts.get(node) ?? EMPTY, this.#with(operator, node, sign)];
    this.costSeconds += after.stretch * after.weightedSeconds - before.stretch * before.weightedSeconds;
    if (after.crowd.operators > 0) this.#hosts.set(node, after);
    else this.#hosts.delete(node);
    if (this.#hosts.size === 0) this.costSeconds = 0;
  }

  /** What an unassigned operator would add on a node, with `weight` for a second of its own time. */
  marginalCost(operator: number, node: number, weight: number): number {
    const before = this.#hosts.get(node);
    if (!before) return 0;
    const more = this.#space.crowdOf(operator, node);
    const stretch = stretchOf(joined(before.crowd, more), this.#space.nodes[node]!);
    return (stretch - before.stretch) * before.weightedSeconds + stretch * weight * more.cpuSeconds;
  }

  /** The operators' times, given those that they would have alone. The table is reused by the next call. */
  applied({ seconds, deviations }: DelayTable, at: Assignment): DelayTable {
    for (let operator = 0; operator < at.length; operator++) {
      const stretch = this.#hosts.get(at[operator]!)?.stretch;
      const lost = stretch ? stretch * this.#space.crowdOf(operator, at[operator]!).cpuSeconds : 0;
      this.#delays.seconds[operator] = seconds[operator]! + lost;
      this.#delays.deviations[operator] = deviations[operator]! + lost;
    }
    return this.#delays;
  }

  #with(operator: number, node: number, sign: number): Host {
    const space = this.#space;
    const before = this.#hosts.get(node) ?? EMPTY;
    const more = space.crowdOf(operator, node);
    const crowd = joined(before.crowd, more, sign);
    const weightedSeconds = before.weightedSeconds + sign * space.cost.ofOperator(operator, more.cpuSeconds);
    return { crowd, stretch: stretchOf(crowd, space.nodes[node]!), weightedSeconds };
  }
}
