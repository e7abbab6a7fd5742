import { RateLimiter } from './rate-limiter.ts';

const MIN_BYTES_PER_SECOND = 1024 * 1024;
const CATCH_UP_FACTOR = 3;
const BURST_MS = 50;

/** A backlog that has not shrunk for this long is load, and no longer the remains of an outage. */
const STALL_MS = 10_000;

/** Holds a stream that is working off a backlog to a few times its inflow, so that the rest of the node is spared. */
export class Pace {
  #inflowBytesPerSecond = 0;
  #sampled: { atMs: number; totalBytes: number } | undefined;
  #drain: { leastBytes: number; leastAtMs: number; limiter: RateLimiter } | undefined;

  get isDraining(): boolean {
    return this.#drain !== undefined;
  }

  begin(nowMs: number): void {
    this.#drain = { leastBytes: Infinity, leastAtMs: nowMs, limiter: new RateLimiter(BURST_MS, nowMs) };
  }

  end(): void {
    this.#drain = undefined;
  }

  /** Takes the bytes ever put on the stream, and those that wait now. */
  sample(nowMs: number, totalBytes: number, waitingBytes: number): void {
    if (this.#sampled && nowMs > this.#sampled.atMs) {
      const latest = (1e3 * (totalBytes - this.#sampled.totalBytes)) / (nowMs - this.#sampled.atMs);
      this.#inflowBytesPerSecond += (latest - this.#inflowBytesPerSecond) / 2;
    }
    this.#sampled = { atMs: nowMs, totalBytes };
    if (!this.#drain) return;
    if (waitingBytes < this.#drain.leastBytes)
      Object.assign(this.#drain, { leastBytes: waitingBytes, leastAtMs: nowMs });
    else if (nowMs - this.#drain.leastAtMs > STALL_MS) this.end();
  }

  /** How long until more may be sent. */
  waitMs(nowMs: number): number {
    return this.#drain?.limiter.waitMs(nowMs) ?? 0;
  }

  spend(nowMs: number, bytes: number): void {
    const bytesPerSecond = Math.max(MIN_BYTES_PER_SECOND, CATCH_UP_FACTOR * this.#inflowBytesPerSecond);
    this.#drain?.limiter.spend(nowMs, (1e3 * bytes) / bytesPerSecond);
  }
}
