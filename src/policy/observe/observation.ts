// What `step` is told. It is plain data, so that it can be sent to a worker thread.
// Every time is in seconds since 1970, by the clock that gives `step` its `nowSeconds`.
import type { Shape } from '../../api/shape.ts';
import type { Carries, StreamAppSpec } from '../../api/spec.ts';
import type { LatencyHistogram } from '../../model/latency-histogram.ts';
import type { Cluster } from '../../model/cluster.ts';

export interface Observation {
  /** A spec that `checkSpec` accepted. */
  spec: StreamAppSpec;
  cluster: ClusterObservation;
  /** By name. An operator that has no entry is new. */
  operators: ReadonlyMap<string, OperatorObservation>;
  /** How many more moves the cluster-wide limit lets this app start. Edits and lost nodes do not wait for it. */
  moveAllowance: number;
  /** An edit is being measured. Only moves that must happen start meanwhile. */
  isEditOnTrial?: boolean;
  /** The shape that does the work now, by operators' names. Absent, each has one pod. */
  shape?: Shape;
  /** Why no other shape can be taken now, such as a reshape that is under way. It completes "the shape is held: ...". */
  shapeObstacle?: string;
  /** Why the last reshape was called off, while that is recent. Its operators still run in their old pods, and are well. */
  shapeFailure?: string;
}

export interface ClusterObservation {
  /**
   * Every node, Ready or not. What is reserved is other apps' claims and other pods' requests, never this app's.
   * A cordon appears as its taint. The `not-ready` and `unreachable` taints are left out: `notReady` tells of them.
   */
  topology: Cluster;
  /** The nodes whose speed in `topology` is a guess. */
  unmeasuredNodes: ReadonlySet<string>;
  /** The pairs of sites, in either order, whose latency in `topology` is a guess. */
  unmeasuredLinks: readonly (readonly [string, string])[];
  /** How many of this app's pods each node has a place for. A node that is absent has no limit. */
  podPlaces?: ReadonlyMap<string, number>;
  notReady: ReadonlyMap<string, NodeOutage>;
  /** For each site that has been wholly silent, when it last came back. */
  siteReturnedSeconds: ReadonlyMap<string, number>;
  /** For each node that has been NotReady, when it last came back. */
  nodeReturnedSeconds?: ReadonlyMap<string, number>;
}

export interface NodeOutage {
  /** What the failover wait is counted from. Absent while its agent reports, or no node of its site is Ready. */
  silentSinceSeconds?: number;
  /** Its agent is still heard, so the node is alive and only its kubelet is not. */
  agentReports: boolean;
}

export interface OperatorObservation {
  /** The node that its pod template names now. */
  pinnedNode?: string;
  /** The node of the pod that processes its events. */
  activeNode?: string;
  /** The nodes to which a pod of it is bound. If absent, any node may hold its log. */
  podNodes?: readonly string[];
  /** The node of the bound claim that holds its log, with or without a pod. */
  claimNode?: string;
  /** How many failed events it kept when it was last heard. */
  deadLetters?: number;
  /** Absent when it has no Deployment yet, or is `external`. */
  rollout?: Rollout;
  /** What its pod asks the scheduler for. */
  requests?: Resources;
  /** The only nodes that its own affinity, volumes or architecture allow. */
  allowedNodes?: readonly string[];
  /** Why it cannot move now, such as a quota with no room for a second pod. It completes "it cannot move: ...". */
  immovable?: string;
  /** The latest report of its active pod. */
  counters?: Counters;
}

export interface Rollout {
  /** `Settled`: the pod of the current template is Ready on the pinned node. */
  state: 'Settled' | 'Rolling' | 'Failing';
  sinceSeconds: number;
  message?: string;
}

export interface Resources {
  cpuCores: number;
  memoryBytes: number;
}

/** Totals since a process started, named as in its report. A workload gives those that it has. Replicas' are summed. */
export interface Counters {
  /** Changes when the totals start again. A total that falls is taken for a restart too. */
  boot: string;
  /** The process's own clock when it made the report. Rates are taken against it. */
  uptimeSeconds: number;
  /** How long ago the report was made. */
  ageSeconds: number;
  /** Events offered to it, the shed ones included. */
  received?: number;
  receivedBytes?: number;
  shed?: number;
  emitted?: number;
  emittedBytes?: number;
  /** CPU time of the whole process. It stands in for `levels` where those are absent. */
  cpuSeconds?: number;
  /** Time that its calls spent waiting and not computing, summed over the calls. */
  waitSeconds?: number;
  /** For each quality level, the events processed and the CPU time that they took. */
  levels?: readonly { level: number; events: number; serviceSeconds: number }[];
  latencySeconds?: number;
  latencyEvents?: number;
  /** From a sink with a `latencyPercentile`. */
  latencies?: LatencyHistogram;
  /** What its incoming streams have taken on the network. */
  wireBytes?: number;
  outputs?: readonly OutputCounters[];
  inputs?: readonly { from: string; carries: Carries; transitSeconds: number; transitEvents: number }[];
  /** These are present values, not totals. */
  variability?: number;
  /** With its share of all the operator's events. */
  hotKey?: { key: string; share: number };
  stateBytes?: number;
  residentBytes?: number;
}

export interface OutputCounters {
  to: string;
  carries: Carries;
  events: number;
  spooledBytes: number;
  spooledEvents?: number;
  connected?: boolean;
  /** The stream is working off what an outage left. */
  draining?: boolean;
}
