// Chooses every task's knobs from the learned models. Each piece (one app's tasks on this node) gets a max-min fair
// share of the CPU. Within a piece, the knob that it prefers is given up last.
import type { Transition } from './task-model.ts';
import { clamp, sum } from './numbers.ts';
import { greedy, type LevelProblem, type Policy } from './policy.ts';
import { BAND_PERCENT } from './region.ts';
import { headroomReward, qualityThroughputReward } from './reward.ts';
import { maxMinShares } from './fair-share.ts';
import type { Action, Preference } from './slot.ts';

/** Noise in the headroom above this many points widens the hysteresis. */
const CALM_PERCENT = 1.5;
/** The weight of Eq. 2 relative to Eq. 3. At the edge of the band it outweighs any one level. */
const HEADROOM_WEIGHT = 0.002;
/** With little noise, the least gain in reward that justifies changing levels that still fit. */
const LEAST_GAIN = 0.002;
/** The load may be this many standard errors over its estimate. The band takes some points of that; the rest is kept free. */
const SAFETY = { errors: 2, withinBandPercent: 3, maxPercent: 10 };

export interface TaskProjection {
  id: string;
  transitions: Transition[];
  /** The one of `transitions` that is in force. */
  current: Transition;
  /** The standard error of its predicted load, as a share of that. */
  uncertainty: number;
}

export interface ChainProjection {
  floor: number;
  /** The throughput in force. */
  throughput: number;
  tasks: TaskProjection[];
}

export interface PieceProjection {
  prefer: Preference;
  chains: ChainProjection[];
}

/** The node's predicted load in the next slot, for the knobs in force and for every other level. */
export interface Projection {
  targetPercent: number;
  /** What everything but the tasks takes of the node. */
  otherPercent: number;
  /** The mean absolute error of the predicted headroom. */
  noisePercent: number;
  pieces: PieceProjection[];
}

/** Margins that keep levels from flapping. */
interface Hysteresis {
  /** How many points a level may exceed its budget by: to be chosen, and (more) to be kept. */
  takePercent: number;
  keepPercent: number;
  leastGain: number;
}

/** An uncertain load is given less room to exceed its budget, and must promise more before its levels change. */
function hysteresisFor(noisePercent: number, errorPercent: number): Hysteresis {
  const widening = clamp(noisePercent - CALM_PERCENT, 0, 0.4 * BAND_PERCENT);
  return {
    takePercent: 0.2 * BAND_PERCENT - widening - errorPercent / 2,
    keepPercent: 0.5 * BAND_PERCENT + widening - errorPercent,
    leastGain: LEAST_GAIN * (1 + widening + errorPercent / 2) ** 2,
  };
}

/** The headroom that is expected under the knobs in force. */
export function expectedHeadroomPercent({ otherPercent, pieces }: Projection): number {
  const chains = pieces.flatMap((piece) => piece.chains);
  const own = chains.flatMap(({ throughput, tasks }) => tasks.map(({ current }) => throughput * current.ownPercent));
  return 100 - Math.max(otherPercent + loadPercent(chains), ...own);
}

export function actionsOf(projection: Projection): Map<string, Action> {
  return new Map(
    projection.pieces
      .flatMap(({ chains }) => chains)
      .flatMap(({ throughput, tasks }) => tasks.map(({ id, current }) => [id, { level: current.level, throughput }])),
  );
}

