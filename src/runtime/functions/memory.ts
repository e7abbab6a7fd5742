// Limits on a function's memory, so that a leak ends its thread before the kernel kills the whole container.
// V8 caps the thread's heap, but Buffers lie outside it and have to be watched.
import { existsSync, readFileSync } from 'node:fs';
import { totalmem } from 'node:os';
import { getHeapStatistics } from 'node:v8';
import type { Failure } from '../events/effects.ts';

const MIB = 1024 * 1024;
const MAX_HEAP_MIB = 1024;
const STATUS_FILE = '/proc/self/status';

/** Shares of the limit from which a thread is ended: between calls, which costs no event, and in the middle of one. */
const SOFT_SHARE = 0.75;
const HARD_SHARE = 0.85;

/** A function that has taken less than this is not the cause of a shortage, and ending it would not help. */
const LEAK_BYTES = 8 * MIB;
const CHECK_EVERY_BYTES = 2 * MIB;

const containerBytes = process.constrainedMemory() || Infinity;

/** The container's memory limit. With none, half of the node's memory, since the kubelet evicts a pod that takes it all. */
const limitBytes = containerBytes < totalmem() ? containerBytes : totalmem() / 2;

export const MAX_OLD_HEAP_MIB = Math.min(MAX_HEAP_MIB, containerBytes / MIB / 2);

/** What the process holds that the kernel cannot reclaim. The resident size would count Node's binary too. */
function anonymousBytes(): number {
  const kibibytes = existsSync(STATUS_FILE) && /^RssAnon:\s*(\d+)/m.exec(readFileSync(STATUS_FILE, 'latin1'))?.[1];
  return kibibytes ? Number(kibibytes) * 1024 : process.memoryUsage.rss();
}

const bufferBytes = (): number => getHeapStatistics().external_memory;

function shortage(what: string, bytes: number): Failure {
  const [taken, limit] = [bytes, limitBytes].map((each) => Math.round(each / MIB));
  return {
    message: `the function was stopped: ${what} ${taken} MiB, and the pod is near its memory limit of ${limit} MiB`,
  };
}

/** Runs in the function's thread, between calls. What the module took while it loaded is not a leak. */
export class LeakDetector {
  readonly #loadedBytes = bufferBytes();
  #checkedBytes = this.#loadedBytes;

  /** Returns why the thread must end, if it must. */
  check(): Failure | undefined {
    const bytes = bufferBytes();
    this.#checkedBytes = Math.min(this.#checkedBytes, bytes);
    if (bytes - this.#checkedBytes < CHECK_EVERY_BYTES) return undefined;
    this.#checkedBytes = bytes;
    if (anonymousBytes() < SOFT_SHARE * limitBytes) return undefined;
    // V8 counts the Buffers that one collection frees only at the next.
    globalThis.gc?.();
    globalThis.gc?.({ type: 'minor' });
    this.#checkedBytes = bufferBytes();
    const leakedBytes = this.#checkedBytes - this.#loadedBytes;
    const isLeaking = leakedBytes >= LEAK_BYTES && anonymousBytes() >= SOFT_SHARE * limitBytes;
    return isLeaking ? shortage('its Buffers have grown by', leakedBytes) : undefined;
  }
}

/** For the runtime's thread, while a job runs. Each call of the result returns why the job must end, if it must. */
export function watchJobMemory(): () => Failure | undefined {
  let leastBytes = Infinity;
  return () => {
    const bytes = anonymousBytes();
    leastBytes = Math.min(leastBytes, bytes);
    const isRunaway = bytes >= HARD_SHARE * limitBytes && bytes - leastBytes >= LEAK_BYTES;
    return isRunaway ? shortage('one call took', bytes - leastBytes) : undefined;
  };
}
