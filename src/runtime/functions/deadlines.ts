import type { Change } from '../events/effects.ts';

/** Deadlines up to this are those of windows that are ready to close. They come before every timer, and every event. */
export const AT_ONCE_MS = 1;

/** Scales a ripe window's end to between 0 and `AT_ONCE_MS`, so that the windows of all keys close in order of time. */
export function closingDueMs(endMs: number): number {
  return AT_ONCE_MS * (0.5 + endMs / 2 ** 50);
}

/** Moves a deadline. Those up to `AT_ONCE_MS` are no times, but the order of ripe windows. */
export function shiftDeadline([key, value, dueMs]: Change, shiftMs: number): Change {
  return [key, value, dueMs <= AT_ONCE_MS ? dueMs : Math.max(2 * AT_ONCE_MS, dueMs + shiftMs)];
}

function isBefore(a: Change, b: Change): boolean {
  return a[2] < b[2] || (a[2] === b[2] && a[0] < b[0]);
}

/** A binary heap of state entries, the one that is due first on top. */
export class Deadlines {
  #heap: Change[] = [];

  get size(): number {
    return this.#heap.length;
  }

  get first(): Change | undefined {
    return this.#heap[0];
  }

  add(entry: Change): void {
    const heap = this.#heap;
    let index = heap.length;
    for (
      let parent;
      index > 0 && (parent = heap[(index - 1) >> 1]) && isBefore(entry, parent);
      index = (index - 1) >> 1
    ) {
      heap[index] = parent;
    }
    heap[index] = entry;
  }

  removeFirst(): void {
    const heap = this.#heap;
    const last = heap.pop();
    if (!last || heap.length === 0) return;
    let index = 0;
    for (;;) {
      const left = heap[2 * index + 1];
      const right = heap[2 * index + 2];
      const child = left && right && isBefore(right, left) ? right : left;
      if (!child || !isBefore(child, last)) break;
      heap[index] = child;
      index = 2 * index + (child === left ? 1 : 2);
    }
    heap[index] = last;
  }

  keepOnly(test: (entry: Change) => boolean): void {
    const entries = new Set(this.#heap.filter(test));
    this.#heap = [];
    for (const entry of entries) this.add(entry);
  }
}
