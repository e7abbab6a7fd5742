// What a scheduler is told about one slot on one node, and what it answers. The words are those of Kanoun and
// van der Schaar, "Big-Data Streaming Applications Scheduling with Online Learning and Concept Drift Detection".

/** The knob that is given up last. */
export type Preference = 'Quality' | 'Throughput';

export interface Action {
  level: number;
  /** The global throughput: the share of the chain's input that is let in, from 0 to 1. */
  throughput: number;
}

/** The work that a task got done in a slot. */
export interface Work {
  coreSecondsPerEvent: number;
  /** The time that an event keeps the task's own core, or all of its CPU limit, occupied. */
  busySecondsPerEvent: number;
  /** The mean quality achieved, from 0 to 1. */
  quality: number;
}

/** The time that a task's events had spent in queues: its own, and those of the tasks before it on the node. */
export interface Queueing {
  /** The mean over the slot. */
  seconds: number;
  /** Its change since the slot before, in seconds a second. It is negative while a backlog is worked off. */
  growth: number;
}

export interface Observation extends Action {
  /** Events admitted past shedding, whether or not they were processed in the slot. */
  eventsPerSecond: number;
  /** Its part of `Slot.busyCores`, spent on the events that it processed. */
  cores: number;
  /** The utilization of its own core or CPU limit, from 0 to 1. */
  busyShare: number;
  /** Absent when it processed nothing. */
  work?: Work;
  /** Absent when that is not known, as for a source. */
  queueing?: Queueing;
}

export interface Task {
  /** Unique on the node. What is learned lasts as long as the id appears in every slot. */
  id: string;
  levels: number;
  minLevel: number;
  /** Absent when there is no measurement of this slot. */
  observed?: Observation;
}

/** Tasks that shed together, at their head. */
export interface Chain {
  minThroughput: number;
  tasks: Task[];
}

/** The piece of one app that runs on the node. */
export interface Piece {
  prefer: Preference;
  chains: Chain[];
}

/** One scheduling period on one node. */
export interface Slot {
  cores: number;
  /** Everything on the node, other tenants included. */
  busyCores: number;
  /** α, the headroom to keep. */
  targetPercent: number;
  pieces: Piece[];
}

/** By task id. */
export type Actions = ReadonlyMap<string, Action>;

export interface Scheduler {
  /** Takes in the slot that has ended, and sets every task's knobs for the next. */
  decide(slot: Slot): Actions;
}

/** The floor on throughput. At 0 the load could not be measured, so the chain would never recover. */
const LEAST_THROUGHPUT = 0.01;

export function floorOf(chain: Chain): number {
  return Math.max(LEAST_THROUGHPUT, chain.minThroughput);
}

export function tasksOf(slot: Slot): Task[] {
  return slot.pieces.flatMap(({ chains }) => chains.flatMap(({ tasks }) => tasks));
}

/** `r`: the lesser of the node's free share and the busiest task's free share of its own core. */
export function headroomPercent(slot: Slot): number {
  const shares = tasksOf(slot).map(({ observed }) => observed?.busyShare ?? 0);
  return Math.max(0, 100 * (1 - Math.max(slot.busyCores / slot.cores, ...shares)));
}
