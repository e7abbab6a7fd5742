// How close `mcts` comes under each objective, and how much of that it owes to its tree. Every variant has the same
// actions, rollouts, restarts and count of iterations, so no figure here depends on the machine.
import { OBJECTIVES, type PlacementObjective } from '../../src/api/spec.ts';
import { printProgress } from '../../src/cli/output.ts';
import { formatTable } from '../../src/cli/table.ts';
import { evaluate, type Evaluation } from '../../src/model/evaluate.ts';
import { objectiveValueOf } from '../../src/model/objective.ts';
import type { PlacementProblem } from '../../src/model/problem.ts';
import { Random } from '../../src/model/random.ts';
import { compareStandings } from '../../src/model/standing.ts';
import { mctsBy } from '../../src/placement/mcts/mcts.ts';
import { bestUct, type TreePolicy } from '../../src/placement/mcts/tree.ts';
import { plan, planBy } from '../../src/placement/plan.ts';
import type { Search, Solver } from '../../src/placement/search.ts';
import type { Report } from '../support/benchmark.ts';
import { mean, quantile } from '../support/statistics.ts';
import { problemOfCase } from './case.ts';
import { isOutranked, LONG_BUDGET } from './compare.ts';
import { type FamilyName, generateCase } from './families.ts';
import { percent } from './report.ts';

/** Those that start from a feasible placement, have no targets of their own, and are small enough for `exact`. */
const FAMILIES: FamilyName[] = ['paper-a', 'paper-b', 'heavy-a', 'heavy-b', 'wide', 'tight', 'local', 'capped'];
const EXACT_LIMIT_SECONDS = 120;

const POLICIES = new Map<string, TreePolicy>([
  ['Best UCT', bestUct],
  ['Greedy', (tree) => tree.best],
  ['Random', (tree, random) => random.pick(tree.nodes)],
]);

interface Trial {
  isProven: boolean;
  /** By policy, the gap of each run. One that is infeasible or outranked has NaN. */
  gaps: Map<string, number[]>;
}

export function compareObjectives(caseSeeds: readonly number[], seeds: number, solver: Solver): Report {
  const rows = OBJECTIVES.flatMap((objective) => {
    const trials = FAMILIES.flatMap((family) =>
      caseSeeds.map((seed) => {
        const trial = tryOn(problemFor(objective, family, seed), seeds, solver);
        const gaps = [...trial.gaps].map(([policy, runs]) => `${policy} ${runs.map(percent).join(' ')}`);
        printProgress(`${objective}, ${family}-${seed}${trial.isProven ? '' : ', not proven'}: ${gaps.join('; ')}`);
        return trial;
      }),
    );
    return [...POLICIES.keys()].map((policy) => {
      const runs = trials.flatMap(({ gaps }) => gaps.get(policy) ?? []);
      const gaps = runs.filter((gap) => !Number.isNaN(gap));
      return {
        objective,
        policy,
        proven: `${trials.filter(({ isProven }) => isProven).length} of ${trials.length}`,
        meanGapPercent: mean(gaps),
        worstGapPercent: quantile(gaps, 1),
        failed: runs.length - gaps.length,
      };
    });
  });
  const cells = rows.map((row) => [
    `\`${row.objective}\``,
    row.policy,
    row.proven,
    percent(row.meanGapPercent),
    percent(row.worstGapPercent),
    row.failed,
  ]);
  const header = ['Objective', 'Node expanded', 'Proven', 'Mean gap', 'Worst', 'Infeasible or outranked'];
  return { text: formatTable(header, cells, 'markdown'), figures: { objectives: rows } };
}

/** Under `Cost` and `Energy` each sink may be up to 30% slower than at the start, so that the targets bind and can be met. */
export function problemFor(objective: PlacementObjective, family: FamilyName, seed: number): PlacementProblem {
  const problem = problemOfCase(generateCase(family, seed));
  if (objective === 'Latency') return problem;
  const random = new Random(seed);
  const targets = new Map(evaluate(problem).sinks.map(({ name, seconds }) => [name, seconds * random.uniform(1, 1.3)]));
  const { operators, streams, policy } = problem.pipeline;
  const targeted = operators.map((operator) => ({ ...operator, latencyTargetSeconds: targets.get(operator.name) }));
  return { ...problem, pipeline: { operators: targeted, streams, policy: { ...policy, objective } } };
}

function tryOn(problem: PlacementProblem, seeds: number, solver: Solver): Trial {
  const runs = [...POLICIES].map(([name, policy]) => {
    const search: Search = (space, settings) => mctsBy(policy, space, settings);
    return { name, plans: Array.from({ length: seeds }, (_, index) => planBy(search, problem, { seed: index + 1 })) };
  });
  const clock = (): number => performance.now() / 1000;
  const solved = plan(problem, { algorithm: 'exact', solver, clock, timeLimitSeconds: EXACT_LIMIT_SECONDS });
  const rivals = solved.proven
    ? []
    : [plan(problem, { budget: LONG_BUDGET, seed: 0 }), ...runs.flatMap(({ plans }) => plans)];
  const best = rivals.reduce(
    (a, b) => (compareStandings(b.after.standing, a.after.standing) < 0 ? b : a),
    solved,
  ).after;
  const gapOf = (found: Evaluation): number => {
    if (!found.feasible || isOutranked(found.standing, best.standing, found.sinks.length)) return NaN;
    const [value, least] = [found, best].map((one) =>
      one.objective === 'Latency' ? one.standing.costSeconds : objectiveValueOf(one),
    );
    return value === least ? 0 : 100 * ((value ?? NaN) / (least ?? NaN) - 1);
  };
  return {
    isProven: solved.proven,
    gaps: new Map(runs.map(({ name, plans }) => [name, plans.map(({ after }) => gapOf(after))])),
  };
}
