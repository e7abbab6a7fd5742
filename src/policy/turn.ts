import type { Migration } from '../api/progress.ts';
import { MAX_MESSAGE_LENGTH } from '../api/status.ts';
import type { Planner } from './plan/planner.ts';
import type { Note, Report } from './decision.ts';
import type { PolicyState } from './state.ts';
import type { Snapshot } from './estimate/snapshot.ts';
import { timeOf } from './time.ts';

/** The decision in the making, which each stage of a step adds to. `memory` is a copy whose fields may be replaced. */
export interface Turn {
  readonly snapshot: Snapshot;
  readonly planner: Planner;
  /** Whether the interval between plans has passed. */
  readonly isDue: boolean;
  readonly memory: PolicyState;
  readonly pins: Map<string, string>;
  readonly records: Report[];
  readonly degraded: Note[];
  stalled?: Note;
}

export function record(turn: Turn, type: Report['type'], note: Note, migrations?: Migration[]): void {
  const message = note.message.slice(0, MAX_MESSAGE_LENGTH);
  const time = timeOf(Math.floor(turn.snapshot.nowSeconds));
  turn.records.push({ time, type, reason: note.reason, message, ...(migrations && { migrations }) });
}
