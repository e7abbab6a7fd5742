import { streamId } from '../../api/spec.ts';
import type { PodRoute } from '../../protocol/routes.ts';
import type { Directory } from '../directory.ts';
import type { JobLimits, Slice } from '../events/job.ts';
import { BATCH_BYTES } from '../events/effects.ts';
import { replacedLineOf } from '../log/committed-state.ts';
import type { Log } from '../log/log.ts';
import type { Input, Position } from '../log/record.ts';
import { WINDOW_BYTES } from '../log/spool.ts';
import type { InputMeter } from '../meter.ts';
import type { Channel } from './channel.ts';
import type { FencingToken } from './fencing.ts';
import type { Message, MessageOf } from './messages.ts';

/** Repeats are dropped here anyway, so a late acknowledgement costs only room in the sender's window. */
const ACK_DELAY_MS = 100;
const ACK_BYTES = WINDOW_BYTES / 4;

/** A batch that has arrived. Its events before `done` are committed, and those before `taken` are being worked on. */
interface Parcel extends Position {
  count: number;
  bytes: Buffer;
  emittedMs: number;
  taken: number;
  done: number;
}

/** One incoming stream: drops repeats, queues the rest, and acknowledges what has been committed. */
export class Inlet {
  readonly stream: string;
  readonly from: string;
  /** The sender has said that no more will come. */
  hasEnded = false;
  readonly #log: Log;
  readonly #meter: InputMeter;
  readonly #onArrival: () => void;
  #parcels: Parcel[] = [];
  #link: { channel: Channel; open: MessageOf<'open'> } | undefined;
  #ackTimer: NodeJS.Timeout | undefined;
  #unackedBytes = 0;

  constructor(open: MessageOf<'open'>, log: Log, meter: InputMeter, onArrival: () => void) {
    this.stream = streamId(open);
    this.from = open.from;
    this.#log = log;
    this.#meter = meter;
    this.#onArrival = onArrival;
  }

  get isEmpty(): boolean {
    return this.#parcels.length === 0;
  }

  /** The pod that is connected. */
  get sender(): PodRoute | undefined {
    return this.#link?.channel.isOpen ? this.#link.open.pod : undefined;
  }

  /** The latest fencing token of the sender that has been heard from. */
  get fencingToken(): FencingToken | undefined {
    return this.#link?.open;
  }

  /** What a function sees as `from`. */
  senderName(directory: Directory): string {
    const { salvages: instance = this.from, operator } = this.#link?.open ?? {};
    return directory.nameOf(instance) ?? operator ?? instance;
  }

  connect(channel: Channel, open: MessageOf<'open'>, epoch: number): void {
    this.disconnect('the sender has connected again');
    // The sender starts again from what is committed, so there is no need to hold the rest twice.
    if (this.#link?.open.line === open.line) this.#parcels = this.#parcels.filter(({ taken }) => taken > 0);
    this.#link = { channel, open };
    this.hasEnded = false;
    channel.send({ type: 'accept', epoch, position: this.#committed() });
    channel.listen((message, body) => this.#onMessage(channel, open.line, message, body));
  }

  send(message: Message): void {
    this.#link?.channel.send(message);
  }

  disconnect(reason: string): void {
    this.#acknowledge();
    this.#link?.channel.close(reason);
  }

  /** The next events to work on. */
  take({ maxEvents, maxBytes = BATCH_BYTES }: JobLimits): Slice[] {
    const slices: Slice[] = [];
    let bytes = 0;
    for (const parcel of this.#parcels) {
      const count = Math.min(parcel.count - parcel.taken, maxEvents);
      if (count === 0) continue;
      slices.push({ bytes: parcel.bytes, emittedMs: parcel.emittedMs, skip: parcel.taken, count });
      parcel.taken += count;
      maxEvents -= count;
      bytes += parcel.bytes.length;
      if (maxEvents === 0 || bytes >= maxBytes) break;
    }
    return slices;
  }

  /** Puts back all that was taken and is not done. */
  rewind(): void {
    for (const parcel of this.#parcels) {
      if (parcel.taken === 0) return;
      parcel.taken = parcel.done;
    }
  }

  /** Marks the oldest taken events as done, and returns the position that the caller must now commit. */
  advance(events: number, startedMs: number): Input | undefined {
    let position: Position | undefined;
    for (let parcel; events > 0 && (parcel = this.#parcels[0]);) {
      const count = Math.min(events, parcel.count - parcel.done);
      parcel.done += count;
      events -= count;
      position = { line: parcel.line, epoch: parcel.epoch, seq: parcel.seq + parcel.done };
      this.#meter.transitSeconds += (count * Math.max(0, startedMs - parcel.emittedMs)) / 1e3;
      this.#meter.transitEvents += count;
      if (parcel.done < parcel.count) break;
      this.#parcels.shift();
      this.#unackedBytes += parcel.bytes.length;
    }
    return position && { stream: this.stream, from: this.from, position };
  }

  acknowledgeSoon(): void {
    if (this.#unackedBytes >= ACK_BYTES) this.#acknowledge();
    else this.#ackTimer ??= setTimeout(() => this.#acknowledge(), ACK_DELAY_MS);
  }

  #acknowledge(): void {
    clearTimeout(this.#ackTimer);
    this.#ackTimer = undefined;
    this.#unackedBytes = 0;
    const position = this.#committed();
    if (position) this.send({ type: 'ack', position });
  }

  #committed(): Position | undefined {
    return this.#log.committed.inputs.get(this.stream)?.position ?? this.#salvagedFrom();
  }

  /** A salvage pod's stream starts where the lost pod's had come to, so that what did arrive is not processed again. */
  #salvagedFrom(): Position | undefined {
    const open = this.#link?.open;
    if (open?.salvages === undefined) return undefined;
    const original = streamId({ ...open, from: open.salvages });
    return [original, replacedLineOf(original)]
      .map((stream) => this.#log.committed.inputs.get(stream)?.position)
      .find((position) => position?.line === open.line && position.epoch <= open.epoch);
  }

  #onMessage(channel: Channel, line: string, message: Message, bytes: Buffer): void {
    this.hasEnded = message.type === 'end';
    if (message.type !== 'batch') return;
    const { epoch, seq, count } = message;
    const seen = this.#seenOf(line, message);
    if (seen >= count) {
      this.acknowledgeSoon();
      return;
    }
    const emittedMs = message.emittedMs - channel.peerOffsetMs + this.#log.clockOffsetMs;
    this.#parcels.push({ line, epoch, seq, count, bytes, emittedMs, taken: seen, done: seen });
    this.#onArrival();
  }

  /** How many of a batch's events have arrived before. */
  #seenOf(line: string, batch: MessageOf<'batch'>): number {
    const last = this.#parcels.at(-1);
    const known = last ? { line: last.line, epoch: last.epoch, seq: last.seq + last.count } : this.#committed();
    if (known?.line !== line || batch.epoch > known.epoch) return 0;
    return batch.epoch < known.epoch ? batch.count : Math.max(0, known.seq - batch.seq);
  }
}
