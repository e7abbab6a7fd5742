import type { EventQueue } from './event-queue.ts';

/** A queue with one server, first come first served: an operator's core, or a stream's link. */
export class FifoServer<Job> {
  readonly #eventQueue: EventQueue;
  readonly #begin: (job: Job) => number;
  readonly #end: (job: Job) => void;
  #arriving: Job[] = [];
  /** The oldest last. */
  #next: Job[] = [];
  #capacity = 0;
  #isBusy = false;

  /** `begin` gives a job's work, which takes that much over the capacity in seconds. */
  constructor(eventQueue: EventQueue, begin: (job: Job) => number, end: (job: Job) => void) {
    this.#eventQueue = eventQueue;
    this.#begin = begin;
    this.#end = end;
  }

  /** At 0 it finishes the job in hand, and the rest wait. */
  set capacity(capacity: number) {
    this.#capacity = capacity;
    this.#serve();
  }

  add(job: Job): void {
    this.#arriving.push(job);
    this.#serve();
  }

  /** Takes away the jobs that wait. */
  clear(): Job[] {
    const jobs = this.#next.concat(this.#arriving);
    [this.#next, this.#arriving] = [[], []];
    return jobs;
  }

  #serve(): void {
    while (!this.#isBusy && this.#capacity > 0) {
      if (this.#next.length === 0) [this.#next, this.#arriving] = [this.#arriving.reverse(), this.#next];
      const job = this.#next.pop();
      if (job === undefined) return;
      const seconds = this.#begin(job) / this.#capacity;
      if (seconds === 0) {
        this.#end(job);
        continue;
      }
      this.#isBusy = true;
      this.#eventQueue.after(seconds, () => {
        this.#isBusy = false;
        this.#end(job);
        this.#serve();
      });
    }
  }
}
