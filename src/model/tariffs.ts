// What cores and traffic cost in money and in power. Money is in whatever currency the prices are.
import type { Cluster, ClusterNode, Link } from './cluster.ts';
import type { Traffic } from './flow.ts';

const HOURS_PER_MONTH = 730;
export const SECONDS_PER_MONTH = HOURS_PER_MONTH * 3600;
const GIGABYTE = 1e9;

/**
 * A Raspberry Pi 4 goes from 2.2 to 5.4 W over four cores. Cloud Carbon Footprint puts a virtual core on AWS at 0.74 W
 * when idle and 3.5 W when busy.
 */
const NODE_DEFAULTS = {
  edge: { pricePerCoreHour: 0, wattsPerCore: 0.8 },
  cloud: { pricePerCoreHour: 0.03, wattsPerCore: 2.76 },
} as const;
const WAN_PRICE_PER_GIGABYTE = 0.12;

/** The price of keeping one core busy for a month. */
export function pricePerCoreMonth({ tier, pricePerCoreHour }: ClusterNode): number {
  return (pricePerCoreHour ?? NODE_DEFAULTS[tier].pricePerCoreHour) * HOURS_PER_MONTH;
}

/** What one busy core draws above idle. */
export function wattsPerCore(node: ClusterNode): number {
  return node.wattsPerCore ?? NODE_DEFAULTS[node.tier].wattsPerCore;
}

/** The price of sending one byte a second for a month. */
export function pricePerByteMonth({ between: [a, b], pricePerGigabyte }: Link): number {
  return ((pricePerGigabyte ?? (a === b ? 0 : WAN_PRICE_PER_GIGABYTE)) * SECONDS_PER_MONTH) / GIGABYTE;
}

/** The bytes a second that a link bills for a stream. */
export function billedBytesPerSecond(
  { eventsPerSecond, eventBytes }: Traffic,
  { eventOverheadBytes = 0, keepAliveBytesPerSecond = 0 }: Cluster,
): number {
  return eventsPerSecond * (eventBytes + eventOverheadBytes) + keepAliveBytesPerSecond;
}
