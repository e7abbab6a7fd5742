import { deadLetterBytes } from '../api/dead-letters.ts';
import { instanceOf } from '../api/subtask.ts';
import type { ReshapeStage } from '../api/shape.ts';
import type { OperatorRoute } from '../protocol/routes.ts';
import { monotonicMs } from './clock.ts';
import { changeDeadLetters } from './dead-letters.ts';
import type { DiskMonitor } from './disk-monitor.ts';
import type { Durability } from './durability.ts';
import type { Change, Effects, ProcessingSettings, Tally } from './events/effects.ts';
import type { Side } from './events/sample.ts';
import type { Log } from './log/log.ts';
import { WINDOW_BYTES } from './log/spool.ts';
import type { StateMap } from './log/state-map.ts';
import type { TaskStore } from './log/task-store.ts';
import { type Member, storeOf } from './member.ts';
import type { Pod } from './pod.ts';
import { Participant } from './reshape/participant.ts';
import { Runloop } from './runloop.ts';
import type { Origin, ReplayFeed, TaskContext } from './task-context.ts';
import { backdateState, owesTimeOff } from './time-off.ts';
import type { FencingToken } from './transport/fencing.ts';
import { Inbox } from './transport/inbox.ts';
import { Outbox } from './transport/outbox.ts';

/** How long a removed operator waits for senders that it has never heard from. */
const LATECOMER_MS = 3000;

/** Someone who watches an operator's events. */
export interface Tap {
  readonly side: Side;
  /** How many events it would take now. */
  room(): number;
  offer(effects: Effects): void;
}

/** What the subtasks of one pod have in common. */
export interface SharedContext extends Pick<TaskContext, 'log' | 'durability' | 'connectLocally' | 'connect'> {
  disk: DiskMonitor;
  fencingToken: FencingToken;
}

/** One subtask's work in an active pod, from its start until the pod pauses for a hand-over or stops. */
export class ActiveTask implements TaskContext {
  readonly pod: Pod;
  readonly log: Log;
  readonly store: TaskStore;
  readonly durability: Durability;
  readonly connectLocally: TaskContext['connectLocally'];
  readonly connect: TaskContext['connect'];
  readonly inbox: Inbox;
  readonly taps = new Set<Tap>();
  /** Each is told of every change of state that is committed. */
  readonly stateWatchers = new Set<(changes: readonly Change[]) => void>();
  replay: ReplayFeed | undefined;
  readonly #disk: DiskMonitor;
  readonly #outbox: Outbox;
  readonly #runloop: Runloop;
  readonly #participant: Participant;
  readonly #keepsFailures: boolean;
  readonly #closed = new AbortController();
  readonly #onChange: (() => void)[] = [];
  #removedAtMs: number | undefined;

  constructor({ pod, body }: Member, { log, durability, connectLocally, connect, disk, fencingToken }: SharedContext) {
    const wake = (): void => this.wake();
    this.pod = pod;
    this.log = log;
    this.store = storeOf(pod, log);
    this.durability = durability;
    this.connectLocally = connectLocally;
    this.connect = connect;
    this.#disk = disk;
    this.#keepsFailures = deadLetterBytes(pod.config.deadLetters) > 0;
    this.inbox = new Inbox(this, fencingToken.epoch, wake);
    const isHeld = (specStream: string): boolean => this.#participant.holds(specStream);
    this.#outbox = new Outbox(this, fencingToken, { onRoom: wake, isHeld });
    this.#runloop = new Runloop(this, this.inbox, body);
    this.#participant = new Participant(this, this.#outbox, this.#runloop);
  }

  /** Aborts when it starts to finish, or to retire. Nothing but its own work may be committed after that. */
  get finishing(): AbortSignal {
    return this.#runloop.finishing;
  }

  get closed(): AbortSignal {
    return this.#closed.signal;
  }

  get isAtWork(): boolean {
    return this.#runloop.isStarted && !this.finishing.aborted;
  }

  /** It has left its state to its heirs, and that is on the disk. */
  get isReleased(): boolean {
    return this.#participant.isReleased;
  }

  /** The streams of the spec on which it has events that are not acknowledged. */
  get unsent(): string[] {
    return this.#outbox.unsent;
  }

  /** Undefined outside a reshape. */
  get reshapeStage(): ReshapeStage | undefined {
    return this.#participant.stage;
  }

  /** It has been removed from the app, and has passed on all that it will ever get. */
  get isDrained(): boolean {
    return this.#isFinished() && this.#outbox.isEmpty;
  }

  /** All that it has emitted is acknowledged. */
  get isFlushed(): boolean {
    return this.#outbox.isEmpty;
  }

  /** The route's `pausedFor`, once all the work in hand is committed, so that the spools' sizes can only fall. */
  get pausedFor(): number | undefined {
    return this.#runloop.isBusy ? undefined : this.#route?.pausedFor;
  }

