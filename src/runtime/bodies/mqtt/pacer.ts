/** A timer fires late, and may make up this much of it. */
const SLACK_MS = 5;

const SLOWDOWN_MS = 60_000;
/** What is kept of the rate that the broker last acknowledged. */
const SLOWDOWN_SHARE = 0.8;
/** Under this, it was more likely the sink that was idle than the broker that was full. */
const LEAST_LIKELY_LIMIT = 10;

/** Spaces messages evenly: at `maxRate`, and for a while more widely after a broker has discarded some. */
export class Pacer {
  readonly #maxRate: number;
  #slowdown = { rate: Infinity, untilMs: -Infinity };
  #nextMs = -Infinity;
  /** Acknowledgements in the latest second that had any, and in the one before. */
  #acks = { sinceMs: -Infinity, count: 0, before: 0 };

  constructor(maxRate = Infinity) {
    this.#maxRate = maxRate;
  }

  /** Returns 0 and counts a message as sent, or else how long it must wait. */
  take(nowMs: number): number {
    if (nowMs < this.#nextMs) return this.#nextMs - nowMs;
    const rate = Math.min(this.#maxRate, nowMs < this.#slowdown.untilMs ? this.#slowdown.rate : Infinity);
    this.#nextMs = Math.max(this.#nextMs, nowMs - SLACK_MS) + 1000 / rate;
    return 0;
  }

  onAcknowledged(nowMs: number): void {
    if (nowMs - this.#acks.sinceMs >= 1000) this.#acks = { sinceMs: nowMs, count: 0, before: this.#acks.count };
    this.#acks.count++;
  }

  /** Without this, sending the discarded messages again would be the next burst. */
  onDiscarded(nowMs: number): void {
    const acknowledged = Math.max(this.#acks.count, this.#acks.before);
    if (acknowledged === 0) return;
    const isSlowed = nowMs < this.#slowdown.untilMs;
    const rate = isSlowed ? this.#slowdown.rate / 2 : Math.max(LEAST_LIKELY_LIMIT, acknowledged * SLOWDOWN_SHARE);
    this.#slowdown = { rate: Math.max(1, rate), untilMs: nowMs + SLOWDOWN_MS };
    this.#acks = { sinceMs: -Infinity, count: 0, before: 0 };
  }
}
