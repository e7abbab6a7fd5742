// The cost of a placement, which is the last criterion of its `Standing`: a term for each operator and for each stream,
// summed. `evaluate`, the incremental `State`, the marginal costs of MCTS and the exact program all take their terms from
// here, so they cannot disagree on what is being minimised. The monthly bill that users see is summed in `evaluate.ts`.
import type { PlacementObjective } from '../api/spec.ts';
import type { Cluster, ClusterNode, Link } from './cluster.ts';
import { bitsPerSecond, type Flow } from './flow.ts';
import type { Pipeline } from './pipeline.ts';
import { billedBytesPerSecond, pricePerByteMonth, pricePerCoreMonth, wattsPerCore } from './tariffs.ts';

/**
 * Under `Cost` and `Energy`, one unit of money a month, or one watt, weighs this many seconds of latency. So latency only
 * breaks ties, as between the many placements that cost nothing: a whole second of it is worth a hundredth of a cent.
 */
const SECONDS_PER_UNIT = 1e4;

/**
 * Operators and streams are known by their index in the pipeline. Every cost is in seconds of latency. A *charge* is the
 * money or the power that the objective counts, converted to those; under `Latency` it is 0.
 */
export class CostModel {
  /** The weight of a second at each operator and on each stream: how many source-to-sink paths pass there (Eq. 8). */
  readonly operatorWeights: Float64Array;
  readonly streamWeights: Float64Array;
  readonly #objective: PlacementObjective;
  /** Each stream's `wanCostPerMegabit` term, were it to cross between sites. */
  readonly #wanSeconds: Float64Array;
  /** Each operator's CPU demand in cores of speed 1, and each stream's billed bytes a second. */
  readonly #work: Float64Array;
  readonly #bytes: Float64Array;

  constructor(pipeline: Pipeline, cluster: Cluster, { operators, streams }: Flow) {
    const { policy } = pipeline;
    this.operatorWeights = new Float64Array(operators.map(({ paths }) => paths));
    this.streamWeights = new Float64Array(streams.map(({ paths }) => paths));
    this.#objective = policy.objective ?? 'Latency';
    this.#wanSeconds = new Float64Array(
      streams.map((stream) => (policy.wanSecondsPerMegabit * bitsPerSecond(stream)) / 1e6),
    );
    this.#work = new Float64Array(
      pipeline.operators.map(({ profile }, index) => profile.cpuSecondsPerEvent * operators[index]!.eventsPerSecond),
    );
    this.#bytes = new Float64Array(streams.map((stream) => billedBytesPerSecond(stream, cluster)));
  }

  /** The charge for the work of one core of speed 1, on a node. */
  tariffOfNode(node: ClusterNode): number {
    if (this.#objective === 'Latency') return 0;
    return (
      (SECONDS_PER_UNIT * (this.#objective === 'Cost' ? pricePerCoreMonth(node) : wattsPerCore(node))) / node.speed
    );
  }

  /** The charge for one byte a second on a link. */
  tariffOfLink(link: Link): number {
    return this.#objective === 'Cost' ? SECONDS_PER_UNIT * pricePerByteMonth(link) : 0;
  }

  /** An operator's charge on a node of some tariff. */
  operatorCharge(operator: number, tariff: number): number {
    return this.#work[operator]! * tariff;
  }

  streamCharge(stream: number, tariff: number): number {
    return this.#bytes[stream]! * tariff;
  }

  /** An operator's term for latency, given an event's time there. A search may give its own weight, to favour a target. */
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
