// The old and the new pod overlap in a move, so each move needs room at its destination before it starts.
import type { Migration } from '../../api/progress.ts';
import { findNode } from '../../model/cluster.ts';
import { sum } from '../../model/estimators.ts';
import type { Placement } from '../../model/problem.ts';
import { EPSILON } from '../../model/standing.ts';
import type { Snapshot } from '../estimate/snapshot.ts';

/** The room on each node for an app's pods: by CPU and memory requests, and by the kubelet's limit on pods. */
export class Room {
  readonly #snapshot: Snapshot;
  readonly #residents = new Map<string, Set<string>>();

  constructor(snapshot: Snapshot, pins: Placement) {
    this.#snapshot = snapshot;
    for (const [operator, node] of pins) this.enter(operator, node);
  }

  enter(operator: string, node: string): void {
    this.#residents.set(node, (this.#residents.get(node) ?? new Set<string>()).add(operator));
  }

  leave(operator: string, node: string): void {
    this.#residents.get(node)?.delete(operator);
  }

  /** The nodes that have no place for an operator's pod. */
  fullFor(operator: string): string[] {
    return [...(this.#snapshot.observation.cluster.podPlaces?.keys() ?? [])].filter(
      (name) => !this.#hasPlace(operator, name),
    );
  }

  /** A kubelet runs only so many pods, however small they are. */
  #hasPlace(operator: string, name: string): boolean {
    const places = this.#snapshot.observation.cluster.podPlaces?.get(name) ?? Infinity;
    if (places >= this.#snapshot.spec.operators.length || !this.#snapshot.needsPod(operator)) return true;
    return (
      [...new Set(this.#residents.get(name)).add(operator)].filter((other) => this.#snapshot.needsPod(other)).length <=
      places
    );
  }

  fits(operator: string, name: string): boolean {
    const node = findNode(this.#snapshot.cluster, name);
    if (!node || !this.#hasPlace(operator, name)) return false;
    const own = this.#snapshot.need(operator);
    const needs = [...new Set(this.#residents.get(name)).add(operator)].map((other) => this.#snapshot.need(other));
    const spareCores = node.cores - node.reservedCores - sum(needs.map(({ cpuCores }) => cpuCores));
    const spareBytes = node.memoryBytes - node.reservedBytes - sum(needs.map(({ memoryBytes }) => memoryBytes));
    return (own.cpuCores === 0 || spareCores > -EPSILON) && (own.memoryBytes === 0 || spareBytes > -1);
  }
}

export type Order = { steps: Migration[] } | { blocked: Pick<Migration, 'operator' | 'to'> };

/** Orders some moves so that each has room. Where two wait for each other, one goes by way of a third node. */
export function orderMoves(snapshot: Snapshot, pins: Placement, migrations: readonly Migration[]): Order {
  const room = new Room(snapshot, pins);
  const pending = new Map(migrations.map((move) => [move.operator, move]));
  const diverted = new Set<string>();
  const steps: Migration[] = [];
  for (;;) {
    const waiting = [...pending.values()];
    const [first] = waiting;
    if (!first) return { steps };
    const direct = waiting.find(({ operator, to }) => room.fits(operator, to));
    const step = direct ?? detour(snapshot, room, waiting, diverted);
    if (!step) return { blocked: first };
    const { operator, from, to } = step;
    const destination = pending.get(operator)?.to ?? to;
    room.leave(operator, from);
    room.enter(operator, to);
    steps.push(step);
    if (direct) {
      pending.delete(operator);
    } else {
      pending.set(operator, { operator, from: to, to: destination });
      diverted.add(operator);
    }
  }
}

/** Takes an operator that is in another's way to a node with room, at the same site if there is one. */
function detour(snapshot: Snapshot, room: Room, waiting: Migration[], diverted: Set<string>): Migration | undefined {
  for (const { operator, from } of waiting) {
    if (diverted.has(operator) || !waiting.some(({ to }) => to === from)) continue;
    const site = findNode(snapshot.cluster, from)?.site;
    const spares = snapshot.destinations(operator).filter(({ name }) => name !== from && room.fits(operator, name));
    const spare = spares.find((node) => node.site === site) ?? spares.find(({ tier }) => tier === 'cloud') ?? spares[0];
    if (spare) return { operator, from, to: spare.name };
  }
  return undefined;
}
