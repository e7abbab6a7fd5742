// Tells an overload from a run of bad luck, and estimates the input that it hides. Random arrivals fill a core for
// seconds on end although it keeps up, and a task counts only the events whose turn has come.
import { BAND_PERCENT } from './region.ts';
import type { Observation, Queueing } from './slot.ts';

/** What chance does less often than e to the minus this is taken for an overload. */
const SURPRISE = 6;
/** With no queue to show for it, one saturated slot may be a pod starting. */
const LEAST_SLOTS = 2;
/** The waits that measure an overload. A shorter one is jitter; a longer one is an outage's spool, which is paced. */
const BACKLOG_SECONDS = { least: 0.05, most: 5 };
/** The assumed ratio of offered to observed load in an overload that no queue measures. */
const HIDDEN_DEMAND = 1.5;
/** It bounds the estimate from one slot at five times what was seen. */
const MAX_GROWTH = 0.8;

export interface Saturation {
  /** How many slots in a row the task's node or core has been full. */
  slots: number;
  targetPercent: number;
}

/** What was known of a task's input before the slot. */
export interface Input {
  perSecond: number;
  /** The standard deviation of a slot's rate, as a share of the mean. */
  spread: number;
  backlogSeconds: number;
}

export interface Demand {
  /** The events that came in the slot, before shedding. */
  perSecond: number;
  /** The queue that is to be worked off, in seconds of input. */
  backlogSeconds: number;
}

/**
 * Whether the busy period or the wait is longer than noise explains, on a core that keeps its headroom. Both have
 * exponential tails, by the diffusion approximation of a queue.
 */
function isOverloaded({ queueing }: Observation, { spread }: Input, { slots, targetPercent }: Saturation): boolean {
  const free = Math.max(targetPercent, BAND_PERCENT) / 100;
  const variance = (spread * (1 - free)) ** 2;
  const longSlots = Math.max(LEAST_SLOTS, (SURPRISE * 2 * variance) / free ** 2);
  const longSeconds = Math.max(BACKLOG_SECONDS.least, (SURPRISE * variance) / (2 * free));
  return slots >= longSlots || (slots > 0 && (queueing?.seconds ?? 0) > longSeconds);
}

/** By Little's law a queue holds the rate times the wait, so a wait that grows shows the events that were not seen. */
export function demandOf(observed: Observation, input: Input, saturation: Saturation): Demand {
  const { eventsPerSecond, throughput, cores, work, queueing } = observed;
  const seen = eventsPerSecond / throughput;
  const { seconds = 0, growth = 0 } = queueing && isContinuous(queueing) ? queueing : {};
  // While a backlog is worked off, the mean wait lags too far behind the count to correct it.
  const isDraining = input.backlogSeconds > 0 && growth < 0;
  const arrived = isDraining ? Math.min(seen, input.perSecond) : Math.max(0, seen + growth * input.perSecond);
  if (!isOverloaded(observed, input, saturation)) return { perSecond: arrived, backlogSeconds: 0 };
  if (seconds < BACKLOG_SECONDS.least) {
    const seenCores = eventsPerSecond * (work?.coreSecondsPerEvent ?? 0);
    const factor = seenCores > 0 ? Math.max(1, (HIDDEN_DEMAND * cores) / seenCores) : 1;
    return { perSecond: factor * seen, backlogSeconds: 0 };
  }
  // The mean wait of the slot in which a queue began is half of its wait at the end.
  const isNew = input.backlogSeconds === 0 && growth > seconds / 2;
  const perSecond = growth > 0 ? seen / (1 - Math.min(isNew ? 2 * growth : growth, MAX_GROWTH)) : arrived;
  return { perSecond, backlogSeconds: seconds };
}

/** A queue's wait cannot grow faster than time passes. One that does comes of a reconnection, or of a clock. */
function isContinuous({ seconds, growth }: Queueing): boolean {
  return Math.max(seconds, seconds - growth) <= BACKLOG_SECONDS.most && growth < 1;
}
