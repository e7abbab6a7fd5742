import { sum } from './numbers.ts';
import { SteadyMean } from './steady-mean.ts';
import { SlidingWindow } from './window.ts';

/** Holt's gains for the level and the slope: one pair for slow ramps and one for quick ones. */
const TREND_GAINS = [
  { level: 0.3, slope: 0.04 },
  { level: 0.6, slope: 0.15 },
];
const ERROR_FORGETTING = 0.92;
/** The exponent on each forecaster's inverse error. A higher one gives more weight to the best. */
const SHARPNESS = 4;
/** The spread at which the steady mean weighs as much as the ensemble. */
const NOISY_SPREAD = 0.022;

interface Forecaster {
  readonly mean: number | undefined;
  add(value: number): void;
}

class Trend implements Forecaster {
  mean: number | undefined;
  readonly #gains: { level: number; slope: number };
  #slope = 0;

  constructor(gains: { level: number; slope: number }) {
    this.#gains = gains;
  }

  add(value: number): void {
    const error = value - (this.mean ?? value);
    this.#slope += this.#gains.slope * error;
    this.mean = (this.mean ?? value) + this.#gains.level * error + this.#slope;
  }
}

/**
 * Forecasts the next slot's input rate with an ensemble, weighted by recent error. A sliding window suits a load that
 * jumps between levels but lags behind a ramp, so Holt's linear trends run beside it. All three would chase the
 * noise of random arrivals, so the noisier the input, the more they give way to its steady mean.
 */
export class RateForecast {
  readonly #steady = new SteadyMean();
  readonly #window = new SlidingWindow();
  readonly #members = [this.#window, ...TREND_GAINS.map((gains): Forecaster => new Trend(gains))].map((forecaster) => ({
    forecaster,
    error: 0,
  }));

  get perSecond(): number {
    const least = Math.min(...this.#members.map(({ error }) => error));
    const weights = this.#members.map(({ error }) => (error === least ? 1 : (least / error) ** SHARPNESS));
    const weighted = sum(this.#members, ({ forecaster }, index) => weights[index]! * (forecaster.mean ?? 0));
    const [quick, steady] = [weighted / sum(weights, (weight) => weight), this.#steady.mean];
    return Math.max(0, steady + (quick - steady) / (1 + (this.spread / NOISY_SPREAD) ** SHARPNESS));
  }

  /** The standard deviation of one slot's rate, as a share of the mean. */
  get spread(): number {
    return this.#relative(this.#steady.deviation);
  }

  /** The standard error of the forecast, likewise. */
  get uncertainty(): number {
    return this.#relative(this.#steady.standardError);
  }

  add(perSecond: number): void {
    this.#steady.add(perSecond);
    for (const member of this.#members) {
      member.error = ERROR_FORGETTING * member.error + Math.abs(perSecond - (member.forecaster.mean ?? perSecond));
      member.forecaster.add(perSecond);
    }
  }

  #relative(perSecond: number): number {
    return perSecond > 0 ? perSecond / Math.max(perSecond, this.#steady.mean) : 0;
  }
}
