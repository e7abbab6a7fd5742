// How an operator's pod is set up, and what its runtime and its node's agent say to each other.
import * as z from 'zod';
import { ContainerBody, Sink, Source } from '../api/bodies.ts';
import { DeadLetterPolicy } from '../api/dead-letters.ts';
import { FunctionBody } from '../api/function-bodies.ts';
import { ReshapeStage } from '../api/shape.ts';
import { Carries } from '../api/streams.ts';
import { isFused } from '../api/subtask.ts';
import { AppRoutes } from './routes.ts';

export { RUNTIME_PORTS } from '../api/names.ts';

export const RUNTIME_PATHS = {
  /** An `OperatorConfig`, as JSON. */
  config: '/etc/headwater/operator/operator.json',
  /** The gzipped module of a body that has `codeFrom`. */
  code: '/etc/headwater/code/code.js.gz',
  /** The app's key. */
  key: '/etc/headwater/key/key',
  /** After a rotation, the keys that the app's older pods may have, one to a line. */
  previousKeys: '/etc/headwater/key/previous',
  /** The Secret that a source or sink names, one file for each key. */
  credentials: '/etc/headwater/credentials',
  /** The values that an HTTP sink's headers take from Secrets, one file for each header. */
  headers: '/etc/headwater/headers',
  /** An `emptyDir`, or a claim that the instance's pods on one node share. */
  data: '/var/lib/headwater',
} as const;

export const RUNTIME_ENV = {
  podName: 'HEADWATER_POD_NAME',
  podAddress: 'HEADWATER_POD_ADDRESS',
  /** An `http` URL, which a controller without TLS gives, makes the pod speak in the clear to its peers too. */
  agentUrl: 'HEADWATER_AGENT_URL',
  /** Set if `RUNTIME_PATHS.data` is a claim. */
  onClaim: 'HEADWATER_ON_CLAIM',
} as const;

/** V8's defaults trade memory and spare cores for speed, and an edge node has neither. */
export const RUNTIME_NODE_FLAGS = [
  '--max-semi-space-size=3',
  '--single-threaded-gc',
  '--heap-growing-percent=20',
  '--expose-gc',
  '--v8-pool-size=1',
  // The middle tier of compiler costs memory, and its code for a function's long loop can be four times slower.
  '--no-maglev',
] as const;

/** With an arena for each thread, glibc holds on to freed memory in each. */
export const RUNTIME_MALLOC_ENV = { MALLOC_ARENA_MAX: '1' } as const;

/** How long a deleted pod may take to hand over or drain. */
export const TERMINATION_GRACE_SECONDS = 300;

/** What one subtask runs. */
export const SubtaskConfig = z.object({
  /** Its operator's name, for events, metrics and logs. */
  operator: z.string(),
  /** Its id in the routes, the log and on the wire. */
  instance: z.string(),
  /** For an MQTT source or sink, what sets its default client id apart from that of its like in another cluster. */
  clusterId: z.string().optional(),
  source: Source.optional(),
  sink: Sink.optional(),
  function: FunctionBody.optional(),
  container: ContainerBody.optional(),
  partitionBy: z.string().optional(),
  /** A function that may run as several replicas and has no key. It is refused state, however many it has now. */
  stateless: z.boolean().optional(),
  deadLetters: DeadLetterPolicy.optional(),
});
export type SubtaskConfig = z.infer<typeof SubtaskConfig>;

/** What is fixed for a pod's life. A change to it rolls the pod's Deployment. */
export const OperatorConfig = SubtaskConfig.extend({
  version: z.literal(1),
  app: z.object({ uid: z.string(), namespace: z.string(), name: z.string() }),
  /**
   * For a salvage pod, which has no body: the instance whose abandoned claim it mounts. It sends the spools that it finds
   * there under its own instance, as a removed operator would, and discards the state.
   */
  salvages: z.string().optional(),
  /** For a fused pod, its operators. It then has no body of its own, and `instance` and `operator` name the host. */
  fused: z.array(SubtaskConfig).optional(),
});
export type OperatorConfig = z.infer<typeof OperatorConfig>;

