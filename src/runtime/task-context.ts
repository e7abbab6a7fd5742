import type { Durability } from './durability.ts';
import type { Effects, ProcessingSettings, Tally } from './events/effects.ts';
import type { JobLimits, Slice } from './events/job.ts';
import type { Log } from './log/log.ts';
import type { Input, Mark, ReplayProgress } from './log/record.ts';
import type { TaskStore } from './log/task-store.ts';
import type { Pod } from './pod.ts';
import type { Link } from './transport/link.ts';

/** Where the events of a piece of work came from, and how far it has taken them. A source's and a timer's is empty. */
export interface Origin {
  /** The sender's name for users. */
  from?: string;
  input?: Input;
  /** The dead letters before `head` are done with. */
  replayed?: { head: Mark; progress: ReplayProgress };
}

/** Consecutive events from one sender, taken to be worked on. */
export interface Portion {
  from: string;
  slices: Slice[];
  /** Marks the first `tally.received` of them as done, and returns what the caller must now commit. */
  advance(tally: Tally): Origin;
}

/** Dead letters that are being fed to the operator again. */
export interface ReplayFeed {
  readonly isRunning: boolean;
  take(limits: JobLimits): Portion | undefined;
  /** Puts back all that was taken and is not done. */
  rewind(): void;
}

/** The log and the output buffers that a task processes events against. */
export interface TaskContext {
  pod: Pod;
  log: Log;
  /** The subtask's own part of the log. */
  store: TaskStore;
  durability: Durability;
  replay?: ReplayFeed;
  /** Opens a link to the other subtasks of a fused pod. */
  connectLocally: () => Link;
  /** Opens a link to another pod, for a stream. */
  connect: (address: string) => Link;
  /** False under backpressure: no new work may start until the task is woken. */
  hasRoom(): boolean;
  settings(): ProcessingSettings;
  /** Writes the effects of a piece of work, and how far it took an input, as one record of the log. */
  commit(effects: Effects, settings: ProcessingSettings, origin?: Origin): void;
}

/** What the streams of a task need of it. */
export type StreamContext = Pick<TaskContext, 'pod' | 'log' | 'store' | 'durability' | 'connectLocally' | 'connect'>;

/** A replayed event is not shed, and is kept again if it fails, whatever the operator's settings are now. */
export function forReplay(settings: ProcessingSettings): ProcessingSettings {
  return { ...settings, throughputPercent: 100, keepsFailures: true, isReplay: true };
}
