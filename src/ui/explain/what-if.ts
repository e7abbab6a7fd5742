// What some moves would do, by the model and the rules that the controller itself goes by.
import { gainPercent, judge } from '../../policy/decide/cost-benefit.ts';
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
  gainPercent: number | null;
  sinks: { name: string; startSeconds: Seconds; latencySeconds: Seconds; targetSeconds?: number }[];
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
    gainPercent: bounded(gainPercent(before.aggregateLatencySeconds, after.aggregateLatencySeconds)),
    sinks: after.sinks.map(({ name, seconds, targetSeconds }, index) => ({
      name,
      startSeconds: bounded(before.sinks[index]?.seconds ?? Infinity),
      latencySeconds: bounded(seconds),
      targetSeconds,
    })),
    verdict: allowed ? verdictOn(situation, after, migrations) : undefined,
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

/** `judge` speaks of the best plan of a search, so its refusals are put in other words. */
function verdictOn(
  { problem, present, facts }: Situation,
  after: Situation['present'],
  migrations: Move[],
): WhatIf['verdict'] {
  const verdict = judge(problem, { before: present, after, migrations }, facts);
  const no = (reason: string, message: string): WhatIf['verdict'] => ({ worthwhile: false, reason, message });
  if (verdict.worthwhile || verdict.reason === 'MoveTooCostly') return verdict;
  if (migrations.length === 0) return no('NoChange', 'nothing would move');
  if (!present.feasible) return no('NoRelief', 'it would not relieve the overload');
  const [was, will] = [present.standing, after.standing];
  if (will.displaced > was.displaced) return no('Locality', "it would take a site's own loop off that site");
  if (will.lateness > was.lateness) return no('LatencyTarget', 'a sink would miss its latency target by more');
  if (will.costSeconds >= was.costSeconds) return no('NoGain', 'it would gain nothing');
  return no('GainTooSmall', `it would gain less than minGainPercent (${facts.minGainPercent}%)`);
}
