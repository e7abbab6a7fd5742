// The clock of an operator's deadlines and spooled events. It never steps, and moves with the log. Pure.
//
// Within one boot of a node it is the monotonic clock plus an offset. Only the wall clock can tell how long a node was
// off, and one with no battery tells that late: it boots in the past, and is set once it reaches a time server. By then
// the operator has set new deadlines and spooled new events, which must not age. So the clock does not jump. The time off
// is noted in an `Outage`, and what dates from before that is backdated by it.
import * as z from 'zod';

const MINUTE_MS = 60_000;
const DAY_MS = 24 * 60 * MINUTE_MS;

/** Two readings of the skew differ by up to this, though no clock was set. */
const JITTER_MS = 50;

/** A smaller difference between clocks is no step, and no time off. */
export const STEP_MS = 2000;

/** A log at work is written at least this often, so its last record tells when the node went off. */
export const HEARTBEAT_MS = 5 * MINUTE_MS;

/** A stale clock goes on from about where it stopped. One that shows this much time off has therefore been set. */
const SET_CLOCK_MS = 3 * HEARTBEAT_MS;

/** A clock that shows more time off is taken to be wrong. A mistyped year is past this. */
const MAX_OFF_MS = 300 * DAY_MS;

/** How long after a boot a step of the clock may still be its correction. */
const CORRECTION_WAIT_MS = 60 * DAY_MS;

const MAX_OUTAGES = 16;

/** A time for which a node was off, and which its wall clock did not show at the boot. */
export const Outage = z.object({
  /** Events that were spooled up to this time have waited through it. 0 if it was another log's. */
  atMs: z.number(),
  /** The skew before it. A correct wall clock gives a skew that is less by the time off. */
  skewMs: z.number(),
  /** The time off that has been counted. It only grows. */
  offMs: z.number(),
  /** The wall clock is believed about it until this time. 0 once that clock has been set. */
  untilMs: z.number(),
  /** The wall clock is known to be behind. Otherwise it may be right, after a quick reboot. */
  isStale: z.boolean(),
});
export type Outage = z.infer<typeof Outage>;

export const StoredClock = z.object({
  /** The kernel's id of the boot in which `offsetMs` holds. */
  boot: z.string().optional(),
  /** The operator's clock less the monotonic clock. */
  offsetMs: z.number(),
  /** Oldest first. Only the last can be open. */
  outages: z.array(Outage),
});
export type StoredClock = z.infer<typeof StoredClock>;

export interface OperatorClock extends StoredClock {
  /** The operator's clock less the wall clock. */
  skewMs: number;
}

/** A node's clocks at one moment. */
export interface Reading {
  boot: string | undefined;
  /** The time since the boot. */
  monotonicMs: number;
  wallMs: number;
}

/** What a log's records say of time. Those of an earlier release have no `clock`. */
export interface Recorded {
  timeMs: number;
  skewMs: number;
  clock: StoredClock | undefined;
}

/** The outage whose length the wall clock may yet tell. */
export function openOutage(outages: readonly Outage[], nowMs: number): Outage | undefined {
  const last = outages.at(-1);
  return last && nowMs < last.untilMs ? last : undefined;
}

/** The clock of a process that has found a log. `beginsOutage` says that all that the log holds predates its last outage. */
export function resume(
  { timeMs, skewMs, clock }: Recorded,
  reading: Reading,
): { clock: OperatorClock; beginsOutage: boolean } {
  const { boot, monotonicMs, wallMs } = reading;
  const outages = clock?.outages ?? [];
  const goOn = (nowMs: number, outage?: Outage): ReturnType<typeof resume> => ({
    clock: {
      boot,
      offsetMs: nowMs - monotonicMs,
      skewMs: Math.round(nowMs - wallMs),
      outages: outage ? withOutage(outages, outage) : outages,
    },
    beginsOutage: outage !== undefined,
  });
  if (timeMs === 0) return goOn(wallMs);
  const knowsBoots = boot !== undefined && clock?.boot !== undefined;
  if (knowsBoots && clock.boot === boot && monotonicMs + clock.offsetMs >= timeMs)
    return { clock: { ...clock, skewMs }, beginsOutage: false };

  const shownMs = wallMs + skewMs - timeMs;
  const isWild = shownMs > MAX_OFF_MS;
  const nowMs = timeMs + (isWild ? 0 : Math.max(0, shownMs));
  const open = openOutage(outages, timeMs);
  if (open?.isStale) {
    // A correction tells only the sum of two outages, and that is true only of what predates the first.
    const isCorrected = wallMs + open.skewMs >= timeMs;
    return goOn(isCorrected ? Math.min(nowMs, timeMs + monotonicMs) : nowMs);
  }
  const shownOffMs = shownMs - (knowsBoots ? monotonicMs : 0);
  const isStale = shownOffMs < -STEP_MS;
  const isBelieved = !isWild && (knowsBoots ? shownOffMs > SET_CLOCK_MS : !isStale);
  if (isBelieved) return goOn(nowMs);
  return goOn(nowMs, { atMs: nowMs, skewMs, offMs: 0, untilMs: nowMs + CORRECTION_WAIT_MS, isStale });
}

