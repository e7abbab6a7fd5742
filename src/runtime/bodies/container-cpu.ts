// How much of a container's calls is computing. Its CPU time cannot be read from the runtime's container.
import { readFileSync } from 'node:fs';
import { parseProcStat } from '../../system/proc-stat.ts';
import { monotonicMs } from '../clock.ts';
import { cpuSeconds } from '../meter.ts';

/** `/proc/stat` counts in steps of 10 ms. */
const WINDOW_MS = 1000;
/** What a window's totals still weigh after the next. */
const DECAY = 0.8;

/** The CPU time of all the node's processes but this one, or NaN if the node does not tell. */
function othersCpuSeconds(): number {
  try {
    return parseProcStat(readFileSync('/proc/stat', 'utf8')).busySeconds - cpuSeconds();
  } catch {
    return NaN;
  }
}

/** Bounds a container's CPU time by the node's: it cannot have computed for longer than all other processes together. */
export class CpuBound {
  readonly #read: () => number;
  readonly #totals = { callSeconds: 0, cpuSeconds: 0 };
  #window: { startMs: number; startCpuSeconds: number; callSeconds: number } | undefined;

  constructor(read = othersCpuSeconds) {
    this.#read = read;
  }

  /** The most of these seconds in calls that can have been computing, going by the last few windows. */
  cpuSecondsOf(callSeconds: number, nowMs = monotonicMs()): number {
    const totals = this.#totals;
    const window = this.#window;
    if (window) window.callSeconds += callSeconds;
    if (!window || nowMs - window.startMs >= WINDOW_MS) {
      const startCpuSeconds = this.#read();
      const usedSeconds = startCpuSeconds - (window?.startCpuSeconds ?? NaN);
      if (window && Number.isFinite(usedSeconds)) {
        totals.callSeconds = DECAY * totals.callSeconds + window.callSeconds;
        totals.cpuSeconds = DECAY * totals.cpuSeconds + usedSeconds;
      }
      this.#window = { startMs: nowMs, startCpuSeconds, callSeconds: 0 };
    }
    const share = totals.callSeconds > 0 ? Math.max(0, totals.cpuSeconds) / totals.callSeconds : 1;
    return callSeconds * Math.min(1, share);
  }
}
