// The paper's environment: time is slotted, and what a slot has no CPU for is discarded.
import { sum } from '../../qos/numbers.ts';
import type { Actions, Scheduler, Slot, Task } from '../../qos/slot.ts';
import { type SlotLoad, type Family, LEVELS, type DriftWorkload } from './workloads.ts';

/** α. */
export const TARGET_PERCENT = 15;

export interface Setting {
  throughput: number;
  /** By task. */
  levels: number[];
}

/** What came of one slot. */
export interface SlotResult {
  setting: Setting;
  headroomPercent: number;
  /** The share of the input that was processed. */
  throughput: number;
  /** The mean over the tasks. */
  quality: number;
}

export function slotResultOf(load: SlotLoad, setting: Setting): SlotResult {
  const effects = load.tasks.flatMap((byLevel, task) => byLevel[(setting.levels[task] ?? 0) - 1] ?? []);
  const fullCores = load.eventsPerSecond * sum(effects, ({ coreSecondsPerEvent }) => coreSecondsPerEvent);
  const throughput = Math.min(setting.throughput, (1 - load.tenantCores) / fullCores);
  return {
    setting,
    headroomPercent: 100 * (1 - load.tenantCores - throughput * fullCores),
    throughput,
    quality: sum(effects, ({ quality }) => quality) / effects.length,
  };
}

/** Runs a scheduler through a workload, from full knobs. It sees each slot only once that is over. */
export function run({ family, slots }: DriftWorkload, scheduler: Scheduler): SlotResult[] {
  let actions: Actions = new Map();
  return slots.map((load) => {
    const levels = load.tasks.map((_, task) => actions.get(String(task))?.level ?? LEVELS);
    const result = slotResultOf(load, { throughput: actions.get('0')?.throughput ?? 1, levels });
    actions = scheduler.decide(observe(family, load, result));
    return result;
  });
}

function observe(family: Family, load: SlotLoad, result: SlotResult): Slot {
  const { throughput, levels } = result.setting;
  const tasks = levels.map((level, task): Task => {
    const { coreSecondsPerEvent = 0, quality = 0 } = load.tasks[task]?.[level - 1] ?? {};
    const cores = result.throughput * load.eventsPerSecond * coreSecondsPerEvent;
    const work = { coreSecondsPerEvent, busySecondsPerEvent: coreSecondsPerEvent, quality };
    const eventsPerSecond = throughput * load.eventsPerSecond;
    const observed = { level, throughput, eventsPerSecond, cores, busyShare: cores, work };
    return { id: String(task), levels: LEVELS, minLevel: 1, observed };
  });
  return {
    cores: 1,
    busyCores: 1 - result.headroomPercent / 100,
    targetPercent: TARGET_PERCENT,
    pieces: [{ prefer: family.prefer, chains: [{ minThroughput: family.minThroughput, tasks }] }],
  };
}
