// The failover timer: when a silent node is given up, so that its operators start elsewhere without their logs.
// The wait is `spec.failover.after`, whose default is in `api/spec.ts`.
// `NodeMonitor` dates the silence; docs/decisions.md gives the rules in words.
import { failoverAfterSeconds } from '../../api/spec.ts';
import { findNode } from '../../model/cluster.ts';
import { AGENT_SILENCE_SECONDS } from './node-monitor.ts';
import type { Observation } from './observation.ts';

/** The wait for an operator that has nothing on the node's disk. It only lets a short fault pass. */
export const LOSSLESS_FAILOVER_SECONDS = 20;
/** After a node or a site comes back, its pods get this long before anything is concluded from them. */
export const RETURN_GRACE_SECONDS = 60;

export type NodeStatus =
  | 'Ready'
  /** Its pods may be running, or may come back with their logs. */
  | 'NotReady'
  /** Nothing of its site is heard. */
  | 'CutOff'
  /** Deleted, or silent for the whole of its wait. */
  | 'Dead';

/** The status of each node. Where an operator is named, it is the status for that operator, whose wait may be shorter. */
export class NodeHealth {
  readonly #observation: Observation;
  readonly #nowSeconds: number;
  readonly #afterSeconds: number;
  readonly #heardSites = new Set<string>();

  constructor(observation: Observation, nowSeconds: number) {
    const { spec, cluster } = observation;
    this.#observation = observation;
    this.#nowSeconds = nowSeconds;
    this.#afterSeconds = failoverAfterSeconds(spec);
    if (cluster.notReady.size === 0) return;
    for (const { name, site } of cluster.topology.nodes) {
      if (cluster.notReady.get(name)?.agentReports ?? true) this.#heardSites.add(site);
    }
  }

  of(name: string, operator?: string): NodeStatus {
    const { topology, notReady } = this.#observation.cluster;
    const node = findNode(topology, name);
    if (!node) return 'Dead';
    if (!notReady.has(name)) return 'Ready';
    if (!this.#heardSites.has(node.site)) return 'CutOff';
    return this.#nowSeconds >= this.failoverSeconds(name, operator) ? 'Dead' : 'NotReady';
  }

  /** Whether a node is out of reach, and not yet given up. */
  isAwaited(name: string, operator?: string): boolean {
    const status = this.of(name, operator);
    return status === 'CutOff' || status === 'NotReady';
  }

  /** When a node will be given up, if nothing changes. Infinite while no wait is running. */
  failoverSeconds(name: string, operator?: string): number {
    const sinceSeconds = this.#observation.cluster.notReady.get(name)?.silentSinceSeconds;
    if (sinceSeconds === undefined) return Infinity;
    const isLossless = operator !== undefined && this.hasNothingOn(name, operator);
    return sinceSeconds + Math.min(this.#afterSeconds, isLossless ? LOSSLESS_FAILOVER_SECONDS : Infinity);
  }

  /**
   * Whether an operator certainly loses nothing by leaving a node without a hand-over. Having no state is not enough:
   * an operator acknowledges an event once it is in its own spools.
   */
  hasNothingOn(name: string, operator: string): boolean {
    const seen = this.#observation.operators.get(operator) ?? {};
    const { pinnedNode, activeNode = name, counters, podNodes, claimNode } = seen;
    const hasNoLog = podNodes !== undefined && !podNodes.includes(name) && claimNode !== name;
    const isFresh = counters !== undefined && counters.ageSeconds < AGENT_SILENCE_SECONDS;
    const hasNotTakenOver = pinnedNode === name && activeNode !== name && isFresh && this.#isReady(activeNode);
    return hasNoLog || hasNotTakenOver || this.#isSinkWithWork(operator);
  }

  /** Whether an operator's log is on a claim on a Ready node, with no live pod to hand it over. */
  hasUnattendedClaim(name: string, operator: string): boolean {
    const { activeNode, claimNode } = this.#observation.operators.get(operator) ?? {};
    return activeNode === undefined && claimNode === name && this.#isReady(name);
  }

  /** The end of the grace that a node's site has after it comes back. */
  siteGraceEndsSeconds(name: string): number {
    const { topology, siteReturnedSeconds } = this.#observation.cluster;
    return (siteReturnedSeconds.get(findNode(topology, name)?.site ?? '') ?? -Infinity) + RETURN_GRACE_SECONDS;
  }

  /** The same, counting the node's own return too. */
  graceEndsSeconds(name: string): number {
    const returnedSeconds = this.#observation.cluster.nodeReturnedSeconds?.get(name) ?? -Infinity;
    return Math.max(this.siteGraceEndsSeconds(name), returnedSeconds + RETURN_GRACE_SECONDS);
  }

  #isReady(name: string): boolean {
    const { topology, notReady } = this.#observation.cluster;
    return findNode(topology, name) !== undefined && !notReady.has(name);
  }

  /**
   * A sink acknowledges only what it has delivered or failed on. So with no stream out of it, no dead letters and no code
   * that could keep state, its senders hold all that it needs.
   */
  #isPlainSink(operator: string): boolean {
    // A fused one shares its pod, and its log, with operators that hold more.
    if (this.#observation.shape?.fused.some((group) => group.includes(operator))) return false;
    if (this.#observation.operators.get(operator)?.deadLetters) return false;
    const { operators, streams } = this.#observation.spec;
    const isSink = operators.some(({ name, sink }) => name === operator && sink !== undefined && !sink.function);
    return isSink && streams.every(({ from }) => from !== operator);
  }

  /** While all its senders are down too, moving a sink gains nothing. */
  #isSinkWithWork(operator: string): boolean {
    const { spec, operators } = this.#observation;
    const isUp = (sender: string): boolean => this.#isReady(operators.get(sender)?.pinnedNode ?? '');
    return this.#isPlainSink(operator) && spec.streams.some(({ from, to }) => to === operator && isUp(from));
  }
}
