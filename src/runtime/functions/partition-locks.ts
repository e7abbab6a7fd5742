/** Runs work one piece at a time for each partition, in the order in which it was given. */
export class PartitionLocks {
  /** The last work given for each partition that has any. */
  readonly #tails = new Map<string, Promise<unknown>>();

  async run<T>(partitions: readonly string[], work: () => Promise<T>): Promise<T> {
    const earlier = partitions.flatMap((partition) => this.#tails.get(partition) ?? []);
    const result = earlier.length > 0 ? Promise.all(earlier).then(work) : work();
    for (const partition of partitions) this.#tails.set(partition, result);
    try {
      return await result;
    } finally {
      for (const partition of partitions) if (this.#tails.get(partition) === result) this.#tails.delete(partition);
    }
  }
}
