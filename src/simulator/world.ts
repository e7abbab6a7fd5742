// The simulated cluster: nodes that stop, sites that are cut off, and pods that take time to start.
import { CORDON } from '../api/topology.ts';
import type { ClusterObservation, NodeOutage, OperatorObservation } from '../policy/observe/observation.ts';
import { type Cluster, type ClusterNode, findLink, findNode, type Link } from '../model/cluster.ts';

/** How long Kubernetes takes to mark a silent node NotReady. */
export const NOT_READY_AFTER_SECONDS = 45;
/** From a change of pin until the new pod has taken over. */
const POD_START_SECONDS = 4;
/** For this long before that, the old pod has stopped work. */
const PAUSE_SECONDS = 0.25;

interface Pod {
  pinnedNode: string;
  activeNode?: string;
  /** When the pin last changed, or the new pod took over. */
  sinceSeconds: number;
  /** When the pod on the pinned node takes over. Absent while nothing is starting, or can. */
  readySeconds?: number;
}

export class World {
  cluster: Cluster;
  /** Whether an operator's pod can start on a node, as it cannot where its image is missing. */
  canStart: (operator: string, node: string) => boolean = () => true;
  readonly #pods = new Map<string, Pod>();
  readonly #stopped = new Set<string>();
  readonly #cutOff = new Set<string>();
  readonly #silentSinceSeconds = new Map<string, number>();
  readonly #returnedSeconds = new Map<string, number>();
  #notReady: ReadonlyMap<string, NodeOutage> = new Map();

  constructor(cluster: Cluster) {
    this.cluster = cluster;
  }

  /** Changes a link, or makes one. */
  setLink(between: Link['between'], change: Partial<Omit<Link, 'between'>>): void {
    const old = findLink(this.cluster, ...between);
    const link = { latencySeconds: 0, bitsPerSecond: 0, ...old, ...change, between };
    this.cluster = { ...this.cluster, links: [...this.cluster.links.filter((other) => other !== old), link] };
  }

  setNode(name: string, change: Partial<ClusterNode>): void {
    const nodes = this.cluster.nodes.map((node) => (node.name === name ? { ...node, ...change } : node));
    this.cluster = { ...this.cluster, nodes };
  }

  setCordoned(name: string, isCordoned: boolean): void {
    const others = findNode(this.cluster, name)?.taints.filter(({ key }) => key !== CORDON.key) ?? [];
    this.setNode(name, { taints: isCordoned ? [...others, CORDON] : others });
  }

  setStopped(node: string, isStopped: boolean): void {
    this.#stopped[isStopped ? 'add' : 'delete'](node);
  }

  setCutOff(site: string, isCutOff: boolean): void {
    this.#cutOff[isCutOff ? 'add' : 'delete'](site);
  }

  /** Puts a pod on a node at once, as for an app that was running before the simulation began. */
  run(operator: string, node: string, nowSeconds: number): void {
    this.#pods.set(operator, { pinnedNode: node, activeNode: node, sinceSeconds: nowSeconds });
  }

  pin(operator: string, node: string, nowSeconds: number): void {
    const { pinnedNode, activeNode } = this.#pods.get(operator) ?? {};
    if (pinnedNode !== node) this.#pods.set(operator, { pinnedNode: node, activeNode, sinceSeconds: nowSeconds });
  }

  /** Lets an operator's new pod start without its predecessor. Gives whether that is news. */
  giveUp(operator: string, node: string): boolean {
    const pod = this.#pods.get(operator);
    if (pod?.activeNode !== node) return false;
    pod.activeNode = undefined;
    return true;
  }

  /** Lets pods start and nodes turn NotReady. Gives whether the controller would hear of a change. */
  advanceTo(nowSeconds: number): boolean {
    let hasChanged = this.#watchNodes(nowSeconds);
    for (const [operator, pod] of this.#pods) {
      const { pinnedNode, activeNode = pinnedNode } = pod;
      const isReachable = !this.#isSilent(pinnedNode) && !this.#isSilent(activeNode);
      const isStarting = pod.activeNode !== pinnedNode && isReachable && this.canStart(operator, pinnedNode);
      pod.readySeconds = isStarting ? (pod.readySeconds ?? nowSeconds + POD_START_SECONDS) : undefined;
      if (nowSeconds < (pod.readySeconds ?? Infinity)) continue;
      this.run(operator, pinnedNode, nowSeconds);
      hasChanged = true;
    }
    return hasChanged;
  }

