import { SIGNALS } from '../../../api/workload.ts';
import type { Counters } from '../../../policy/observe/observation.ts';
import { pause } from '../../../system/pause.ts';
import { accumulate, type Poll, type Totals } from './totals.ts';

export interface PollResult {
  /** Absent when the count of received events is unknown, since missing data is not zero load. */
  poll?: Poll;
  /** An error message for the app's status. There may be a partial `poll` as well. */
  fault?: string;
  /** The size of the page that was parsed. */
  characters?: number;
}

/**
 * Consecutive failures before a fault is reported. One is usual while a pod starts, or before Prometheus has scraped it
 * twice.
 */
const FAILURE_THRESHOLD = 3;
/** A large page is fetched less often, which spares both the uplink and the controller's event loop. */
const CHARACTERS_PER_SECOND = 128 * 1024;

/** Reads one workload's rates in the background, one request at a time, until it is stopped. */
export class Poller {
  readonly #stop = new AbortController();
  #totals: Totals | undefined;
  #fault: string | undefined;
  #failures = 0;

  /** `read` must not reject. */
  constructor(read: (stop: AbortSignal) => Promise<PollResult>, periodSeconds: number) {
    void this.#run(read, periodSeconds);
  }

  get fault(): string | undefined {
    return this.#failures >= FAILURE_THRESHOLD ? this.#fault : undefined;
  }

  /** The totals of the last good poll. Their age tells the planner when they have gone stale. */
  counters(atSeconds: number): Counters | undefined {
    if (!this.#totals) return undefined;
    const { startSeconds, last, sums } = this.#totals;
    const counters: Counters = {
      boot: String(startSeconds),
      uptimeSeconds: last.atSeconds - startSeconds,
      ageSeconds: atSeconds - last.atSeconds,
    };
    for (const signal of SIGNALS) counters[signal] = sums.get(signal);
    return counters;
  }

  stop(): void {
    this.#stop.abort();
  }

  async #run(read: (stop: AbortSignal) => Promise<PollResult>, periodSeconds: number): Promise<void> {
    const { signal } = this.#stop;
    while (!signal.aborted) {
      const { poll, fault, characters = 0 } = await read(signal);
      if (poll) this.#totals = accumulate(this.#totals, poll);
      this.#fault = fault;
      this.#failures = fault === undefined ? 0 : this.#failures + 1;
      await pause(Math.max(periodSeconds, characters / CHARACTERS_PER_SECOND) * 1000, signal);
    }
  }
}
