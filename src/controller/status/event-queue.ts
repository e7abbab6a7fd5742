import type { Notice } from '../../kube/events.ts';

/** An app's Events that are still to be written, and how many there have been of each reason. */
export class EventQueue {
  readonly #pending: Notice[] = [];
  readonly #counts = new Map<string, number>();

  get pending(): readonly Notice[] {
    return this.#pending;
  }

  get counts(): ReadonlyMap<string, number> {
    return this.#counts;
  }

  add(...notices: readonly Notice[]): void {
    for (const { type, reason, message } of notices) {
      this.#pending.push({ type, reason, message });
      this.#counts.set(reason, (this.#counts.get(reason) ?? 0) + 1);
    }
  }

  take(): Notice[] {
    return this.#pending.splice(0);
  }
}
