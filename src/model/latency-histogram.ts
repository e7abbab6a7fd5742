// Latencies counted in buckets of equal ratio, so that a sink can report them and the controller can take a percentile.

/** Bucket 0 holds all up to `LEAST_SECONDS`, and each later one is 4.4% wider than the last. */
const LEAST_SECONDS = 1e-4;
const BUCKETS_PER_DOUBLING = 16;
/** The last bucket holds all from about a day up. */
const BUCKETS = 480;

/** `counts[0]` is for the bucket `first`. Those before it and after the last are empty. */
export interface LatencyHistogram {
  readonly first: number;
  readonly counts: readonly number[];
}

/** Counts latencies, in constant memory. */
export class LatencyCounter {
  readonly #counts = new Float64Array(BUCKETS);

  add(seconds: number): void {
    const bucket = Math.ceil(BUCKETS_PER_DOUBLING * Math.log2(Math.max(1, seconds / LEAST_SECONDS)));
    this.#counts[Math.min(BUCKETS - 1, bucket)]!++;
  }

  get histogram(): LatencyHistogram {
    return trimmed(this.#counts);
  }
}

/** The histogram `a × weightOfA + b × weightOfB`. It serves for a difference of two totals, and for a moving average. */
export function combine(
  a: LatencyHistogram,
  weightOfA: number,
  b: LatencyHistogram,
  weightOfB: number,
): LatencyHistogram {
  const counts = new Float64Array(BUCKETS);
  for (const [index, count] of a.counts.entries()) counts[a.first + index]! += weightOfA * count;
  for (const [index, count] of b.counts.entries()) counts[b.first + index]! += weightOfB * count;
  return trimmed(counts);
}

export function countOf({ counts }: LatencyHistogram): number {
  return counts.reduce((total, count) => total + count, 0);
}

/** The latency that `percentile` percent of the events stay within, interpolated in its bucket. */
export function percentileOf(histogram: LatencyHistogram, percentile: number): number | undefined {
  let wanted = (countOf(histogram) * percentile) / 100;
  for (const [index, count] of histogram.counts.entries()) {
    if (count >= wanted)
      return LEAST_SECONDS * 2 ** ((histogram.first + index - 1 + wanted / count) / BUCKETS_PER_DOUBLING);
    wanted -= count;
  }
  return undefined;
}

/** A count that has decayed below this is forgotten. */
const LEAST_COUNT = 1e-3;

function trimmed(counts: Float64Array): LatencyHistogram {
  const isUsed = (count: number): boolean => count > LEAST_COUNT;
  const first = Math.max(0, counts.findIndex(isUsed));
  return { first, counts: Array.from(counts.subarray(first, counts.findLastIndex(isUsed) + 1)) };
}
