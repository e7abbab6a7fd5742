import { evaluate, type Evaluation } from '../../model/evaluate.ts';
import type { Placement, PlacementProblem } from '../../model/problem.ts';

/**
 * Evaluates a placement, with no violation for a stranded operator: one that is still on a node that it should have
 * left, as when it blocks a drain. That violation would otherwise outweigh every gain that can be made.
 */
export function evaluateWithStranded(
  problem: PlacementProblem,
  placement: Placement,
  isStranded: (operator: string) => boolean,
): Evaluation {
  const restrictions = new Map(problem.restrictions);
  for (const operator of placement.keys()) if (isStranded(operator)) restrictions.set(operator, { frozen: true });
  return evaluate({ ...problem, restrictions }, placement);
}
