// What makes one placement better than another. The full evaluation and the searches' incremental one share it.
import type { ClusterNode } from './cluster.ts';

/** How good a placement is: a lexicographic objective, with its criteria in order of importance. Less is better. */
export interface Standing {
  /** The sum of `overloadOf` over all broken constraints: 0 if, and only if, the placement is feasible. */
  readonly overload: number;
  /** How many operators run away from the edge site that has both their source and their sink. */
  readonly displaced: number;
  /** The sum, over the sinks that miss their latency target, of the excess as a share of the target. */
  readonly lateness: number;
  /** The objective, in seconds of latency, as `CostModel` adds it up. */
  readonly costSeconds: number;
}

/** The least that a broken constraint adds to the overload. */
export const MIN_OVERLOAD = 1e-3;

/** The most, which is also what a missing link or a forbidden node adds. */
export const MAX_OVERLOAD = 1e3;

/** Differences below this are rounding. */
export const EPSILON = 1e-9;

/** How badly a constraint is broken, given what is asked beyond its limit and the whole capacity. */
export function overloadOf(excess: number, capacity: number): number {
  return excess < MAX_OVERLOAD * capacity ? MIN_OVERLOAD + excess / capacity : MAX_OVERLOAD;
}

/** The overload of an operator that cannot keep up. */
export function queueOverloadOf(utilization: number): number {
  return overloadOf(utilization - 1, 1);
}

/** The cores that one app may fill on a node. */
export function coreLimit({ cores, reservedCores }: ClusterNode, maxUtilization: number): number {
  return Math.max(0, maxUtilization * cores - reservedCores) + EPSILON;
}

export function memoryLimit({ memoryBytes, reservedBytes }: ClusterNode): number {
  return Math.max(0, memoryBytes - reservedBytes);
}

export function linkLimit(bitsPerSecond: number, maxUtilization: number): number {
  return bitsPerSecond * maxUtilization * (1 + EPSILON);
}

/** Negative if `a` is the better, positive if `b` is, and 0 if only rounding sets them apart. */
export function compareStandings(a: Standing, b: Standing): number {
  return (
    difference(a.overload, b.overload, EPSILON) ||
    a.displaced - b.displaced ||
    difference(a.lateness, b.lateness, EPSILON) ||
    difference(a.costSeconds, b.costSeconds, EPSILON * Math.min(a.costSeconds, b.costSeconds))
  );
}

function difference(a: number, b: number, tolerance: number): number {
  return Math.abs(a - b) > tolerance ? a - b : 0;
}
