// The SSP (stochastic shortest path) scheduler of one node, after Kanoun and van der Schaar (Figure 2): observe, learn,
// act on the policy, explore by region, and detect drifts. It departs from the paper in how transitions are stored
// (`task-model.ts`), in an adaptive window (`window.ts`), and in serving several apps (`plan.ts`). `paper/` holds the
// original.
import { TaskModel } from './task-model.ts';
import { EPSILON } from './drift.ts';
import { DriftMonitor } from './drift-monitor.ts';
import { clamp, sum } from './numbers.ts';
import {
  actionsOf,
  expectedHeadroomPercent,
  type Projection,
  plan,
  safetyPercent,
  type TaskProjection,
} from './plan.ts';
import { type Policy, valueIteration } from './policy.ts';
import { type Region, regionOf } from './region.ts';
import { type Actions, floorOf, headroomPercent, type Scheduler, type Slot, type Task, tasksOf } from './slot.ts';
import { SlidingWindow } from './window.ts';

/** The decay of sample counts in each slot, so that a level once found too costly is explored again within minutes. */
const DECAY = 0.99;
/** The policy is recomputed when the load differs by this many points from the one that it was computed for. */
const STATE_STEP_PERCENT = 1;
const EXHAUSTED_SLOTS = 5;
/** A node or a core with less than this percentage free is saturated. */
const SATURATED_PERCENT = 6;

export interface SchedulerStatus {
  /** As measured in the last slot. */
  headroomPercent: number;
  region: Region;
  /** For some slots now, the headroom has been under its band and no knob that would help can go lower. */
  exhausted: boolean;
  policyUpdates: number;
  drifts: number;
}

/** Chooses each task's quality level and load shedding, slot by slot, to keep a node's CPU headroom at its target. */
export class SspScheduler implements Scheduler {
  readonly #policy: Policy;
  readonly #otherPercent = new SlidingWindow();
  readonly #monitor = new DriftMonitor();
  readonly #status: SchedulerStatus = {
    headroomPercent: 100,
    region: 'C',
    exhausted: false,
    policyUpdates: 0,
    drifts: 0,
  };
  #models = new Map<string, TaskModel>();
  #actions: Actions = new Map();
  #plannedFor: number[] = [];
  #expectedPercent: number | undefined;
  #slotsExhausted = 0;
  #slotsSaturated = 0;

  constructor(policy: Policy = valueIteration) {
    this.#policy = policy;
  }

  get status(): SchedulerStatus {
    return { ...this.#status };
  }

  decide(slot: Slot): Actions {
    const headroom = headroomPercent(slot);
    const region = regionOf(headroom, slot.targetPercent);
    this.#monitor.record(headroom - Math.max(0, this.#expectedPercent ?? headroom), region);
    this.#slotsSaturated = region === 'A' && headroom < SATURATED_PERCENT ? this.#slotsSaturated + 1 : 0;
    this.#learn(slot);

    const before = this.#projection(slot);
    const after = this.#hasMoved(before) ? this.#update(before) : before;
    this.#actions = actionsOf(after);

    if (this.#monitor.count(before, after)) this.#forget();
    this.#expectedPercent = expectedHeadroomPercent(after);
    const stuck = regionOf(this.#expectedPercent, slot.targetPercent) === 'A';
    this.#slotsExhausted = stuck ? this.#slotsExhausted + 1 : 0;
    Object.assign(this.#status, {
      headroomPercent: headroom,
      region,
      exhausted: this.#slotsExhausted >= EXHAUSTED_SLOTS,
    });
    return this.#actions;
  }

  #learn(slot: Slot): void {
    const tasks = tasksOf(slot);
    this.#models = new Map(
      tasks.map(({ id, levels }) => {
        const known = this.#models.get(id);
        return [id, known?.levels === levels ? known : new TaskModel(levels)];
      }),
    );
    const nodeIsFull = slot.busyCores > slot.cores * (1 - SATURATED_PERCENT / 100);
    for (const { id, observed } of tasks) {
      const model = this.#models.get(id)!;
      model.forget(DECAY);
      if (!observed) continue;
      const isSaturated = nodeIsFull || observed.busyShare > 1 - SATURATED_PERCENT / 100;
      model.learn(observed, { slots: isSaturated ? this.#slotsSaturated : 0, targetPercent: slot.targetPercent });
    }
    // Skip the slot if a running task is unmeasured: its load would also be counted as another tenant's.
    if (tasks.every(({ id, observed }) => observed ?? !this.#actions.has(id))) {
      this.#otherPercent.add(
        (100 * (slot.busyCores - sum(tasks, ({ observed }) => observed?.cores ?? 0))) / slot.cores,
      );
    }
  }

  #projection(slot: Slot): Projection {
    return {
      targetPercent: slot.targetPercent,
      otherPercent: this.#otherPercent.mean ?? 0,
      noisePercent: this.#monitor.noisePercent,
      pieces: slot.pieces.map(({ prefer, chains }) => ({
        prefer,
        chains: chains.map((chain) => ({
          floor: floorOf(chain),
          throughput: clamp(this.#actions.get(chain.tasks[0]?.id ?? '')?.throughput ?? 1, floorOf(chain), 1),
          tasks: chain.tasks.map((task) => this.#taskProjection(task, slot.cores)),
        })),
      })),
    };
  }

  #taskProjection(task: Task, cores: number): TaskProjection {
    const model = this.#models.get(task.id)!;
    const transitions = model.transitions(task, cores);
    const level = this.#actions.get(task.id)?.level ?? task.levels;
    const current = transitions.find((to) => to.level >= level) ?? transitions.at(-1)!;
    return { id: task.id, transitions, current, uncertainty: model.uncertainty };
  }

  #hasMoved(projection: Projection): boolean {
    const state = stateOf(projection);
    if (state.length !== this.#plannedFor.length) return true;
    return state.some((value, index) => Math.abs(value - this.#plannedFor[index]!) > STATE_STEP_PERCENT);
  }

  #update(before: Projection): Projection {
    const after = plan(before, this.#policy);
    this.#plannedFor = stateOf(after);
    if (!isFull(before) || !isFull(after)) this.#status.policyUpdates++;
    return after;
  }

  #forget(): void {
    this.#status.drifts++;
    for (const model of this.#models.values()) model.forget(EPSILON);
  }
}

function isFull({ pieces }: Projection): boolean {
  return pieces.every(({ chains }) =>
    chains.every(
      ({ throughput, tasks }) => throughput === 1 && tasks.every((task) => task.current === task.transitions.at(-1)),
    ),
  );
}

/** The inputs of a plan as a vector, scaled so that a change over `STATE_STEP_PERCENT` in any calls for a new plan. */
function stateOf(projection: Projection): number[] {
  const chains = projection.pieces.flatMap(({ prefer, chains }) =>
    chains.flatMap(({ floor, throughput, tasks }) => [
      prefer === 'Quality' ? 0 : 100,
      1000 * floor,
      ...tasks.flatMap(({ current, transitions }) => [
        (throughput * Math.max(current.nodePercent, current.ownPercent)) / 2,
        100 * transitions.length,
        100 * transitions.filter(({ explored }) => explored).length,
      ]),
    ]),
  );
  const { targetPercent, otherPercent } = projection;
  return [
    1000 * targetPercent,
    otherPercent,
    safetyPercent(projection),
    expectedHeadroomPercent(projection),
    ...chains,
  ];
}
