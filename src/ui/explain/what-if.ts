// What some moves would do, by the model and the rules that the controller itself goes by.
import type { Evaluation } from '../../model/evaluate.ts';
import { gainOf, judgeMoves, NO_MARGIN, type Verdict } from '../../policy/decide/cost-benefit.ts';
import { JUDGING_MARGIN, type LoadMargin, PLANNING_MARGIN, withLoadMargin } from '../../policy/estimate/hysteresis.ts';
import { evaluateWithStranded } from '../../policy/estimate/stranded.ts';
import { withMoves } from '../../policy/state.ts';
import type { Move, Note, Seconds } from '../view.ts';
import { bounded, type Situation } from './situation.ts';

export interface WhatIf {
  migrations: Move[];
  /** Whether no constraint forbids them. */
  allowed: boolean;
  /** `Held` and `Avoided` pass with time; the others are the model's constraints. */
  violations: { constraint: string; subject: string; message: string }[];
  startSeconds: Seconds;
  aggregateLatencySeconds: Seconds;
  /** In the app's objective. */
  gainPercent: number | null;
  /** Without the agents' traffic, which no move changes. */
  startCostPerMonth: number;
  costPerMonth: number;
  sinks: {
    name: string;
    startSeconds: Seconds;
    latencySeconds: Seconds;
    targetSeconds?: number;
    percentile?: number;
    percentileSeconds?: Seconds;
  }[];
  /** Whether the controller would think them worth making. Absent when they are forbidden. */
  verdict?: Note & { worthwhile: boolean };
}

/** Each move must name an operator that has a node, and a node of the topology. */
export function whatIf(situation: Situation, wishes: readonly Omit<Move, 'from'>[]): WhatIf {
  const { problem, present: before } = situation;
  const migrations = wishes
    .map(({ operator, to }) => ({ operator, from: problem.start.get(operator) ?? '', to }))
    .filter(({ from, to }) => from !== to);
  const after = situation.evaluate(migrations);
  // What is broken already, and gets no worse, forbids nothing.
  const broken = after.violations.filter(
    ({ constraint, subject, overload, message }) =>
      !before.violations.some(
        (old) =>
          old.constraint === constraint &&
          old.subject === subject &&
          (old.overload > overload || old.message === message),
      ),
  );
  const violations = [
    ...broken.map(({ constraint, subject, message }) => ({ constraint, subject, message })),
    ...migrations.flatMap((move) => restraintOn(situation, move)),
  ];
  const allowed = violations.length === 0;
  return {
    migrations,
    allowed,
    violations,
    startSeconds: bounded(before.aggregateLatencySeconds),
    aggregateLatencySeconds: bounded(after.aggregateLatencySeconds),
    gainPercent: bounded(gainOf({ before, after })),
    startCostPerMonth: before.costPerMonth,
    costPerMonth: after.costPerMonth,
    sinks: after.sinks.map(({ name, seconds, targetSeconds, percentile, percentileSeconds }, index) => ({
      name,
      startSeconds: bounded(before.sinks[index]?.seconds ?? Infinity),
      latencySeconds: bounded(seconds),
      targetSeconds,
      percentile,
      percentileSeconds: percentileSeconds && bounded(percentileSeconds),
    })),
    verdict: allowed ? verdictOn(situation, migrations) : undefined,
  };
}

function restraintOn(situation: Situation, { operator, to }: Move): WhatIf['violations'] {
  const { held } = situation.seen(operator);
  if (held !== undefined)
    return [{ constraint: 'Held', subject: operator, message: `"${operator}" cannot move: ${held}` }];
  const node = situation.nodes.get(to);
  const why = node && situation.whyShunned(operator, node);
  return why ? [{ constraint: 'Avoided', subject: operator, message: `"${operator}" is kept off ${to}: ${why}` }] : [];
}

/** As the controller does, it judges above the mean load, and asks that the new placement fit at a higher one still. */
function verdictOn(situation: Situation, migrations: Move[]): Verdict {
  const { problem, facts } = situation;
  const variations = new Map(facts.operators.map(({ name, loadVariation }) => [name, loadVariation]));
  const evaluateAt = (margin: LoadMargin, moves: Move[]): Evaluation => {
    const isStranded = (name: string): boolean =>
      situation.seen(name).isStranded === true && moves.every(({ operator }) => operator !== name);
    return evaluateWithStranded(
      withLoadMargin(problem, variations, margin),
      withMoves(problem.start, moves),
      isStranded,
    );
  };
  const comparison = {
    before: evaluateAt(JUDGING_MARGIN, []),
    after: evaluateAt(JUDGING_MARGIN, migrations),
    migrations,
  };
  const verdict = judgeMoves(problem, comparison, facts, (name) => situation.seen(name).stateBytes ?? 0);
  const overloadAtPeak = (moves: Move[]): number => evaluateAt(PLANNING_MARGIN, moves).standing.overload;
  return verdict.worthwhile && overloadAtPeak(migrations) > overloadAtPeak([]) ? NO_MARGIN : verdict;
}
