// Dates each node's silence on the controller's own clock, for failover. Times in a Node's conditions are never read as
// times: a kubelet writes them from its clock, and a Raspberry Pi boots with a wrong one.
import type { ClusterObservation, NodeOutage } from './observation.ts';

/** An agent that has not reported for this long is silent. */
export const AGENT_SILENCE_SECONDS = 25;

/**
 * Added to every sign of life before a wait starts. It covers a WAN cut too short to be noticed, and then the time that
 * an agent (3 s) or a kubelet (10 s) takes to reconnect.
 */
const RECONNECT_SECONDS = 40;

/** The margin where no agent vouches for the site: a node stays Ready for up to 55 s after its link is cut. */
const STALE_READY_SECONDS = 60;

/** What the API server says of a node. */
export interface NodeCondition {
  name: string;
  isReady: boolean;
  /** Its Ready condition is Unknown: the control plane has already waited for its heartbeats, and had none. */
  isUnreachable: boolean;
  /** The Ready condition's `lastTransitionTime`. Only a change in it means anything. */
  transitionStamp: number;
}

export interface SiteConditions {
  name: string;
  nodes: readonly NodeCondition[];
}

/** The best evidence, from any of its nodes, that a node which came back at a site would be noticed. */
type Contact = 'ReadyAndReporting' | 'Ready' | 'None';

interface Dated {
  /** When the monitor first saw it so. */
  sinceSeconds: number;
  /** When it last saw the node or site come back. */
  returnedSeconds?: number;
}

/** Holds nothing that must survive a restart: a new monitor starts every wait again, and so never shortens one. */
export class NodeMonitor {
  readonly #nodes = new Map<string, NodeCondition & Dated & { site: string }>();
  readonly #sites = new Map<string, Dated & { contact: Contact }>();
  readonly #reportedSeconds = new Map<string, number>();
  #lastCallSeconds = -Infinity;
  /** Since when it has been called without a gap. */
  #watchingSinceSeconds = -Infinity;

  /** Records a report from a node's agent. */
  agentReported(node: string, site: SiteConditions, nowSeconds: number): void {
    this.#advanceTo(nowSeconds);
    const wasSilent = !this.#isReporting(node, nowSeconds);
    // The silence that this report ends may have been the whole site's, with nobody looking.
    if (wasSilent) this.#update(site, nowSeconds);
    this.#reportedSeconds.set(node, nowSeconds);
    if (wasSilent) this.#update(site, nowSeconds);
  }

  /** Records the present conditions of some sites' nodes, and gives their outages. */
  observe(
    sites: readonly SiteConditions[],
    nowSeconds: number,
  ): Pick<ClusterObservation, 'notReady' | 'siteReturnedSeconds' | 'nodeReturnedSeconds'> {
    this.#advanceTo(nowSeconds);
    const notReady = new Map<string, NodeOutage>();
    const siteReturnedSeconds = new Map<string, number>();
    const nodeReturnedSeconds = new Map<string, number>();
    for (const site of sites) {
      const { contact, sinceSeconds, returnedSeconds } = this.#update(site, nowSeconds);
      if (returnedSeconds !== undefined) siteReturnedSeconds.set(site.name, returnedSeconds);
      for (const { name, isReady } of site.nodes) {
        const returned = this.returnedSeconds(name);
        if (returned !== undefined) nodeReturnedSeconds.set(name, returned);
        if (!isReady) notReady.set(name, this.#outageOf(name, contact, sinceSeconds, nowSeconds));
      }
    }
    return { notReady, siteReturnedSeconds, nodeReturnedSeconds };
  }

  /** When a node was last seen to turn Ready again. */
  returnedSeconds(node: string): number | undefined {
    return this.#nodes.get(node)?.returnedSeconds;
  }

  forgetNode(name: string): void {
    this.#nodes.delete(name);
    this.#reportedSeconds.delete(name);
  }

  #outageOf(node: string, contact: Contact, contactSinceSeconds: number, nowSeconds: number): NodeOutage {
    const agentReports = this.#isReporting(node, nowSeconds);
    if (agentReports || contact === 'None') return { agentReports };
    const { sinceSeconds = nowSeconds, isUnreachable = false } = this.#nodes.get(node) ?? {};
    const marginSeconds = contact === 'Ready' ? STALE_READY_SECONDS : RECONNECT_SECONDS;
    const silentSinceSeconds = Math.max(
      sinceSeconds + (isUnreachable && contact === 'ReadyAndReporting' ? 0 : marginSeconds),
      (this.#reportedSeconds.get(node) ?? -Infinity) + marginSeconds,
      contactSinceSeconds + marginSeconds,
      this.#watchingSinceSeconds + marginSeconds,
    );
    return { agentReports, silentSinceSeconds };
  }

  /** A gap between calls means that the controller was stalled, or that its clock was set. Neither is time waited. */
  #advanceTo(nowSeconds: number): void {
    const gapSeconds = nowSeconds - this.#lastCallSeconds;
    this.#lastCallSeconds = nowSeconds;
    if (gapSeconds < 0) for (const dates of [this.#nodes, this.#sites, this.#reportedSeconds]) dates.clear();
    if (gapSeconds < 0 || gapSeconds >= AGENT_SILENCE_SECONDS) this.#watchingSinceSeconds = nowSeconds;
  }

  #isReporting(node: string, nowSeconds: number): boolean {
    return nowSeconds - (this.#reportedSeconds.get(node) ?? -Infinity) < AGENT_SILENCE_SECONDS;
  }

  #update({ name: site, nodes }: SiteConditions, nowSeconds: number): Dated & { contact: Contact } {
    let contact: Contact = 'None';
    for (const { name, isReady, isUnreachable, transitionStamp } of nodes) {
      const last = this.#nodes.get(name);
      if (last?.isReady !== isReady || last.transitionStamp !== transitionStamp || last.site !== site) {
        const returnedSeconds = isReady && last?.isReady === false ? nowSeconds : last?.returnedSeconds;
        const dates = { sinceSeconds: nowSeconds, returnedSeconds };
        this.#nodes.set(name, { name, site, isReady, isUnreachable, transitionStamp, ...dates });
      }
      if (isReady && contact !== 'ReadyAndReporting') {
        contact = this.#isReporting(name, nowSeconds) ? 'ReadyAndReporting' : 'Ready';
      }
    }
    const last = this.#sites.get(site);
    if (last?.contact === contact) return last;
    const returnedSeconds = last?.contact === 'None' ? nowSeconds : last?.returnedSeconds;
    const present = { contact, sinceSeconds: nowSeconds, returnedSeconds };
    this.#sites.set(site, present);
    return present;
  }
}
