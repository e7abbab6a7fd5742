// The model's figures for shapes. The first four are estimates, fitted to no measurement.

/** The CPU time that a socket costs an event, at both ends together, on a core of speed 1. Fusing a stream saves it. */
export const SOCKET_CPU_SECONDS = 4e-6;
/** The most of an operator's CPU time that is taken to be its sockets'. */
export const MOST_SOCKET_SHARE = 0.5;
/** The share of `hopOverhead` that is left on a fused stream. */
export const FUSED_HOP_SHARE = 0.25;
/** The part of an operator's memory that is its process's, and is needed once in a fused pod. */
export const PROCESS_BYTES = 56 * 2 ** 20;

/** What a pod is worth, in aggregate latency: a group is split only to gain more than this for each new pod. */
export const POD_SECONDS = 1e-3;
/** An operator has the fewest replicas that keep the busiest of them this busy at most, as in Flink's autoscaler. */
export const TARGET_UTILIZATION = 0.7;
/** A key that alone keeps a slot this busy is hot: no count of replicas gives it room. */
export const HOT_KEY_UTILIZATION = 0.85;
