// The time on a stream, from "Monte-Carlo Tree Search and Reinforcement Learning for Reconfiguring Data Stream Processing
// on Edge Computing" (Veith, Assunção and Lefèvre, 2019). `queue.ts` has the time at an operator.
import type { ClusterNode } from './cluster.ts';

/** The time that an event spends at an operator or on a stream: its mean and its standard deviation. */
export interface Delay {
  readonly seconds: number;
  readonly deviationSeconds: number;
}

/** The standard deviation of the hop overhead, as a share of it. */
const HOP_JITTER = 0.5;

/** The speed at which one operator with no CPU limit works on a node: it has one core at most. */
export function operatorSpeed({ speed, cores }: ClusterNode): number {
  return speed * Math.min(1, cores);
}

/**
 * Eq. 6, between two nodes: the M/M/1 sojourn time, 1 / (μ − λ), and the link's latency. Unlike the paper it turns bytes
 * into bits, and takes the stream's own rate. An unstable queue takes an infinite time.
 */
export function communicationSeconds(
  eventBytes: number,
  eventsPerSecond: number,
  bitsPerSecond: number,
  latencySeconds: number,
): number {
  if (eventBytes === 0) return latencySeconds;
  const spareBits = bitsPerSecond - 8 * eventBytes * eventsPerSecond;
  return spareBits > 0 ? (8 * eventBytes) / spareBits + latencySeconds : Infinity;
}

/** The deviation of a stream's time, given the part of it that is spent in the link's queue. Latency is constant. */
export function streamDeviationSeconds(queueSeconds: number, hopOverheadSeconds: number): number {
  return Math.sqrt(queueSeconds ** 2 + (HOP_JITTER * hopOverheadSeconds) ** 2);
}
