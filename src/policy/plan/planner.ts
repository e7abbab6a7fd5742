import type { PlacementProblem } from '../../model/problem.ts';
import type { Plan, PlanOptions } from '../../placement/plan.ts';

/** The placement search. It is passed in, so that the caller can give it a clock or a solver. */
export type Planner = (problem: PlacementProblem, options: PlanOptions) => Plan;

/** Apps take turns, so the searches of one step share this time. One that finds it spent still gets the least. */
const SEARCH_SECONDS = { step: 2, least: 0.1 };

/** The planner for a step that begins now. `clock` gives seconds. */
export function withDeadline(planner: Planner, clock: () => number): Planner {
  const deadline = clock() + SEARCH_SECONDS.step;
  return (problem, options) =>
    planner(problem, { ...options, clock, timeLimitSeconds: Math.max(SEARCH_SECONDS.least, deadline - clock()) });
}
