// An average with level-shift detection, by a two-sided CUSUM. While the level holds it is averaged over a long time, so
// that noise does not reach decisions. When samples depart from it by more than the noise explains, the average restarts.
import { blend, type Mean, valueOf } from '../../model/estimators.ts';

export interface Estimate {
  recent: Mean;
  steady: Mean;
  /** The mean absolute `deviation` of samples from the steady value. Its weight is in intervals. */
  noise?: Mean;
  /** The samples since they began to lie on one side of the steady value. */
  run?: Run;
  lastShift?: Shift;
}

type Direction = 1 | -1;

interface Run {
  direction: Direction;
  /** The CUSUM statistic, in standard deviations. */
  score: number;
  samples: Mean;
  /** The estimate when it began. Its own samples go into the average and the noise, and must not hide it. */
  before: Reference;
}

type Reference = Pick<Estimate, 'steady' | 'noise'>;

interface Shift {
  direction: Direction;
  intervalsAgo: number;
  before: Reference;
}

/** The time constant of recent means, in intervals. */
export const RECENT_INTERVALS = 2;
/** The time constants of the steady value and of the noise, as multiples of that. */
const MEMORY = { steady: 10, noise: 100 };
/**
 * In standard deviations: each interval adds what its sample deviates beyond `slack`, and a sum over `limit` is a shift.
 * So one sample must be 8 away, two 4.5 and three 3.3.
 */
const CUSUM = { slack: 1, limit: 7 };
/** An even signal is taken to have this standard deviation, so that a change of a few percent restarts nothing. */
const LEAST_DEVIATION = 0.03;
/** The noise that is assumed at the start, and how many intervals of measurement that assumption is worth. */
const PRIOR_NOISE = { value: 0.1, intervals: 2 };
/** One sample adds at most this many standard deviations to the noise. */
const MOST_NOISE_DEVIATIONS = 3;
/** Within `intervals` of a shift, a run back to a score of `limit` undoes it. The noise's past then keeps a share of its weight. */
const FALSE_ALARM = { intervals: 2.5, limit: 2.5, keep: 0.7 };
/** The sample after a shift replaces the average, if it lies this many standard deviations further on. */
const OVERSHOOT_DEVIATIONS = 2;
/** With other evidence of a change, a sample this many standard deviations away is enough. */
const CORROBORATED_DEVIATIONS = 4;

/** Of a normal distribution, the standard deviation over the mean absolute deviation. */
export const DEVIATION_PER_NOISE = Math.sqrt(Math.PI / 2);

/** Adds a sample to an `Estimate`. Samples under `leastWeight` in all cannot restart it. `keep` is as for `blend`. */
export function track(known: Estimate | undefined, sample: Mean, keep: number, leastWeight = 0): Estimate | undefined {
  const recent = blend(known?.recent, sample, keep, leastWeight);
  if (!recent || recent === known?.recent) return known;
  if (!known) return { recent, steady: recent };

  const intervals = Math.min(1, -RECENT_INTERVALS * Math.log(keep));
  const [sigma, score] = [standardDeviationOf(known), scoreOf(sample, known)];
  const lastShift = known.lastShift && { ...known.lastShift, intervalsAgo: known.lastShift.intervalsAgo + intervals };
  // The samples that showed a shift may span both levels.
  const overshoots = lastShift && hasJustShifted(known) && lastShift.direction * score > OVERSHOOT_DEVIATIONS;
  if (overshoots && sample.weight >= leastWeight) return restarted(sample, lastShift);

  const noiseSample = { sum: Math.min(MOST_NOISE_DEVIATIONS, Math.abs(score)) * sigma * intervals, weight: intervals };
  const run = extended(known, sample, intervals);
  if (run && run.samples.weight >= leastWeight) {
    const isReversal = lastShift?.direction === -run.direction && lastShift.intervalsAgo < FALSE_ALARM.intervals;
    if (isReversal && run.score > FALSE_ALARM.limit) {
      // A change of level is no noise, but a blip is: a signal that has become noisier must not shift for ever.
      const isBack = Math.abs(scoreOf(run.samples, lastShift.before)) < MOST_NOISE_DEVIATIONS;
      const noise = blend(known.noise, noiseSample, FALSE_ALARM.keep);
      return { ...restarted(run.samples, run), ...(isBack && { steady: lastShift.before.steady }), noise };
    }
    if (run.score > CUSUM.limit) return restarted(run.samples, run);
  }
  return {
    recent,
    steady: blend(known.steady, sample, keep ** (1 / MEMORY.steady), leastWeight) ?? recent,
    noise: blend(known.noise, noiseSample, keep ** (1 / MEMORY.noise)),
    run,
    lastShift,
  };
}

/** Restarts an estimate at a sample well above it, without waiting for more. It is for when a growing queue agrees. */
export function raisedTo(known: Estimate | undefined, sample: Mean | undefined): Estimate | undefined {
  if (!known || !sample) return known;
  const before = known.run?.direction === 1 ? known.run.before : { steady: known.steady, noise: known.noise };
  return scoreOf(sample, before) > CORROBORATED_DEVIATIONS ? restarted(sample, { direction: 1, before }) : known;
}

/** Whether the last sample restarted the average. */
export function hasJustShifted(estimate: Estimate | undefined): boolean {
  return estimate?.lastShift?.intervalsAgo === 0;
}

function restarted(level: Mean, { direction, before }: Pick<Shift, 'direction' | 'before'>): Estimate {
  return { recent: level, steady: level, noise: before.noise, lastShift: { direction, before, intervalsAgo: 0 } };
}

/** The run goes on while its score is above 0, unless the sample is stronger evidence for the other side. */
function extended({ run, steady, noise }: Estimate, sample: Mean, intervals: number): Run | undefined {
  const gainOf = ({ direction, before }: Pick<Run, 'direction' | 'before'>): number =>
    intervals * (direction * scoreOf(sample, before) - CUSUM.slack);
  const start = { direction: valueOf(sample) < valueOf(steady) ? -1 : 1, before: { steady, noise } } as const;
  const fresh = { ...start, score: gainOf(start), samples: sample };
  if (!run || run.score + gainOf(run) <= Math.max(0, fresh.score)) return fresh.score > 0 ? fresh : undefined;
  // A sample that outweighs all before it is not averaged with the noise that led up to it.
  const past = gainOf(run) > 2 * run.score ? { sum: 0, weight: 0 } : run.samples;
  const samples = { sum: past.sum + sample.sum, weight: past.weight + sample.weight };
  return { ...run, score: run.score + gainOf(run), samples };
}

/** How many standard deviations a sample lies above the steady value. */
function scoreOf(sample: Mean, reference: Reference): number {
  return deviation(sample, reference.steady) / standardDeviationOf(reference);
}

function standardDeviationOf({ noise = { sum: 0, weight: 0 } }: Reference): number {
  const { value, intervals } = PRIOR_NOISE;
  const mean = (noise.sum + value * intervals) / (noise.weight + intervals);
  return Math.max(LEAST_DEVIATION, DEVIATION_PER_NOISE * mean);
}

/** The difference of two means over their average size, from -2 to 2. A tenth is as far away as ten times. */
function deviation(sample: Mean, reference: Mean): number {
  const [value, level] = [valueOf(sample), valueOf(reference)];
  return value === level ? 0 : (2 * (value - level)) / (Math.abs(value) + Math.abs(level));
}
