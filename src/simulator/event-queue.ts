interface Entry {
  seconds: number;
  /** Keeps entries of one time in the order in which they were made. */
  serial: number;
  action: () => void;
}

/** The clock and the future event list of a discrete-event simulation: a binary heap of actions, by time. */
export class EventQueue {
  nowSeconds = 0;
  readonly #heap: Entry[] = [];
  #serial = 0;

  after(delaySeconds: number, action: () => void): void {
    const entry = { seconds: this.nowSeconds + delaySeconds, serial: this.#serial++, action };
    const heap = this.#heap;
    let position = heap.length;
    while (position > 0) {
      const above = (position - 1) >> 1;
      const parent = heap[above];
      if (!parent || precedes(parent, entry)) break;
      heap[position] = parent;
      position = above;
    }
    heap[position] = entry;
  }

  runUntil(seconds: number): void {
    for (let next = this.#heap[0]; next && next.seconds <= seconds; next = this.#heap[0]) {
      this.#removeFirst();
      this.nowSeconds = next.seconds;
      next.action();
    }
    this.nowSeconds = seconds;
  }

  #removeFirst(): void {
    const heap = this.#heap;
    const last = heap.pop();
    if (!last || heap.length === 0) return;
    let position = 0;
    for (;;) {
      let below = 2 * position + 1;
      let child = heap[below];
      const sibling = heap[below + 1];
      if (child && sibling && precedes(sibling, child)) {
        child = sibling;
        below++;
      }
      if (!child || precedes(last, child)) break;
      heap[position] = child;
      position = below;
    }
    heap[position] = last;
  }
}

function precedes(a: Entry, b: Entry): boolean {
  return a.seconds < b.seconds || (a.seconds === b.seconds && a.serial < b.serial);
}
