// Which operators must leave their nodes, for a failover, an edit, a pod that cannot start or a drain; and what stops them.
import { findNode } from '../../model/cluster.ts';
import type { Snapshot } from '../estimate/snapshot.ts';
import type { Note } from '../messages.ts';
import { backedOffNodes } from '../migrate/backoff.ts';
import { failureToleranceSeconds, intendedPins } from '../migrate/holds.ts';
import { Room } from '../plan/order.ts';
import type { MigrationState } from '../state.ts';

/** The most pressing first. */
export const EVICTION_CAUSES = ['NodeLost', 'PlacementChanged', 'NeverReady', 'Drain'] as const;

export interface Eviction {
  operator: string;
  node: string;
  cause: (typeof EVICTION_CAUSES)[number];
  /** It completes "it must leave, since ...". */
  why: string;
}

/** An operator that a plan is moving is judged at its destination. */
export function evictionsOf(snapshot: Snapshot, current: MigrationState): Eviction[] {
  const intended = intendedPins(current);
  return snapshot.spec.operators.flatMap(({ name }) => {
    const node = intended.get(name);
    return (node === undefined ? undefined : evictionOf(snapshot, current, name, node)) ?? [];
  });
}

/** Why an operator that must leave cannot, short of a search for room. */
export function obstacleTo(snapshot: Snapshot, current: MigrationState, eviction: Eviction): string | undefined {
  const { operator, node, cause } = eviction;
  const { mode } = snapshot.spec.placement;
  if (mode !== 'Migrate' && cause !== 'PlacementChanged') return `the mode is ${mode}`;
  if (snapshot.health.isAwaited(node, operator)) return `${node} is out of reach, and it may still be running there`;
  if (destinationsFor(snapshot, current, eviction).length === 0) return whyNoDestination(snapshot, eviction);
  return snapshot.seen(operator).immovable;
}

/** A node where the operator has failed before will do only if the user asks for it or its own is dead. */
export function destinationsFor(snapshot: Snapshot, { progress }: MigrationState, eviction: Eviction): string[] {
  const { operator, node, cause } = eviction;
  const backedOff = backedOffNodes(snapshot, progress, operator);
  const all = snapshot.destinations(operator).flatMap(({ name }) => (name === node ? [] : [name]));
  const untried = all.filter((name) => !backedOff.has(name));
  const measured = untried.filter((name) => !snapshot.observation.cluster.unmeasuredNodes.has(name));
  if (measured.length > 0) return measured;
  return untried.length > 0 || cause === 'NeverReady' || cause === 'Drain' ? untried : all;
}

export function stuckNote({ operator, node, cause, why }: Eviction, obstacle: string): Note {
  return cause === 'Drain'
    ? { reason: 'BlocksDrain', message: `"${operator}" blocks the drain of ${node}: ${obstacle}` }
    : { reason: cause, message: `"${operator}" should leave ${node}, since ${why}, but cannot: ${obstacle}` };
}

function evictionOf(snapshot: Snapshot, current: MigrationState, operator: string, name: string): Eviction | undefined {
  const evicted = (cause: Eviction['cause'], why: string): Eviction => ({ operator, node: name, cause, why });
  if (!snapshot.needsPod(operator)) {
    return snapshot.suitable(operator).length > 0 ? undefined : evicted('PlacementChanged', 'no node suits it');
  }
  const node = findNode(snapshot.cluster, name);
  if (!node) {
    const isNamed = snapshot.spec.operators[snapshot.indexOf(operator)]?.placement?.node !== undefined;
    return evicted(isNamed ? 'PlacementChanged' : 'NodeLost', `${name} is gone`);
  }
  const misfit = snapshot.misfit(operator, node);
  if (misfit !== undefined) return evicted('PlacementChanged', misfit);
  if (snapshot.health.of(name) === 'Dead') return evicted('NodeLost', `${name} is dead`);
  const isFreeToGo = snapshot.health.of(name, operator) === 'Dead' && snapshot.spec.placement.mode === 'Migrate';
  if (isFreeToGo && snapshot.destinations(operator).length > 0) {
    return evicted('NodeLost', `${name} is silent, and holds nothing that it needs`);
  }
  const refusal = snapshot.refusal(operator, node);
  if (refusal !== undefined) return evicted('Drain', refusal);
  if (!cannotStart(snapshot, current, operator, name)) return undefined;
  return evicted('NeverReady', `its pod cannot start on ${name}`);
}

/** Whether a pod has long failed to start, for a cause that another node may not share. */
function cannotStart(snapshot: Snapshot, { pins, progress }: MigrationState, operator: string, node: string): boolean {
  const { activeNode, rollout } = snapshot.seen(operator);
  if (activeNode === node || rollout?.state !== 'Failing') return false;
  if (snapshot.nowSeconds < rollout.sinceSeconds + failureToleranceSeconds(snapshot)) return false;
  return backedOffNodes(snapshot, progress, operator).has(node) || !new Room(snapshot, pins).fits(operator, node);
}

function whyNoDestination(snapshot: Snapshot, { operator, node }: Eviction): string {
  const nowhere = findNode(snapshot.cluster, node) ? undefined : snapshot.whyNowhere(operator);
  if (nowhere !== undefined) return nowhere;
  const others = snapshot.cluster.nodes.filter(({ name }) => name !== node);
  if (others.some((other) => snapshot.misfit(operator, other) === undefined)) {
    return 'each other node that suits it is cordoned, tainted or not Ready, or has failed it lately';
  }
  const site = findNode(snapshot.cluster, node)?.site;
  const nearest = others.find((other) => other.site === site) ?? others[0];
  return (nearest && snapshot.misfit(operator, nearest)) ?? 'there is no other node';
}
