import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { monotonicMs } from '../clock.ts';
import { checkpointRecords } from './checkpoint.ts';
import { CommittedState, type Progress } from './committed-state.ts';
import { isWorthCompacting, waitingBytes, waitingRecords } from './compaction.ts';
import { Ballast, isOutOfSpace } from './disk.ts';
import { framePieces, splitFrames } from './frame.ts';
import { GroupCommit } from './group-commit.ts';
import { decodeRecord, type RecordHead } from './record.ts';
import { type Damage, recover } from './recovery.ts';
import { Segment } from './segment.ts';
import { type Cursor, Segments } from './segments.ts';
import type { StateMap } from './state-map.ts';
import { Timekeeper } from './timekeeper.ts';

const SEGMENT_BYTES = 4 * 1024 * 1024;

/** As shares of a segment: the ballast, a segment on a low disk, and the zeros ahead of small syncs. */
const BALLAST_SHARE = 1 / 4;
const LOW_DISK_SHARE = 1 / 16;
const PREALLOCATED_SHARE = 1 / 64;

export interface LogPart {
  segment: number;
  frames: Buffer[];
}

/**
 * An operator's write-ahead log: its send buffer, its spool and the history of its state. Each segment opens with a
 * checkpoint, so older segments are kept only for the batches in them that still wait.
 */
