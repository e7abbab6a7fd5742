// The paper's environment: time is slotted, and what a slot has no CPU for is discarded.
import { sum } from '../../qos/numbers.ts';
import type { Actions, Observation, Scheduler, Slot } from '../../qos/slot.ts';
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

/** Plays a workload's slots in order, each once. */
export type Environment = (load: SlotLoad, setting: Setting) => { result: SlotResult; observations: Observation[] };

/** Runs a scheduler through a workload, from full knobs. It sees each slot only once that is over. */
export function run({ family, slots }: DriftWorkload, scheduler: Scheduler, play = discarding): SlotResult[] {
  let actions: Actions = new Map();
  return slots.map((load) => {
    const levels = load.tasks.map((_, task) => actions.get(String(task))?.level ?? LEVELS);
    const { result, observations } = play(load, { throughput: actions.get('0')?.throughput ?? 1, levels });
    actions = scheduler.decide(slotOf(family, load, observations));
    return result;
  });
}

/** What is seen of each task, when the chain admits so many events in a slot, and processes so many. */
export function observe(load: SlotLoad, setting: Setting, admitted: number, processed: number): Observation[] {
  return setting.levels.map((level, task) => {
    const { coreSecondsPerEvent = 0, quality = 0 } = load.tasks[task]?.[level - 1] ?? {};
    const cores = processed * coreSecondsPerEvent;
    const work = processed > 0 ? { coreSecondsPerEvent, busySecondsPerEvent: coreSecondsPerEvent, quality } : undefined;
    return { level, throughput: setting.throughput, eventsPerSecond: admitted, cores, busyShare: cores, work };
  });
}

const discarding: Environment = (load, setting) => {
  const result = slotResultOf(load, setting);
  const [admitted, processed] = [setting.throughput * load.eventsPerSecond, result.throughput * load.eventsPerSecond];
  return { result, observations: observe(load, setting, admitted, processed) };
};

function slotOf(family: Family, load: SlotLoad, observations: Observation[]): Slot {
  const tasks = observations.map((observed, task) => ({ id: String(task), levels: LEVELS, minLevel: 1, observed }));
  return {
    cores: 1,
    busyCores: Math.min(1, load.tenantCores + sum(observations, ({ cores }) => cores)),
    targetPercent: TARGET_PERCENT,
    pieces: [{ prefer: family.prefer, chains: [{ minThroughput: family.minThroughput, tasks }] }],
  };
}
