// Adds up successive readings into the totals that the planner takes rates from. Pure.
import type { Signal } from '../../../api/workload.ts';

/** The value of each of several counters, or a rate. */
export type Reading = { counters: ReadonlyMap<string, number> } | { perSecond: number };
export type Readings = ReadonlyMap<Signal, Reading>;

export interface Poll {
  /** The pod that was read. */
  pod: string;
  atSeconds: number;
  readings: Readings;
}

export interface Totals {
  /** The time of the poll from which the sums count. */
  startSeconds: number;
  last: Poll;
  sums: ReadonlyMap<Signal, number>;
}

/** A gauge of a rate is not integrated over a longer gap than this. */
const LONGEST_GAP_SECONDS = 60;

/**
 * The totals start again wherever the growth since the last poll cannot be known: with another pod, another set of
 * signals, or any counter that has been reset. The planner takes no sample across a new start.
 */
export function accumulate(totals: Totals | undefined, poll: Poll): Totals {
  const fresh = {
    startSeconds: poll.atSeconds,
    last: poll,
    sums: new Map([...poll.readings.keys()].map((signal) => [signal, 0])),
  };
  if (totals?.last.pod !== poll.pod || totals.last.readings.size !== poll.readings.size) return fresh;
  const sums = new Map<Signal, number>();
  for (const [signal, reading] of poll.readings) {
    const grown = growth(totals.last.readings.get(signal), reading, poll.atSeconds - totals.last.atSeconds);
    if (grown === undefined) return fresh;
    sums.set(signal, (totals.sums.get(signal) ?? 0) + grown);
  }
  return { ...totals, last: poll, sums };
}

function growth(before: Reading | undefined, after: Reading, seconds: number): number | undefined {
  if (!before || seconds <= 0) return undefined;
  if ('perSecond' in after) return seconds > LONGEST_GAP_SECONDS ? undefined : after.perSecond * seconds;
  if ('perSecond' in before) return undefined;
  let sum = 0;
  for (const [id, value] of after.counters) {
    // A series that is new here may have been counting for long, so only its growth from now on is taken.
    const grown = value - (before.counters.get(id) ?? value);
    if (grown < 0) return undefined;
    sum += grown;
  }
  return sum;
}
