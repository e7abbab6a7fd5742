// Which series of a pod's own endpoint stand for each signal.
import { parseSelector, type Series } from '../../../api/series.ts';
import { type PresetName, type Scrape, type Signal, SIGNALS } from '../../../api/workload.ts';

/** A set of series, which are added up. */
export interface Measure {
  names: readonly string[];
  where?: (labels: Series['labels']) => boolean;
  /** The factor that converts their unit to the signal's. */
  scale?: number;
  /** They are gauges of a rate, and not counters. */
  isRate?: boolean;
  /** The measure applies only if the endpoint also has a series of this name. */
  beside?: string;
}

/** For each signal, the measures to try in turn. */
export type Measures = Partial<Record<Signal, readonly Measure[]>>;

export interface Endpoint {
  port: number;
  path: string;
  measures: Measures;
}

const PROCESS_CPU: Measure = { names: ['process_cpu_seconds_total'] };

/** Selects Bento's top-level processors. One that nests others, such as a branch, already includes their time. */
const isOutermost: Measure['where'] = (labels) => (labels.get('path') ?? '').split('.processors.').length <= 2;

/** A Vector series, without the components that only export Vector's own metrics. */
const vector = (name: string, kind: string): Measure => ({
  names: [`vector_${name}`],
  where: (labels) =>
    labels.get('component_kind') === kind &&
    !['internal_metrics', 'prometheus_exporter'].includes(labels.get('component_type') ?? ''),
});

/**
 * Fluent Bit's plugins that carry no new traffic. Some export its own metrics. An emitter, which a filter such as
 * `rewrite_tag` or `multiline` adds, and the backlog on disk both take in records that another input has counted.
 */
const FLUENT_BIT_INTERNAL = /^(emitter_for_|(emitter|storage_backlog|fluentbit_metrics|prometheus_exporter)\.)/;

const fluentBit = (name: string): Measure => ({
  names: [`fluentbit_${name}_total`],
  where: (labels) => !FLUENT_BIT_INTERNAL.test(labels.get('name') ?? ''),
});

const collector = (...names: string[]): Measure => ({
  names: names.flatMap((name) => [`otelcol_${name}`, `otelcol_${name}_total`]),
});
const ofEachKind = (stem: string): string[] => ['spans', 'metric_points', 'log_records'].map((one) => `${stem}_${one}`);

const PRESETS: Record<PresetName, Endpoint> = {
  bento: {
    port: 4195,
    path: '/metrics',
    measures: {
      received: [{ names: ['input_received'] }],
      emitted: [{ names: ['output_sent'] }],
      // Whatever its name says, it is in seconds when it is a histogram.
      cpuSeconds: [
        { names: ['processor_latency_ns_sum'], where: isOutermost, beside: 'processor_latency_ns_bucket' },
        { names: ['processor_latency_ns_sum'], where: isOutermost, scale: 1e-9 },
      ],
    },
  },
  vector: {
    port: 9598,
    path: '/metrics',
    measures: {
      received: [vector('component_received_events_total', 'source')],
      emitted: [vector('component_sent_events_total', 'sink')],
      receivedBytes: [vector('component_received_bytes_total', 'source')],
      emittedBytes: [vector('component_sent_bytes_total', 'sink')],
      cpuSeconds: [{ ...vector('utilization', 'transform'), isRate: true }],
    },
  },
  ekuiper: {
    port: 20499,
    path: '/metrics',
    measures: {
      received: [{ names: ['kuiper_source_records_in_total'] }],
      emitted: [{ names: ['kuiper_sink_records_out_total'] }],
      cpuSeconds: [{ names: ['kuiper_op_process_latency_us_hist_sum'], scale: 1e-6 }],
    },
  },
  'fluent-bit': {
    port: 2020,
    path: '/api/v2/metrics/prometheus',
    measures: {
      received: [fluentBit('input_records')],
      emitted: [fluentBit('output_proc_records')],
      receivedBytes: [fluentBit('input_bytes')],
      emittedBytes: [fluentBit('output_proc_bytes')],
    },
  },
  'opentelemetry-collector': {
    port: 8888,
    path: '/metrics',
    measures: {
      received: [collector(...ofEachKind('receiver_accepted'))],
      emitted: [collector(...ofEachKind('exporter_sent'))],
      cpuSeconds: [collector('process_cpu_seconds')],
    },
  },
};

/** The endpoint of a validated `scrape`. Its own fields override its preset. */
export function endpointOf(scrape: Scrape): Endpoint {
  const preset = scrape.preset && PRESETS[scrape.preset];
  const measures: Measures = { ...preset?.measures };
  measures.cpuSeconds = [...(measures.cpuSeconds ?? []), PROCESS_CPU];
  for (const signal of SIGNALS) {
    const selector = parseSelector(scrape[signal] ?? '');
    if (!selector) continue;
    const where: Measure['where'] = (labels) =>
      [...selector.labels].every(([label, value]) => (labels.get(label) ?? '') === value);
    measures[signal] = [{ names: [selector.name], where }];
  }
  return { port: scrape.port ?? preset?.port ?? 0, path: scrape.path ?? preset?.path ?? '/metrics', measures };
}
