// How uneven an operator's arrivals and its work are. The planner scales the time in its queue by that (Kingman's formula).

/** The moving averages span about this many events. */
const MEMORY_EVENTS = 300;
const LEAST_EVENTS = 30;
/** A longer silence is a pause or an outage, and says nothing of how events queue. */
const LONGEST_GAP_MS = 5000;

/** The moving first and second moments of a series. */
class Moments {
  #count = 0;
  #sum = 0;
  #squares = 0;

  /** Adds `count` values that have this sum and this sum of squares. */
  add(count: number, sum: number, squares: number): void {
    const keep = Math.exp(-count / MEMORY_EVENTS);
    this.#count = this.#count * keep + count;
    this.#sum = this.#sum * keep + sum;
    this.#squares = this.#squares * keep + squares;
  }

  /** The squared coefficient of variation: 0 for equal values, and 1 for exponential ones. */
  get variation(): number | undefined {
    if (this.#count < LEAST_EVENTS || this.#sum <= 0) return undefined;
    return Math.max(0, (this.#count * this.#squares) / this.#sum ** 2 - 1);
  }
}

export class VariabilityMeter {
  readonly #gaps = new Moments();
  readonly #work = new Moments();
  #lastArrivalMs: number | undefined;

  /** The mean of the two squared coefficients of variation. Absent until some events have passed. */
  get value(): number | undefined {
    const [arrivals, work] = [this.#gaps.variation, this.#work.variation];
    return arrivals === undefined || work === undefined ? undefined : (arrivals + work) / 2;
  }

  /** Events that arrive together have one gap before them, and none between. */
  arrive(events: number, atMs: number): void {
    const gapMs = atMs - (this.#lastArrivalMs ?? NaN);
    this.#lastArrivalMs = atMs;
    if (gapMs <= LONGEST_GAP_MS) this.#gaps.add(events, gapMs, gapMs ** 2);
  }

  /** Events that are worked on together are taken to share the time equally. */
  work(events: number, seconds: number): void {
    if (events > 0) this.#work.add(events, seconds, seconds ** 2 / events);
  }
}
