import { readFileSync } from 'node:fs';

/** Milliseconds on a clock that never steps. Every thread of a process reads the same one. */
export function monotonicMs(): number {
  const [seconds, nanoseconds] = process.hrtime();
  return seconds * 1e3 + nanoseconds / 1e6;
}

/** The kernel's id of this boot, which every container on the node shares. Only Linux has one. */
export function bootId(): string | undefined {
  try {
    return readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim() || undefined;
  } catch {
    return undefined;
  }
}

let formattedMs = NaN;
let formatted = '';

/** The wall clock in RFC 3339. */
export function timestamp(nowMs = Date.now()): string {
  if (nowMs !== formattedMs) {
    formattedMs = nowMs;
    formatted = new Date(nowMs).toISOString();
  }
  return formatted;
}
