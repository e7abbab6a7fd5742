import type { Notice } from '../../kube/events.ts';

/** The Events that are the only record of a loss, and so are tried until they have been written. */
const LOSS_REASONS = new Set([
  ...['EventsDropped', 'EventsFailed', 'EventsShed', 'StateDiscarded', 'StateLost'],
  ...['SessionLeft', 'SessionLost', 'DrainTimedOut'],
]);

/** More than this are not kept for another try. The controller's log has them. */
const MAX_UNWRITTEN = 200;

export function tellsOfLoss({ reason }: Notice): boolean {
  return LOSS_REASONS.has(reason);
}

/** An app's Events that are still to be written, and how many there have been of each reason. */
export class EventQueue {
  #pending: Notice[] = [];
  readonly #unwritten: Notice[] = [];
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

  take(isDue: (notice: Notice) => boolean): Notice[] {
    const due = this.#pending.filter(isDue);
    this.#pending = this.#pending.filter((notice) => !isDue(notice));
    return due;
  }

  get hasUnwritten(): boolean {
    return this.#unwritten.length > 0;
  }

  /** Writes those that failed before, and then these. One that tells of a loss and fails is kept for the next call. */
  async write(notices: readonly Notice[], record: (notice: Notice) => Promise<boolean>): Promise<void> {
    for (const notice of [...this.#unwritten.splice(0), ...notices]) {
      const isWritten = await record(notice);
      if (!isWritten && tellsOfLoss(notice) && this.#unwritten.length < MAX_UNWRITTEN) this.#unwritten.push(notice);
    }
  }
}
