/** A token bucket, which starts full. */
export class TokenBucket {
  readonly #capacity: number;
  readonly #perSecond: number;
  #left: number;
  #atSeconds = 0;

  constructor(capacity: number, perSecond: number) {
    this.#capacity = capacity;
    this.#perSecond = perSecond;
    this.#left = capacity;
  }

  left(nowSeconds: number): number {
    return Math.min(this.#capacity, this.#left + (nowSeconds - this.#atSeconds) * this.#perSecond);
  }

  /** Takes `amount` if that much is left, and says whether it did. */
  spend(amount: number, nowSeconds: number): boolean {
    const left = this.left(nowSeconds);
    if (left < amount) return false;
    this.#left = left - amount;
    this.#atSeconds = nowSeconds;
    return true;
  }
}
