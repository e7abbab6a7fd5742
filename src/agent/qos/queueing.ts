// From the transit times that pods report to how long their events queue on this node.
import type { Queueing } from '../../qos/slot.ts';

/** One pod's queue. The shortest transit that it has had is taken for the network's part. */
export class QueueMeter {
  /** Absent when the last slot had no transit to measure. */
  last: Queueing | undefined;
  #shortestSeconds = Infinity;
  #before: { transitSeconds: number; atSeconds: number } | undefined;

  add(transitSeconds: number | undefined, atSeconds: number): void {
    const before = this.#before;
    this.last = undefined;
    if (transitSeconds === undefined) return;
    this.#before = { transitSeconds, atSeconds };
    this.#shortestSeconds = Math.min(this.#shortestSeconds, transitSeconds);
    if (!before || atSeconds <= before.atSeconds) return;
    const growth = (transitSeconds - before.transitSeconds) / (atSeconds - before.atSeconds);
    this.last = { seconds: transitSeconds - this.#shortestSeconds, growth };
  }
}

/**
 * Adds to each local operator's own queueing that of its slowest local sender, since a queue hides events from all that
 * come after it.
 */
export function queueingAlong(
  streams: readonly { from: string; to: string }[],
  own: ReadonlyMap<string, Queueing | undefined>,
): Map<string, Queueing | undefined> {
  const totals = new Map<string, Queueing | undefined>();
  const totalOf = (name: string): Queueing | undefined => {
    const mine = own.get(name);
    if (!mine || totals.has(name)) return totals.get(name);
    totals.set(name, mine);
    const senders = streams.filter(({ to }) => to === name).flatMap(({ from }) => totalOf(from) ?? []);
    const [slowest] = senders.sort((first, second) => second.seconds - first.seconds);
    if (slowest) totals.set(name, { seconds: mine.seconds + slowest.seconds, growth: mine.growth + slowest.growth });
    return totals.get(name);
  };
  for (const name of own.keys()) totalOf(name);
  return totals;
}
