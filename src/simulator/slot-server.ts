import type { EventQueue } from './event-queue.ts';
import { FifoServer } from './fifo-server.ts';

export interface Call {
  /** It takes this much over the capacity, in seconds on the core. */
  work: number;
  /** Then it waits this long, holding its slot and no core. */
  waitSeconds: number;
}

/** An operator: so many calls at once, first come first served, which share one core. */
export class SlotServer<Job> {
  readonly #core: FifoServer<{ job: Job; call: Call }>;
  readonly #begin: (job: Job) => Call;
  #arriving: Job[] = [];
  /** The oldest last. */
  #next: Job[] = [];
  #freeSlots: number;
  #isRunning = false;
  #isAdmitting = false;

  constructor(eventQueue: EventQueue, slots: number, hooks: { begin: (job: Job) => Call; end: (job: Job) => void }) {
    this.#freeSlots = slots;
    this.#begin = hooks.begin;
    const end = (job: Job): void => {
      hooks.end(job);
      this.#freeSlots++;
      this.#admit();
    };
    this.#core = new FifoServer(
      eventQueue,
      ({ call }) => call.work,
      ({ job, call }) => (call.waitSeconds > 0 ? eventQueue.after(call.waitSeconds, () => end(job)) : end(job)),
    );
  }

  /** In cores of speed 1. At 0 it takes no more jobs. */
  set capacity(capacity: number) {
    this.#isRunning = capacity > 0;
    this.#core.capacity = capacity;
    this.#admit();
  }

  add(job: Job): void {
    this.#arriving.push(job);
    this.#admit();
  }

  #admit(): void {
    // A call that takes no time ends within this loop, and must not start another below it.
    if (this.#isAdmitting) return;
    this.#isAdmitting = true;
    while (this.#isRunning && this.#freeSlots > 0) {
      if (this.#next.length === 0) [this.#next, this.#arriving] = [this.#arriving.reverse(), this.#next];
      const job = this.#next.pop();
      if (job === undefined) break;
      this.#freeSlots--;
      this.#core.add({ job, call: this.#begin(job) });
    }
    this.#isAdmitting = false;
  }
}
