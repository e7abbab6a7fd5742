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

/**
 * An average with level-shift detection. While the level holds it is averaged over a long time, so that noise does not
 * reach decisions. When the recent mean departs from it by more than the noise explains, the average restarts.
 */
export interface Estimate {
  recent: Mean;
  steady: Mean;
  /** The mean absolute deviation of samples from the steady value, as a share of it. */
  noise?: Mean;
  /** Whether the last sample was a shift. It may span both levels, so the next one restarts the average again. */
  shifted?: boolean;
}

/** The time constants of the steady value and of the noise, as multiples of the recent mean's. */
const MEMORY = { steady: 10, noise: 100 };
/** A shift is a recent mean this many times the noise, and at least `LEAST_SHIFT`, away from the steady value. */
const SHIFT_IN_NOISES = 3;
const LEAST_SHIFT = 0.1;
/** The cap on one sample's contribution to the noise. */
const MOST_NOISE = 0.5;

/**
 * Adds a sample to an `Estimate`. One under `leastWeight` cannot restart the average alone. `keep` is as for `blend`.
 */
export function track(known: Estimate | undefined, sample: Mean, keep: number, leastWeight = 0): Estimate | undefined {
  const recent = blend(known?.recent, sample, keep, leastWeight);
  if (!recent || recent === known?.recent) return known;
  if (!known) return { recent, steady: recent };
  const fresh = sample.weight >= leastWeight ? sample : recent;
  if (known.shifted) return { recent: fresh, steady: fresh, noise: known.noise };

  const longKeep = keep ** (1 / MEMORY.steady);
  const usual = valueOf(known.noise) ?? MOST_NOISE / 2;
  const threshold = Math.max(LEAST_SHIFT, SHIFT_IN_NOISES * usual);
  const shifted = relativeDistance(valueOf(recent), valueOf(known.steady)) > threshold;
  // A shift's deviation is capped at the threshold. Were it left out, a signal that had become noisier would never
  // raise the noise estimate, and would count as shifting for ever.
  const distance = Math.min(
    MOST_NOISE,
    shifted ? threshold : 1,
    relativeDistance(valueOf(sample), valueOf(known.steady)),
  );
  const noise = blend(
    known.noise,
    { sum: distance * sample.weight, weight: sample.weight },
    keep ** (1 / MEMORY.noise),
  );
  return shifted
    ? { recent: fresh, steady: fresh, noise, shifted }
    : { recent, steady: blend(known.steady, sample, longKeep, leastWeight) ?? recent, noise };
}

/** A delay has collapsed when its recent mean, over at least `events`, is under `share` of the steady one. */
const COLLAPSE = { share: 0.25, events: 5 };

/**
 * As `track`, but it also restarts when a delay collapses, as it does when a queue clears. Such a fall inflates the
 * noise until the threshold passes 100%, which no fall can reach, so `track` alone would miss it.
 */
export function trackDelay(
  known: Estimate | undefined,
  sample: Mean,
  keep: number,
  leastWeight = 0,
): Estimate | undefined {
  const estimate = track(known, sample, keep, leastWeight);
  if (!estimate || estimate.recent.weight < COLLAPSE.events) return estimate;
  const hasCollapsed = valueOf(estimate.recent) < COLLAPSE.share * valueOf(estimate.steady);
  return hasCollapsed ? (track(undefined, sample, keep) ?? estimate) : estimate;
}

function relativeDistance(value: number, reference: number): number {
  return value === reference ? 0 : Math.abs((value - reference) / reference);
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