  get #route(): OperatorRoute | undefined {
    return this.pod.directory.operator(this.pod.config.instance);
  }

  /**
   * Whether the disk holds it up. A low disk stops a source. Any other operator goes on while its own spools are short:
   * what it takes in frees its sender's spool, which may be what fills the disk that they share.
   */
  get isShortOfDisk(): boolean {
    if (this.log.isFull) return true;
    return this.log.isDiskLow && (this.#runloop.isSource || this.#outbox.longestSpoolBytes >= WINDOW_BYTES);
  }

  hasRoom(): boolean {
    return this.#route?.pausedFor === undefined && !this.#outbox.isBlocking && !this.isShortOfDisk;
  }

  /** Looks for work. */
  wake(): void {
    this.#runloop.wake();
    if (this.#onChange.length > 0) for (const resolve of this.#onChange.splice(0)) resolve();
  }

  settings(): ProcessingSettings {
    const { config, meter } = this.pod;
    const { outlets } = this.#outbox;
    return {
      operator: config.operator,
      instance: instanceOf(config.instance),
      outlets,
      clockOffsetMs: this.log.clockOffsetMs,
      keepsFailures: this.#keepsFailures,
      sample: this.taps.size > 0 ? { Input: this.#tapRoom('Input'), Output: this.#tapRoom('Output') } : undefined,
      ...meter.knobs,
    };
  }

  commit(effects: Effects, settings: ProcessingSettings, origin: Origin = {}): void {
    const letters = changeDeadLetters(this, effects, origin);
    this.#outbox.commit(effects, origin.input, letters);
    this.#disk.noteWritten(bytesOf(effects.batches) + bytesOf(letters?.batches));
    this.pod.meter.record(effects, settings.quality);
    this.pod.meter.lose({ unit: 'events', cause: 'late', count: effects.tally.unroutedLate });
    if (effects.failure) countUncarried(this.pod, effects.tally, settings);
    if (origin.replayed) this.pod.meter.replayed += effects.tally.received;
    for (const tap of this.taps) tap.offer(effects);
    for (const watcher of this.stateWatchers) watcher(effects.changes);
  }

  /** Stops the body, puts `state` on the disk in the place of all that it had, and starts the body from that. */
  replaceState(state: StateMap): Promise<void> {
    return this.#runloop.restartAfter(async () => {
      this.log.replaceState(state, this.store);
      await this.log.sync();
    });
  }

  reroute(): void {
    this.inbox.reroute();
    this.#outbox.reroute();
    const isRemoved = !this.#route && !this.#outbox.hasStaleRoutes;
    this.#removedAtMs = isRemoved ? (this.#removedAtMs ?? monotonicMs()) : undefined;
    this.#participant.reroute();
    this.tick();
  }

  tick(): void {
    this.#countTimeOff();
    this.#outbox.review(this.#isFinished());
    this.wake();
  }

  onSync(seconds: number): void {
    this.pod.meter.syncs.count++;
    this.pod.meter.syncs.seconds += seconds;
    this.inbox.acknowledge();
    this.#outbox.pump();
    this.wake();
  }

  /** Resolves at the next acknowledgement, sync or tick. Rejects once the task is closed. */
  async nextChange(): Promise<void> {
    if (!this.closed.aborted) await new Promise<void>((resolve) => this.#onChange.push(resolve));
    this.closed.throwIfAborted();
  }

  /** Takes no more events, and commits those in hand. */
  finish(): Promise<void> {
    this.#participant.stop();
    return this.#runloop.finish();
  }

  close(): void {
    this.#closed.abort();
    this.inbox.close();
    this.#outbox.close();
    this.wake();
  }

  /** The function's thread has a copy of the deadlines, so it starts again from the log. */
  #countTimeOff(): void {
    if (!this.isAtWork || this.#runloop.isInTransition || !owesTimeOff(this.log, this.store)) return;
    void this.#runloop.restartAfter(() => backdateState(this.log, this.store));
  }

  #tapRoom(side: Side): number {
    return Math.max(0, ...Array.from(this.taps, (tap) => (tap.side === side ? tap.room() : 0)));
  }

  #isFinished(): boolean {
    if (!this.#runloop.isStarted) return this.#removedAtMs !== undefined;
    if (this.#removedAtMs === undefined || monotonicMs() - this.#removedAtMs < LATECOMER_MS) return false;
    return this.#runloop.isIdle && this.inbox.isExhausted;
  }
}

function bytesOf(batches: Effects['batches'] = []): number {
  return batches.reduce((sum, { bytes }) => sum + bytes.length, 0);
}

/** Counts the failures that no stream carries, but for the events of an operator with no stream of errors: the controller tells those from `failed`. */
function countUncarried({ meter, config }: Pod, tally: Tally, { outlets }: ProcessingSettings): void {
  meter.lose({ unit: 'events', cause: 'unrouted', count: tally.unroutedErrors });
  if (outlets.every(({ carries }) => carries !== 'Errors'))
    meter.lose({
      unit: config.function?.window ? 'windows' : 'timers',
      cause: 'failed',
      count: tally.timersFailed - tally.keptWindows,
    });
}
