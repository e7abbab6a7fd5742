import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { frameBytes, HEAD_START, splitFrames } from './frame.ts';
import { LogFile } from './log-file.ts';
import { decodeRecord, type LogRecord, recordBytesByHead, type RecordHead } from './record.ts';

export const LOG_VERSION = 1;
const MAGIC = Buffer.from(`headwater log ${LOG_VERSION}\n`);
const READ_BYTES = 128 * 1024;
const SECTOR_BYTES = 512;

/** How the head of every record begins. */
const HEAD_OPENING = Buffer.from('{"timeMs":');

const FILE_NAME = /^(\d+)(?:\.after-(\d+))?\.log$/;
const REWRITE_SUFFIX = '.new';

export interface StoredRecord extends LogRecord {
  frame: Buffer;
  offset: number;
  end: number;
}

function pathOf(directory: string, id: number, follows?: number): string {
  return join(directory, `${String(id).padStart(12, '0')}${follows === undefined ? '' : `.after-${follows}`}.log`);
}

/**
 * One file of the log. Offsets count from the end of the line that names its format.
 *
 * A new segment is provisional, and named `ID.after-BYTES.log` for the length of the one before it. It becomes `ID.log` once
 * its checkpoint and all earlier segments are on the disk. So nothing waits for a sync when the log rolls, and recovery
 * can still tell a segment that reached the disk ahead of its predecessor's tail.
 */
export class Segment {
  readonly id: number;
  readonly file: LogFile;
  /** For each stream with batches here: the sequence number after its last, and the bytes of them all. */
  readonly streams = new Map<string, { endSeq: number; bytes: number }>();
  /** While it is provisional, the length of the segment before it. */
  follows: number | undefined;
  checkpointBytes = 0;
  compacted = false;

  private constructor(id: number, file: LogFile, follows?: number) {
    this.id = id;
    this.file = file;
    this.follows = follows;
  }

  static create(directory: string, id: number, follows?: number): Segment {
    return Segment.#create(pathOf(directory, id, follows), id, follows);
  }

  /** The segments on disk, oldest first. Throws if one is in a format of another release. */
  static list(directory: string): Segment[] {
    return fs
      .readdirSync(directory)
      .sort()
      .flatMap((name) => {
        const [, id, follows] = FILE_NAME.exec(name) ?? [];
        if (id === undefined) return [];
        const file = LogFile.find(join(directory, name));
        const version = /^headwater log (\d+)\n/.exec(file.read(0, 32).toString())?.[1];
        if (version !== undefined && Number(version) !== LOG_VERSION) {
          throw new Error(`${file.path} is in log format ${version}, but this release reads format ${LOG_VERSION}`);
        }
        return new Segment(Number(id), file, follows === undefined ? undefined : Number(follows));
      });
  }

  /** Deletes what a crash has left beside `kept`: abandoned segments and rewrites. */
  static removeOthers(directory: string, kept: readonly Segment[]): void {
    for (const name of fs.readdirSync(directory)) {
      const path = join(directory, name);
      const isOurs = FILE_NAME.test(name) || name.endsWith(REWRITE_SUFFIX);
      if (isOurs && !kept.some(({ file }) => file.path === path)) fs.rmSync(path);
    }
  }

  static #create(path: string, id: number, follows?: number): Segment {
    const file = LogFile.create(path);
    file.append([MAGIC]);
    return new Segment(id, file, follows);
  }

  get bytes(): number {
    return Math.max(0, this.file.bytes - MAGIC.length);
  }

  get syncedBytes(): number {
    return Math.max(0, this.file.syncedBytes - MAGIC.length);
  }

  /** Notes what a record holds. `end` is the offset after it. */
  index(head: RecordHead, end: number): void {
    if (head.checkpoint ?? head.partOf) this.checkpointBytes = end;
    for (const { stream, seq, count, length } of head.entries ?? []) {
      this.streams.set(stream, { endSeq: seq + count, bytes: (this.streams.get(stream)?.bytes ?? 0) + length });
    }
  }

  /** The next few intact records from `offset` on, passing over any damage. None at the end. */
  read(offset: number): StoredRecord[] {
    for (; offset < this.bytes; offset = this.#skipDamage(offset)) {
      const records = this.#intactAt(offset);
      if (records.length > 0) return records;
    }
    return [];
  }

  *records(): Generator<StoredRecord> {
    for (let records = this.read(0), last; (last = records.at(-1)); records = this.read(last.end)) yield* records;
  }

  /** Whether a damaged stretch looks like a write that never reached the disk: cut short, or zeros to a sector's end. */
  looksUnwritten(start: number, end: number): boolean {
    if (end === this.bytes && frameBytes(this.#read(start, HEAD_START), 0) > end - start) return true;
    for (let from = start; from < end;) {
      const boundary = from + SECTOR_BYTES - ((MAGIC.length + from) % SECTOR_BYTES);
      const isToTheEnd = boundary <= end || end === this.bytes;
      if (isToTheEnd && this.#read(from, boundary - from).every((byte) => byte === 0)) return true;
      from = boundary;
    }
    return false;
  }

  endAt(offset: number): void {
    this.file.endAt(MAGIC.length + offset);
  }

  /** Gives it its lasting name. */
  confirm(): void {
    this.file.rename(pathOf(dirname(this.file.path), this.id));
    this.follows = undefined;
  }

  /** An empty segment beside this one, which takes its place when it is confirmed. */
  beginRewrite(): Segment {
    const next = Segment.#create(this.file.path + REWRITE_SUFFIX, this.id);
    next.compacted = true;
    return next;
  }

  #intactAt(offset: number): StoredRecord[] {
    const chunk = this.#read(offset, READ_BYTES);
    const firstBytes = frameBytes(chunk, 0);
    if (firstBytes > this.bytes - offset) return [];
    const records: StoredRecord[] = [];
    for (const frame of splitFrames(firstBytes > chunk.length ? this.#read(offset, firstBytes) : chunk)) {
      const record = decodeRecord(frame);
      if (!record) break;
      records.push({ ...record, frame, offset, end: (offset += frame.length) });
    }
    return records;
  }

  /** Where the record after a damaged one may start. Its body is searched only if its length cannot be trusted. */
  #skipDamage(offset: number): number {
    const start = this.#read(offset, READ_BYTES);
    if (recordBytesByHead(start) === frameBytes(start, 0)) return offset + frameBytes(start, 0);
    for (let at = offset + HEAD_START + 1; at < this.bytes; at += READ_BYTES) {
      const found = this.#read(at, READ_BYTES + HEAD_OPENING.length).indexOf(HEAD_OPENING);
      if (found >= 0) return at + found - HEAD_START;
    }
    return this.bytes;
  }

  #read(offset: number, length: number): Buffer {
    return this.file.read(MAGIC.length + offset, length);
  }
}
