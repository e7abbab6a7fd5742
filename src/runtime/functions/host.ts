import type { FunctionBody } from '../../api/bodies.ts';
import { parseQuantity, parseSeconds } from '../../api/units.ts';
import { pause } from '../../system/pause.ts';
import type { Committed, Processor, ProcessorBody } from '../bodies/body.ts';
import { undone } from '../bodies/delivery.ts';
import { monotonicMs } from '../clock.ts';
import type { Job } from '../events/job.ts';
import type { Failure, Effects } from '../events/effects.ts';
import { stateParts } from '../log/checkpoint.ts';
import type { Request } from './function.worker.ts';
import { PROGRESS, type Strike } from './runner.ts';
import { Thread } from './thread.ts';

/** Starting a thread takes a while on a small, busy node, whatever the function's own timeout. */
const MIN_LOAD_TIMEOUT_MS = 30_000;
const RELOAD_MS = 5000;

/** Crossing to the thread and back costs as much as dozens of light events, so a backlog crosses in large jobs. */
const JOB_BYTES = 192 * 1024;
const MIN_JOB_EVENTS = 64;

/** Runs a function operator. When its thread hangs or dies, a new one starts from the committed state. */
export class FunctionHost implements ProcessorBody, Processor {
  readonly concurrency = 1;
  readonly maxBytes = JOB_BYTES;
  /** Twice what the last job got through, since the events that a job does not reach are copied and decoded in vain. */
  maxEvents = MIN_JOB_EVENTS;
  isReady = false;
  dueMs = Infinity;
  readonly #config: FunctionBody;
  readonly #timeoutMs: number;
  readonly #loadTimeoutMs: number;
  readonly #onProblem: (failure: Failure) => void;
  /** By the job's stream. */
  readonly #strikes = new Map<string | undefined, Strike>();
  #committed: Committed = { state: new Map() };
  #thread: Thread | undefined;
  /** The thread whose state is the committed one. */
  #restored: Thread | undefined;

  constructor(config: FunctionBody, onProblem: (failure: Failure) => void) {
    this.#config = config;
    this.#timeoutMs = parseSeconds(config.timeout) * 1e3;
    this.#loadTimeoutMs = Math.max(this.#timeoutMs, MIN_LOAD_TIMEOUT_MS);
    this.#onProblem = onProblem;
  }

  async prepare(): Promise<void> {
    while (!(await this.load())) await pause(RELOAD_MS);
  }

  /** Starts a thread with the code in it. Returns false, having reported why, if the code does not load. */
  async load(): Promise<boolean> {
    // The last thread's memory is free only once it has ended.
    await this.end();
    const thread = new Thread(this.#onProblem);
    const answer = await thread.ask({ type: 'load', code: this.#config.code }, this.#loadTimeoutMs);
    if (answer.type === 'broken') {
      this.#onProblem({ ...answer.failure, message: `the code does not load: ${answer.failure.message}` });
      return false;
    }
    this.#thread = thread;
    return (this.isReady = true);
  }

  open(committed: Committed): Processor {
    this.#committed = committed;
    this.#strikes.clear();
    this.#restored = undefined;
    // A first job, with no events, finds out when the next timer is due.
    this.dueMs = 0;
    return this;
  }

  async process(job: Job, stop: AbortSignal): Promise<Effects> {
    const thread = this.#thread;
    if (!thread || thread.isBroken) {
      if (!(await this.load())) await pause(RELOAD_MS, stop);
      return undone(job);
    }
    if (this.#restored !== thread) {
      if (!(await this.#restore(thread))) await pause(RELOAD_MS, stop);
      return undone(job);
    }
    const startMs = monotonicMs();
    const strike = this.#strikes.get(job.stream);
    thread.progress.fill(0, PROGRESS.item);
    const answer = await thread.ask({ type: 'job', job, strike }, this.#timeoutMs);
    const busySeconds = (monotonicMs() - startMs) / 1e3;
    if (answer.type === 'broken') this.#strikes.set(job.stream, strikeOf(thread, answer.failure, strike));
    if (answer.type !== 'result') return { ...undone(job), busySeconds };
    const { effects, items, dueMs } = answer.result;
    if (strike && items > 0 && strike.item >= items) strike.item -= items;
    else this.#strikes.delete(job.stream);
    this.dueMs = dueMs;
    if (job.slices.length > 0) this.maxEvents = Math.max(MIN_JOB_EVENTS, 2 * items);
    effects.busySeconds = busySeconds;
    return effects;
  }

  async end(): Promise<void> {
    await this.#thread?.end();
  }

  /** Copies the committed state to the thread, a part at a time. Returns false, having reported why, if it cannot. */
  async #restore(thread: Thread): Promise<boolean> {
    for (const request of this.#restoreRequests(thread)) {
      if (thread.isBroken) return false;
      const answer = await thread.ask(request, this.#loadTimeoutMs);
      if (answer.type !== 'broken') continue;
      this.#onProblem({ message: `the state does not load: ${answer.failure.message}` });
      return false;
    }
    this.#restored = thread;
    return true;
  }

  *#restoreRequests({ progress }: Thread): Generator<Request> {
    const { maxStateBytes, retries } = this.#config;
    yield { type: 'reset', maxStateBytes: parseQuantity(maxStateBytes), retries, progress };
    for (const entries of stateParts(this.#committed.state.values())) yield { type: 'restore', entries };
  }
}

/** A thread that broke before it began the call still uses up an attempt, so that the stream always moves on. */
function strikeOf({ progress }: Thread, failure: Failure, before: Strike | undefined): Strike {
  const item = Atomics.load(progress, PROGRESS.item);
  const earlier = before?.item === item ? before.attempts : 0;
  return { item, attempts: Math.max(Atomics.load(progress, PROGRESS.attempts), earlier + 1), failure };
}
