import type { Tier } from '../api/names.ts';
import type { Taint, TopologyNode, TopologySpec } from '../api/topology.ts';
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
  /** The period of its CPU quotas. Absent, part of a core is a slower core and operators do not contend, as in the paper. */
  readonly cpuQuotaPeriodSeconds?: number | undefined;
  /** Absent, those of its tier apply; see `tariffs.ts`. */
  readonly pricePerCoreHour?: number | undefined;
  readonly wattsPerCore?: number | undefined;
  readonly labels: Readonly<Record<string, string>>;
  readonly taints: readonly Taint[];
}

export interface Link {
  /** Two sites, or one site twice for its own network. */
  readonly between: readonly [string, string];
  /** One way. */
  readonly latencySeconds: number;
  /** From the first site to the second and, unless `reverseBitsPerSecond` is given, back. */
  readonly bitsPerSecond: number;
  readonly reverseBitsPerSecond?: number | undefined;
  readonly pricePerGigabyte?: number | undefined;
}

/**
 * A Topology with its units parsed. Indexes of `nodes` and `links` are cached, so replace those arrays; never edit
 * them.
 */
export interface Cluster {
  readonly nodes: readonly ClusterNode[];
  readonly links: readonly Link[];
  readonly hopOverheadSeconds: number;
  /** What a link bills for each event beyond its data, and for each stream beyond its events. */
  readonly eventOverheadBytes?: number | undefined;
  readonly keepAliveBytesPerSecond?: number | undefined;
}

export function clusterOf({
  nodes,
  links,
  hopOverhead,
  eventOverheadBytes,
  keepAliveBytesPerSecond,
}: TopologySpec): Cluster {
  return {
    nodes: nodes.map(nodeOf),
    links: links.map(({ between, latency, bandwidth, reverseBandwidth, pricePerGigabyte }) => ({
      between,
      latencySeconds: parseSeconds(latency),
      bitsPerSecond: parseQuantity(bandwidth),
      reverseBitsPerSecond: reverseBandwidth === undefined ? undefined : parseQuantity(reverseBandwidth),
      pricePerGigabyte,
    })),
    hopOverheadSeconds: parseSeconds(hopOverhead),
    eventOverheadBytes,
    keepAliveBytesPerSecond,
  };
}

function nodeOf(node: TopologyNode): ClusterNode {
  const { name, tier, site, speed, reserved, cpuQuotaPeriod, pricePerCoreHour, wattsPerCore } = node;
  return {
    name,
    tier,
    site,
    speed,
    cores: parseQuantity(node.cpu),
    memoryBytes: parseQuantity(node.memory),
    reservedCores: parseQuantity(reserved?.cpu ?? 0),
    reservedBytes: parseQuantity(reserved?.memory ?? 0),
    cpuQuotaPeriodSeconds: cpuQuotaPeriod === undefined ? undefined : parseSeconds(cpuQuotaPeriod),
    pricePerCoreHour,
    wattsPerCore,
    labels: node.labels ?? {},
    taints: node.taints ?? [],
  };
}

const nodeIndexes = new WeakMap<readonly ClusterNode[], Map<string, ClusterNode>>();
const linkIndexes = new WeakMap<readonly Link[], Map<string, Map<string, Link>>>();

export function findNode({ nodes }: Cluster, name: string | undefined): ClusterNode | undefined {
  let index = nodeIndexes.get(nodes);
  if (!index) nodeIndexes.set(nodes, (index = new Map(nodes.map((node) => [node.name, node]))));
  return name === undefined ? undefined : index.get(name);
}

/**
 * The links that leave a site, by the site at the other end. Each one's `bitsPerSecond` is for that direction. A link
 * with no bandwidth is no link.
 */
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
    const [first, second] = link.between;
    const back = reversed(link);
    if (link.bitsPerSecond <= 0 || back.bitsPerSecond <= 0) continue;
    add(second, first, back);
    add(first, second, link);
  }
  return index;
}

function reversed(link: Link): Link {
  const { between, bitsPerSecond, reverseBitsPerSecond } = link;
  if (reverseBitsPerSecond === undefined) return link;
  return {
    ...link,
    between: [between[1], between[0]],
    bitsPerSecond: reverseBitsPerSecond,
    reverseBitsPerSecond: bitsPerSecond,
  };
}
