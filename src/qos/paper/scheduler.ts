// The scheduler as Kanoun and van der Schaar published it, for one chain on one machine, with their settings.
// Where the paper is silent: v is 50 slots, γ is 0.95, and the quality check moves one task by one level a slot.
import { DriftDetector, THROUGHPUT_STEP } from '../drift.ts';
import { clamp, sum } from '../numbers.ts';
import { type Region, regionOf } from '../region.ts';
import { headroomReward, qualityThroughputReward } from '../reward.ts';
import {
  type Actions,
  floorOf,
  type Observation,
  type Preference,
  type Scheduler,
  type Slot,
  type Task,
} from '../slot.ts';
import { LAMBDA } from '../window.ts';
import { TransitionTable } from './table.ts';

const LIMITS = { adjustments: 20, unexplored: 10 };
const COUNTED_SLOTS = 50;
const GRID_PERCENT = 10;
/** An action is stored as its steps of throughput times this, plus its level. */
const ACTION_BASE = 64;

interface ObservedChain {
  prefer: Preference;
  floor: number;
  tasks: (Task & { observed: Observation })[];
  /** r before each task, and after the last. */
  freePercent: number[];
}

interface Knobs {
  throughput: number;
  levels: number[];
}

export class PaperScheduler implements Scheduler {
  readonly status = { policyUpdates: 0 };
  readonly #detector = new DriftDetector(LIMITS, COUNTED_SLOTS);
  readonly #window = new Map<string, number>();
  #table: TransitionTable | undefined;
  /** The input size that counts as 100%: the first one seen. */
  #unitPerSecond: number | undefined;

  decide(slot: Slot): Actions {
    const chain = onlyChain(slot);
    const table = (this.#table ??= new TransitionTable(chain.tasks.length));
    const states = this.#statesOf(chain);
    this.#learn(chain, table, states, slot.targetPercent);

    const known = chain.tasks.map((_, task) => table.actionFor(task, states[task]!));
    const initial = chain.tasks.map((_, task) => decode(known[task]) ?? this.#greedy(chain, task, slot));
    const knobs = { throughput: initial[0]!.throughput, levels: initial.map(({ level }) => level) };
    const adjustments = this.#explore(chain, knobs, slot.targetPercent);
    if (this.#detector.add({ adjustments, unexplored: known.filter((action) => action === undefined).length })) {
      table.update();
      this.status.policyUpdates++;
    }
    const throughput = clamp(Math.round(knobs.throughput / THROUGHPUT_STEP) * THROUGHPUT_STEP, chain.floor, 1);
    return new Map(chain.tasks.map(({ id }, task) => [id, { level: knobs.levels[task]!, throughput }]));
  }

  /** S = (i, x, r, th, c) on the paper's grids. The index i is the position in the list. */
  #statesOf({ tasks, freePercent }: ObservedChain): string[] {
    const { eventsPerSecond, throughput } = tasks[0]!.observed;
    const offered = eventsPerSecond / throughput;
    const unit = (this.#unitPerSecond ||= offered) || 1;
    return freePercent.map((free, index) => {
      const before = tasks[index - 1]?.observed;
      const size = before ? before.eventsPerSecond : offered;
      const onGrid = [(100 * size) / unit, free, 100 * (before?.work?.quality ?? 0)].map((at) => at / GRID_PERCENT);
      return [...onGrid, (before?.throughput ?? 0) / THROUGHPUT_STEP].map(Math.round).join();
    });
  }

  #learn(chain: ObservedChain, table: TransitionTable, states: string[], targetPercent: number): void {
    const freePercent = chain.freePercent.at(-1)!;
    for (const [task, { observed }] of chain.tasks.entries()) {
      const { level, throughput, work } = observed;
      const isLast = task === chain.tasks.length - 1;
      const reward =
        qualityThroughputReward(chain.prefer, throughput, work?.quality ?? 0) +
        (isLast ? headroomReward(freePercent - targetPercent) : 0);
      const action = Math.round(throughput / THROUGHPUT_STEP) * ACTION_BASE + level;
      table.record(task, states[task]!, action, states[task + 1]!, reward);
      if (work) this.#slide(`cost ${task} ${level}`, work.coreSecondsPerEvent);
    }
    this.#slide('free', freePercent);
    this.#slide('throughput', chain.tasks[0]!.observed.throughput);
  }

  #slide(name: string, value: number): void {
    this.#window.set(name, LAMBDA * (this.#window.get(name) ?? value) + (1 - LAMBDA) * value);
  }