/** The clock after a look at the wall clock. It is the same object if there is nothing new to record. */
export function observe(clock: OperatorClock, { monotonicMs, wallMs }: Reading): OperatorClock {
  const nowMs = monotonicMs + clock.offsetMs;
  const skewMs = Math.round(nowMs - wallMs);
  const stepMs = Math.abs(skewMs - clock.skewMs);
  const open = openOutage(clock.outages, nowMs);
  const counted = open && count(open, open.skewMs - skewMs, stepMs > STEP_MS);
  if (counted) return { ...clock, skewMs, outages: clock.outages.with(-1, counted) };
  return stepMs < JITTER_MS ? clock : { ...clock, skewMs };
}

/**
 * The outage once the wall clock shows this much time off, if that is news. A little is counted and leaves it open: the
 * time may have come from a neighbour that lost its power too.
 */
function count(outage: Outage, shownMs: number, hasStepped: boolean): Outage | undefined {
  if (shownMs > MAX_OFF_MS || shownMs < -STEP_MS) return undefined;
  const isStale = outage.isStale && !hasStepped;
  const offMs = shownMs > outage.offMs + STEP_MS ? shownMs : outage.offMs;
  if (offMs === outage.offMs && isStale === outage.isStale) return undefined;
  return { ...outage, offMs, isStale, untilMs: offMs > SET_CLOCK_MS ? 0 : outage.untilMs };
}

/**
 * The clock of a pod that has taken a log over. A node that is far behind its predecessor's is marked as stale, or its
 * correction after a reboot would all pass for time off.
 */
export function takeOver({ skewMs, clock }: Recorded, offsetMs: number, reading: Reading): OperatorClock {
  const nowMs = reading.monotonicMs + offsetMs;
  let outages = clock?.outages ?? [];
  const behindMs = nowMs - reading.wallMs - skewMs;
  if (!openOutage(outages, nowMs) && behindMs > SET_CLOCK_MS && behindMs <= MAX_OFF_MS)
    outages = withOutage(outages, { atMs: 0, skewMs, offMs: 0, untilMs: nowMs + CORRECTION_WAIT_MS, isStale: true });
  return observe({ boot: reading.boot, offsetMs, skewMs, outages }, reading);
}

/**
 * The clock of an heir that takes on what is left of a donor's open outage. `shiftMs` is its own clock less the donor's.
 * It counts one time off for all of its state, so of several it counts the shortest.
 */
export function inherit(clock: OperatorClock, donated: Outage, shiftMs: number): OperatorClock {
  const skewMs = Math.min(donated.skewMs - donated.offMs + shiftMs, clock.outages.at(-1)?.skewMs ?? Infinity);
  const outage = { atMs: 0, skewMs, offMs: 0, untilMs: donated.untilMs + shiftMs, isStale: donated.isStale };
  return { ...clock, outages: withOutage(clock.outages, outage) };
}

/** When a spooled event would have been emitted, had the clock counted the outages that it has waited through. */
export function backdate(outages: readonly Outage[], emittedMs: number): number {
  let offMs = 0;
  for (const outage of outages) if (emittedMs <= outage.atMs) offMs += outage.offMs;
  return emittedMs - offMs;
}

/** Keeps only the earlier ones that backdate some event. */
function withOutage(outages: readonly Outage[], outage: Outage): Outage[] {
  return [...outages.filter(({ atMs, offMs }) => atMs > 0 && offMs > 0), outage].slice(-MAX_OUTAGES);
}
