// A pod's metrics. Whoever scrapes them adds the app, and the operator too unless the pod is fused: that names each of its
// operators itself, and gives what belongs to the whole process once. docs/delivery.md gives the sums that hold.
import { instanceOf } from '../api/subtask.ts';
import { type Labels, Metrics, type Sample, sampleOf } from '../telemetry/metrics.ts';
import type { ActiveTask } from './active-task.ts';
import { monotonicMs } from './clock.ts';
import { epochOf } from './handover/role.ts';
import type { Lifecycle } from './lifecycle.ts';
import { storeOf } from './member.ts';
import type { Meter, OutputMeter } from './meter.ts';
import type { Pod } from './pod.ts';

const OUTCOMES = ['passed', 'filtered', 'shed', 'failed', 'late'] as const;
const LATENCY_BUCKETS = [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60];

/** Registers metrics that each of a pod's operators has. */
class OperatorSeries {
  readonly metrics = new Metrics();
  readonly #host: Pod;
  readonly #subtasks: readonly Pod[];

  constructor(host: Pod, subtasks: readonly Pod[]) {
    this.#host = host;
    this.#subtasks = subtasks;
  }

  labelsOf(pod: Pod): Labels<'operator'> {
    return { operator: pod === this.#host ? undefined : pod.config.operator };
  }

  /** `pods` may include a fused pod itself, for what is no one operator's. */
  add<Name extends string>(
    kind: 'counter' | 'gauge',
    { name, help, labelNames }: { name: string; help: string; labelNames: readonly Name[] },
    read: (pod: Pod) => Sample<Name>[],
    pods = this.#subtasks,
  ): void {
    this.metrics[kind]<string>({ name, help, labelNames: ['operator', ...labelNames] }, () =>
      pods.flatMap((pod) =>
        read(pod).map(({ labels, value }) => ({ labels: { ...this.labelsOf(pod), ...labels }, value })),
      ),
    );
  }

  counter(name: string, help: string, read: (meter: Meter) => number): void {
    this.add('counter', { name, help, labelNames: [] }, ({ meter }) => sampleOf(read(meter), {}));
  }

  gauge(name: string, help: string, read: (pod: Pod) => number | undefined): void {
    this.add('gauge', { name, help, labelNames: [] }, (pod) => sampleOf(read(pod), {}));
  }
}

/** Unless the pod is fused, `subtasks` is just `host`. */
export function operatorMetrics(host: Pod, subtasks: readonly Pod[], operator: Lifecycle): Metrics {
  const series = new OperatorSeries(host, subtasks);
  addEventMetrics(series);
  addLogMetrics(series, host, subtasks);
  addLatencyMetric(series, subtasks);
  addStreamMetrics(series);
  addStatusMetrics(series, operator);
  return series.metrics;
}

function addStatusMetrics(series: OperatorSeries, operator: Lifecycle): void {
  const taskOf = ({ config }: Pod): ActiveTask | undefined => operator.replica.group?.find(config.instance);
  series.gauge(
    'headwater_operator_state_bytes',
    'The size of the state and timers.',
    (pod) => storeOf(pod, operator.replica.log).state.bytes,
  );
  series.gauge(
    'headwater_operator_dead_letters',
    'Failed events that are kept.',
    (pod) => taskOf(pod)?.store.deadLetters.events ?? 0,
  );
  series.gauge(
    'headwater_operator_dead_letter_bytes',
    'Their size, with their errors.',
    (pod) => taskOf(pod)?.store.deadLetters.bytes ?? 0,
  );
  series.gauge('headwater_operator_active', 'Whether this pod acts for the operator.', () =>
    Number(operator.phase === 'Active'),
  );
  series.gauge('headwater_operator_disk_low', 'Whether it takes no events for want of room on its disk.', (pod) =>
    Number(taskOf(pod)?.isShortOfDisk ?? false),
  );
  series.gauge(
    'headwater_operator_blocked',
    'Whether a server or broker has held it up for 10 s or more.',
    ({ meter }) => Number(meter.blockedBy !== undefined),
  );
  series.gauge(
    'headwater_operator_broker_connected',
    'Whether an MQTT source or sink is connected to its broker.',
    ({ meter }) => Number(meter.connections.isOpen),
  );
  series.gauge('headwater_operator_epoch', 'Rises with each hand-over and restart.', () => epochOf(operator.replica));
  series.gauge(
    'headwater_operator_hot_key_ratio',
    "With parallelism, the busiest key's share of this pod's events.",
    ({ meter }) => meter.hotKey.busiest(monotonicMs())?.share,
  );
}

function addEventMetrics(series: OperatorSeries): void {
  series.counter('headwater_operator_received_events_total', 'Events taken in.', ({ tally }) => tally.received);
  series.counter(
    'headwater_operator_received_bytes_total',
    'Bytes of data taken in.',
    ({ tally }) => tally.receivedBytes,
  );
  series.add(
    'counter',
    {
      name: 'headwater_operator_processed_events_total',
      help: 'Events taken in, by what became of them: passed, filtered, shed, failed or late.',
      labelNames: ['outcome'],
    },
    ({ meter }) => OUTCOMES.map((outcome) => ({ labels: { outcome }, value: meter.tally[outcome] })),
  );
  series.counter(
    'headwater_operator_emitted_events_total',
    'Events put out, before a fork copies them.',
    ({ tally }) => tally.emitted,
  );
  series.counter('headwater_operator_emitted_bytes_total', 'Bytes of data put out.', ({ tally }) => tally.emittedBytes);
  series.counter(
    'headwater_operator_unrouted_events_total',
    'Events put out that no stream carries.',
    ({ tally }) => tally.unrouted,
  );
  series.counter(
    'headwater_operator_kept_events_total',
    'Failed events that became dead letters.',
    ({ tally }) => tally.kept,
  );
  series.counter(
    'headwater_operator_replayed_events_total',
    'Dead letters that were taken in again.',
    ({ replayed }) => replayed,
  );
  series.counter(
    'headwater_operator_failed_timers_total',
    'Timers whose onTimer failed, and windows whose close did.',
    ({ tally }) => tally.timersFailed,
  );
  series.counter('headwater_operator_busy_seconds_total', 'Time for which the operator was at work.', (meter) =>
    meter.busySeconds(),
  );
  series.add(
    'counter',
    {
      name: 'headwater_operator_cpu_seconds_total',
      help: "In a fused pod, the operator's share of its CPU time.",
      labelNames: [],
    },
    (pod) => (series.labelsOf(pod).operator === undefined ? [] : sampleOf(pod.meter.cpuSeconds(), {})),
  );
  series.counter(
    'headwater_operator_wait_seconds_total',
    'Time that calls spent waiting and not computing, summed over them.',
    ({ waitSeconds }) => waitSeconds,
  );
  series.counter(
    'headwater_operator_broker_failures_total',
    'Connections to an MQTT broker that failed or were lost.',
    ({ connections }) => connections.failed,
  );
  series.add(
    'counter',
    {
      name: 'headwater_operator_warnings_total',
      help: 'Doubtful payloads, outputs and requests that failed no event, by kind.',
      labelNames: ['kind'],
    },
    ({ meter }) => [...meter.warningCounts].map(([kind, value]) => ({ labels: { kind }, value })),
  );
}

/** A pod has one log, however many operators it has. */
function addLogMetrics(series: OperatorSeries, host: Pod, subtasks: readonly Pod[]): void {
  const counter = (name: string, help: string, read: () => number): void =>
    series.metrics.counter({ name, help, labelNames: [] }, () => sampleOf(read(), {}));
  // Each subtask is told of every sync.
  const [{ meter } = host] = subtasks;
  counter(
    'headwater_operator_damaged_records_total',
    'Log records that recovery skipped.',
    () => host.meter.damagedRecords,
  );
  counter('headwater_operator_syncs_total', 'Syncs of the log to the disk.', () => meter.syncs.count);
  counter('headwater_operator_sync_seconds_total', 'Time that those syncs took.', () => meter.syncs.seconds);
  series.add(
    'counter',
    {
      name: 'headwater_operator_losses_total',
      help: 'What was lost, such as events, timers, keys of state or messages of a broker, by unit and cause.',
      labelNames: ['unit', 'cause'],
    },
    (pod) => {
      const totals = new Map<string, Sample<'unit' | 'cause'>>();
      for (const { unit, cause, count } of pod.meter.losses) {
        const key = `${unit} ${cause}`;
        totals.set(key, { labels: { unit, cause }, value: (totals.get(key)?.value ?? 0) + count });
      }
      return [...totals.values()];
    },
    [...new Set([host, ...subtasks])],
  );
}

function addLatencyMetric(series: OperatorSeries, subtasks: readonly Pod[]): void {
  const spec = { name: 'headwater_sink_latency_seconds', help: 'The time from source to delivery.' };
  // With no label of its own, a histogram has its series before the first event.
  const isFused = subtasks.some((pod) => series.labelsOf(pod).operator !== undefined);
  const latency = series.metrics.histogram<string>(
    { ...spec, labelNames: isFused ? ['operator'] : [] },
    LATENCY_BUCKETS,
  );
  for (const pod of subtasks) pod.meter.onLatency = latency.observer(series.labelsOf(pod));
}

/** A stream to replicas has a spool for each, and any one of them can be full or cut off, so each has its own series. */
function addStreamMetrics(series: OperatorSeries): void {
  const labelNames = ['to', 'carries', 'to_subtask'] as const;
  const labelsOf = (
    { directory }: Pod,
    { name: { to, carries } }: OutputMeter,
  ): Labels<(typeof labelNames)[number]> => {
    const instance = instanceOf(to);
    const route = directory.routes?.operators.find(({ name }) => instanceOf(name) === instance);
    return { to: route?.operator ?? instance, carries, to_subtask: to === instance ? undefined : to };
  };
  const adder = (kind: 'counter' | 'gauge') => (name: string, help: string, read: (output: OutputMeter) => number) =>
    series.add(kind, { name, help, labelNames }, (pod) =>
      [...pod.meter.outputs.values()]
        .filter((output) => kind === 'counter' || output.backlog)
        .map((output) => ({ labels: labelsOf(pod, output), value: read(output) })),
    );
  const [counter, gauge] = [adder('counter'), adder('gauge')];
  counter('headwater_stream_enqueued_events_total', 'Events put on the stream.', ({ events }) => events);
  counter(
    'headwater_stream_adopted_events_total',
    'Events found waiting at a start of work, or forwarded to it in a reshape.',
    ({ adopted }) => adopted,
  );
  counter('headwater_stream_delivered_events_total', 'Events that were acknowledged.', ({ delivered }) => delivered);
  counter(
    'headwater_stream_handed_over_events_total',
    'Events left waiting at a stop, or forwarded from it in a reshape.',
    ({ handedOver }) => handedOver,
  );
  series.add(
    'counter',
    {
      name: 'headwater_stream_dropped_events_total',
      help: 'Events dropped while they waited, by reason: full, expired, removed or damaged.',
      labelNames: [...labelNames, 'reason'],
    },
    (pod) =>
      [...pod.meter.outputs.values()].flatMap((output) =>
        Object.entries(output.dropped).map(([reason, value]) => ({
          labels: { ...labelsOf(pod, output), reason },
          value,
        })),
      ),
  );
  gauge(
    'headwater_stream_spooled_events',
    'Events that wait to be acknowledged.',
    ({ backlog }) => backlog?.events ?? 0,
  );
  gauge('headwater_stream_spooled_bytes', 'The size of the events that wait.', ({ backlog }) => backlog?.bytes ?? 0);
  gauge(
    'headwater_stream_spool_limit_bytes',
    "The stream's buffer.maxBytes, or one replica's share of it.",
    ({ backlog }) => backlog?.maxBytes ?? 0,
  );
  gauge('headwater_stream_connected', 'Whether the receiver is connected.', ({ backlog }) =>
    Number(backlog?.connected),
  );
}
