import { quantile } from '../../model/estimators.ts';

const KEPT = 8;
/** Queues and CPU throttling only add to a round trip, so the figure is the second lowest of eight. */
const QUANTILE = 0.15;
const GAP_SECONDS = { atFirst: 0.25, later: 2, onReturn: 30 };

/** The recent round trips to one peer. */
export class RoundTrips {
  readonly #recent: (number | undefined)[] = [];
  readonly #laterGapSeconds: number;

  /** On a return path they only tell when to measure the bandwidth again, so they are few. */
  constructor(isReturn = false) {
    this.#laterGapSeconds = isReturn ? GAP_SECONDS.onReturn : GAP_SECONDS.later;
  }

  /** `undefined` is a probe that got no answer. */
  add(seconds: number | undefined): void {
    this.#recent.push(seconds);
    if (this.#recent.length > KEPT) this.#recent.shift();
  }

  /**
   * The estimated round trip. Absent until two probes are answered, since the first also waits for address resolution.
   */
  get seconds(): number | undefined {
    const answered = this.#recent.filter((seconds) => seconds !== undefined);
    return answered.length < 2 ? undefined : quantile(answered, QUANTILE);
  }

  get gapSeconds(): number {
    return this.#recent.length < KEPT ? GAP_SECONDS.atFirst : this.#laterGapSeconds;
  }
}
