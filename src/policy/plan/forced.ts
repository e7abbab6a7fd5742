// The searches for moves that must happen: for new operators, and for those that have to leave their nodes.
import type { Placement } from '../../model/problem.ts';
import type { Snapshot } from '../estimate/snapshot.ts';
import { backedOffNodes } from '../migrate/backoff.ts';
import { intendedPins, whyHeld } from '../migrate/holds.ts';
import type { MigrationState } from '../state.ts';
import type { Planner } from './planner.ts';
import { type Proposal, propose } from './propose.ts';

/**
 * A node for each of `added`, even where none is Ready or has room; its pod then waits, and says why. `misfits` are
 * about to leave their nodes, so the search need not plan around them.
 */
export function planNewOperators(
  snapshot: Snapshot,
  current: MigrationState,
  { added, misfits }: { added: readonly string[]; misfits: readonly string[] },
  planner: Planner,
): [operator: string, node: string][] {
  const notReady = [...snapshot.observation.cluster.notReady.keys()];
  const { placement } = propose(snapshot, planner, {
    start: intendedPins(current),
    algorithm: snapshot.spec.placement.initial === 'CloudOnly' ? 'cloud-only' : undefined,
    restrict: (operator) => ({
      frozen: !misfits.includes(operator),
      avoidNodes: notReady.length > 0 && snapshot.destinations(operator).length > 0 ? notReady : [],
    }),
  });
  return [...placement].filter(([operator]) => added.includes(operator));
}

export interface RepairRequest {
  /** For each operator that has to leave, the nodes that it may go to. */
  destinations: ReadonlyMap<string, readonly string[]>;
  othersMayMove: boolean;
}

/** Only the operators that have to leave are moved, unless others must make room for them. */
export function planRepair(
  snapshot: Snapshot,
  current: MigrationState,
  { destinations, othersMayMove }: RepairRequest,
  planner: Planner,
): Proposal {
  const { pins, progress } = current;
  const { notReady } = snapshot.observation.cluster;
  const search = (othersMove: boolean): Proposal =>
    propose(snapshot, planner, {
      start: pins,
      // The baselines keep to their own ideas, such as all in the cloud, and not to the fewest moves.
      algorithm: 'mcts',
      restrict: (operator) => {
        if (destinations.has(operator)) {
          const open = new Set(destinations.get(operator));
          return { avoidNodes: snapshot.cluster.nodes.flatMap(({ name }) => (open.has(name) ? [] : [name])) };
        }
        const avoided = new Set([...backedOffNodes(snapshot, progress, operator), ...notReady.keys()]);
        return {
          frozen: !othersMove || whyHeld(snapshot, current, operator) !== undefined,
          avoidNodes: [...avoided].filter((name) => name !== pins.get(operator)),
        };
      },
    });
  const overloadOf = (proposal: Proposal): number =>
    whyUnworkable(snapshot, proposal) === undefined
      ? snapshot.evaluate(proposal.placement).standing.overload
      : Infinity;
  const least = search(false);
  if (overloadOf(least) === 0 || !othersMayMove) return least;
  const wider = search(true);
  return overloadOf(wider) < overloadOf(least) ? wider : least;
}

/** Why a repair cannot be carried out. An overload is no reason, since the operator has to go somewhere. */
export function whyUnworkable(snapshot: Snapshot, { placement, order }: Proposal): string | undefined {
  if ('blocked' in order) return `no node that suits "${order.blocked.operator}" has room for it`;
  const unlinked = (pins: Placement): string[] =>
    snapshot.evaluate(pins).violations.flatMap(({ constraint, message }) => (constraint === 'NoLink' ? [message] : []));
  // A link that is missing already is no reason to leave an operator on a dead node.
  return unlinked(placement).find((message) => !unlinked(snapshot.problem.start).includes(message));
}
