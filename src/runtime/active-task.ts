import type { OperatorRoute } from '../protocol/routes.ts';
import type { Body } from './bodies/body.ts';
import { monotonicMs } from './clock.ts';
import { Engine } from './engine.ts';
import type { Effects, ProcessingSettings } from './events/effects.ts';
import { Intake } from './intake.ts';
import type { Log } from './log/log.ts';
import type { Input } from './log/record.ts';
import type { Pod } from './pod.ts';
import type { TaskContext } from './task-context.ts';
import type { FencingToken } from './transport/fencing.ts';
import { Inbox } from './transport/inbox.ts';
import { Outbox } from './transport/outbox.ts';

/** The longest that a commit waits to be flushed to the disk. */
const TICK_MS = 1000;

/** How long a removed operator waits for senders that it has never heard from. */
const LATECOMER_MS = 3000;

/** An active pod's work, from its start until it pauses for a hand-over or stops. */
export class ActiveTask implements TaskContext {
  readonly pod: Pod;
  readonly log: Log;
  readonly inbox: Inbox;
  readonly #outbox: Outbox;
  readonly #work: Engine | Intake;
  readonly #timer = setInterval(() => this.#tick(), TICK_MS);
  #removedAtMs: number | undefined;

  constructor(pod: Pod, body: Body, log: Log, fencingToken: FencingToken) {
    const wake = (): void => this.#work.wake();
    this.pod = pod;
    this.log = log;
    log.checkpoint(
      pod.config.salvages === undefined ? (pod.config.function?.stateVersion ?? 0) : log.committed.stateVersion,
    );
    this.inbox = new Inbox(pod, log, fencingToken.epoch, wake);
    this.#outbox = new Outbox(pod, log, fencingToken, wake);
    this.#outbox.reroute();
    this.#work = 'listen' in body ? new Intake(this, body) : new Engine(this, this.inbox, body.open(log.committed));
    this.reroute();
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
    return this.#work.isBusy ? undefined : this.#route?.pausedFor;
  }

  get #route(): OperatorRoute | undefined {
    return this.pod.directory.operator(this.pod.config.instance);
  }

  hasRoom(): boolean {
    return this.#route?.pausedFor === undefined && !this.#outbox.isBlocking;
  }

  settings(): ProcessingSettings {
    const { config, meter } = this.pod;
    const { outlets } = this.#outbox;
    return {
      operator: config.operator,
      instance: config.instance,
      outlets,
      clockOffsetMs: this.log.clockOffsetMs,
      ...meter.knobs,
    };
  }

  commit(effects: Effects, settings: ProcessingSettings, input?: Input): void {
    this.#outbox.commit(effects, input);
    this.pod.meter.record(effects, settings.quality);
  }

  reroute(): void {
    const isRemoved = !this.#route;
    this.#removedAtMs = isRemoved ? (this.#removedAtMs ?? monotonicMs()) : undefined;
    this.inbox.reroute();
    this.#outbox.reroute();
    this.#outbox.review(this.#isFinished());
    this.#work.wake();
  }

  /** Takes no more events, and commits those in hand. */
  finish(): Promise<void> {
    return this.#work.stop();
  }

  close(): void {
    clearInterval(this.#timer);
    this.inbox.close();
    this.#outbox.close();
    this.log.saveProgress();
  }

  #isFinished(): boolean {
    if (this.#removedAtMs === undefined || monotonicMs() - this.#removedAtMs < LATECOMER_MS) return false;
    return this.#work.isIdle && this.inbox.isExhausted;
  }

  #tick(): void {
    this.#outbox.review(this.#isFinished());
    this.#work.wake();
    this.log.saveProgress();
    void this.log.maintain();
  }
}
