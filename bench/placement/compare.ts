// Runs the algorithms side by side, and sets each result beside the best one known.
import { type Algorithm, ALGORITHMS } from '../../src/api/spec.ts';
import { printProgress } from '../../src/cli/output.ts';
import type { PlacementProblem } from '../../src/model/problem.ts';
import { compareStandings, type Standing } from '../../src/model/standing.ts';
import { TooLargeError } from '../../src/placement/exact/program.ts';
import { TOLERANCE } from '../../src/placement/mcts/mcts.ts';
import { plan, type Plan, type PlanOptions } from '../../src/placement/plan.ts';
import type { Solver } from '../../src/placement/search.ts';
import { type Case, problemOfCase } from './case.ts';

const EXACT_LIMIT_SECONDS = 60;

/** Where nothing is proven or given, the best known includes a run of `mcts` with this budget. */
export const LONG_BUDGET = 30_000;

/** CPU time, which other work on the machine disturbs less. It includes the compiler's and the collector's threads. */
export function clock(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1e6;
}

export interface Run {
  algorithm: Algorithm;
  feasible: boolean;
  /** Whether it keeps fewer operators at their site, or misses targets by more, than the best known does. */
  outranked: boolean;
  /** How far its cost is above the best known. */
  gapPercent: number;
  seconds: number;
  moves: number;
}

export interface Comparison {
  name: string;
  operators: number;
  nodes: number;
  proven: boolean;
  runs: Run[];
}

export interface Settings {
  algorithms: readonly Algorithm[];
  /** `mcts` runs with each seed from 1 to this; the others run once. */
  seeds: number;
  solver: Solver;
}

/** One algorithm takes all the cases before the next begins, so that none is timed collecting another's garbage. */
export function compareAll(cases: readonly Case[], { algorithms, seeds, solver }: Settings): Comparison[] {
  const trials = cases.map((subject): Trial => ({ subject, problem: problemOfCase(subject), plans: [] }));
  for (const algorithm of ALGORITHMS.filter((known) => algorithms.includes(known))) {
    const timeLimitSeconds = algorithm === 'exact' ? EXACT_LIMIT_SECONDS : Infinity;
    printProgress(`${algorithm}, on ${cases.length} cases`);
    for (const { problem, plans } of trials) {
      for (let seed = 1; seed <= (algorithm === 'mcts' ? seeds : 1); seed++) {
        const result = attempt(problem, { algorithm, seed, solver, clock, timeLimitSeconds });
        if (result) plans.push({ algorithm, result });
      }
    }
  }
  return trials.map(compare);
}

interface Trial {
  subject: Case;
  problem: PlacementProblem;
  plans: { algorithm: Algorithm; result: Plan }[];
}

function compare({ subject, problem, plans }: Trial): Comparison {
  const { best, proven } = reference(
    subject,
    problem,
    plans.map(({ result }) => result),
  );
  const runs = plans.map(({ algorithm, result: { feasible, after, searchSeconds, migrations } }) => ({
    algorithm,
    feasible,
    outranked: isOutranked(after.standing, best, after.sinks.filter(({ targetSeconds }) => targetSeconds).length),
    gapPercent: 100 * (after.standing.costSeconds / best.costSeconds - 1),
    seconds: searchSeconds,
    moves: migrations.length,
  }));
  const [operators, nodes] = [problem.pipeline.operators.length, problem.cluster.nodes.length];
  return { name: subject.name, operators, nodes, proven, runs };
}

function attempt(problem: PlacementProblem, options: PlanOptions): Plan | undefined {
  try {
    return plan(problem, options);
  } catch (error) {
    if (error instanceof TooLargeError) return undefined;
    throw error;
  }
}

function reference({ expected }: Case, problem: PlacementProblem, plans: Plan[]): { best: Standing; proven: boolean } {
  const optimum = plans.find(({ proven }) => proven)?.after.standing;
  if (expected) {
    const { displaced, lateness } = optimum ?? { displaced: Infinity, lateness: Infinity };
    return { best: { overload: 0, displaced, lateness, costSeconds: expected.bestSeconds }, proven: expected.proven };
  }
  if (optimum) return { best: optimum, proven: true };
  const known = [plan(problem, { budget: LONG_BUDGET, seed: 0 }), ...plans].map(({ after }) => after.standing);
  return { best: known.reduce((a, b) => (compareStandings(b, a) < 0 ? b : a)), proven: false };
}

/** A sink that misses its target may be later by the tolerance, in return for fewer moves. */
export function isOutranked(standing: Standing, best: Standing, targets: number): boolean {
  const allowance = best.lateness > 0 ? TOLERANCE * (targets + best.lateness) : 0;
  return standing.displaced > best.displaced || standing.lateness > best.lateness + allowance;
}
