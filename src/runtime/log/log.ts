import { mkdirSync, rmSync } from 'node:fs';
import { monotonicMs } from '../clock.ts';
import { framePieces, splitFrames } from './frame.ts';
import { CommittedState } from './committed-state.ts';
import { decodeRecord, type Entry, type RecordHead, stripRecord } from './record.ts';
import { Segment } from './segment.ts';

const SEGMENT_BYTES = 4 * 1024 * 1024;

/** A sealed segment is rewritten once less than this share of it still waits to be sent. */
const COMPACT_BELOW = 0.25;

/** A place to read from. It lapses when its segment is compacted or removed. */
export interface Cursor {
  segment: Segment;
  offset: number;
}

export interface LogPart {
  segment: number;
  frames: Buffer[];
}

/**
 * An operator's one log: its send buffer, its spool and the history of its state. Each segment opens with a
 * checkpoint, so older segments are kept only for the batches in them that still wait.
 */
export class Log {
  readonly committed = new CommittedState();
  /** Records that recovery found damaged, and skipped. */
  damagedRecords = 0;
  /** The operator's clock less `monotonicMs()`. */
  clockOffsetMs = 0;
  /** While a successor is copying the log, nothing is removed from it. */
  pinned = false;
  readonly #directory: string;
  readonly #segmentBytes: number;
  #segments: Segment[];
  #rollAtBytes = 0;
  #unsynced = false;
  #savedSpans = '';
  #closed = false;

  /** Recovers what the directory holds. */
  constructor(directory: string, segmentBytes = SEGMENT_BYTES) {
    mkdirSync(directory, { recursive: true });
    this.#directory = directory;
    this.#segmentBytes = segmentBytes;
    this.#segments = Segment.list(directory);
    for (const segment of this.#segments) {
      for (const frame of segment.frames()) {
        const record = decodeRecord(frame);
        if (record) this.#apply(segment, record.head);
        else this.damagedRecords++;
      }
    }
    this.setClock(Math.max(Date.now() + this.committed.skewMs, this.committed.timeMs) - monotonicMs());
  }

  get isBegun(): boolean {
    return this.#segments.length > 0;
  }

  nowMs(): number {
    return monotonicMs() + this.clockOffsetMs;
  }

  setClock(offsetMs: number): void {
    this.clockOffsetMs = offsetMs;
    this.committed.skewMs = this.#skewMs();
  }

  /** Starts a new segment. It must be called before the first `append`. */
  checkpoint(stateVersion = this.committed.stateVersion): void {
    const head = this.committed.checkpoint(this.nowMs(), stateVersion);
    const segment = this.#start((this.#segments.at(-1)?.id ?? 0) + 1);
    segment.append(framePieces(head));
    if (stateVersion !== this.committed.stateVersion) this.committed.apply(head);
    this.#rollAtBytes = segment.bytes + Math.max(this.#segmentBytes, 2 * segment.bytes);
    this.#unsynced = true;
  }

