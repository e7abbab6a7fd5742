// Detects a growing queue within seconds. Averages over intervals would take a minute to show an overload, and all that
// time latency would climb. So a queue is watched from when it appears, and if it grows, a plan is made at once.
import { CounterDelta } from '../../model/counters.ts';
import { valueOf } from '../../model/estimators.ts';
import type { Counters, Observation, OutputCounters } from '../observe/observation.ts';
import type { Measurements } from './profile.ts';

/** A spool is a queue, and not just events in flight, when it holds this many events and this many seconds of them. */
const QUEUE = { events: 20, seconds: 0.25 };
/** It is growing when it has gained this many events and this many seconds of them, over at least `overSeconds`. */
const GROWTH = { events: 20, seconds: 0.5, overSeconds: 3 };
/** While a queue is watched, it is looked at this often. */
export const WATCH_POLL_SECONDS = 5;

export interface QueueWatch {
  sinceSeconds: number;
  /** Each operator's report when the watch began. What has happened since then has all been under the new load. */
  from: ReadonlyMap<string, Counters>;
  /** Set by the step that found it growing. One watch brings only one plan forward. */
  grownSeconds?: number;
}

type Spools = Pick<Counters, 'outputs' | 'emitted' | 'emittedBytes'>;

export interface WatchContext {
  observation: Observation;
  nowSeconds: number;
  intervalSeconds: number;
}

/** Whether a report shows a queue. The controller, like the simulator, runs a step at once if none is watched yet. */
export function showsQueue(report: Spools, measurements: Measurements): boolean {
  return (report.outputs ?? []).filter(isFlowing).some((output) => {
    const eventsPerSecond = valueOf(measurements.get(output.to)?.rate?.steady) ?? 0;
    return eventsIn(report, output) >= Math.max(QUEUE.events, QUEUE.seconds * eventsPerSecond);
  });
}

/** The watch goes on while some spool is a queue, and starts again each interval. */
export function watchQueues(
  last: QueueWatch | undefined,
  { observation, nowSeconds, intervalSeconds }: WatchContext,
  measurements: Measurements,
): QueueWatch | undefined {
  const reports = new Map(
    [...observation.operators].flatMap(([name, { counters }]) => (counters ? [[name, counters] as const] : [])),
  );
  if (![...reports.values()].some((report) => showsQueue(report, measurements))) return undefined;
  const ageSeconds = nowSeconds - (last?.sinceSeconds ?? -Infinity);
  if (last && last.grownSeconds === undefined && [...reports].some(([name, now]) => grew(last.from.get(name), now))) {
    return { ...last, grownSeconds: nowSeconds };
  }
  const isCurrent = ageSeconds >= 0 && ageSeconds < Math.max(intervalSeconds, 2 * WATCH_POLL_SECONDS);
  return isCurrent ? last : { sinceSeconds: nowSeconds, from: reports };
}

/** A queue behind a broken connection says nothing of the load. */
function isFlowing({ connected = true }: OutputCounters): boolean {
  return connected;
}

function grew(before: Counters | undefined, after: Counters): boolean {
  const delta = CounterDelta.between(before, after);
  if (!delta || delta.seconds < GROWTH.overSeconds) return false;
  return (after.outputs ?? []).filter(isFlowing).some(({ to, carries }) => {
    const outputIn = ({ outputs }: Counters): OutputCounters | undefined =>
      outputs?.find((other) => other.to === to && other.carries === carries);
    const gained = delta.of((report) => eventsIn(report, outputIn(report)));
    const eventsPerSecond = delta.rateOf((report) => outputIn(report)?.events ?? 0);
    return gained >= Math.max(GROWTH.events, GROWTH.seconds * eventsPerSecond);
  });
}

/** A pod of an earlier release gives only a spool's bytes. */
function eventsIn({ emitted = 0, emittedBytes = 0 }: Spools, output: OutputCounters | undefined): number {
  return output?.spooledEvents ?? (emittedBytes > 0 ? ((output?.spooledBytes ?? 0) * emitted) / emittedBytes : 0);
}
