import { performance } from 'node:perf_hooks';

/**
 * Splits the time of a thread's calls into waiting and computing. While its event loop is idle, every pending call
 * waits. While it runs, it runs one of them, and the others wait.
 */
export class WaitClock {
  #pendingCalls = 0;
  #waitMs = 0;
  #markMs = performance.now();
  #markIdleMs = performance.nodeTiming.idleTime;
  #activeMs = 0;

  /** A call has returned a promise (1), or that has settled (-1). */
  count(change: 1 | -1): void {
    this.#advance();
    this.#pendingCalls += change;
  }

  /** Since it was last asked: the waiting, summed over calls, and the time for which the thread ran. */
  take(): { waitSeconds: number; activeSeconds: number } {
    this.#advance();
    const taken = { waitSeconds: this.#waitMs / 1e3, activeSeconds: this.#activeMs / 1e3 };
    this.#waitMs = this.#activeMs = 0;
    return taken;
  }

  #advance(): void {
    const nowMs = performance.now();
    const idleMs = performance.nodeTiming.idleTime - this.#markIdleMs;
    const activeMs = Math.max(0, nowMs - this.#markMs - idleMs);
    this.#waitMs += this.#pendingCalls * idleMs + Math.max(0, this.#pendingCalls - 1) * activeMs;
    this.#activeMs += activeMs;
    this.#markMs = nowMs;
    this.#markIdleMs += idleMs;
  }
}
