import * as z from 'zod';
import { StreamRoute } from '../../protocol/routes.ts';
import type { Change } from '../events/effects.ts';
import { noteStateTraffic } from '../garbage.ts';
import { decodeFrame, decodeUnchecked, encodeFrame } from './frame.ts';
import { StoredClock } from './operator-clock.ts';

const Count = z.number().min(0);

/** How far an incoming stream has been processed: all that its sender's `line` wrote before `seq` of `epoch`. */
export const Position = z.object({ line: z.string(), epoch: Count, seq: Count });
export type Position = z.infer<typeof Position>;

/** A place in an outgoing stream, counted from its start in events and in bytes. */
const Mark = z.object({ seq: Count, byte: Count });
export type Mark = z.infer<typeof Mark>;

/** An outgoing stream's events from `head` up to `end` wait to be acknowledged. */
export interface Span {
  head: Mark;
  end: Mark;
}

/** The latest replay, of `total` dead letters before `untilSeq`. It is in the log so that its counts outlast a kill or a move. */
const ReplayProgress = z.object({
  id: z.string(),
  untilSeq: Count,
  total: Count,
  passed: Count,
  failed: Count,
  late: Count,
});
export type ReplayProgress = z.infer<typeof ReplayProgress>;

/** A batch on an outgoing stream. Its bytes lie at `offset` in the record's body, where a fork shares them. */
const Entry = z.object({ stream: z.string(), epoch: Count, ...Mark.shape, count: Count, offset: Count, length: Count });
export type Entry = z.infer<typeof Entry>;

/** A stream that is no longer `open` takes no more events, but still sends those that it has. */
const Output = z.object({
  route: StreamRoute,
  open: z.boolean(),
  /** The generation of the routes that opened it. Older routes do not know its receiver. */
  openedIn: z.int().optional(),
  /** Where an event's key is, if its receiver is one of several replicas. */
  routingKey: z.string().optional(),
  /** The serial of the last layout that it was planned under. Routes of an earlier one are stale. */
  layout: z.int().optional(),
  /** Its receiver is an heir. It gets a key's events only once the stream to that key's donor has moved. */
  standby: z.boolean().optional(),
  /** Its receiver retired in this `layout`. Its events from `seq` on are forwarded to the subtasks that took over. */
  moved: z.object({ layout: z.int(), seq: Count }).optional(),
});
export type Output = z.infer<typeof Output>;

/** Checked in place. A schema of tuples would copy them, and a checkpoint of one record holds the whole state. */
export const Changes = z.custom<Change[]>((changes) => Array.isArray(changes) && changes.every(isChange));

function isChange(change: unknown): boolean {
  if (!Array.isArray(change) || change.length !== 3) return false;
  return (
    typeof change[0] === 'string' &&
    (typeof change[1] === 'string' || change[1] === null) &&
    typeof change[2] === 'number'
  );
}

/** What a reshape has made of a subtask: it is copying its donors' state, has all of that, or has left its own to its heirs. */
export const Ownership = z.enum(['Inheriting', 'Inherited', 'Released']);
export type Ownership = z.infer<typeof Ownership>;

export const RecordHead = z.object({
  /** On the operator's own clock, which moves with its state and never steps. */
  timeMs: z.number(),
  /** That clock less this node's wall clock. */
  skewMs: z.number().optional(),
  /** Comes with each `skewMs`, but for those that an earlier release wrote. */
  clock: StoredClock.optional(),
  /** Every deadline so far predates the last of `clock.outages`. */
  beginsOutage: z.boolean().optional(),
  /** Marks the first record of a checkpoint, from which the state is built anew. */
  checkpoint: z.object({ stateVersion: Count }).optional(),
  /** Marks each record of a checkpoint, with the keys that they hold in all. Without it, a checkpoint is one record. */
  partOf: z.object({ stateVersion: Count, keys: Count }).optional(),
  /** When this record was written, its segment was on the disk up to this offset. */
  synced: Count.optional(),
  outputs: z.array(Output).optional(),
  /** For outgoing streams: where the unacknowledged events start and end. */
  spans: z.array(z.tuple([z.string(), Mark, Mark])).optional(),
  inputs: z.array(z.object({ stream: z.string(), from: z.string(), position: Position })).optional(),
  /** In a fused pod's log, the subtask that the next four fields, and `replay`, are about. */
  task: z.string().optional(),
  /** Empties the state, before `changes`. */
  clears: z.boolean().optional(),
  stateVersion: Count.optional(),
  ownership: Ownership.optional(),
  changes: Changes.optional(),
  /** The deadlines in `changes` predate the last outage, and have been backdated by this much of it. */
  backdatedMs: Count.optional(),
  entries: z.array(Entry).optional(),
  replay: ReplayProgress.optional(),
});
export type RecordHead = z.infer<typeof RecordHead>;
export type Input = NonNullable<RecordHead['inputs']>[number];

export interface LogRecord {
  head: RecordHead;
  body: Buffer;
}

/** Returns undefined for a damaged record. */
export function decodeRecord(bytes: Buffer): LogRecord | undefined {
  const frame = decodeFrame(bytes);
  const head = frame && RecordHead.safeParse(frame.head).data;
  if (head?.changes) noteStateTraffic(bytes.length - (frame?.body.length ?? 0));
  return head && { head, body: frame.body };
}

/** The length of a damaged record, worked out from its head, if that can still be read. */
export function recordBytesByHead(start: Buffer): number | undefined {
  const frame = decodeUnchecked(start);
  const head = frame && RecordHead.safeParse(frame.head).data;
  const bodyBytes = (head?.entries ?? []).reduce((end, { offset, length }) => Math.max(end, offset + length), 0);
  return head && start.length - frame.body.length + bodyBytes;
}

/** The record with nothing but some of its batches. */
export function stripRecord({ head, body }: LogRecord, kept: Entry[]): Buffer {
  const bodies: Buffer[] = [];
  const offsets = new Map<number, number>();
  let bytes = 0;
  const entries = kept.map((entry) => {
    let offset = offsets.get(entry.offset);
    if (offset === undefined) {
      offsets.set(entry.offset, (offset = bytes));
      bodies.push(body.subarray(entry.offset, entry.offset + entry.length));
      bytes += entry.length;
    }
    return { ...entry, offset };
  });
  return encodeFrame({ timeMs: head.timeMs, entries }, bodies);
}
