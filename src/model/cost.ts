// The cost of a placement, which is the last criterion of its `Standing`: a term for each operator and for each stream,
// summed. `evaluate`, the incremental `State`, the marginal costs of MCTS and the exact program all take their terms from
// here, so they cannot disagree on what is being minimised.
import { bitsPerSecond, type Flow } from './flow.ts';
import type { Pipeline } from './pipeline.ts';

/** Operators and streams are known by their index in the pipeline. Every cost is in seconds of latency. */
export class CostModel {
  /** The weight of a second at each operator and on each stream: how many source-to-sink paths pass there (Eq. 8). */
  readonly operatorWeights: Float64Array;
  readonly streamWeights: Float64Array;
  /** Each stream's `wanCostPerMegabit` charge, were it to cross between sites. */
  readonly #wanSeconds: Float64Array;

  constructor({ policy }: Pipeline, { operators, streams }: Flow) {
    this.operatorWeights = new Float64Array(operators.map(({ paths }) => paths));
    this.streamWeights = new Float64Array(streams.map(({ paths }) => paths));
    this.#wanSeconds = new Float64Array(
      streams.map((stream) => (policy.wanSecondsPerMegabit * bitsPerSecond(stream)) / 1e6),
    );
  }

  /** An operator's term, given an event's time there. A search may give its own weight, to favour a latency target. */
  ofOperator(operator: number, seconds: number, weight = this.operatorWeights[operator]!): number {
    return weighted(weight, seconds);
  }

  /** A stream's term, likewise. */
  ofStream(stream: number, seconds: number, crossesSites: boolean, weight = this.streamWeights[stream]!): number {
    return weighted(weight, seconds) + (crossesSites ? this.#wanSeconds[stream]! : 0);
  }
}

/** Time that is on no path costs nothing, even if it is infinite. */
function weighted(weight: number, seconds: number): number {
  return weight === 0 ? 0 : weight * seconds;
}
