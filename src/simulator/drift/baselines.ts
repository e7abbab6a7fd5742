// What the scheduler is compared with.
import { clamp } from '../../qos/numbers.ts';
import { BAND_PERCENT } from '../../qos/region.ts';
import { qualityThroughputReward } from '../../qos/reward.ts';
import { type Actions, headroomPercent, type Scheduler, type Slot, tasksOf } from '../../qos/slot.ts';
import { type SlotResult, slotResultOf, type Setting, TARGET_PERCENT } from './run.ts';
import { type SlotLoad, type Family, LEVELS, type DriftWorkload } from './workloads.ts';

/** The oracle runs at the very edge of the band, less a hair for rounding. */
const ORACLE_CORES = 1 - (TARGET_PERCENT - BAND_PERCENT) / 100 - 1e-9;

/** One choice of levels, and what it takes at full throughput. */
interface Combination {
  levels: number[];
  cores: number;
  quality: number;
}

/**
 * Knows each slot beforehand, noise and all, and tries every combination of levels for the greatest reward. It obeys
 * the floor, and gives up the preferred knob only in slots where the other is not enough.
 */
export function runOracle({ family, slots }: DriftWorkload): SlotResult[] {
  const settings = allLevels(slots[0]?.tasks.length ?? 0);
  return slots.map((load) => slotResultOf(load, bestSetting(family, load, settings)));
}

function allLevels(tasks: number): number[][] {
  if (tasks === 0) return [[]];
  return allLevels(tasks - 1).flatMap((rest) => Array.from({ length: LEVELS }, (_, index) => [...rest, index + 1]));
}

function combine({ tasks, eventsPerSecond }: SlotLoad, levels: number[]): Combination {
  const combination = { levels, cores: 0, quality: 0 };
  for (let task = 0; task < levels.length; task++) {
    const effect = tasks[task]?.[(levels[task] ?? 0) - 1];
    combination.cores += eventsPerSecond * (effect?.coreSecondsPerEvent ?? 0);
    combination.quality += (effect?.quality ?? 0) / levels.length;
  }
  return combination;
}

function bestSetting({ prefer, minThroughput }: Family, load: SlotLoad, settings: number[][]): Setting {
  const throughputOf = ({ cores }: Combination): number => Math.min(1, (ORACLE_CORES - load.tenantCores) / cores);
  const [cheapest, best] = [combine(load, settings[0] ?? []), combine(load, settings.at(-1) ?? [])];
  if (prefer === 'Quality' && throughputOf(best) >= minThroughput) {
    return { levels: best.levels, throughput: throughputOf(best) };
  }
  const floor = prefer === 'Throughput' && throughputOf(cheapest) === 1 ? 1 : minThroughput;
  let winner = { reward: -Infinity, levels: cheapest.levels, throughput: minThroughput };
  for (const levels of settings) {
    const combination = combine(load, levels);
    const throughput = throughputOf(combination);
    const reward = qualityThroughputReward(prefer, throughput, combination.quality);
    if (throughput >= floor && reward > winner.reward) winner = { reward, levels, throughput };
  }
  return { levels: winner.levels, throughput: winner.throughput };
}

/** One setting for a whole run. */
export function runFixed({ slots }: DriftWorkload, setting: Setting): SlotResult[] {
  return slots.map((load) => slotResultOf(load, setting));
}

/**
 * All knobs as one dial, from 0 (everything at its lowest) to 2 (full). The lower half turns the preferred knob and
 * the upper half the other. Levels rise one task at a time; throughput rises by ratios, which evens out the gain.
 */
export function settingAt(dial: number, { prefer, minThroughput }: Family, tasks: number): Setting {
  const [low, high] = [clamp(dial, 0, 1), clamp(dial - 1, 0, 1)];
  const [quality, throughput] = prefer === 'Quality' ? [low, high] : [high, low];
  const steps = Math.round(quality * tasks * (LEVELS - 1));
  return {
    throughput: minThroughput ** (1 - throughput),
    levels: Array.from({ length: tasks }, (_, task) => 1 + Math.ceil((steps - task) / tasks)),
  };
}

export interface PiTuning {
  /** Turns of the dial for each unit of the node that the headroom is off. */
  proportional: number;
  integral: number;
  /** Errors under this many points are left alone, so that it does not hunt between two levels. */
  deadbandPercent: number;
}

/** A PI controller on the dial, in velocity form, which cannot wind up. */
export class PiController implements Scheduler {
  readonly #family: Family;
  readonly #tuning: PiTuning;
  #dial = 2;
  #lastError = 0;

  constructor(family: Family, tuning: PiTuning) {
    this.#family = family;
    this.#tuning = tuning;
  }

  decide(slot: Slot): Actions {
    const { proportional, integral, deadbandPercent } = this.#tuning;
    const offPercent = headroomPercent(slot) - slot.targetPercent;
    const error = (offPercent - clamp(offPercent, -deadbandPercent, deadbandPercent)) / 100;
    this.#dial = clamp(this.#dial + proportional * (error - this.#lastError) + integral * error, 0, 2);
    this.#lastError = error;
    const tasks = tasksOf(slot);
    const { throughput, levels } = settingAt(this.#dial, this.#family, tasks.length);
    return new Map(tasks.map(({ id }, task) => [id, { throughput, level: levels[task] ?? LEVELS }]));
  }
}
