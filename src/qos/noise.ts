const SMOOTHING = 0.05;
/** An error is clipped to this many mean errors, so that the outlier of a drift does not inflate the estimate. */
const OUTLIER = 4;
/** Under this size errors are not clipped. After a long idle time a clipped estimate would need hours to recover. */
const NONE = 1e-9;

/** A moving mean of the absolute error, robust to outliers. */
export class Noise {
  size = 0;
  #count = 0;

  add(error: number): void {
    const size = this.size > NONE ? Math.min(Math.abs(error), OUTLIER * this.size) : Math.abs(error);
    this.size += Math.max(SMOOTHING, 1 / Math.max(1, this.#count++)) * (size - this.size);
  }
}
