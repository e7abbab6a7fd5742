// The node's CPU time, which a container sees in `/proc/stat`.

/** `USER_HZ`, which is 100 on every architecture that Kubernetes runs on. */
const TICKS_PER_SECOND = 100;

/** Summed over the node's cores. */
export interface CpuTimes {
  busySeconds: number;
  totalSeconds: number;
}

/** Reads the text of `/proc/stat`. Time stolen by a hypervisor is busy, since nobody here can use it. */
export function parseProcStat(text: string): CpuTimes {
  const ticks = /^cpu +([\d ]+)$/m.exec(text)?.[1]?.trim().split(/ +/).map(Number) ?? [];
  if (ticks.length < 4) throw new Error('it has no "cpu" line');
  // Guest time, which follows these, is already part of user time.
  const [user = 0, nice = 0, system = 0, idle = 0, iowait = 0, irq = 0, softirq = 0, steal = 0] = ticks;
  const busy = user + nice + system + irq + softirq + steal;
  return { busySeconds: busy / TICKS_PER_SECOND, totalSeconds: (busy + idle + iowait) / TICKS_PER_SECOND };
}
