import { messageOf } from '../../system/errors.ts';
import { monotonicMs } from '../clock.ts';

/** A sync that nobody waits for is put off this long, and comes at most once in the interval. */
const LAZY_DELAY_MS = 100;
const LAZY_INTERVAL_MS = 1000;

/** A sync that has failed cannot be tried again: the kernel may have dropped the pages, and would report success. */
function crash(error: unknown): void {
  queueMicrotask(() => {
    throw new Error(`cannot sync the log, so nothing more can be acknowledged: ${messageOf(error)}`, { cause: error });
  });
}

/** Runs one sync at a time, off the event loop. All that is written while one runs shares the next. */
export class GroupCommit {
  /** Called after each sync that has reached the disk. */
  onSync: (seconds: number) => void = () => undefined;
  /** By default it ends the process. */
  onFailure: (error: unknown) => void = crash;
  readonly #syncOnce: () => Promise<boolean>;
  /** Writes are counted: those made, those that the sync in progress covers, and those on the disk. */
  #written = 0;
  #covered = 0;
  #synced = 0;
  #waiters: { written: number; action: () => void }[] = [];
  #running: Promise<void> | undefined;
  #isWanted = false;
  #isStopped = false;
  #startedMs = -Infinity;
  #timer: NodeJS.Timeout | undefined;

  /** `syncOnce` makes all earlier writes durable, or resolves with false if the disk has no room for them. */
  constructor(syncOnce: () => Promise<boolean>) {
    this.#syncOnce = syncOnce;
  }

  get isSynced(): boolean {
    return this.#synced === this.#written;
  }

  /** Notes a write, which is then synced within about a second. */
  noteWrite(): void {
    this.#written++;
    this.#syncLater();
  }

  /** Syncs as soon as the disk is free. */
  request(): void {
    if (this.#covered === this.#written || this.#isStopped) return;
    this.#isWanted = true;
    this.#running ??= this.#run();
  }

  /** Acts once all that has been written so far is on the disk. On a full disk that may be never. */
  afterSync(action: () => void): void {
    if (this.isSynced) action();
    else this.#waiters.push({ written: this.#written, action });
    this.request();
  }

  /** Resolves with whether all that has been written so far is on the disk. It is not, if the disk is full. */
  async flush(): Promise<boolean> {
    const written = this.#written;
    this.request();
    while (this.#synced < written && this.#running) await this.#running;
    return this.#synced >= written;
  }

  /** Starts no more syncs, and acts once none is in progress. */
  stop(action: () => void): void {
    this.#isStopped = true;
    clearTimeout(this.#timer);
    if (this.#running) void this.#running.then(action);
    else action();
  }

  #syncLater(): void {
    if (this.#timer || this.#isStopped) return;
    const waitMs = Math.max(LAZY_DELAY_MS, this.#startedMs + LAZY_INTERVAL_MS - monotonicMs());
    this.#timer = setTimeout(() => {
      this.#timer = undefined;
      this.request();
    }, waitMs);
  }

  async #run(): Promise<void> {
    // What the caller goes on to write in this turn joins the group.
    await Promise.resolve();
    clearTimeout(this.#timer);
    this.#timer = undefined;
    this.#isWanted = false;
    this.#covered = this.#written;
    this.#startedMs = monotonicMs();
    const isDurable = await this.#syncOnce().catch((error: unknown) => {
      if (!this.#isStopped) this.onFailure(error);
      this.#isStopped = true;
      return false;
    });
    this.#running = undefined;
    if (this.#isStopped) return;
    if (isDurable) this.#finish();
    else {
      this.#covered = this.#synced;
      this.#syncLater();
    }
  }

  #finish(): void {
    const synced = (this.#synced = this.#covered);
    const due = this.#waiters.filter(({ written }) => written <= synced);
    this.#waiters = this.#waiters.slice(due.length);
    if (this.#isWanted) this.request();
    for (const { action } of due) action();
    this.onSync((monotonicMs() - this.#startedMs) / 1e3);
  }
}
