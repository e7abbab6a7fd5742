// Tells a dead node from a site that is cut off. Moving an operator out of a site that is only cut off would leave it
// live twice.
import { findNode } from '../../model/cluster.ts';
import type { ClusterObservation } from './observation.ts';

/** The nodes of a site that is cut off turn NotReady up to 15 s apart, so the first of them looks dead for that long. */
export const DEAD_AFTER_SECONDS = 20;
/** Nor do they come back together. */
export const RETURN_GRACE_SECONDS = 60;

export type NodeHealth =
  | 'Ready'
  /** NotReady, but its pods may well be running. */
  | 'Doubtful'
  | 'CutOff'
  /** Silent while others of its site are heard, or deleted. */
  | 'Dead';

export class Health {
  readonly #cluster: ClusterObservation;
  readonly #nowSeconds: number;
  readonly #heardSites = new Set<string>();

  constructor(cluster: ClusterObservation, nowSeconds: number) {
    this.#cluster = cluster;
    this.#nowSeconds = nowSeconds;
    if (cluster.notReady.size === 0) return;
    for (const { name, site } of cluster.topology.nodes) {
      if (cluster.notReady.get(name)?.agentReports ?? true) this.#heardSites.add(site);
    }
  }

  of(name: string): NodeHealth {
    const node = findNode(this.#cluster.topology, name);
    if (!node) return 'Dead';
    if (!this.#cluster.notReady.has(name)) return 'Ready';
    if (!this.#heardSites.has(node.site)) return 'CutOff';
    return this.#nowSeconds >= this.deadAtSeconds(name) ? 'Dead' : 'Doubtful';
  }

  /** Whether a node's pods are out of reach and yet may be running. */
  isUncertain(name: string): boolean {
    const health = this.of(name);
    return health === 'CutOff' || health === 'Doubtful';
  }

  /** When a node will count as dead, if nothing changes. */
  deadAtSeconds(name: string): number {
    const outage = this.#cluster.notReady.get(name);
    if (!outage || outage.agentReports) return Infinity;
    return Math.max(outage.sinceSeconds + DEAD_AFTER_SECONDS, this.graceEndsSeconds(name));
  }

  /** The end of the grace that a node's site has after it comes back. */
  graceEndsSeconds(name: string): number {
    const site = findNode(this.#cluster.topology, name)?.site;
    const returnedSeconds = site === undefined ? undefined : this.#cluster.siteReturnedSeconds.get(site);
    return (returnedSeconds ?? -Infinity) + RETURN_GRACE_SECONDS;
  }
}
