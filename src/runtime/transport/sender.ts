import { streamId } from '../../api/streams.ts';
import { isFused } from '../../api/subtask.ts';
import type { Durability } from '../durability.ts';
import { BATCH_BYTES } from '../events/effects.ts';
import type { Log } from '../log/log.ts';
import type { Output, Position } from '../log/record.ts';
import type { Cursor } from '../log/segments.ts';
import { type Batch, Spool, WINDOW_BYTES } from '../log/spool.ts';
import type { DropReason, OutputMeter } from '../meter.ts';
import type { Pod } from '../pod.ts';
import type { StreamContext } from '../task-context.ts';
import { RateLimiter } from './rate-limiter.ts';
import type { FencingToken } from './fencing.ts';
import type { Link } from './link.ts';
import { Pace } from './pace.ts';
import { Uplink } from './uplink.ts';

/** A stream whose oldest event has waited this long when it connects has been through an outage. */
const OUTAGE_MS = 5000;
const MIN_PACE_WAIT_MS = 10;

/** How long a removed receiver must have had no pod before its events are dropped. A replacement may be on its way. */
const NO_RECEIVER_MS = 10_000;

/**
 * Small batches that come closer together than this, for longer than a burst, share a write. Most of what one costs,
 * here and in each operator after this one, is paid once a write. A stream of under 500 batches a second never waits.
 */
const WRITE_GAP_MS = 2;
const BURST_WRITES = 8;

/**
 * In a fused pod the receiver's cost for each batch is most of all that is paid, so a stream of over 2,000 events a second
 * is passed on less often still.
 */
const LOCAL_GAP_MS = 10;
const LOCAL_MS_PER_EVENT = 0.5;

export interface SenderEvents {
  /** The spool has shrunk. */
  onRoom: () => void;
  /** The receiver has retired. The events from `seq` on have not been processed. */
  onMoved: (seq: number) => void;
  /** Whether earlier events for the same operator are still on their way from another pod, and must arrive first. */
  isHeld: () => boolean;
}

/** Sends one stream from its spool, and lets go of what is acknowledged or may be dropped. */
export class Sender {
  readonly stream: string;
  output: Output;
  readonly #isHeld: () => boolean;
  readonly #pod: Pod;
  readonly #log: Log;
  readonly #durability: Durability;
  readonly #spool: Spool;
  readonly #uplink: Uplink;
  readonly #meter: OutputMeter;
  readonly #pace = new Pace();
  readonly #cadence = new RateLimiter(BURST_WRITES * WRITE_GAP_MS);
  /** Sent on this connection and not acknowledged, oldest first. The last `#sent` of them are still in the spool. */
  #inFlight: Batch[] = [];
  #inFlightBytes = 0;
  #sent = 0;
  /** Why the batches in flight that have left the spool did so. They are lost only if the connection is. */
  #releasedFor: DropReason = 'full';
  /** The receiver has acknowledged the stream up to here, if that is known. */
  #ackedSeq = 0;
  #paceTimer: NodeJS.Timeout | undefined;
  #endedOn: Link | undefined;
  #noReceiverSinceMs: number | undefined;