  /** The next time at which `advanceTo` or `hostOf` would give something new. */
  nextChangeSeconds(nowSeconds: number): number {
    const times = [
      ...[...this.#pods.values()].flatMap(({ readySeconds = Infinity }) => [
        readySeconds - PAUSE_SECONDS,
        readySeconds,
      ]),
      ...[...this.#silentSinceSeconds.values()].map((seconds) => seconds + NOT_READY_AFTER_SECONDS),
    ];
    return Math.min(...times.filter((seconds) => seconds > nowSeconds));
  }

  /** The node on which an operator is at work. */
  hostOf(operator: string, nowSeconds: number): ClusterNode | undefined {
    const { activeNode = '', readySeconds = Infinity } = this.#pods.get(operator) ?? {};
    const isIdle = this.#stopped.has(activeNode) || nowSeconds >= readySeconds - PAUSE_SECONDS;
    return isIdle ? undefined : findNode(this.cluster, activeNode);
  }

  /** The link that works between two nodes. */
  linkBetween(from: ClusterNode, to: ClusterNode): Link | undefined {
    const isCut = from.site !== to.site && (this.#cutOff.has(from.site) || this.#cutOff.has(to.site));
    return isCut ? undefined : findLink(this.cluster, from.site, to.site);
  }

  /** Whether an operator's reports reach the controller. */
  isHeard(operator: string): boolean {
    const node = this.#pods.get(operator)?.activeNode;
    return node !== undefined && !this.#isSilent(node);
  }

  observeCluster(): ClusterObservation {
    return {
      topology: this.cluster,
      unmeasuredNodes: new Set(),
      unmeasuredLinks: [],
      notReady: this.#notReady,
      siteReturnedSeconds: new Map(this.#returnedSeconds),
    };
  }

  observePod(operator: string): OperatorObservation {
    const pod = this.#pods.get(operator);
    if (!pod) return {};
    const { pinnedNode, activeNode, sinceSeconds } = pod;
    if (activeNode === pinnedNode) return { pinnedNode, activeNode, rollout: { state: 'Settled', sinceSeconds } };
    const failure = this.canStart(operator, pinnedNode) ? undefined : 'its container does not start';
    return {
      pinnedNode,
      activeNode,
      rollout: { state: failure ? 'Failing' : 'Rolling', sinceSeconds, message: failure },
    };
  }

  #isSilent(name: string): boolean {
    return this.#stopped.has(name) || this.#cutOff.has(findNode(this.cluster, name)?.site ?? '');
  }

  #watchNodes(nowSeconds: number): boolean {
    const old = this.#notReady;
    if (this.#stopped.size + this.#cutOff.size + this.#silentSinceSeconds.size === 0) return false;
    const notReady = new Map<string, NodeOutage>();
    const heardSites = new Set<string>();
    for (const { name, site } of this.cluster.nodes) {
      if (!old.has(name)) heardSites.add(site);
      if (!this.#isSilent(name)) this.#silentSinceSeconds.delete(name);
      else if (!this.#silentSinceSeconds.has(name)) this.#silentSinceSeconds.set(name, nowSeconds);
      const sinceSeconds = (this.#silentSinceSeconds.get(name) ?? Infinity) + NOT_READY_AFTER_SECONDS;
      if (nowSeconds >= sinceSeconds) notReady.set(name, { sinceSeconds, agentReports: false });
    }
    for (const { name, site } of this.cluster.nodes) {
      if (!heardSites.has(site) && !notReady.has(name)) this.#returnedSeconds.set(site, nowSeconds);
    }
    this.#notReady = notReady;
    return notReady.size !== old.size || [...old.keys()].some((name) => !notReady.has(name));
  }
}
