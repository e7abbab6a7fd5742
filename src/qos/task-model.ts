import { LevelCurve } from './level-curve.ts';
import { RateForecast } from './forecast.ts';
import { clamp } from './numbers.ts';
import { demandOf, type Saturation } from './overload.ts';
import type { Observation, Task } from './slot.ts';
import { SlidingWindow } from './window.ts';

/** The least assumed ratio between the costs of adjacent levels, so that a lower level always predicts less load. */
const LEAST_COST_RATIO = 1.02;
const LEAST_SECONDS = 1e-9;
/** An exploration bonus on the quality of an unexplored level, so that a promising one gets tried. */
const EXPLORATION_BONUS = 0.05;

/** The predicted load and quality of a task at `level`, at full throughput. */
export interface Transition {
  level: number;
  /** Its load, as a percentage of the node's cores. */
  nodePercent: number;
  /** Its load, as a percentage of the one core (or the CPU limit) that it can use. */
  ownPercent: number;
  quality: number;
  explored: boolean;
}

/**
 * The learned model of one task: its offered rate, and the cost and quality of an event at each level. The paper counts
 * transitions between whole states, and so must learn each input size and each amount of free CPU anew. Here a
 * transition is the product of rate and cost, which are learned separately. Until they are measured, cost and quality
 * are assumed proportional to the level.
 */
export class TaskModel {
  readonly levels: number;
  readonly #offered = new RateForecast();
  readonly #busyOverCpu = new SlidingWindow();
  /** log(core-seconds per event / level), which is constant if cost is proportional to the level. */
  readonly #cost: LevelCurve;
  /** quality − level / levels, which is 0 if quality is proportional to the level. */
  readonly #quality: LevelCurve;
  #level: number | undefined;
  #backlogSeconds = 0;

  constructor(levels: number) {
    this.levels = levels;
    this.#cost = new LevelCurve(levels);
    this.#quality = new LevelCurve(levels);
  }

  /** The standard error of its predicted load, as a share of that. */
  get uncertainty(): number {
    return this.#offered.uncertainty;
  }

  isExplored(level: number): boolean {
    return this.#cost.isExplored(level);
  }

  learn(observed: Observation, saturation: Saturation): void {
    const { level, throughput, work } = observed;
    if (throughput > 0) {
      const { perSecond, spread } = this.#offered;
      const demand = demandOf(observed, { perSecond, spread, backlogSeconds: this.#backlogSeconds }, saturation);
      this.#offered.add(demand.perSecond);
      this.#backlogSeconds = demand.backlogSeconds;
    }
    if (!work || level < 1 || level > this.levels) return;
    const coreSeconds = Math.max(LEAST_SECONDS, work.coreSecondsPerEvent);
    this.#level = level;
    this.#cost.add(level, Math.log(coreSeconds / level));
    this.#quality.add(level, work.quality - level / this.levels);
    this.#busyOverCpu.add(work.busySecondsPerEvent / coreSeconds);
  }

  forget(factor: number): void {
    this.#cost.forget(factor);
    this.#quality.forget(factor);
  }

  /**
   * A transition for each level that `task` may run at, from the lowest. A task with no measured work costs nothing.
   */
  transitions(task: Task, cores: number): Transition[] {
    // A backlog is planned to be worked off in the next slot.
    const offeredPerSecond = this.#offered.perSecond * (1 + this.#backlogSeconds);
    return this.#costs()
      .map((coreSeconds, index) => {
        const level = index + 1;
        const explored = this.isExplored(level);
        return {
          level,
          nodePercent: (100 * offeredPerSecond * coreSeconds) / cores,
          ownPercent: 100 * offeredPerSecond * coreSeconds * (this.#busyOverCpu.mean ?? 1),
          quality: clamp(this.#quality.at(level) + level / this.levels + (explored ? 0 : EXPLORATION_BONUS), 0, 1),
          explored,
        };
      })
      .slice(Math.min(task.minLevel, this.levels) - 1);
  }

  /** Core-seconds per event by level, made to increase strictly, outward from the level that was measured last. */
  #costs(): number[] {
    const seen = this.#level;
    const costs = Array.from({ length: this.levels }, (_, index) =>
      seen === undefined ? 0 : (index + 1) * Math.exp(this.#cost.at(index + 1)),
    );
    for (let at = (seen ?? 0) - 2; at >= 0; at--) costs[at] = Math.min(costs[at]!, costs[at + 1]! / LEAST_COST_RATIO);
    for (let at = seen ?? 1; at < this.levels; at++)
      costs[at] = Math.max(costs[at]!, costs[at - 1]! * LEAST_COST_RATIO);
    return costs;
  }
}
