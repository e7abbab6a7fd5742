// Sources and sinks stand for things in the world, so each keeps the site where it first ran.
import type { OperatorPlacement, StreamAppSpec } from '../../api/spec.ts';
import { type Cluster, findNode } from '../../model/cluster.ts';
import type { Placement } from '../../model/problem.ts';
import type { Turn } from '../turn.ts';

export interface Home {
  site: string;
  /** Of the placement under which it was chosen. */
  digest: string;
}

/** The homes that still bind. An edit of the placement ends one, and so does the renaming of its site. */
export function standingHomes(
  homes: ReadonlyMap<string, Home>,
  spec: StreamAppSpec,
  cluster: Cluster,
  pins: Placement,
): Map<string, Home> {
  const standing = new Map<string, Home>();
  for (const { name, placement } of spec.operators) {
    const home = homes.get(name);
    if (home?.digest !== digestOf(placement)) continue;
    const { site } = findNode(cluster, pins.get(name)) ?? home;
    if (site === home.site || cluster.nodes.some((node) => node.site === home.site)) standing.set(name, home);
  }
  return standing;
}

/** Gives a home to each source and sink that has none and is on a node that its placement allows. */
export function settleHomes({ snapshot, memory, pins }: Turn): void {
  const homes = new Map(memory.homes);
  for (const { name, source, sink, placement } of snapshot.spec.operators) {
    const node = findNode(snapshot.cluster, pins.get(name));
    if (!(source ?? sink) || !node || snapshot.misfit(name, node) !== undefined) continue;
    homes.set(name, { site: node.site, digest: digestOf(placement) });
  }
  memory.homes = homes;
}

/** FNV-1a. Tolerations are left out, since they choose no site. */
function digestOf({ node, site, tier, nodeSelector = {} }: OperatorPlacement = {}): string {
  const text = JSON.stringify([node, site, tier, Object.entries(nodeSelector).sort()]);
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++) hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return (hash >>> 0).toString(16).padStart(8, '0');
}