  constructor(context: StreamContext, fencingToken: FencingToken, output: Output, events: SenderEvents) {
    const { pod, log, durability } = context;
    const { to, carries } = output.route;
    const stream = streamId(output.route);
    this.stream = stream;
    this.#isHeld = events.isHeld;
    this.output = output;
    this.#pod = pod;
    this.#log = log;
    this.#durability = durability;
    this.#meter = pod.meter.output(output.route);
    this.#spool = new Spool(log, stream, (events) => this.#countDropped('damaged', events));
    const neverDrops = output.route.whenFull === 'Block' && output.route.maxAgeSeconds === undefined;
    if (neverDrops) this.#ackedSeq = log.committed.span(stream).head.seq;
    const acknowledge = (position: Position | undefined): void => {
      if (position?.line === fencingToken.line) this.#release(position);
      this.pump();
      events.onRoom();
    };
    this.#uplink = new Uplink(
      context,
      { type: 'open', ...originOf(pod, output), to, carries, line: fencingToken.line, epoch: fencingToken.epoch },
      {
        onConnect: (position) => {
          pod.logger.info('stream connected', { stream, waitingEvents: this.#spool.events });
          if (position?.line === fencingToken.line) this.#resumeAt(position);
          const nowMs = log.nowMs();
          if (nowMs - log.time.backdate(this.#spool.at(0)?.emittedMs ?? nowMs) > OUTAGE_MS) this.#pace.begin(nowMs);
          acknowledge(undefined);
        },
        onAck: acknowledge,
        onMoved: (position) =>
          events.onMoved(this.#hangUpAt(position?.line === fencingToken.line ? position : undefined)),
        onDisconnect: (reason) => {
          pod.logger.info('stream disconnected', { stream, reason });
          this.#forgetInFlight();
        },
      },
    );
    this.#meter.attach(() => ({
      events: this.#spool.events + this.#releasedEvents(),
      bytes: this.#spool.bytes,
      inFlightBytes: this.#inFlightBytes,
      maxBytes: this.output.route.maxBytes,
      connected: this.#uplink.channel !== undefined,
      draining: this.#pace.isDraining,
    }));
    // In a fused pod's log, the receiver's own position says how far a stream had come.
    const reached = log.committed.inputs.get(stream)?.position;
    if (reached?.line === fencingToken.line) this.#release(reached);
  }

  get isEmpty(): boolean {
    return this.#spool.events === 0 && this.#inFlight.length === 0;
  }

  get spooledBytes(): number {
    return this.#spool.bytes;
  }

  get isBlocking(): boolean {
    const { open, route } = this.output;
    return open && route.whenFull === 'Block' && !this.isEmpty && this.#spool.bytes >= route.maxBytes;
  }

  /** The batch that has waited longest. */
  get oldest(): Batch | undefined {
    return this.#spool.at(0);
  }

  /** A batch that `isForwarded` comes from another of this subtask's streams, and is no new traffic. */
  appended(batch: Batch, cursor: Cursor, isForwarded = false): void {
    if (isForwarded) this.#meter.adopted += batch.count;
    else {
      this.#meter.events += batch.count;
      this.#meter.bytes += batch.length;
    }
    this.#spool.appended(batch, cursor);
  }

  /** Lets go of the oldest batch, of which so many events have been put on other streams. The rest had been processed. */
  forwarded(batch: Batch, count: number): void {
    this.#meter.handedOver += count;
    this.#meter.delivered += batch.count - count;
    this.#spool.shift();
  }

  /** Sends what the window and the pace allow. */
  pump(): void {
    const { channel } = this.#uplink;
    this.#expire();
    if (!this.#isHeld()) channel?.together(() => this.#send(channel));
    const { whenFull, maxBytes } = this.output.route;
    if (whenFull === 'DropOldest') this.#dropWhile('full', () => this.#spool.bytes > maxBytes);
  }

  /** Follows the routes and the clock. `isFinished` says that the operator will emit nothing more. */
  review(isFinished: boolean): void {
    const { directory } = this.#pod;
    const { to } = this.output.route;
    if (this.output.moved) {
      this.#uplink.close();
      return;
    }
    const isRemoved = !directory.operator(to);
    if (this.#hasLostReceiver()) this.#dropWhile('removed', () => true);
    const needed = this.output.open || !this.isEmpty || isRemoved;
    if (needed) this.#uplink.refresh();
    else this.#uplink.close();
    this.#pace.sample(this.#log.nowMs(), this.#meter.bytes, this.#spool.bytes);
    this.pump();
    const { channel } = this.#uplink;
    if (!this.isEmpty || (this.output.open && !isFinished) || channel === this.#endedOn) return;
    channel?.send({ type: 'end' });
    this.#endedOn = channel;
  }

  close(): void {
    this.#uplink.close();
    clearTimeout(this.#paceTimer);
    this.#meter.detach();
  }

  /** Whether the receiver was removed from the app, and no pod of it can take the events any more. */
  #hasLostReceiver(): boolean {
    const { directory } = this.#pod;
    const { route, openedIn = 0, layout: plannedIn = 0 } = this.output;
    const { generation = 0, layout = 0, suspended = false } = directory.routes ?? {};
    const isStale = generation < openedIn || layout < plannedIn;
    const isKnown = directory.operator(route.to) ?? directory.podsOf(route.to)[0] ?? this.#uplink.channel;
    const nowMs = this.#log.nowMs();
    this.#noReceiverSinceMs = isKnown || suspended || isStale ? undefined : (this.#noReceiverSinceMs ?? nowMs);
    return nowMs - (this.#noReceiverSinceMs ?? nowMs) >= NO_RECEIVER_MS;
  }

  #send(channel: Link): void {
    const nowMs = this.#log.nowMs();
    this.#keepCadence(nowMs, channel);
    while (this.#inFlightBytes < WINDOW_BYTES && !this.#paceTimer) {
      const batch = this.#spool.at(this.#sent);
      if (!batch || !this.#durability.maySend(batch.stream, batch.seq + batch.count)) {
        this.#pace.end();
        return;
      }
      const waitMs = this.#pace.waitMs(nowMs);
      if (waitMs > 0) {
        this.#pumpIn(Math.max(waitMs, MIN_PACE_WAIT_MS));
        return;
      }
      const { epoch, seq, count, bytes } = batch;
      const emittedMs = this.#log.time.backdate(batch.emittedMs) - this.#log.clockOffsetMs;
      channel.send({ type: 'batch', epoch, seq, count, emittedMs }, [bytes]);
      this.#pace.spend(nowMs, bytes.length);
      this.#inFlight.push(batch);
      this.#inFlightBytes += bytes.length;
      this.#sent++;
    }
  }

  /** Holds a small write back for a moment, if the stream is busy. */
  #keepCadence(nowMs: number, { isLocal }: Link): void {
    const unsentBytes = this.#spool.bytes - this.#inFlightBytes;
    if (this.#paceTimer || unsentBytes <= 0 || unsentBytes >= BATCH_BYTES / 2) return;
    const waitMs = this.#cadence.waitMs(nowMs);
    if (waitMs > 0) this.#pumpIn(waitMs);
    else {
      const events = isLocal ? this.#inFlight.reduce((rest, { count }) => rest - count, this.#spool.events) : 0;
      this.#cadence.spend(nowMs, Math.max(WRITE_GAP_MS, Math.min(LOCAL_GAP_MS, events * LOCAL_MS_PER_EVENT)));
    }
  }

  #pumpIn(ms: number): void {
    this.#paceTimer = setTimeout(() => {
      this.#paceTimer = undefined;
      this.pump();
    }, ms);
  }

  /** A receiver that is behind its own acknowledgements has lost the tail of its log, and only its senders can tell. */
  #resumeAt(position: Position): void {
    const count = Math.max(0, this.#ackedSeq - position.seq);
    this.#pod.meter.lose({ unit: 'events', cause: 'rolledBack', to: this.output.route.to, count });
    this.#ackedSeq -= count;
    this.#release(position);
  }

  /** Returns the first event that a retired receiver has not processed. */
  #hangUpAt(position: Position | undefined): number {
    if (position) this.#release(position);
    this.#uplink.close();
    return position && position.epoch === this.oldest?.epoch ? position.seq : 0;
  }

