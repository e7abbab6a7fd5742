import { monotonicMs, timestamp } from '../clock.ts';
import { idSequence, type StreamEvent } from '../events/event.ts';
import { eventsOf, type Job } from '../events/job.ts';
import { type Failure, type Effects, EffectsBuilder } from '../events/effects.ts';
import { Call, timerCause, viewOf } from './call.ts';
import { failureOf, type UserModule } from './module.ts';
import { type State, TIMER } from './state.ts';

/** A job ends after this long, so that a slow function's outputs are not held back, nor a hand-over held up. */
const SLICE_MS = 5;
const SLICE_OUTPUT_BYTES = 1024 * 1024;

/** The places in `progress`, which another thread watches: calls begun, the item in hand, and its attempts so far. */
export const PROGRESS = { calls: 0, item: 1, attempts: 2 } as const;

/** The job's `item`th event or timer has brought the thread down, at the last of so many attempts. */
export interface Strike {
  item: number;
  attempts: number;
  failure: Failure;
}

export interface Result {
  effects: Effects;
  /** How many events or timers it covers. */
  items: number;
  dueMs: number;
}

interface Item {
  cause: StreamEvent;
  timer?: string;
}

/** Runs a user's function over jobs. A call that fails leaves no trace, and is tried again. */
export class Runner {
  readonly #module: UserModule;
  readonly #state: State;
  readonly #retries: number;
  readonly #progress: Int32Array;
  readonly #nextId = idSequence();
  #calls = 0;

  constructor(module: UserModule, state: State, retries: number, progress: Int32Array) {
    this.#module = module;
    this.#state = state;
    this.#retries = retries;
    this.#progress = progress;
  }

  async run(job: Job, strike?: Strike): Promise<Result> {
    const {
      frozenMs,
      settings: { clockOffsetMs },
    } = job;
    const builder = new EffectsBuilder(job.settings);
    const events = eventsOf(job);
    const startMs = monotonicMs() + clockOffsetMs;
    let nowMs = startMs;
    let items = 0;
    // The items before a struck one are committed first, so that they are not lost with it again. It is then
    // committed alone, or a later item that hangs too would undo it, and the two would take turns for ever.
    const maxItems = Math.max(1, strike?.item ?? Infinity);
    while (nowMs - startMs < SLICE_MS && builder.tally.emittedBytes < SLICE_OUTPUT_BYTES && items < maxItems) {
      const event = events[items];
      const item = job.slices.length === 0 ? this.#dueTimer(frozenMs ?? startMs, frozenMs) : event && { cause: event };
      if (!item) break;
      this.#progress[PROGRESS.item] = items;
      if (!event || builder.admit(event)) {
        const pending = this.#attempt(
          item,
          job,
          builder,
          frozenMs ?? nowMs,
          items === strike?.item ? strike : undefined,
        );
        if (pending) await pending;
      }
      items++;
      nowMs = monotonicMs() + clockOffsetMs;
    }
    const effects = builder.finish(nowMs, this.#state.takeChanges());
    return { effects, items, dueMs: this.#state.next?.[2] ?? Infinity };
  }

  /** Removes the next timer that is due, and the expired values before it. */
  #dueTimer(nowMs: number, frozenMs?: number): Item | undefined {
    for (let entry; (entry = this.#state.next) && entry[2] <= nowMs;) {
      const [key] = entry;
      this.#state.delete(key);
      if (!key.startsWith(TIMER)) continue;
      const [timer, time] = [key.slice(1), timestamp(frozenMs)];
      // A trial gives the same ids each time, so that its output can be compared.
      return { cause: timerCause(entry, frozenMs === undefined ? this.#nextId() : `${timer}@${time}`, time), timer };
    }
    return undefined;
  }

  /** Returns a promise only if the function does, which spares a plain function the cost of one. */
  #attempt(
    item: Item,
    job: Job,
    builder: EffectsBuilder,
    nowMs: number,
    past?: Omit<Strike, 'item'>,
  ): Promise<void> | undefined {
    const { cause, timer } = item;
    if (past && past.attempts > this.#retries) {
      const failure =
        timer === undefined
          ? past.failure
          : { ...past.failure, message: `onTimer(${JSON.stringify(timer)}): ${past.failure.message}` };
      builder.fail(cause, failure, timer === undefined ? 'failed' : 'timersFailed');
      return undefined;
    }
    const attempts = (past?.attempts ?? 0) + 1;
    const call = new Call(cause, timer === undefined ? job.from : undefined, this.#state, job.settings, nowMs);
    const succeed = (result: unknown): void => {
      if (result !== undefined && result !== null) call.emit(result);
      call.isOver = true;
      const { warning } = call;
      if (warning) builder.warnings.push(warning);
      if (timer === undefined) builder.settle(call.outputs, call.achievedQuality);
      else for (const output of call.outputs) builder.emit(output);
    };
    const retry = (thrown: unknown): Promise<void> | undefined => {
      call.isOver = true;
      this.#state.undoCall();
      return this.#attempt(item, job, builder, nowMs, { attempts, failure: failureOf(thrown) });
    };
    this.#progress[PROGRESS.attempts] = attempts;
    this.#progress[PROGRESS.calls] = ++this.#calls;
    this.#state.beginCall();
    try {
      const result = this.#invoke(item, call);
      if (isThenable(result)) return Promise.resolve(result).then(succeed).catch(retry);
      succeed(result);
      return undefined;
    } catch (thrown) {
      return retry(thrown);
    }
  }

  #invoke({ cause, timer }: Item, { context, digits }: Call): unknown {
    const { onEvent, onTimer } = this.#module;
    if (timer === undefined) return onEvent(viewOf(cause, digits), context);
    if (!onTimer) throw new TypeError('a timer is due, but the code exports no onTimer');
    return onTimer(timer, context);
  }
}

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof value === 'object' && value !== null && 'then' in value && typeof value.then === 'function';
}
