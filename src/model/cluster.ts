import type { Tier } from '../api/names.ts';
import type { Taint, TopologySpec } from '../api/topology.ts';
import { parseQuantity, parseSeconds } from '../api/units.ts';

export interface ClusterNode {
  readonly name: string;
  readonly tier: Tier;
  readonly site: string;
  /** The relative speed of one core. A cloud server's is about 1. */
  readonly speed: number;
  readonly cores: number;
  readonly memoryBytes: number;
  /** What other apps and pods have taken. */
  readonly reservedCores: number;
  readonly reservedBytes: number;
  readonly labels: Readonly<Record<string, string>>;
  readonly taints: readonly Taint[];
}

export interface Link {
  /** Two sites, or one site twice for its own network. */
  readonly between: readonly [string, string];
  /** One way. */
  readonly latencySeconds: number;
  /** In each direction. */
  readonly bitsPerSecond: number;
}

/**
 * A Topology with its units parsed. Indexes of `nodes` and `links` are cached, so replace those arrays; never edit
 * them.
 */
export interface Cluster {
  readonly nodes: readonly ClusterNode[];
  readonly links: readonly Link[];
  readonly hopOverheadSeconds: number;
}

export function clusterOf({ nodes, links, hopOverhead }: TopologySpec): Cluster {
  return {
    nodes: nodes.map(({ name, tier, site, speed, cpu, memory, reserved, labels = {}, taints = [] }) => ({
      name,
      tier,
      site,
      speed,
      cores: parseQuantity(cpu),
      memoryBytes: parseQuantity(memory),
      reservedCores: parseQuantity(reserved?.cpu ?? 0),
      reservedBytes: parseQuantity(reserved?.memory ?? 0),
      labels,
      taints,
    })),
    links: links.map(({ between, latency, bandwidth }) => ({
      between,
      latencySeconds: parseSeconds(latency),
      bitsPerSecond: parseQuantity(bandwidth),
    })),
    hopOverheadSeconds: parseSeconds(hopOverhead),
  };
}

const nodeIndexes = new WeakMap<readonly ClusterNode[], Map<string, ClusterNode>>();
const linkIndexes = new WeakMap<readonly Link[], Map<string, Map<string, Link>>>();

export function findNode({ nodes }: Cluster, name: string | undefined): ClusterNode | undefined {
  let index = nodeIndexes.get(nodes);
  if (!index) nodeIndexes.set(nodes, (index = new Map(nodes.map((node) => [node.name, node]))));
  return name === undefined ? undefined : index.get(name);
}

/** The links of a site, by the site at the other end. A link with no bandwidth is no link. */
export function linksOf({ links }: Cluster, site: string): ReadonlyMap<string, Link> {
  let index = linkIndexes.get(links);
  if (!index) linkIndexes.set(links, (index = indexLinks(links)));
  return index.get(site) ?? new Map();
}

export function findLink(cluster: Cluster, fromSite: string, toSite: string): Link | undefined {
  return linksOf(cluster, fromSite).get(toSite);
}

function indexLinks(links: readonly Link[]): Map<string, Map<string, Link>> {
  const index = new Map<string, Map<string, Link>>();
  const add = (from: string, to: string, link: Link): void => {
    index.set(from, (index.get(from) ?? new Map<string, Link>()).set(to, link));
  };
  for (const link of links) {
    if (link.bitsPerSecond <= 0) continue;
    add(link.between[0], link.between[1], link);
    add(link.between[1], link.between[0], link);
  }
  return index;
}
