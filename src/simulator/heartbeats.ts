// What the controller hears of the simulated nodes: each kubelet's heartbeats, and each agent's reports. They pass
// through the controller's own `NodeMonitor`.
import type { ClusterNode } from '../model/cluster.ts';
import { AGENT_SILENCE_SECONDS, NodeMonitor, type SiteConditions } from '../policy/observe/node-monitor.ts';

/** How long Kubernetes takes to mark a silent node NotReady. */
export const NOT_READY_AFTER_SECONDS = 45;
const REPORT_SECONDS = 10;

export type Daemon = 'kubelet' | 'agent';

export class Heartbeats {
  /** How far each node's clock is ahead. Its kubelet stamps the Node's conditions by it. */
  readonly clockErrorSeconds = new Map<string, number>();
  #monitor = new NodeMonitor();
  #reportedSeconds = -Infinity;
  #observed = this.#monitor.observe([], 0);
  readonly #silentSinceSeconds = { kubelet: new Map<string, number>(), agent: new Map<string, number>() };
  readonly #conditions = new Map<string, { isReady: boolean; transitionStamp: number }>();
  /** As of the last call. Nothing changes between two calls, so the reports in between are made up from it. */
  #sites: SiteConditions[] = [];

  get observed(): ReturnType<NodeMonitor['observe']> {
    return this.#observed;
  }

  restartMonitor(): void {
    this.#monitor = new NodeMonitor();
  }

  /** Gives whether any node's outage has changed. */
  advanceTo(
    nowSeconds: number,
    nodes: readonly ClusterNode[],
    isHeard: (node: string, daemon: Daemon) => boolean,
  ): boolean {
    if (this.#sites.length === 0) {
      // Until the first fault there is nothing to date, and most runs have none.
      if (nodes.every(({ name }) => isHeard(name, 'kubelet') && isHeard(name, 'agent'))) return false;
      this.#sites = this.#sitesOf(nodes, nowSeconds);
      this.#reportedSeconds = nowSeconds;
    }
    const before = JSON.stringify([...this.#observed.notReady]);
    while (this.#reportedSeconds + REPORT_SECONDS < nowSeconds) this.#report(this.#reportedSeconds + REPORT_SECONDS);
    this.#report(nowSeconds);

    for (const daemon of ['kubelet', 'agent'] as const) {
      const silent = this.#silentSinceSeconds[daemon];
      for (const { name } of nodes) {
        if (isHeard(name, daemon)) silent.delete(name);
        else if (!silent.has(name)) silent.set(name, nowSeconds);
      }
    }
    this.#sites = this.#sitesOf(nodes, nowSeconds);
    this.#report(nowSeconds);
    return JSON.stringify([...this.#observed.notReady]) !== before;
  }

  /** The times at which a silence will be noticed. */
  get noticeSeconds(): number[] {
    const { kubelet, agent } = this.#silentSinceSeconds;
    return [
      ...[...kubelet.values()].map((seconds) => seconds + NOT_READY_AFTER_SECONDS),
      ...[...agent.values()].map((seconds) => seconds + AGENT_SILENCE_SECONDS),
    ];
  }

  #report(seconds: number): void {
    this.#reportedSeconds = seconds;
    for (const site of this.#sites) {
      const heard = site.nodes.filter(({ name }) => !this.#silentSinceSeconds.agent.has(name));
      for (const { name } of heard) this.#monitor.agentReported(name, site, seconds);
    }
    this.#observed = this.#monitor.observe(this.#sites, seconds);
  }

  #sitesOf(nodes: readonly ClusterNode[], nowSeconds: number): SiteConditions[] {
    const sites = new Map<string, SiteConditions>();
    for (const { name, site } of nodes) {
      const isReady = nowSeconds < (this.#silentSinceSeconds.kubelet.get(name) ?? Infinity) + NOT_READY_AFTER_SECONDS;
      const last = this.#conditions.get(name);
      // The control plane marks a node NotReady, and its kubelet marks it Ready.
      const transitionStamp = nowSeconds + (isReady ? (this.clockErrorSeconds.get(name) ?? 0) : 0);
      const condition = last?.isReady === isReady ? last : { isReady, transitionStamp };
      this.#conditions.set(name, condition);
      sites.set(site, {
        name: site,
        nodes: [...(sites.get(site)?.nodes ?? []), { name, isUnreachable: !isReady, ...condition }],
      });
    }
    return [...sites.values()];
  }
}