/** Where a subtask's gzipped module is mounted. */
export function codePathOf({ instance, operator }: SubtaskConfig): string {
  return isFused(instance) ? RUNTIME_PATHS.code.replace(/[^/]+$/, `${operator}.js.gz`) : RUNTIME_PATHS.code;
}

export const Phase = z.enum([
  /** Waiting for routes, or taking over from a predecessor. */
  'Starting',
  /** The one pod that processes the instance's events. */
  'Active',
  /** It has handed over, or was given up for lost. */
  'Retired',
  /** It was removed from the app, and has sent all that it held. */
  'Drained',
]);
export type Phase = z.infer<typeof Phase>;

const Count = z.number().min(0);

/** Totals since the process started. */
export const OperatorCounters = z.object({
  /** Events offered to it, the shed ones included, and their bytes. */
  received: Count,
  receivedBytes: Count,
  shed: Count,
  failed: Count,
  /** Timers, and closings of windows, that threw. */
  timersFailed: Count.optional(),
  /** Events put out, each counted once however many streams copy it, and their bytes. */
  emitted: Count,
  emittedBytes: Count,
  /** CPU time of the whole process, or a fused subtask's share of that. */
  cpuSeconds: Count,
  /** Time during which the operator's one core (or all of its `concurrency` slots) was at work or wanted to be. */
  busySeconds: Count,
  /**
   * Time that calls of a function or container spent waiting and not computing, summed over the calls, so it can grow
   * faster than the clock. It covers the same events as `levels`. Absent from a runtime that does not measure it.
   */
  waitSeconds: Count.optional(),
  /** For each quality level in use: events processed, the CPU time that they took, and the quality they achieved. */
  levels: z.array(z.object({ level: z.int(), events: Count, serviceSeconds: Count, qualitySum: Count })).max(32),
  /** At a sink: the sum of the latencies from the source, and how many events it covers. */
  latencySeconds: Count,
  latencyEvents: Count,
  /** The same latencies as a `LatencyHistogram`, if its route asks for one. */
  latencies: z.object({ first: z.int().min(0).max(1024), counts: z.array(Count).max(1024).readonly() }).optional(),
  /** What its incoming streams have taken on the network, with acknowledgements, keep-alives and packet headers. */
  wireBytes: Count.optional(),
});
export type OperatorCounters = z.infer<typeof OperatorCounters>;

export const OutputReport = z.object({
  to: z.string(),
  carries: Carries,
  /** The total put on this stream since the process started. */
  events: Count,
  /** The same, in bytes as the spool counts them. */
  bytes: Count.optional(),
  spooledBytes: Count,
  spooledEvents: Count.optional(),
  connected: z.boolean(),
  /** It is working off an outage's backlog, so rates and latencies downstream of it are not load. */
  draining: z.boolean().optional(),
});
export type OutputReport = z.infer<typeof OutputReport>;

const InputReport = z.object({
  from: z.string(),
  carries: Carries,
  /** The total time from the sender's emitting to the start of work here, and how many events it covers. */
  transitSeconds: Count,
  transitEvents: Count,
});

/** Data that a pod has let go of, as a total since its process started. */
export const Loss = z.object({
  /** `events`, `timers`, `keys` of state, `records` of the log, or a broker's `messages` or `sessions`. */
  unit: z.string().max(16),
  /** One word, such as `full`, `expired`, `removed`, `damaged`, `stateVersion` or `superseded`. */
  cause: z.string().max(32),
  /** For events in a spool, the instance that they were for. */
  to: z.string().optional(),
  count: Count,
});
export type Loss = z.infer<typeof Loss>;

