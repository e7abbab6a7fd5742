import { sum } from './numbers.ts';
import { SlidingWindow } from './window.ts';

/** Holt's gains for the level and the slope: one pair for slow ramps and one for quick ones. */
const TREND_GAINS = [
  { level: 0.3, slope: 0.04 },
  { level: 0.6, slope: 0.15 },
];
const ERROR_FORGETTING = 0.92;
/** The exponent on each forecaster's inverse error. A higher one gives more weight to the best. */
const SHARPNESS = 4;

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
 * jumps between levels but lags behind a ramp, so Holt's linear trends run beside it.
 */
export class RateForecast {
  readonly #window = new SlidingWindow();
  readonly #members = [this.#window, ...TREND_GAINS.map((gains): Forecaster => new Trend(gains))].map((forecaster) => ({
    forecaster,
    error: 0,
  }));

  get perSecond(): number {
    const least = Math.min(...this.#members.map(({ error }) => error));
    const weights = this.#members.map(({ error }) => (error === least ? 1 : (least / error) ** SHARPNESS));
    const weighted = sum(this.#members, ({ forecaster }, index) => weights[index]! * (forecaster.mean ?? 0));
    return Math.max(0, weighted / sum(weights, (weight) => weight));
  }

  add(perSecond: number): void {
    for (const member of this.#members) {
      member.error = ERROR_FORGETTING * member.error + Math.abs(perSecond - (member.forecaster.mean ?? perSecond));
      member.forecaster.add(perSecond);
    }
  }
}
