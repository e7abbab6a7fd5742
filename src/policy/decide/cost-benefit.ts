// Whether a plan is worth its moves.
import type { Migration } from '../../api/progress.ts';
import type { PlacementPolicy } from '../../api/spec.ts';
import { formatSeconds } from '../../api/units.ts';
import { findLink, findNode } from '../../model/cluster.ts';
import { sum } from '../../model/estimators.ts';
import type { Evaluation } from '../../model/evaluate.ts';
import type { PlacementProblem } from '../../model/problem.ts';
import { EPSILON } from '../../model/standing.ts';
import type { Note } from '../decision.ts';

/** How long an operator's events wait while it changes hands. A workload is stopped and started. */
const PAUSE_SECONDS = { managed: 0.5, workload: 5 };
/** A gain must make up for those pauses within this time. */
const PAYBACK_SECONDS = 1800;
/** While nothing is feasible, a plan must take at least this share off the overload. */
const LEAST_RELIEF = 0.25;

export interface Comparison {
  before: Evaluation;
  after: Evaluation;
  migrations: readonly Migration[];
}

export interface Verdict extends Note {
  worthwhile: boolean;
}

/** The fall in aggregate latency. From an unstable placement to a stable one it is 100. */
export function gainPercent(beforeSeconds: number, afterSeconds: number): number {
  if (beforeSeconds === afterSeconds) return 0;
  return Math.max(-100, 100 * (1 - afterSeconds / beforeSeconds));
}

/** Overload counts first, then locality, then targets, then the aggregate latency. */
export function judge(
  problem: PlacementProblem,
  comparison: Comparison,
  { minGainPercent }: Pick<PlacementPolicy, 'minGainPercent'>,
  stateBytesOf: (operator: string) => number = () => 0,
): Verdict {
  const yes = (reason: string, message: string): Verdict => ({ worthwhile: true, reason, message });
  const no = (reason: string, message: string): Verdict => ({ worthwhile: false, reason, message });
  const { before, after, migrations } = comparison;
  const [was, will] = [before.standing, after.standing];

  const [violation] = before.violations;
  if (violation) {
    return will.overload <= (1 - LEAST_RELIEF) * was.overload
      ? yes('Overload', violation.message)
      : no('NoFeasiblePlacement', 'no placement was found that relieves the overload');
  }
  const isWorse = will.overload > 0 || will.displaced > was.displaced;
  if (migrations.length === 0 || isWorse) return no('Optimal', 'no better placement was found');
  if (will.displaced < was.displaced) return yes('Locality', "a site's own loop has room there");

  const share = minGainPercent / 100;
  if (was.lateness > 0 && (will.lateness === 0 || was.lateness - will.lateness >= Math.max(share, EPSILON))) {
    return yes('LatencyTarget', `a sink misses its latency target, and ${change(comparison)}`);
  }
  if (will.lateness > was.lateness + EPSILON) return no('Optimal', 'no better placement was found');

  const gainSeconds = was.costSeconds - will.costSeconds;
  if (gainSeconds <= 0 || gainSeconds < share * was.costSeconds) {
    return no('GainTooSmall', `the best plan found gains less than minGainPercent (${minGainPercent}%)`);
  }
  if (gainSeconds * PAYBACK_SECONDS < sum(migrations.map((move) => delayOf(problem, before, move, stateBytesOf)))) {
    return no('MoveTooCostly', `the gain would not repay the moves within ${formatSeconds(PAYBACK_SECONDS)}`);
  }
  return yes('LatencyGain', change(comparison));
}

function change({ before, after }: Comparison): string {
  const [from, to] = [before.aggregateLatencySeconds, after.aggregateLatencySeconds];
  return `aggregate latency should go from ${formatSeconds(from)} to ${formatSeconds(to)}`;
}

/** The aggregate latency that a move adds, summed over time: for the length of the pause, events wait half of it. */
function delayOf(
  { pipeline, cluster }: PlacementProblem,
  { operators }: Evaluation,
  { operator, from, to }: Migration,
  stateBytesOf: (operator: string) => number,
): number {
  const index = operators.findIndex(({ name }) => name === operator);
  const link = findLink(cluster, findNode(cluster, from)?.site ?? '', findNode(cluster, to)?.site ?? '');
  const copySeconds = link ? (8 * stateBytesOf(operator)) / link.bitsPerSecond : 0;
  const pauseSeconds = PAUSE_SECONDS[pipeline.operators[index]?.kind === 'workload' ? 'workload' : 'managed'];
  return ((operators[index]?.paths ?? 1) * (pauseSeconds + copySeconds) ** 2) / 2;
}
