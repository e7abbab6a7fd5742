import { weightsInLatencyOf } from '../../model/flow.ts';
import type { Random } from '../../model/random.ts';
import type { State } from '../state.ts';
import { TUNING } from './tuning.ts';

// Multiples of the placement's whole cost, so that each criterion outweighs all that rank below it.
const DISPLACED_PENALTY = 1e5;
const OVERLOAD_PENALTY = 1e9;

/**
 * The weights of a penalty function: one additive cost that tree DP minimises in place of the lexicographic ranking.
 * Latency targets and the limit on migrations are not additive over operators, so their weights are drawn at random for
 * each action. The exact ranking then judges the result.
 */
export class Penalties {
  /** The weight of one second at each operator, and on each stream. */
  readonly operators: Float64Array;
  readonly streams: Float64Array;
  /** A random cost for each operator placed at a site, by site. It leads restarts to different local optima. */
  readonly perturbation: Float64Array;
  /** The penalty on each migration. */
  move = 0;
  /** The penalty on each operator that breaks its site's locality. */
  displaced = 0;
  /** The penalty on a unit of overload. It is `hardOverload`, unless `soften` has lowered it. */
  overload = 0;
  hardOverload = 0;

  readonly #state: State;
  readonly #random: Random;
  readonly #targetWeights: { operators: Float64Array; streams: Float64Array }[];
  #unit = 0;

  constructor(state: State, random: Random) {
    const { space } = state;
    this.#state = state;
    this.#random = random;
    this.operators = space.cost.operatorWeights.slice();
    this.streams = space.cost.streamWeights.slice();
    this.perturbation = new Float64Array(space.siteCount);
    this.#targetWeights = space.targets.map(({ sink }) => weightsInLatencyOf(space.flow, sink));
  }

  /** Draws the weights for the present placement. `moveShare` is a migration's penalty, as a share of the cost. */
  draw(moveShare: number): void {
    const cost = Math.max(this.#state.costSeconds, 1e-6);
    // A placement that costs no money says nothing of what a constraint is worth.
    const { mostCharge } = this.#state.space;
    this.#unit = Math.max(cost, TUNING.chargeFloor * mostCharge);
    this.move = cost * moveShare;
    this.displaced = Math.max(cost, mostCharge) * DISPLACED_PENALTY;
    this.overload = this.hardOverload = Math.max(cost, mostCharge) * OVERLOAD_PENALTY;
    if (this.#targetWeights.length > 0) this.#drawTargets();
  }

  /** Makes capacity a soft constraint, so that a group may overload a node and leave the repair to the rollout. */
  soften(): void {
    this.overload = this.#meanCost * this.#random.logUniform(TUNING.minSoftPenalty, TUNING.maxSoftPenalty);
  }

  perturb(): void {
    const most = this.#meanCost * TUNING.maxPerturbation * this.#random.next() ** 2;
    for (let site = 0; site < this.perturbation.length; site++) this.perturbation[site] = most * this.#random.next();
  }

  /** The penalty on a migration past `maxMoves`. It outweighs every other term. */
  get excessMove(): number {
    return this.hardOverload * 1e5;
  }

  get #meanCost(): number {
    return this.#unit / this.#state.space.movable.length;
  }

  /** Adds weight to the paths into some sinks with a latency target, most often to those that miss it. */
  #drawTargets(): void {
    const { space } = this.#state;
    const random = this.#random;
    this.operators.set(space.cost.operatorWeights);
    this.streams.set(space.cost.streamWeights);
    const strength = random.logUniform(0.01, 1000);
    for (const [index, target] of space.targets.entries()) {
      const { seconds } = target;
      const isMissed = this.#state.latencyFor(target) > seconds;
      if (random.next() < (isMissed ? 0.1 : 0.5)) continue;
      const weight = (this.#unit / seconds) * (isMissed ? strength : random.logUniform(0.01, 2 * strength));
      addScaled(this.operators, this.#targetWeights[index]!.operators, weight);
      addScaled(this.streams, this.#targetWeights[index]!.streams, weight);
    }
  }
}

function addScaled(sums: Float64Array, terms: Float64Array, factor: number): void {
  for (let index = 0; index < sums.length; index++) sums[index]! += factor * terms[index]!;
}
