import { Noise } from './noise.ts';

const MAX_SLOTS = 300;
/** Two parts of the window differ when their means are this many standard errors apart. */
const CHANGE_ERRORS = 4.5;
/** For normal noise, the mean absolute difference between two samples, in standard deviations. */
const MEAN_DIFFERENCE = 2 / Math.sqrt(Math.PI);

/**
 * The mean of all samples since their distribution last changed, after ADWIN (Bifet and Gavaldà). At ten random events a second
 * it takes minutes of samples to know the rate within a few percent, which is longer than any fixed window may remember.
 */
export class SteadyMean {
  readonly #differences = new Noise();
  /** Newest first. */
  readonly #samples: number[] = [];
  #total = 0;

  get mean(): number {
    return this.#total / Math.max(1, this.#samples.length);
  }

  /** The standard deviation of one sample. It is taken from successive differences, which a drift hardly affects. */
  get deviation(): number {
    return this.#differences.size / MEAN_DIFFERENCE;
  }

  get standardError(): number {
    return this.deviation / Math.sqrt(Math.max(1, this.#samples.length));
  }

  add(value: number): void {
    const samples = this.#samples;
    const difference = value - (samples[0] ?? value);
    if (samples.unshift(value) > MAX_SLOTS) samples.pop();
    samples.length = this.#slotsSinceChange();
    this.#total = samples.reduce((total, sample) => total + sample);
    this.#differences.add(difference);
  }

  /** Splits the window where its two parts differ most, if that is by more than noise. */
  #slotsSinceChange(): number {
    const samples = this.#samples;
    const total = samples.reduce((sum, sample) => sum + sample);
    let [best, bestGap, recentTotal] = [samples.length, CHANGE_ERRORS * this.deviation, 0];
    for (let recent = 1; recent < samples.length; recent++) {
      const earlier = samples.length - recent;
      recentTotal += samples[recent - 1]!;
      const gap =
        Math.abs(recentTotal / recent - (total - recentTotal) / earlier) / Math.sqrt(1 / recent + 1 / earlier);
      if (gap > bestGap) [best, bestGap] = [recent, gap];
    }
    return best;
  }
}
