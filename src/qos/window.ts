import { Noise } from './noise.ts';

/** λ, the forgetting coefficient of the sliding window. */
export const LAMBDA = 0.94;

const ERROR_SMOOTHING = 0.3;
/** The tracking signal (bias over mean error) at which one sample moves the mean about half of the way to itself. */
const TRACKING_LIMIT = 1.6;

/**
 * The paper's sliding window: an exponential moving average, here with an adaptive rate. At the fixed λ it would take
 * 37 slots to follow nine tenths of a drift. So it forgets at λ while its errors look like noise, and faster the more
 * they are biased, after Trigg and Leach.
 */
export class SlidingWindow {
  readonly #noise = new Noise();
  #mean: number | undefined;
  #bias = 0;
  /** How many slots the mean rests on. */
  #weight = 0;

  get mean(): number | undefined {
    return this.#mean;
  }

  add(value: number): void {
    const error = value - (this.#mean ?? value);
    this.#bias += ERROR_SMOOTHING * (error - this.#bias);
    const trackingSignal = this.#bias === 0 ? 0 : Math.abs(this.#bias) / (TRACKING_LIMIT * this.#noise.size);
    const kept = LAMBDA / (1 + this.#weight * trackingSignal ** 6);
    this.#weight = kept * this.#weight + 1;
    this.#mean = (this.#mean ?? value) + error / this.#weight;
    this.#bias *= 1 - 1 / this.#weight;
    this.#noise.add(error);
  }
}
