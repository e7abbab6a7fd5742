import { PaperScheduler } from '../../src/qos/paper/scheduler.ts';
import { greedy } from '../../src/qos/policy.ts';
import { SspScheduler } from '../../src/qos/scheduler.ts';
import { PiController, type PiTuning, runFixed, runOracle, settingAt } from '../../src/simulator/drift/baselines.ts';
import { type SlotResult, run } from '../../src/simulator/drift/run.ts';
import { pool, score } from '../../src/simulator/drift/score.ts';
import type { DriftWorkload } from '../../src/simulator/drift/workloads.ts';

export const CONTENDERS = {
  oracle: 'Oracle',
  ssp: 'SSP',
  noValueIteration: 'SSP, value iteration off',
  paper: 'SSP as published',
  pi: 'PI, tuned',
  fixed: 'Fixed, best in hindsight',
  full: 'Fixed at full',
} as const;
export type Contender = keyof typeof CONTENDERS;

const PI_GRID: PiTuning[] = [0, 0.1, 0.3].flatMap((proportional) =>
  [0.1, 0.2, 0.35, 0.5, 0.8, 1.2].flatMap((integral) =>
    [0, 2, 4, 5].map((deadbandPercent) => ({ proportional, integral, deadbandPercent })),
  ),
);
const TUNING_RUNS = 5;
const FIXED_DIALS = Array.from({ length: 33 }, (_, step) => step / 16);

function bestOf<Item>(items: readonly Item[], rewardOf: (item: Item) => number): Item {
  return items
    .map((item) => ({ item, reward: rewardOf(item) }))
    .reduce((best, next) => (next.reward > best.reward ? next : best)).item;
}

/** The gains that earn the most on the first few of these very workloads, which is more help than SSP gets. */
export function tunePi(workloads: DriftWorkload[], play: typeof run = run): PiTuning {
  return bestOf(PI_GRID, (tuning) => {
    const scores = workloads
      .slice(0, TUNING_RUNS)
      .map((one) => score(play(one, new PiController(one.family, tuning)), one.family.prefer));
    return pool(scores).reward;
  });
}

export function runContender(contender: Contender, workload: DriftWorkload, tuning: PiTuning): SlotResult[] {
  const { family, slots } = workload;
  const fixedAt = (dial: number): SlotResult[] =>
    runFixed(workload, settingAt(dial, family, slots[0]?.tasks.length ?? 0));
  switch (contender) {
    case 'oracle':
      return runOracle(workload);
    case 'ssp':
      return run(workload, new SspScheduler());
    case 'noValueIteration':
      return run(workload, new SspScheduler(greedy));
    case 'paper':
      return run(workload, new PaperScheduler());
    case 'pi':
      return run(workload, new PiController(family, tuning));
    case 'fixed':
      return fixedAt(bestOf(FIXED_DIALS, (dial) => score(fixedAt(dial), family.prefer).reward));
    case 'full':
      return fixedAt(2);
  }
}
