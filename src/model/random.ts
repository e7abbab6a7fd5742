/** A seeded generator (Chris Doty-Humphrey's sfc32). It is not for secrets. */
export class Random {
  // A typed array keeps the 32-bit words unboxed.
  readonly #state: Int32Array;

  constructor(seed: number) {
    this.#state = Int32Array.of(0x9e3779b9, seed, Math.floor(seed / 2 ** 32), 1);
    for (let round = 0; round < 15; round++) this.next();
  }

  /** Uniform in [0, 1). */
  next(): number {
    const state = this.#state;
    const b = state[1]!;
    const c = state[2]!;
    const word = (state[0]! + b + state[3]!++) | 0;
    state[0] = b ^ (b >>> 9);
    state[1] = c + (c << 3);
    state[2] = ((c << 21) | (c >>> 11)) + word;
    return (word >>> 0) / 4294967296;
  }

  /** A whole number from 0 up to, and without, `count`. */
  below(count: number): number {
    return (this.next() * count) | 0;
  }

  uniform(min: number, max: number): number {
    return min + this.next() * (max - min);
  }

  /** Uniform in the logarithm. */
  logUniform(min: number, max: number): number {
    return min * (max / min) ** this.next();
  }

  exponential(mean: number): number {
    return -mean * Math.log(1 - this.next());
  }

  /**
   * With this mean and squared coefficient of variation. At 1 it is exponential; under that, a constant and an
   * exponential; and over it, either 0 or an exponential.
   */
  varying(mean: number, variation = 1): number {
    if (variation <= 1) return mean * (1 - Math.sqrt(variation)) + this.exponential(mean * Math.sqrt(variation));
    const chance = 2 / (1 + variation);
    return this.next() < chance ? this.exponential(mean / chance) : 0;
  }

  /** With a mean of 0 and a standard deviation of 1, by Box and Muller. */
  normal(): number {
    return Math.sqrt(2 * this.exponential(1)) * Math.cos(2 * Math.PI * this.next());
  }

  /** One of some items, of which there must be at least one. */
  pick<Item>(items: ArrayLike<Item>): Item {
    return items[this.below(items.length)]!;
  }
}
