import { statfsSync } from 'node:fs';
import { isDiskLow } from './log/disk.ts';
import type { Log } from './log/log.ts';
import type { Pod } from './pod.ts';

const CHECK_EVERY_BYTES = 1024 * 1024;

/** Watches the free space under a log, and keeps the log's ballast in place while there is room for it. */
export class DiskMonitor {
  readonly #pod: Pod;
  readonly #log: Log;
  #uncheckedBytes = 0;

  constructor(pod: Pod, log: Log) {
    this.#pod = pod;
    this.#log = log;
  }

  /** A fast stream could use up the margin between two ticks, so the disk is checked by the bytes written too. */
  noteWritten(bytes: number): void {
    this.#uncheckedBytes += bytes;
    if (this.#uncheckedBytes >= CHECK_EVERY_BYTES) this.check();
  }

  check(): void {
    const { directory, logger } = this.#pod;
    const log = this.#log;
    const space = statfsSync(log.directory);
    const isLow = log.isFull || isDiskLow(space, directory.routes?.minFreeDiskPercent ?? 0, log.isDiskLow);
    const fields = { freeBytes: space.bavail * space.bsize, diskBytes: space.blocks * space.bsize };
    if (isLow && !log.isDiskLow) logger.warn('the disk is low: taking only events that can be passed on', fields);
    if (!isLow && log.isDiskLow) logger.info('the disk has room again', fields);
    if (!isDiskLow(space, 0, true)) log.ballast.restore();
    log.isDiskLow = isLow;
    this.#uncheckedBytes = 0;
  }
}
