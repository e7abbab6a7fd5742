// Free space: the threshold for a low disk, and the room that is kept back for a full one.
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';

const MIB = 1024 * 1024;

/** Kept free whatever the routes say, so that operators which share a disk have room to pass a backlog on. */
export const MIN_FREE_BYTES = 16 * MIB;

/** Hysteresis: a low disk must gain this much more before it counts as having room again. */
const RECOVERY_BYTES = 4 * MIB;

export function isOutOfSpace(error: unknown): boolean {
  const code = typeof error === 'object' && error !== null && 'code' in error ? error.code : undefined;
  return code === 'ENOSPC' || code === 'EDQUOT';
}

/** Whether less is free than `minFreePercent`, by the kubelet's measure: what is available to an ordinary user. */
export function isDiskLow(
  { bavail, blocks, bsize }: Pick<fs.StatsFs, 'bavail' | 'blocks' | 'bsize'>,
  minFreePercent: number,
  wasLow: boolean,
): boolean {
  const minFreeBytes = Math.max(MIN_FREE_BYTES, (blocks * bsize * minFreePercent) / 100);
  return bavail * bsize < minFreeBytes + (wasLow ? RECOVERY_BYTES : 0);
}

/** A file that takes up room until the disk is full, so that there is then some to work with. */
export class Ballast {
  readonly #path: string;
  readonly #bytes: number;

  constructor(path: string, bytes: number) {
    this.#path = path;
    this.#bytes = bytes;
  }

  /** Its content is random, so that a file system which compresses gives it the room too. */
  restore(): void {
    if (fs.existsSync(this.#path) && fs.statSync(this.#path).size >= this.#bytes) return;
    try {
      fs.writeFileSync(this.#path, randomBytes(this.#bytes));
    } catch (error) {
      if (!isOutOfSpace(error)) throw error;
      this.release();
    }
  }

  /** Returns false if it was gone already. */
  release(): boolean {
    const existed = fs.existsSync(this.#path);
    fs.rmSync(this.#path, { force: true });
    return existed;
  }
}