export class Log {
  readonly directory: string;
  readonly committed = new CommittedState();
  /** What recovery could not read. */
  readonly damage: Damage;
  readonly segments: Segments;
  readonly syncs = new GroupCommit(() => this.#syncOnce());
  readonly ballast: Ballast;
  readonly time: Timekeeper;
  /** How far the streams had come in what is known to be on the disk. Unknown until the first sync. */
  durable: Progress | undefined;
  /** While a successor is copying the log, nothing is removed from it. */
  pinned = false;
  /** While set, it keeps as little on the disk as it can. */
  isDiskLow = false;
  readonly #segmentBytes: number;
  #needsCheckpoint: boolean;
  /** A checkpoint that found no room is not tried again until the segment is this long. */
  #retryAtBytes = 0;
  #noted = { spans: '', synced: 0 };
  #isReclaiming = false;
  #closed = false;

  /** Recovers what the directory holds, and changes none of it until the first write or sync. */
  constructor(directory: string, segmentBytes = SEGMENT_BYTES) {
    mkdirSync(directory, { recursive: true });
    const { segments, damage, needsCheckpoint } = recover(directory, this.committed);
    this.directory = directory;
    this.damage = damage;
    this.segments = new Segments(directory, segments);
    this.ballast = new Ballast(join(directory, 'ballast'), Math.ceil(segmentBytes * BALLAST_SHARE));
    this.#segmentBytes = segmentBytes;
    this.#needsCheckpoint = needsCheckpoint;
    this.time = new Timekeeper(this.committed);
  }

  get isBegun(): boolean {
    return this.segments.all.length > 0;
  }

  /** Records wait in memory for room on the disk. No more work should start. */
  get isFull(): boolean {
    return this.segments.all.at(-1)?.file.isStalled ?? false;
  }

  /** The operator's clock less `monotonicMs()`. */
  get clockOffsetMs(): number {
    return this.time.offsetMs;
  }

  nowMs(): number {
    return monotonicMs() + this.time.offsetMs;
  }

  /** Makes it ready for `append`. Under another `stateVersion`, the state is discarded. */
  begin(stateVersion = this.committed.own.stateVersion): void {
    this.segments.repair();
    const isNeeded = !this.isBegun || stateVersion !== this.committed.own.stateVersion;
    if ((isNeeded || this.#needsCheckpoint) && !this.checkpoint(stateVersion) && isNeeded) throw this.#noRoom();
    this.saveProgress();
    this.syncs.noteWrite();
    this.syncs.request();
  }

  /** Starts a new segment. Returns false, and goes on in the old one, if the disk has no room for that. */
  checkpoint(stateVersion = this.committed.own.stateVersion): boolean {
    this.segments.repair();
    if (this.isFull) return false;
    const segment =
      this.#writeCheckpoint(stateVersion) ?? (this.ballast.release() && this.#writeCheckpoint(stateVersion));
    if (!segment) return false;
    this.#add(segment);
    if (stateVersion !== this.committed.own.stateVersion)
      this.committed.apply({ timeMs: 0, checkpoint: { stateVersion } });
    this.#needsCheckpoint = false;
    this.syncs.noteWrite();
    return true;
  }

  /** Puts `state` in the place of all of a subtask's state, by a checkpoint, which recovery takes whole or not at all. Throws if the disk is full. */
  replaceState(state: StateMap, store = this.committed.own): void {
    const before = store.state;
    store.state = state;
    if (!this.checkpoint()) {
      store.state = before;
      throw this.#noRoom();
    }
    // A damaged checkpoint is rebuilt from the one before it, which must not be of the old state.
    this.checkpoint();
  }

  /** Unless the disk is full, the record now survives the process. It survives the machine after the next sync. */
  append(head: RecordHead, bodies: readonly Uint8Array[] = []): Cursor {
    this.#rollIfDue();
    this.syncs.noteWrite();
    return this.#write(head, bodies);
  }

  /** Records any news of the clocks, and which events have been acknowledged. The latter is not worth a sync of its own. */
  saveProgress(): void {
    const news = this.time.takeNews();
    if (news) this.syncs.noteWrite();
    const spans = this.committed.spans();
    const text = JSON.stringify(spans);
    if (text === this.#noted.spans && !news) return;
    this.#noted.spans = text;
    this.#write({ timeMs: this.nowMs(), ...news, spans });
  }

  /** Resolves once all that has been appended or imported is on the disk. Throws if the disk is full. */
  async sync(): Promise<void> {
    if (!(await this.syncs.flush())) throw this.#noRoom();
  }

  /** Frees the space of what no longer waits, but only once all that makes it needless is on the disk. */
  async reclaim(): Promise<void> {
    const mayChange = (): boolean => !this.pinned && !this.#closed;
    if (this.#isReclaiming || !mayChange()) return;
    this.#rollIfDue();
    const progress = this.committed.progress();
    const needless = this.#superseded().filter(
      (each) => waitingBytes(each, progress) === 0 || isWorthCompacting(each, progress),
    );
    if (needless.length === 0) return;
    this.#isReclaiming = true;
    this.saveProgress();
    this.syncs.noteWrite();
    // A full disk cannot take the progress first. Should the process die before it can, delivered events count as damaged.
    if ((await this.syncs.flush()) || this.isFull) {
      for (const segment of needless) await this.segments.reclaim(segment, progress, mayChange);
    }
    this.#isReclaiming = false;
    if (this.isFull) this.syncs.request();
  }

  /**
   * Starts a copy for a successor. Each call of the result goes on from the last, to where the log ends at that
   * call. Of what came before the latest checkpoint, only the batches that still wait are given.
   */
  export(): () => Iterable<LogPart> {
    if (!this.checkpoint() && this.#needsCheckpoint) throw this.#noRoom();
    const { all, newest } = this.segments;
    const progress = this.committed.progress();
    const cursor = { segment: all.find((each) => waitingBytes(each, progress) > 0) ?? newest, offset: 0 };
    return () => this.#parts(cursor, newest.id);
  }

  /** Takes in what a predecessor's `export` gave. */
  import(segmentId: number, frames: Buffer): void {
    if (this.segments.all.at(-1)?.id !== segmentId) this.#add(Segment.create(this.directory, segmentId));
    const segment = this.segments.newest;
    let end = segment.bytes;
    segment.file.append([frames]);
    if (this.isFull) throw this.#noRoom();
    for (const frame of splitFrames(frames)) {
      const head = decodeRecord(frame)?.head;
      if (!head) throw new Error("a record of the predecessor's log is damaged");
      if (head.checkpoint) this.#needsCheckpoint = !head.partOf;
      this.committed.apply(head);
      segment.index(head, (end += frame.length));
    }
    this.syncs.noteWrite();
  }

  close(): void {
    this.#closed = true;
    this.segments.abandon();
    this.syncs.stop(() => this.segments.closeFiles());
  }

  /** Deletes this log, and returns an empty one in its place. */
  wipe(): Log {
    this.close();
    rmSync(this.directory, { recursive: true, force: true });
    return new Log(this.directory, this.#segmentBytes);
  }

  *#parts(cursor: Cursor, checkpointId: number): Generator<LogPart> {
    const { id: endId, bytes: endOffset } = this.segments.newest;
    const isBeforeEnd = (): boolean => (cursor.segment.id - endId || cursor.offset - endOffset) < 0;
    for (let records; isBeforeEnd() && (records = this.segments.read(cursor));) {
      const segment = cursor.segment.id;
      const kept = segment < checkpointId ? waitingRecords(records, this.committed.progress()) : records;
      yield { segment, frames: kept.map(({ frame }) => frame) };
    }
  }

  async #syncOnce(): Promise<boolean> {
    const file = this.segments.all.at(-1)?.file;
    file?.retry();
    const [progress, isWhole] = [this.committed.progress(), !this.isFull];
    if (!this.isDiskLow) file?.preallocate(Math.ceil(this.#segmentBytes * PREALLOCATED_SHARE));
    await this.segments.sync();
    if (isWhole) this.durable = progress;
    return isWhole;
  }

  /** The segments before the newest confirmed checkpoint. With state, one more is kept in case that is damaged. */
  #superseded(): Segment[] {
    const { all } = this.segments;
    const confirmed = all.findLast(({ follows }) => follows === undefined)?.id ?? 0;
    const spare = this.committed.stores.some(({ state }) => state.size > 0) && !this.isDiskLow && !this.isFull ? 1 : 0;
    return this.#needsCheckpoint ? [] : all.filter(({ id }) => id < confirmed - spare);
  }

  /** A segment takes at least twice its checkpoint, so that a large state is not written over and over. */
  #rollIfDue(): void {
    const { bytes, checkpointBytes } = this.segments.newest;
    const least = this.#segmentBytes * (this.isDiskLow ? LOW_DISK_SHARE : 1);
    const isDue = this.#needsCheckpoint || bytes >= checkpointBytes + Math.max(least, 2 * checkpointBytes);
    if (isDue && bytes >= this.#retryAtBytes && !this.checkpoint()) this.#retryAtBytes = bytes + least;
  }

  #writeCheckpoint(stateVersion: number): Segment | undefined {
    const before = this.segments.all.at(-1);
    let segment: Segment | undefined;
    try {
      segment = Segment.create(this.directory, (before?.id ?? 0) + 1, before?.bytes ?? 0);
      for (const head of checkpointRecords(this.committed, this.nowMs(), stateVersion)) {
        segment.file.append(framePieces(head));
        segment.index(head, segment.bytes);
        if (segment.file.isStalled) break;
      }
      if (!segment.file.isStalled) return segment;
    } catch (error) {
      if (!isOutOfSpace(error)) throw error;
    }
    segment?.file.remove();
    return undefined;
  }

  #add(segment: Segment): void {
    this.segments.add(segment);
    this.#retryAtBytes = this.#noted.synced = 0;
  }

  #write(head: RecordHead, bodies?: readonly Uint8Array[]): Cursor {
    const segment = this.segments.newest;
    const cursor = { segment, offset: segment.bytes };
    const synced = segment.syncedBytes;
    segment.file.append(framePieces(synced > this.#noted.synced ? { ...head, synced } : head, bodies));
    this.#noted.synced = synced;
    if (this.isFull) {
      this.ballast.release();
      segment.file.retry();
    }
    this.committed.apply(head);
    segment.index(head, segment.bytes);
    return cursor;
  }

  #noRoom(): Error {
    return new Error(`the disk of ${this.directory} is full`);
  }
}
