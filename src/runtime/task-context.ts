import type { Durability } from './durability.ts';
import type { Effects, ProcessingSettings } from './events/effects.ts';
import type { Log } from './log/log.ts';
import type { Input } from './log/record.ts';
import type { Pod } from './pod.ts';

/** The log and the output buffers that a task processes events against. */
export interface TaskContext {
  pod: Pod;
  log: Log;
  durability: Durability;
  /** False under backpressure: no new work may start until the task is woken. */
  hasRoom(): boolean;
  settings(): ProcessingSettings;
  /** Writes the effects of a piece of work, and how far it took an input, as one record of the log. */
  commit(effects: Effects, settings: ProcessingSettings, input?: Input): void;
}

/** What the streams of a task need of it. */
export type StreamContext = Pick<TaskContext, 'pod' | 'log' | 'durability'>;