  #release({ epoch, seq }: Position): void {
    for (let batch; (batch = this.#inFlight[0] ?? this.#spool.at(0));) {
      if (batch.epoch > epoch || (batch.epoch === epoch && batch.seq + batch.count > seq)) return;
      if (this.#inFlight.length === this.#sent) this.#shiftSpool();
      if (this.#inFlight.shift()) this.#inFlightBytes -= batch.length;
      this.#meter.delivered += batch.count;
      this.#ackedSeq = batch.seq + batch.count;
    }
  }

  #expire(): void {
    const { maxAgeSeconds } = this.output.route;
    if (maxAgeSeconds === undefined) return;
    const oldestMs = this.#log.nowMs() - maxAgeSeconds * 1e3;
    this.#dropWhile('expired', (batch) => this.#log.time.backdate(batch.emittedMs) < oldestMs);
  }

  #dropWhile(reason: DropReason, test: (oldest: Batch) => boolean): void {
    for (let batch; (batch = this.#spool.at(0)) && test(batch);) {
      if (this.#sent === 0) this.#countDropped(reason, batch.count);
      else this.#releasedFor = reason;
      this.#shiftSpool();
    }
  }

  #countDropped(cause: DropReason, count: number): void {
    this.#meter.dropped[cause] += count;
    this.#pod.meter.lose({ unit: 'events', cause, to: this.output.route.to, count });
  }

  #shiftSpool(): void {
    this.#spool.shift();
    this.#sent = Math.max(0, this.#sent - 1);
  }

  #releasedEvents(): number {
    return this.#inFlight.slice(0, this.#inFlight.length - this.#sent).reduce((sum, { count }) => sum + count, 0);
  }

  #forgetInFlight(): void {
    this.#countDropped(this.#releasedFor, this.#releasedEvents());
    this.#inFlight = [];
    this.#inFlightBytes = 0;
    this.#sent = 0;
    this.#pace.end();
  }
}

/** Who a stream says that it is from. A salvage pod keeps the streams of a fused pod's operators apart. */
function originOf({ config }: Pod, { route }: Output): { from: string; operator: string; salvages?: string } {
  const { instance, operator, salvages } = config;
  if (salvages === undefined) return { from: instance, operator };
  return { from: isFused(salvages) ? `${instance}/${route.from}` : instance, operator, salvages: route.from };
}
