import TinyQueue from 'tinyqueue';

interface Entry {
  seconds: number;
  /** Keeps entries of one time in the order in which they were made. */
  serial: number;
  action: () => void;
}

/** The clock and the future event list of a discrete-event simulation: a binary heap of actions, by time. */
export class EventQueue {
  nowSeconds = 0;
  readonly #heap = new TinyQueue<Entry>([], (a, b) =>
    a.seconds < b.seconds || (a.seconds === b.seconds && a.serial < b.serial) ? -1 : 1,
  );
  #serial = 0;

  after(delaySeconds: number, action: () => void): void {
    this.#heap.push({ seconds: this.nowSeconds + delaySeconds, serial: this.#serial++, action });
  }

  runUntil(seconds: number): void {
    for (let next = this.#heap.peek(); next && next.seconds <= seconds; next = this.#heap.peek()) {
      this.#heap.pop();
      this.nowSeconds = next.seconds;
      next.action();
    }
    this.nowSeconds = seconds;
  }
}
