// The best plan for the present placement, and whether it is worth its moves.
import type { Migration } from '../../api/progress.ts';
import type { Evaluation } from '../../model/evaluate.ts';
import { compareStandings, type Standing } from '../../model/standing.ts';
import { whyHeld } from '../migrate/migrate.ts';
import type { Order } from './order.ts';
import { propose } from './propose.ts';
import { barredNodes } from '../migrate/backoff.ts';
import { strainedOperators, tooSlowFor } from '../estimate/qos-pressure.ts';
import { atHeight, BUSY } from '../estimate/hysteresis.ts';
import type { Turn } from '../turn.ts';
import { listNames } from '../messages.ts';
import { type Comparison, judge, type Verdict } from '../decide/cost-benefit.ts';

/** A move stays in a plan only if it is worth this share of `minGainPercent`. All those dropped may cost `all`. */
const PASSENGER_SHARE = { each: 0.2, all: 0.5 };
const MOST_PRUNING_SEARCHES = 4;

/** `before` and `after` are at the mean load. */
export interface Candidate extends Comparison {
  /** What it is ranked by: `after` at a busy time. */
  standing: Standing;
  migrations: Migration[];
  order: Order;
  verdict: Verdict;
  /** The operators that it takes off a node that strains them. */
  relieved: string[];
}

/** Ending a degradation that the model does not explain comes before any gain. */
export function bestCandidate(turn: Turn, before: Evaluation): Candidate {
  const strained = before.feasible ? strainedOperators(turn, before) : [];
  const relief = strained.length > 0 ? search(turn, before, strained) : undefined;
  return relief?.verdict.reason === 'Strain' ? relief : search(turn, before, []);
}

/**
 * Twin nodes never measure quite alike, so the best plan may shift operators between them for next to nothing, along
 * with the moves that matter. The moves between each pair of nodes are held back in turn, and the rest planned again.
 */
export function withoutPassengers(turn: Turn, best: Candidate): Candidate {
  const routes = new Map<string, string[]>();
  for (const { operator, from, to } of best.migrations) {
    routes.set(`${from} ${to}`, [...(routes.get(`${from} ${to}`) ?? []), operator]);
  }
  if (routes.size < 2) return best;
  const groups = [...routes.values()].sort((a, b) => a.length - b.length).slice(0, MOST_PRUNING_SEARCHES);
  const minGain = turn.snapshot.spec.placement.minGainPercent / 100;
  let [chosen, held] = [best, new Array<string>()];
  for (const group of groups) {
    const leaner = search(turn, best.before, best.relieved, [...held, ...group]);
    const saved = best.migrations.length - leaner.migrations.length;
    const slack = minGain * Math.min(PASSENGER_SHARE.all, PASSENGER_SHARE.each * saved);
    const accepted = { ...best.standing, costSeconds: best.standing.costSeconds * (1 + slack) };
    const isAsGood = compareStandings(leaner.standing, accepted) <= 0 && 'steps' in leaner.order;
    if (
      isAsGood &&
      leaner.verdict.reason === best.verdict.reason &&
      leaner.migrations.length < chosen.migrations.length
    ) {
      [chosen, held] = [leaner, [...held, ...group]];
    }
  }
  return chosen;
}

function search(turn: Turn, before: Evaluation, strained: string[], held: string[] = []): Candidate {
  const { snapshot, memory, pins } = turn;
  const { notReady, unmeasuredNodes } = snapshot.observation.cluster;
  const { placement, migrations, order } = propose(turn, {
    start: new Map(pins),
    restrict: (operator) => {
      const shunned = [...barredNodes(turn, operator), ...tooSlowFor(snapshot, before, operator)];
      const avoided = new Set([...notReady.keys(), ...unmeasuredNodes, ...shunned]);
      const own = pins.get(operator) ?? '';
      if (strained.includes(operator)) avoided.add(own);
      else avoided.delete(own);
      return { frozen: held.includes(operator) || whyHeld(turn, operator) !== undefined, avoidNodes: [...avoided] };
    },
  });
  const after = snapshot.evaluate(placement);
  const busy = atHeight(snapshot.problem, memory.measurements, BUSY);
  const comparison = { before: snapshot.evaluate(pins, busy), after: snapshot.evaluate(placement, busy), migrations };
  const found = { before, after, migrations, order, standing: comparison.after.standing };
  const relieved = strained.filter((name) => migrations.some(({ operator }) => operator === name));
  // The owner who allowed a lower quality would rather have that than a missed target.
  if (relieved.length > 0 && after.feasible && after.standing.lateness <= before.standing.lateness) {
    const message = `the node of ${listNames(relieved)} keeps lowering quality or shedding`;
    return { ...found, relieved, verdict: { worthwhile: true, reason: 'Strain', message } };
  }
  const stateBytesOf = (operator: string): number => memory.measurements.get(operator)?.last.stateBytes ?? 0;
  return { ...found, relieved: [], verdict: judge(busy, comparison, snapshot.spec.placement, stateBytesOf) };
}
