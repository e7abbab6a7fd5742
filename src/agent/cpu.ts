import { readFileSync } from 'node:fs';

/** `USER_HZ`, which is 100 on every architecture that Kubernetes runs on. */
const TICKS_PER_SECOND = 100;
const KEPT_READINGS = 60;

/** Summed over the node's cores. */
interface CpuTimes {
  busySeconds: number;
  totalSeconds: number;
}

/** Reads the text of `/proc/stat`. Time stolen by a hypervisor is busy, since nobody here can use it. */
function parseProcStat(text: string): CpuTimes {
  const ticks = /^cpu +([\d ]+)$/m.exec(text)?.[1]?.trim().split(/ +/).map(Number) ?? [];
  if (ticks.length < 4) throw new Error('it has no "cpu" line');
  // Guest time, which follows these, is already part of user time.
  const [user = 0, nice = 0, system = 0, idle = 0, iowait = 0, irq = 0, softirq = 0, steal = 0] = ticks;
  const busy = user + nice + system + irq + softirq + steal;
  return { busySeconds: busy / TICKS_PER_SECOND, totalSeconds: (busy + idle + iowait) / TICKS_PER_SECOND };
}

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
