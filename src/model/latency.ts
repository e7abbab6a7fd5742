// The M/M/1 times of "Monte-Carlo Tree Search and Reinforcement Learning for Reconfiguring Data Stream Processing on
// Edge Computing" (Veith, Assunção and Lefèvre, 2019). An unstable queue takes an infinite time.
import type { ClusterNode } from './cluster.ts';

/** The speed at which one operator works on a node: it has one core at most. */
export function operatorSpeed({ speed, cores }: ClusterNode): number {
  return speed * Math.min(1, cores);
}

/** The mean time that an event waits and is processed at an operator (Eq. 5). */
export function computationSeconds(cpuSecondsPerEvent: number, eventsPerSecond: number, speed: number): number {
  return queueSeconds(cpuSecondsPerEvent, eventsPerSecond, speed);
}

/** Eq. 6, between two nodes. Unlike the paper it turns bytes into bits, and takes the stream's own rate. */
export function communicationSeconds(
  eventBytes: number,
  eventsPerSecond: number,
  bitsPerSecond: number,
  latencySeconds: number,
): number {
  return queueSeconds(8 * eventBytes, eventsPerSecond, bitsPerSecond) + latencySeconds;
}

/** The M/M/1 sojourn time, 1 / (μ − λ), where μ is capacity over work. */
function queueSeconds(workPerEvent: number, eventsPerSecond: number, capacity: number): number {
  if (workPerEvent === 0) return 0;
  const spare = capacity - workPerEvent * eventsPerSecond;
  return spare > 0 ? workPerEvent / spare : Infinity;
}
