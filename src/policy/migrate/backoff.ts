// Exponential backoff for moves that went wrong: the operator is kept off that node, for twice as long after each repeat.
// The status calls each entry a setback.
import { MAX_SETBACKS, type Migration, type Progress, type Setback } from '../../api/progress.ts';
import { findNode } from '../../model/cluster.ts';
import type { Snapshot } from '../estimate/snapshot.ts';
import { secondsOf, timeOf } from '../time.ts';

const FIRST_WAIT_SECONDS = 3600;
const LONGEST_WAIT_SECONDS = 24 * 3600;

/** Keeps each of some operators off the node that it was sent to, until `retryTime`. */
export function withBackoff(
  progress: Progress,
  reason: string,
  migrations: Migration[],
  nowSeconds: number,
): { progress: Progress; retryTime: string } {
  const { setbacks = [] } = progress;
  const isRepeat = (setback: Setback): boolean =>
    setback.migrations.some((old) => migrations.some(({ operator, to }) => operator === old.operator && to === old.to));
  const count = 1 + Math.max(0, ...setbacks.filter(isRepeat).map((setback) => setback.count));
  const waitSeconds = Math.min(LONGEST_WAIT_SECONDS, FIRST_WAIT_SECONDS * 2 ** (count - 1));
  const retryTime = timeOf(Math.ceil(nowSeconds + waitSeconds));
  const all = [...setbacks, { reason, migrations, count, retryTime }];
  return { progress: { ...progress, setbacks: all.slice(-MAX_SETBACKS) }, retryTime };
}

/** An entry is kept for a while after its wait, so that a repeat is recognised. */
export function withoutExpiredBackoffs(progress: Progress, nowSeconds: number): Progress {
  const { setbacks = [], ...rest } = progress;
  const kept = setbacks.filter(({ retryTime }) => nowSeconds < secondsOf(retryTime) + LONGEST_WAIT_SECONDS);
  if (kept.length === setbacks.length) return progress;
  return kept.length > 0 ? { ...rest, setbacks: kept } : rest;
}

/** The nodes that an operator is kept off. After failures on two nodes of a site, the fault is taken to be the site's. */
export function backedOffNodes({ cluster, nowSeconds }: Snapshot, progress: Progress, operator: string): Set<string> {
  const nodes = new Set(
    (progress.setbacks ?? [])
      .filter(({ retryTime }) => nowSeconds < secondsOf(retryTime))
      .flatMap(({ migrations }) => migrations.filter((move) => move.operator === operator).map(({ to }) => to)),
  );
  if (nodes.size < 2) return nodes;
  const sites = [...nodes].map((name) => findNode(cluster, name)?.site);
  const faulty = new Set(sites.filter((site, index) => sites.indexOf(site) < index));
  return new Set([...nodes, ...cluster.nodes.filter(({ site }) => faulty.has(site)).map(({ name }) => name)]);
}
