/** A token bucket whose tokens are milliseconds: each use costs some, and up to `burstMs` of them are saved up. */
export class RateLimiter {
  readonly #burstMs: number;
  #clearAtMs: number;

  /** Nothing is saved up from before `startMs`. */
  constructor(burstMs: number, startMs = -Infinity) {
    this.#burstMs = burstMs;
    this.#clearAtMs = startMs;
  }

  /** How long until the next use. */
  waitMs(nowMs: number): number {
    return Math.max(0, this.#clearAtMs - nowMs);
  }

  spend(nowMs: number, costMs: number): void {
    this.#clearAtMs = Math.max(this.#clearAtMs, nowMs - this.#burstMs) + costMs;
  }
}
