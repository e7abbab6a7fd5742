// The cost-benefit rule for the objectives `Cost` and `Energy`: whether a saving is worth its moves.
import { findLink, findNode } from '../../model/cluster.ts';
import { sum } from '../../model/estimators.ts';
import type { SinkLatency } from '../../model/evaluate.ts';
import { MEASURES } from '../../model/objective.ts';
import type { Pipeline } from '../../model/pipeline.ts';
import type { PlacementProblem } from '../../model/problem.ts';
import { pricePerByteMonth, SECONDS_PER_MONTH } from '../../model/tariffs.ts';
import { type Comparison, no, type Verdict, yes } from './verdict.ts';

/** Less than this, in money a month or in watts, is not worth a move, however large a share it is. */
const LEAST_SAVING = { Cost: 0.1, Energy: 0.01 };
/** A saving must pay for the copying of state within this time. Loads change by the day, and plans with them. */
const PAYBACK_HOURS = 6;
/** The cheapest placement is often the slowest allowed. It must leave this share of each target, or noise would undo it. */
const TARGET_MARGIN = 0.1;

export interface SavingTerms {
  minGainPercent: number;
  stateBytesOf: (operator: string) => number;
}

/** Undefined under `Latency`, and where the moves neither save nor cost more than the least: latency then decides. */
export function judgeSaving(
  problem: PlacementProblem,
  comparison: Comparison,
  terms: SavingTerms,
): Verdict | undefined {
  const { before, after } = comparison;
  const { objective } = after;
  if (objective === 'Latency') return undefined;
  const { noun, of, format } = MEASURES[objective];
  const saving = of(before) - of(after);
  // Half, so that a move for latency cannot itself open the way for a saving that takes it back.
  if (saving < -LEAST_SAVING[objective] / 2) return no('NoGain', `${noun} would rise to ${format(of(after))}`);
  if (saving < LEAST_SAVING[objective]) return undefined;
  if (saving < (terms.minGainPercent / 100) * of(before)) {
    return no('GainTooSmall', `it would save less than minGainPercent (${terms.minGainPercent}%)`);
  }
  const tight = after.sinks.find(
    (sink, index) => shareOfTarget(sink) > Math.max(1 - TARGET_MARGIN, shareOfTarget(before.sinks[index])),
  );
  if (tight) {
    return no(
      'NoTargetMargin',
      `the saving would bring "${tight.name}" within ${100 * TARGET_MARGIN}% of its latency target`,
    );
  }
  const price = objective === 'Cost' ? priceOfCopying(problem, comparison, terms) : 0;
  if ((saving * PAYBACK_HOURS * 3600) / SECONDS_PER_MONTH < price) {
    return no('MoveTooCostly', `copying the state would cost ${format(price)}, more than ${PAYBACK_HOURS} hours save`);
  }
  return yes(`${objective}Saving`, `${noun} should go from ${format(of(before))} to ${format(of(after))}`);
}

/** The pipeline to search on, so that the plan that is found has the margin. Under `Latency` it is as it was. */
export function withTargetMargin(pipeline: Pipeline): Pipeline {
  if ((pipeline.policy.objective ?? 'Latency') === 'Latency') return pipeline;
  const operators = pipeline.operators.map(({ latencyTargetSeconds: seconds, ...operator }) => ({
    ...operator,
    latencyTargetSeconds: seconds && (1 - TARGET_MARGIN) * seconds,
  }));
  return { ...pipeline, operators };
}

function shareOfTarget(sink: SinkLatency | undefined): number {
  return sink?.targetSeconds ? (sink.percentileSeconds ?? sink.seconds) / sink.targetSeconds : 0;
}

function priceOfCopying({ cluster }: PlacementProblem, { migrations }: Comparison, terms: SavingTerms): number {
  const siteOf = (node: string): string => findNode(cluster, node)?.site ?? '';
  return sum(
    migrations.map(({ operator, from, to }) => {
      const link = findLink(cluster, siteOf(from), siteOf(to));
      return link ? (terms.stateBytesOf(operator) * pricePerByteMonth(link)) / SECONDS_PER_MONTH : 0;
    }),
  );
}
