import { quantile } from '../../model/estimators.ts';

const KEPT = 8;
/** Queues and CPU throttling only add to a round trip, so the figure is the second lowest of eight. */
const QUANTILE = 0.15;
const GAP_SECONDS = { atFirst: 0.25, later: 2 };

/** The recent round trips to one peer. */
export class RoundTrips {
  readonly #recent: (number | undefined)[] = [];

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
    return this.#recent.length < KEPT ? GAP_SECONDS.atFirst : GAP_SECONDS.later;
  }
}