/** Chooses the knobs for the next slot, and returns the projection with them in force. */
export function plan(projection: Projection, policy: Policy): Projection {
  const errorPercent = errorPercentOf(projection);
  const limitPercent = 100 - projection.targetPercent - safetyPercent(projection);
  const waiting = projection.pieces
    .map((piece) => {
      const planner = new PiecePlanner(
        piece,
        limitPercent,
        hysteresisFor(projection.noisePercent, errorPercent),
        policy,
      );
      return { piece, planner, least: planner.leastPercent(), most: planner.mostPercent(), weight: 1 };
    })
    .sort((first, second) => first.most - second.most);
  const marginShare = 1 / Math.max(1, waiting.filter(({ least, most }) => least < most).length);

  // Levels are coarse, so what one piece cannot use of its share passes to the larger ones after it.
  let leftPercent = limitPercent - projection.otherPercent;
  const planned = new Map<PieceProjection, PieceProjection>();
  for (const [index, { piece, planner }] of waiting.entries()) {
    const [budgetPercent = 0] = maxMinShares(waiting.slice(index), leftPercent);
    const chains = planner.within(budgetPercent, marginShare);
    planned.set(piece, { ...piece, chains });
    leftPercent -= loadPercent(chains);
  }
  return { ...projection, pieces: projection.pieces.map((piece) => planned.get(piece)!) };
}

/** The headroom that is kept beyond the target while the load is uncertain, as after a drift at a low rate. */
export function safetyPercent(projection: Projection): number {
  return clamp(SAFETY.errors * errorPercentOf(projection) - SAFETY.withinBandPercent, 0, SAFETY.maxPercent);
}

/** The standard error of the predicted headroom. The tasks of a chain see the same events, so their errors add up. */
function errorPercentOf({ pieces }: Projection): number {
  const errors = pieces
    .flatMap(({ chains }) => chains)
    .map(({ throughput, tasks }) => ({
      node: throughput * sum(tasks, ({ current, uncertainty }) => uncertainty * current.nodePercent),
      own: throughput * Math.max(...tasks.map(({ current, uncertainty }) => uncertainty * current.ownPercent)),
    }));
  return Math.max(Math.hypot(...errors.map(({ node }) => node)), ...errors.map(({ own }) => own));
}

function loadPercent(chains: ChainProjection[]): number {
  return sum(chains, ({ throughput, tasks }) => throughput * sum(tasks, ({ current }) => current.nodePercent));
}

function atLevels(chains: ChainProjection[], pick: (task: TaskProjection) => Transition): ChainProjection[] {
  return chains.map((chain) => ({ ...chain, tasks: chain.tasks.map((task) => ({ ...task, current: pick(task) })) }));
}

const lowest = (task: TaskProjection): Transition => task.transitions[0]!;
const highest = (task: TaskProjection): Transition => task.transitions.at(-1)!;

class PiecePlanner {
  readonly #prefer: Preference;
  readonly #policy: Policy;
  readonly #hysteresis: Hysteresis;
  /** The highest load allowed on the one core that a task can use. */
  readonly #ownLimitPercent: number;
  /** The chains at the throughput for which levels are chosen, with only the levels that fit a task's own core. */
  readonly #chains: ChainProjection[];

  constructor({ prefer, chains }: PieceProjection, ownLimitPercent: number, hysteresis: Hysteresis, policy: Policy) {
    this.#hysteresis = hysteresis;
    this.#prefer = prefer;
    this.#policy = policy;
    this.#ownLimitPercent = ownLimitPercent;
    this.#chains = atLevels(chains, lowest).map((cheapest, index) => {
      const throughput = prefer === 'Quality' ? cheapest.floor : this.#ceiling(cheapest);
      return { ...cheapest, throughput, tasks: chains[index]!.tasks.map((task) => this.#fitting(task, throughput)) };
    });
  }