  /** The greedy action: the highest level and throughput that fit the resources that the task had in the last slot. */
  #greedy(chain: ObservedChain, task: number, slot: Slot): { level: number; throughput: number } {
    const { observed, levels, minLevel } = chain.tasks[task]!;
    const budgetCores = ((chain.freePercent[task]! - chain.freePercent[task + 1]!) / 100) * slot.cores;
    const costOf = (level: number): number => this.#window.get(`cost ${task} ${level}`) ?? Infinity;
    const fits = (level: number): boolean => observed.eventsPerSecond * costOf(level) <= budgetCores;
    let level = observed.level;
    for (let higher = level + 1; higher <= levels; higher++) if (fits(higher)) level = higher;
    const affordable = budgetCores / (observed.eventsPerSecond * costOf(level));
    return { level: Math.max(level, minLevel), throughput: observed.throughput * (affordable || 1) };
  }

  /** Section III-B. Changes `knobs`, and returns the number of adjustments. */
  #explore(chain: ObservedChain, knobs: Knobs, targetPercent: number): number {
    const [freePercent, throughput] = [this.#window.get('free')!, this.#window.get('throughput')!];
    const region = regionOf(freePercent, targetPercent);
    if (region === 'B') return 0;
    const throughputFirst = (chain.prefer === 'Quality') === (region === 'A');
    const hasRoom = region === 'A' ? chain.tasks[0]!.observed.throughput > chain.floor : knobs.throughput < 1;
    if (!(throughputFirst && hasRoom) && checkQuality(chain, knobs, region)) return 1;
    if (!hasRoom) return 0;
    const perPoint = throughput / Math.max(1, 100 - freePercent);
    const step = Math.max(THROUGHPUT_STEP, Math.abs(freePercent - targetPercent) * perPoint);
    // Step up from the higher of the two. The policy's action may date from a heavier load, and would never recover.
    knobs.throughput = region === 'A' ? throughput - step : Math.max(knobs.throughput, throughput) + step;
    return 1;
  }
}

/** Lowers the highest level in region A, and raises the lowest in C. Returns whether there was one to move. */
function checkQuality({ tasks }: ObservedChain, { levels }: Knobs, region: Region): boolean {
  const step = region === 'A' ? -1 : 1;
  const [task] = [...levels.keys()]
    .filter((at) => levels[at]! + step >= tasks[at]!.minLevel && levels[at]! + step <= tasks[at]!.levels)
    .sort((first, second) => step * (levels[first]! - levels[second]!));
  if (task !== undefined) levels[task]! += step;
  return task !== undefined;
}

function decode(action: number | undefined): { level: number; throughput: number } | undefined {
  if (action === undefined) return undefined;
  return { level: action % ACTION_BASE, throughput: Math.floor(action / ACTION_BASE) * THROUGHPUT_STEP };
}

function onlyChain({ pieces, cores, busyCores }: Slot): ObservedChain {
  const [piece] = pieces;
  const chain = pieces.length === 1 && piece?.chains.length === 1 ? piece.chains[0] : undefined;
  const tasks = (chain?.tasks ?? []).flatMap(({ observed, ...task }) => (observed ? [{ ...task, observed }] : []));
  if (!piece || !chain || tasks.length !== chain.tasks.length) {
    throw new Error("the paper's scheduler needs exactly one chain, with every task observed");
  }
  const freePercent = [...tasks.keys(), tasks.length].map(
    (index) => (100 * (cores - busyCores + sum(tasks.slice(index), ({ observed }) => observed.cores))) / cores,
  );
  return { prefer: piece.prefer, floor: floorOf(chain), tasks, freePercent };
}
