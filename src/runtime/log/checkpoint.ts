// A checkpoint opens each segment, and holds all that earlier records add up to, but for their batches:
//
//   the streams' progress | the state, in parts | the streams' progress again
//
// The parts are small, so writing, reading and sending one takes memory that does not grow with the state.
import { type Change, changeBytes } from '../events/effects.ts';
import type { CommittedState } from './committed-state.ts';
import type { RecordHead } from './record.ts';
import type { Segment } from './segment.ts';
import type { StateMap } from './state-map.ts';

const PART_BYTES = 64 * 1024;

/** The state in parts of a bounded size. */
export function* stateParts(changes: Iterable<Change>): Generator<Change[]> {
  let part: Change[] = [];
  let bytes = 0;
  for (const change of changes) {
    part.push(change);
    bytes += changeBytes(change);
    if (bytes < PART_BYTES) continue;
    yield part;
    [part, bytes] = [[], 0];
  }
  if (part.length > 0) yield part;
}

/** Under another `stateVersion`, the state is left out. */
export function* checkpointRecords(
  committed: CommittedState,
  timeMs: number,
  stateVersion: number,
): Generator<RecordHead> {
  const { own } = committed;
  const stores = committed.stores.filter((store) => store !== own || stateVersion === own.stateVersion);
  const partOf = { stateVersion, keys: stores.reduce((sum, { state }) => sum + state.size, 0) };
  const progress = {
    timeMs,
    skewMs: committed.skewMs,
    clock: committed.clock,
    partOf,
    outputs: [...committed.outputs.values()],
    spans: committed.spans(),
    inputs: [...committed.inputs.values()],
    replay: own.replay,
    ownership: own.ownership,
  };
  yield { ...progress, checkpoint: { stateVersion } };
  for (const { tag: task, state, stateVersion, replay, ownership } of stores) {
    // Each part repeats them, so that one damaged record does not cost the whole state its version.
    const facts = task === undefined ? {} : { task, stateVersion, replay, ownership };
    if (task !== undefined) yield { timeMs, partOf, ...facts };
    for (const part of partsOf(state)) yield { timeMs, partOf, ...facts, ...part };
  }
  yield progress;
}

/** The keys that predate the last outage have parts of their own. */
function* partsOf(state: StateMap): Generator<Pick<RecordHead, 'changes' | 'backdatedMs'>> {
  const { predating } = state;
  function* others(): Generator<Change> {
    for (const change of state.values()) if (change[2] === 0 || !predating.has(change[0])) yield change;
  }
  for (const changes of stateParts(predating.isEmpty ? state.values() : others())) yield { changes };
  for (const [backdatedMs, keys] of predating.groups())
    for (const changes of stateParts(state.entriesOf([...keys]))) yield { changes, backdatedMs };
}

export type CheckpointHealth =
  | { kind: 'Whole' }
  /** `missingKeys` is 0 if too little is left to tell. */
  | { kind: 'Damaged'; missingKeys: number }
  /** The segment has been compacted to its batches. */
  | { kind: 'Absent' };

export function inspectCheckpoint(segment: Segment): CheckpointHealth {
  let [keys, foundKeys, hasProgress] = [0, 0, false];
  for (const { head, offset } of segment.records()) {
    if (!head.partOf) {
      if (offset === 0) return { kind: head.checkpoint ? 'Whole' : 'Absent' };
      break;
    }
    keys = head.partOf.keys;
    foundKeys += head.changes?.length ?? 0;
    hasProgress ||= head.spans !== undefined;
  }
  return hasProgress && foundKeys === keys ? { kind: 'Whole' } : { kind: 'Damaged', missingKeys: keys - foundKeys };
}
