// What an operator did between two of its reports.
import { type Carries, streamId } from '../../api/spec.ts';
import type { Mean } from '../../model/estimators.ts';
import type { Counters } from '../observe/observation.ts';

const TOTALS = [
  'received',
  'receivedBytes',
  'shed',
  'emitted',
  'emittedBytes',
  'cpuSeconds',
  'latencySeconds',
  'latencyEvents',
] as const;

/** A total is absent unless both reports gave it. */
export interface Sample extends Partial<Record<(typeof TOTALS)[number], number>> {
  seconds: number;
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
export function sampleBetween(operator: string, before: Counters, after: Counters): Sample | undefined {
  const seconds = after.uptimeSeconds - before.uptimeSeconds;
  if (before.boot !== after.boot || seconds <= 0) return undefined;
  const sample: Sample = { seconds, levels: new Map(), outputs: new Map(), inputs: new Map() };
  for (const total of TOTALS) {
    const [from, to] = [before[total], after[total]];
    if (from === undefined || to === undefined) continue;
    if (to < from) return undefined;
    sample[total] = to - from;
  }
  for (const { level, events, serviceSeconds } of after.levels ?? []) {
    const old = before.levels?.find((other) => other.level === level);
    const weight = events - (old?.events ?? 0);
    if (weight > 0) sample.levels.set(level, { sum: Math.max(0, serviceSeconds - (old?.serviceSeconds ?? 0)), weight });
  }
  for (const { to, carries, events, spooledBytes, draining = false } of after.outputs ?? []) {
    const old = before.outputs?.find((other) => other.to === to && other.carries === carries);
    if (!old || events < old.events) continue;
    const output = {
      carries,
      events: events - old.events,
      spooledBytes,
      growthBytes: spooledBytes - old.spooledBytes,
      draining: draining || (old.draining ?? false),
    };
    sample.outputs.set(streamId({ from: operator, to, carries }), output);
  }
  for (const { from, carries, transitSeconds, transitEvents } of after.inputs ?? []) {
    const old = before.inputs?.find((other) => other.from === from && other.carries === carries);
    const transit = {
      sum: transitSeconds - (old?.transitSeconds ?? 0),
      weight: transitEvents - (old?.transitEvents ?? 0),
    };
    sample.inputs.set(streamId({ from, to: operator, carries }), transit);
  }
  return sample;
}