const SubtaskReport = z.object({
  app: z.string(),
  instance: z.string(),
  pod: z.string(),
  /** Changes when the process starts again, and its totals with it. */
  boot: z.string(),
  uptimeSeconds: Count,
  phase: Phase,
  epoch: Count,
  /** How it became active: with its predecessor's state, or without. Absent until then. */
  origin: z.enum(['Fresh', 'HandOver']).optional(),
  /** The generation of the routes in force. */
  generation: z.int(),
  counters: OperatorCounters,
  outputs: z.array(OutputReport).max(1024),
  inputs: z.array(InputReport).max(1024),
  /** The knobs in force. */
  quality: z.int(),
  throughputPercent: Count,
  /** Its body has loaded, and could take events. */
  bodyReady: z.boolean().optional(),
  /** The `pausedFor` of its route, once it has committed all the events that it had in hand. */
  pausedFor: z.int().optional(),
  /** It takes no events, for want of room on its disk. */
  diskLow: z.boolean().optional(),
  /** Why a source or a sink has made no progress for a while. */
  blockedBy: z.string().max(1024).optional(),
  losses: z.array(Loss).max(4096).optional(),
  /** What the pod's earlier processes lost, failed on and shed, as they last saved it. */
  earlierLosses: z.array(Loss).max(4096).optional(),
  deadLetters: z
    .object({
      /** The failed events that it keeps. */
      events: Count,
      bytes: Count,
      /** Totals since the process started. Of `counters.failed` and of `counters.timersFailed`, those that it kept. */
      kept: Count.optional(),
      keptWindows: Count.optional(),
      /** Of `counters.received`, those that it replayed. */
      replayed: Count.optional(),
    })
    .optional(),
  /** The serial of the layout in force. It is absent from an older runtime, and an older agent drops it. */
  layout: z.int().optional(),
  /** Absent outside a reshape, and from a pod that is not at work. */
  reshape: ReshapeStage.optional(),
  /** For an operator with `parallelism` and a key: its busiest key of late, with its share of this subtask's events. */
  hotKey: z.object({ key: z.string().max(256), share: z.number().min(0).max(1) }).optional(),
  stateKeys: Count.optional(),
  stateBytes: Count,
  /** For a fused subtask, its state and an even share of the rest of its pod's. */
  residentBytes: Count,
  /** The part of that which it shares with no other pod. */
  privateBytes: Count.optional(),
  /** As in a profile, over its last few hundred events. */
  variability: Count.optional(),
  lastError: z
    .object({
      message: z.string().max(1024),
      file: z.string().max(1024).optional(),
      line: z.int().optional(),
      ageSeconds: Count,
    })
    .optional(),
});

/** A pod's report. A fused pod's is for its host, with no counts of events, and has one more for each of its operators. */
export const OperatorReport = SubtaskReport.extend({ fused: z.array(SubtaskReport).max(256).optional() });
export type OperatorReport = z.infer<typeof OperatorReport>;

/** A runtime POSTs an `OperatorRequest` here. Request and answer are signed with the app's key. */
export const OPERATOR_REPORT_PATH = '/v1/operator';

export const OperatorRequest = z.object({
  report: OperatorReport,
  /** The `routesDigest` of the routes that it has. */
  routesDigest: z.string().optional(),
});
export type OperatorRequest = z.infer<typeof OperatorRequest>;

export const Knobs = z.object({ quality: z.int(), throughputPercent: z.number() });
export type Knobs = z.infer<typeof Knobs>;

/** A runtime that has heard nothing from its agent for this long returns to full quality and throughput. */
export const KNOBS_EXPIRY_SECONDS = 30;

export const OperatorOrders = z.object({
  knobs: Knobs,
  /** For a fused pod, by subtask. */
  fusedKnobs: z.record(z.string(), Knobs).optional(),
  routesDigest: z.string(),
  /** Absent when the runtime has them already. */
  routes: AppRoutes.optional(),
});
export type OperatorOrders = z.infer<typeof OperatorOrders>;

/** The reports of the subtasks that a pod runs. */
export function subtaskReports(report: OperatorReport): OperatorReport[] {
  return report.fused ?? [report];
}
