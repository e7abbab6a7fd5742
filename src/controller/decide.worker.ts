import { parentPort } from 'node:worker_threads';
import { withDeadline } from '../policy/plan/planner.ts';
import type { Decision } from '../policy/decision.ts';
import { step } from '../policy/step.ts';
import { plan } from '../placement/plan.ts';
import type { Solver } from '../placement/search.ts';
import { loadSolver } from '../solver/highs.ts';
import type { Question } from './planner.ts';

const clock = (): number => performance.now() / 1000;
let loadedSolver: Solver | undefined;

async function answer({ state, observation, nowSeconds }: Question): Promise<Decision> {
  const solver = observation.spec.placement.algorithm === 'exact' ? (loadedSolver ??= await loadSolver()) : undefined;
  const planner = withDeadline((problem, options) => plan(problem, { ...options, solver }), clock);
  return step(state, observation, nowSeconds, planner);
}

// A rejection ends the thread, and so reaches the `PlannerWorker` as its error.
parentPort?.on('message', (question: Question) => {
  void answer(question).then((decision) => parentPort?.postMessage(decision));
});
