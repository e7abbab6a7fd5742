import { readFileSync } from 'node:fs';
import { type CpuTimes, parseProcStat } from '../system/proc-stat.ts';

const KEPT_READINGS = 60;

/**
 * Measures the cores in use on the node, as utilization times the number of cores. Utilization comes from the file's
 * own ticks, so a late read does not distort it. The number of cores is the long-run rate of those ticks, and may be a
 * fraction on a node that is itself a container.
 */
export class CpuMeter {
  readonly #file: string;
  readonly #readings: (CpuTimes & { atSeconds: number })[] = [];

  constructor(file: string) {
    this.#file = file;
  }

  /** The mean since the last call; nothing on the first. Throws if the file cannot be read. */
  busyCores(nowSeconds: number): number | undefined {
    const now = { ...parseProcStat(readFileSync(this.#file, 'utf8')), atSeconds: nowSeconds };
    const [first, last] = [this.#readings[0], this.#readings.at(-1)];
    const advanced = first && last && now.totalSeconds > last.totalSeconds && now.busySeconds >= last.busySeconds;
    if (!advanced) this.#readings.length = 0;
    if (this.#readings.push(now) > KEPT_READINGS) this.#readings.shift();
    if (!advanced) return undefined;
    const cores = (now.totalSeconds - first.totalSeconds) / (nowSeconds - first.atSeconds);
    return (cores * (now.busySeconds - last.busySeconds)) / (now.totalSeconds - last.totalSeconds);
  }
}
