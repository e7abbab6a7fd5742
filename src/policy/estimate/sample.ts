// What an operator did between two of its reports.
import { type Carries, streamId } from '../../api/spec.ts';
import { CounterDelta } from '../../model/counters.ts';
import type { Mean } from '../../model/estimators.ts';
import { combine, type LatencyHistogram } from '../../model/latency-histogram.ts';
import type { Counters, OutputCounters } from '../observe/observation.ts';

const TOTALS = [
  'received',
  'receivedBytes',
  'shed',
  'emitted',
  'emittedBytes',
  'cpuSeconds',
  'waitSeconds',
  'latencySeconds',
  'latencyEvents',
] as const;

/** A total is absent unless both reports gave it. */
export interface CounterSample extends Partial<Record<(typeof TOTALS)[number], number>> {
  seconds: number;
  latencies?: LatencyHistogram;
  /** For each quality level in use, CPU time over events. */
  levels: Map<number, Mean>;
  /** By stream id. */
  outputs: Map<
    string,
    { carries: Carries; events: number; spooledBytes: number; growthBytes: number; draining: boolean }
  >;
  /** By stream id, transit time over events. */
  inputs: Map<string, Mean>;
}

/** The difference of two reports, or nothing if the totals started again in between. */
export function sampleBetween(operator: string, before: Counters, after: Counters): CounterSample | undefined {
  const delta = CounterDelta.between(before, after);
  if (!delta) return undefined;
  const sample: CounterSample = { seconds: delta.seconds, levels: new Map(), outputs: new Map(), inputs: new Map() };
  for (const total of TOTALS) {
    const growth = delta.of((report) => report[total]);
    if (growth === undefined) continue;
    if (growth < 0) return undefined;
    sample[total] = growth;
  }
  if (before.latencies && after.latencies) sample.latencies = combine(after.latencies, 1, before.latencies, -1);
  for (const { level } of after.levels ?? []) {
    const growthOf = (total: 'events' | 'serviceSeconds'): number =>
      delta.of(({ levels }) => levels?.find((other) => other.level === level)?.[total] ?? 0);
    const weight = growthOf('events');
    if (weight > 0) sample.levels.set(level, { sum: Math.max(0, growthOf('serviceSeconds')), weight });
  }
  for (const { to, carries, spooledBytes } of after.outputs ?? []) {
    const outputIn = ({ outputs }: Counters): OutputCounters | undefined =>
      outputs?.find((other) => other.to === to && other.carries === carries);
    const events = delta.of((report) => outputIn(report)?.events);
    if (events === undefined || events < 0) continue;
    const growthBytes = delta.of((report) => outputIn(report)?.spooledBytes ?? 0);
    const draining = [before, after].some((report) => outputIn(report)?.draining);
    sample.outputs.set(streamId({ from: operator, to, carries }), {
      carries,
      events,
      spooledBytes,
      growthBytes,
      draining,
    });
  }
  for (const { from, carries } of after.inputs ?? []) {
    const growthOf = (total: 'transitSeconds' | 'transitEvents'): number =>
      delta.of(({ inputs }) => inputs?.find((other) => other.from === from && other.carries === carries)?.[total] ?? 0);
    const transit = { sum: growthOf('transitSeconds'), weight: growthOf('transitEvents') };
    sample.inputs.set(streamId({ from, to: operator, carries }), transit);
  }
  return sample;
}
