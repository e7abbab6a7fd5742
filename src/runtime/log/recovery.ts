// Reading a log after a crash or a power cut. It changes nothing on the disk.
import { inspectCheckpoint } from './checkpoint.ts';
import type { CommittedState } from './committed-state.ts';
import { Segment } from './segment.ts';

export interface Damage {
  /** Stretches of the log that could not be read. Each is one record or more. */
  records: number;
  /** Those of them whose changes of state nothing else holds. A spool counts its own lost events. */
  lostRecords: number;
  /** Keys of a damaged checkpoint that no earlier one could stand in for. */
  lostKeys: number;
}

export interface Recovery {
  segments: Segment[];
  damage: Damage;
  /** The newest segment is not fit to go on in. */
  needsCheckpoint: boolean;
}

/** Replays the log in `directory` into `committed`. */
export function recover(directory: string, committed: CommittedState): Recovery {
  const segments = withoutTornTail(Segment.list(directory));
  const whole = lastWholeCheckpoint(segments);
  const base = whole ?? segments.length - 1;
  const damage = { records: 0, lostRecords: 0, lostKeys: 0 };
  let isInParts = false;
  for (const [index, segment] of segments.entries()) {
    let expected = 0;
    const noteGap = (end: number, isInCheckpoint: boolean): void => {
      if (end <= expected) return;
      damage.records++;
      if (index >= base && !isInCheckpoint) damage.lostRecords++;
    };
    for (const { head, offset, end } of segment.records()) {
      noteGap(offset, head.partOf !== undefined || (expected === 0 && index > base));
      expected = end;
      segment.index(head, end);
      if (head.checkpoint) isInParts = head.partOf !== undefined;
      // A checkpoint after the base is damaged, so it must not clear the state that it should have repeated.
      committed.apply(index === base ? head : { ...head, checkpoint: undefined, ...(index < base && { changes: [] }) });
    }
    if (segment.bytes > expected && !segment.looksUnwritten(expected, segment.bytes)) noteGap(segment.bytes, false);
  }
  const newest = segments.at(-1);
  if (newest && whole === undefined) {
    const health = inspectCheckpoint(newest);
    damage.lostKeys = health.kind === 'Damaged' ? health.missingKeys : 0;
    if (damage.lostKeys === 0) damage.lostRecords ||= 1;
    damage.records ||= 1;
  }
  return { segments, damage, needsCheckpoint: !isInParts || whole !== segments.length - 1 || damage.lostRecords > 0 };
}

/** Leaves out all from the first write that a power cut undid. None of that had been synced. */
function withoutTornTail(found: Segment[]): Segment[] {
  const confirmed = found.findLastIndex(({ follows }) => follows === undefined) + 1;
  const kept = found.slice(0, confirmed);
  const last = kept.at(-1);
  last?.endAt(tornOffset(last));
  for (const segment of found.slice(confirmed)) {
    const before = kept.at(-1);
    segment.endAt(tornOffset(segment));
    const followsOn = segment.id === (before?.id ?? 0) + 1 && segment.follows === (before?.bytes ?? 0);
    if (!followsOn || inspectCheckpoint(segment).kind !== 'Whole') break;
    kept.push(segment);
  }
  return kept;
}

/**
 * Unsynced writes reach the disk in any order, so intact records may follow a hole. They must go too: they would say
 * that the input of the missing ones had been processed. A hole in what was once synced is damage instead.
 */
function tornOffset(segment: Segment): number {
  const gaps: [start: number, end: number][] = [];
  let [expected, synced] = [0, 0];
  for (const { head, offset, end } of segment.records()) {
    if (offset > expected) gaps.push([expected, offset]);
    expected = end;
    synced = Math.max(synced, head.synced ?? 0, head.partOf && segment.follows === undefined ? end : 0);
  }
  if (segment.bytes > expected) gaps.push([expected, segment.bytes]);
  return gaps.find(([start, end]) => start >= synced && segment.looksUnwritten(start, end))?.[0] ?? segment.bytes;
}

/** The newest segment whose checkpoint is whole, if every record since is still there to replay. */
function lastWholeCheckpoint(segments: Segment[]): number | undefined {
  for (const [index, segment] of [...segments.entries()].reverse()) {
    const { kind } = inspectCheckpoint(segment);
    if (kind === 'Whole') return index;
    if (kind === 'Absent' || segments[index - 1]?.id !== segment.id - 1) break;
  }
  return undefined;
}