  leastPercent(): number {
    return loadPercent(atLevels(this.#chains, lowest).map((chain) => ({ ...chain, throughput: chain.floor })));
  }

  mostPercent(): number {
    return loadPercent(this.#best());
  }

  within(budgetPercent: number, marginShare: number): ChainProjection[] {
    if (budgetPercent >= this.mostPercent()) return this.#best();
    const cheapest = atLevels(this.#chains, lowest);
    if (loadPercent(cheapest) >= budgetPercent) return this.#fill(cheapest, budgetPercent);
    const chains = this.#chooseLevels(budgetPercent, marginShare);
    return this.#prefer === 'Quality' ? this.#fill(chains, budgetPercent) : chains;
  }

  #best(): ChainProjection[] {
    return this.#fill(atLevels(this.#chains, highest), Infinity);
  }

  #fitting(task: TaskProjection, throughput: number): TaskProjection {
    const transitions = task.transitions.filter(({ level, ownPercent }, index) => {
      const margin = level <= task.current.level ? this.#hysteresis.keepPercent : this.#hysteresis.takePercent;
      return index === 0 || throughput * ownPercent <= this.#ownLimitPercent + margin;
    });
    return { ...task, transitions };
  }

  /** The highest throughput at which no task of the chain exceeds the limit on its own core. */
  #ceiling({ floor, tasks }: ChainProjection): number {
    const busiestPercent = Math.max(...tasks.map(({ current }) => current.ownPercent));
    return busiestPercent > this.#ownLimitPercent ? clamp(this.#ownLimitPercent / busiestPercent, floor, 1) : 1;
  }

  /**
   * Sets the throughputs that use up the budget. It replaces the paper's stepping in regions A and C by a direct
   * solution.
   */
  #fill(chains: ChainProjection[], budgetPercent: number): ChainProjection[] {
    const claims = chains.map((chain, index) => ({
      least: chain.floor,
      most: this.#prefer === 'Quality' ? this.#ceiling(chain) : this.#chains[index]!.throughput,
      weight: sum(chain.tasks, ({ current }) => current.nodePercent),
    }));
    return maxMinShares(claims, budgetPercent).map((throughput, index) => ({ ...chains[index]!, throughput }));
  }

  #chooseLevels(budgetPercent: number, marginShare: number): ChainProjection[] {
    const best = atLevels(this.#chains, highest);
    if (loadPercent(best) <= budgetPercent) return best;

    const tasks = this.#chains.flatMap((chain) => chain.tasks);
    const problem = this.#problem(budgetPercent, marginShare);
    const isKnown = tasks.some(({ transitions }) => transitions.filter(({ explored }) => explored).length > 1);
    const picks = (isKnown ? this.#policy : greedy)(problem);

    const kept = tasks.map(({ transitions, current }) => transitions.indexOf(current));
    const mayKeep =
      !kept.includes(-1) && loadPercent(this.#chains) <= budgetPercent + marginShare * this.#hysteresis.keepPercent;
    if (mayKeep && rewardOf(problem, kept) + this.#hysteresis.leastGain >= rewardOf(problem, picks))
      return this.#chains;
    const picked = new Map(tasks.map((task, index) => [task, task.transitions[picks[index]!]!]));
    return atLevels(this.#chains, (task) => picked.get(task)!);
  }

  #problem(budgetPercent: number, marginShare: number): LevelProblem {
    const count = sum(this.#chains, ({ tasks }) => tasks.length);
    const stages = this.#chains.flatMap(({ throughput, tasks }) =>
      tasks.map(({ transitions, current }) => ({
        usedPercent: throughput * current.nodePercent,
        choices: transitions.map(({ nodePercent, quality }) => ({
          costPercent: throughput * nodePercent,
          reward: qualityThroughputReward(this.#prefer, throughput, quality) / count,
        })),
      })),
    );
    // Budget that the levels leave unused is not penalised if a higher throughput can use it.
    const growth = this.#prefer === 'Quality' ? 1 / Math.min(...this.#chains.map(({ floor }) => floor)) : 1;
    const finalReward = (spentPercent: number): number => {
      const excess = budgetPercent - clamp(budgetPercent, spentPercent, growth * spentPercent);
      // Past the band the penalty stops growing: no level is given up merely to burn CPU.
      return HEADROOM_WEIGHT * headroomReward(Math.min(excess, BAND_PERCENT));
    };
    return { stages, limitPercent: budgetPercent + marginShare * this.#hysteresis.takePercent, finalReward };
  }
}

function rewardOf({ stages, finalReward }: LevelProblem, picks: number[]): number {
  const choices = stages.map((stage, index) => stage.choices[picks[index]!]!);
  return sum(choices, ({ reward }) => reward) + finalReward(sum(choices, ({ costPercent }) => costPercent));
}
