// Smoothing for measurements that come at uneven times and cover uneven numbers of events.

/** An exponentially weighted moving average (EWMA), kept as two sums so that it is unbiased from its first sample. */
export interface Mean {
  sum: number;
  weight: number;
}

/** The EWMA's decay factor over `elapsedSeconds`, for a time constant of `memorySeconds`. */
export function retention(elapsedSeconds: number, memorySeconds: number): number {
  return Math.exp(-elapsedSeconds / memorySeconds);
}

/**
 * Adds a sample to an EWMA. The past decays by the factor `keep`, but not below a weight of `leastWeight`, so that a
 * mean over rare events still rests on several.
 */
export function blend(mean: Mean | undefined, sample: Mean, keep: number, leastWeight = 0): Mean | undefined {
  if (!(sample.weight > 0 && Number.isFinite(sample.sum))) return mean;
  if (!mean) return sample;
  const kept = Math.max(keep, Math.min(1, leastWeight / mean.weight));
  return { sum: mean.sum * kept + sample.sum, weight: mean.weight * kept + sample.weight };
}

export function valueOf(mean: Mean): number;
export function valueOf(mean: Mean | undefined): number | undefined;
export function valueOf(mean: Mean | undefined): number | undefined {
  return mean && mean.sum / mean.weight;
}

export function sum(values: Iterable<number>): number {
  let total = 0;
  for (const value of values) total += value;
  return total;
}

export function median(values: readonly number[]): number | undefined {
  const sorted = values.toSorted((a, b) => a - b);
  const [low, high] = [sorted[(sorted.length - 1) >> 1], sorted[sorted.length >> 1]];
  return low === undefined || high === undefined ? undefined : (low + high) / 2;
}

/** The sample at or just under `share` of the way from the least to the greatest; nothing if there are none. */
export function quantile(samples: readonly number[], share: number): number | undefined {
  return samples.toSorted((a, b) => a - b)[Math.floor(share * (samples.length - 1))];
}