  /** Once this returns, the record survives the process. It survives the machine after the next `maintain`. */
  append(head: RecordHead, bodies: readonly Uint8Array[] = []): Cursor {
    if (this.#newest().bytes >= this.#rollAtBytes) this.checkpoint();
    const segment = this.#newest();
    const cursor = { segment, offset: segment.bytes };
    segment.append(framePieces(head, bodies));
    this.#apply(segment, head);
    this.#unsynced = true;
    return cursor;
  }

  /** Records which events have been acknowledged, and any step of the wall clock. */
  saveProgress(): void {
    const spans = this.committed.spans();
    const text = JSON.stringify(spans);
    const skewMs = this.#skewMs();
    if (text === this.#savedSpans && Math.abs(skewMs - this.committed.skewMs) < 50) return;
    this.#savedSpans = text;
    this.append({ timeMs: this.nowMs(), skewMs, spans });
  }

  /** Flushes the log to the disk, then frees the space of what no longer waits. */
  async maintain(): Promise<void> {
    if (!this.#unsynced) return;
    this.#unsynced = false;
    const sealed = this.#segments.slice(0, -1);
    await Promise.all(this.#segments.map((segment) => segment.sync()));
    if (this.pinned || this.#closed || sealed.length === 0) return;
    this.saveProgress();
    for (const segment of sealed) this.#reclaim(segment);
  }

  /** Reads the next few records and moves the cursor past them. Returns undefined at the end of the log. */
  read(cursor: Cursor): Buffer[] | undefined {
    for (;;) {
      const frames = cursor.segment.read(cursor.offset);
      for (const frame of frames) cursor.offset += frame.length;
      if (frames.length > 0) return frames;
      const next = this.#segments.find(({ id }) => id > cursor.segment.id);
      if (!next) return undefined;
      Object.assign(cursor, { segment: next, offset: 0 });
    }
  }

  /** `known` if it still holds, else the start of the first segment that may have the stream's events from `seq` on. */
  seek(stream: string, seq: number, known?: Cursor): Cursor {
    const segment = this.#segments.find(({ streams }) => (streams.get(stream)?.endSeq ?? 0) > seq) ?? this.#newest();
    const holds = known && known.segment.id >= segment.id && this.#segments.includes(known.segment);
    return holds ? known : { segment, offset: 0 };
  }

  /**
   * Starts a copy for a successor. Each call of the result goes on from the last, to where the log ends at that
   * call. Of what came before the checkpoint made here, only the batches that still wait are given.
   */
  export(): () => Iterable<LogPart> {
    this.checkpoint();
    const newest = this.#newest();
    const cursor = { segment: this.#segments.find((each) => this.#waitingBytes(each) > 0) ?? newest, offset: 0 };
    return () => this.#parts(cursor, newest.id);
  }

  /** Takes in what a predecessor's `export` gave. */
  import(segmentId: number, frames: Buffer): void {
    const segment = this.#segments.at(-1)?.id === segmentId ? this.#newest() : this.#start(segmentId);
    segment.append([frames]);
    for (const frame of splitFrames(frames)) {
      const record = decodeRecord(frame);
      if (!record) throw new Error("a record of the predecessor's log is damaged");
      this.#apply(segment, record.head);
    }
  }

  /** Blocks until the newest segment is on the disk. The others were flushed as they were sealed. */
  syncNow(): void {
    this.#segments.at(-1)?.syncNow();
  }

  close(): void {
    this.#closed = true;
    this.#segments.at(-1)?.seal();
  }

  /** Deletes this log, and returns an empty one in its place. */
  wipe(): Log {
    this.close();
    rmSync(this.#directory, { recursive: true, force: true });
    return new Log(this.#directory, this.#segmentBytes);
  }

  *#parts(cursor: Cursor, checkpointId: number): Generator<LogPart> {
    const { id: endId, bytes: endOffset } = this.#newest();
    for (let frames; (cursor.segment.id - endId || cursor.offset - endOffset) < 0 && (frames = this.read(cursor));) {
      const segment = cursor.segment.id;
      yield { segment, frames: segment < checkpointId ? this.#strip(frames).map(({ frame }) => frame) : frames };
    }
  }

  #skewMs(): number {
    return Math.round(this.nowMs() - Date.now());
  }

  #newest(): Segment {
    const segment = this.#segments.at(-1);
    if (!segment) throw new Error('the log has no checkpoint yet');
    return segment;
  }

  #start(id: number): Segment {
    this.#segments.at(-1)?.seal();
    const segment = Segment.create(this.#directory, id);
    this.#segments.push(segment);
    return segment;
  }

  #apply(segment: Segment, head: RecordHead): void {
    this.committed.apply(head);
    for (const entry of head.entries ?? []) segment.index(entry);
  }

  #waitingBytes(segment: Segment): number {
    let total = 0;
    for (const [stream, { endSeq, bytes }] of segment.streams)
      if (this.committed.isWaiting(stream, endSeq)) total += bytes;
    return total;
  }

  /** Without compaction, a trickle on one stuck stream would hold all its siblings' traffic on the disk. */
  #reclaim(segment: Segment): void {
    if (!this.#segments.includes(segment)) return;
    const waitingBytes = this.#waitingBytes(segment);
    if (waitingBytes === 0) {
      segment.remove();
      this.#segments = this.#segments.filter((each) => each !== segment);
    } else if (waitingBytes < segment.bytes * COMPACT_BELOW && !segment.compacted) {
      const kept = this.#strip(segment.frames());
      const compacted = segment.rewrite(
        this.#directory,
        kept.map(({ frame }) => frame),
      );
      for (const { entries } of kept) for (const entry of entries) compacted.index(entry);
      this.#segments = this.#segments.map((each) => (each === segment ? compacted : each));
    }
  }

  #strip(frames: Iterable<Buffer>): { frame: Buffer; entries: Entry[] }[] {
    const kept = [];
    for (const bytes of frames) {
      const record = decodeRecord(bytes);
      const entries = record?.head.entries?.filter(({ stream, seq, count }) =>
        this.committed.isWaiting(stream, seq + count),
      );
      if (record && entries?.length) kept.push({ frame: stripRecord(record, entries), entries });
    }
    return kept;
  }
}
