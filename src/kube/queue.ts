import { backoffMs } from '../system/backoff.ts';

export interface QueueOptions {
  concurrency: number;
  /** The least time between two runs for one key, so that a busy key cannot crowd out the others. */
  spacingMs: number;
  /** Does the work for a key, and returns the milliseconds after which to do it again, if ever. */
  work: (key: string) => Promise<number | undefined>;
  /** The waiting keys for which this holds run before the others. */
  isUrgent?: (key: string) => boolean;
  /** Called on each rejection of `work`. The key is then retried with exponential backoff. */
  onError: (key: string, error: unknown) => void;
}

const RETRY_BASE_MS = 250;
const RETRY_MAX_MS = 30_000;

/**
 * A rate-limited work queue, as in client-go. Keys run in FIFO order, urgent ones first, wait in it at most once, and are never worked on
 * twice at the same time.
 */
export class WorkQueue {
  readonly #options: QueueOptions;
  readonly #waiting = new Set<string>();
  readonly #running = new Map<string, Promise<void>>();
  /** Keys that are waiting out `spacingMs` after a run, or their backoff after a failure. */
  readonly #rateLimited = new Map<string, NodeJS.Timeout>();
  readonly #scheduled = new Map<string, NodeJS.Timeout>();
  readonly #failures = new Map<string, number>();
  #isClosed = false;

  constructor(options: QueueOptions) {
    this.#options = options;
  }

  get depth(): number {
    return this.#waiting.size;
  }

  add(key: string): void {
    if (this.#isClosed) return;
    this.#waiting.add(key);
    this.#dispatch();
  }

  /** Adds a key and resets its backoff, for when its input has changed. */
  addAfresh(key: string): void {
    if (this.#failures.delete(key)) cancel(this.#rateLimited, key);
    this.add(key);
  }

  /** Starts nothing more, and resolves when the running work has ended. */
  async close(): Promise<void> {
    this.#isClosed = true;
    this.#waiting.clear();
    await Promise.all(this.#running.values());
    for (const timer of [...this.#rateLimited.values(), ...this.#scheduled.values()]) clearTimeout(timer);
  }

  #dispatch(): void {
    const { concurrency, isUrgent = () => false } = this.#options;
    while (this.#running.size < concurrency) {
      const ready = [...this.#waiting].filter((key) => !this.#running.has(key) && !this.#rateLimited.has(key));
      const key = ready.find(isUrgent) ?? ready[0];
      if (key === undefined) return;
      this.#waiting.delete(key);
      cancel(this.#scheduled, key);
      this.#running.set(
        key,
        Promise.resolve(key).then((started) => this.#run(started)),
      );
    }
  }

  async #run(key: string): Promise<void> {
    const { work, onError, spacingMs } = this.#options;
    let delayMs = spacingMs;
    try {
      const againMs = await work(key);
      this.#failures.delete(key);
      if (againMs !== undefined) later(this.#scheduled, key, againMs, () => this.add(key));
    } catch (error) {
      const failures = (this.#failures.get(key) ?? 0) + 1;
      this.#failures.set(key, failures);
      delayMs = Math.max(spacingMs, backoffMs(failures, RETRY_BASE_MS, RETRY_MAX_MS));
      this.add(key);
      onError(key, error);
    }
    later(this.#rateLimited, key, delayMs, () => this.#dispatch());
    this.#running.delete(key);
    this.#dispatch();
  }
}

/** The longest wait that `setTimeout` takes; past it, it fires at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;

function later(timers: Map<string, NodeJS.Timeout>, key: string, ms: number, then: () => void): void {
  const fire = (): void => {
    timers.delete(key);
    then();
  };
  timers.set(key, setTimeout(fire, Math.min(ms, MAX_TIMER_MS)));
}

function cancel(timers: Map<string, NodeJS.Timeout>, key: string): void {
  clearTimeout(timers.get(key));
  timers.delete(key);
}
