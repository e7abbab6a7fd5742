// Moves that went wrong are not tried again soon, and the wait doubles each time.
import { MAX_SETBACKS, type Migration, type Setback } from '../../api/progress.ts';
import { findNode } from '../../model/cluster.ts';
import { secondsOf, timeOf } from '../time.ts';
import type { Turn } from '../turn.ts';

const FIRST_WAIT_SECONDS = 3600;
const LONGEST_WAIT_SECONDS = 24 * 3600;

/** Keeps each of some operators off the node that it was sent to. Gives the time until which that holds. */
export function addSetback({ snapshot, memory }: Turn, reason: string, migrations: Migration[]): string {
  const { setbacks = [] } = memory.progress;
  const isRepeat = (setback: Setback): boolean =>
    setback.migrations.some((old) => migrations.some(({ operator, to }) => operator === old.operator && to === old.to));
  const count = 1 + Math.max(0, ...setbacks.filter(isRepeat).map((setback) => setback.count));
  const waitSeconds = Math.min(LONGEST_WAIT_SECONDS, FIRST_WAIT_SECONDS * 2 ** (count - 1));
  const retryTime = timeOf(Math.ceil(snapshot.nowSeconds + waitSeconds));
  memory.progress = {
    ...memory.progress,
    setbacks: [...setbacks, { reason, migrations, count, retryTime }].slice(-MAX_SETBACKS),
  };
  return retryTime;
}

/** A setback is kept for a while after its wait, so that a repeat is known for one. */
export function forgetOldSetbacks({ snapshot, memory }: Turn): void {
  const { setbacks = [], ...rest } = memory.progress;
  const kept = setbacks.filter(({ retryTime }) => snapshot.nowSeconds < secondsOf(retryTime) + LONGEST_WAIT_SECONDS);
  if (kept.length < setbacks.length) memory.progress = kept.length > 0 ? { ...rest, setbacks: kept } : rest;
}

/** The nodes that an operator is kept off. After setbacks on two nodes of a site, the fault is taken to be the site's. */
export function barredNodes({ snapshot, memory }: Turn, operator: string): Set<string> {
  const barred = new Set(
    (memory.progress.setbacks ?? [])
      .filter(({ retryTime }) => snapshot.nowSeconds < secondsOf(retryTime))
      .flatMap(({ migrations }) => migrations.filter((move) => move.operator === operator).map(({ to }) => to)),
  );
  if (barred.size < 2) return barred;
  const sites = [...barred].map((name) => findNode(snapshot.cluster, name)?.site);
  const faulty = new Set(sites.filter((site, index) => sites.indexOf(site) < index));
  return new Set([...barred, ...snapshot.cluster.nodes.filter(({ site }) => faulty.has(site)).map(({ name }) => name)]);
}
