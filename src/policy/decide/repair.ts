// Finds a node for each operator that has none, or cannot keep the one that it has. It waits for no measurement and no
// cooldown.
import { findNode } from '../../model/cluster.ts';
import type { Placement } from '../../model/problem.ts';
import type { Note } from '../decision.ts';
import { beginPlan, intendedPins, isChangingHands, patienceSeconds, whyHeld } from '../migrate/migrate.ts';
import { Room } from '../plan/order.ts';
import { type Proposal, propose } from '../plan/propose.ts';
import type { Snapshot } from '../estimate/snapshot.ts';
import { barredNodes } from '../migrate/backoff.ts';
import { record, type Turn } from '../turn.ts';
import { list, listGroups, listMoves, listNames } from '../messages.ts';

/** The most pressing first. */
const CAUSES = ['NodeLost', 'PlacementChanged', 'NeverReady', 'Drain'] as const;

interface Eviction {
  operator: string;
  node: string;
  cause: (typeof CAUSES)[number];
  why: string;
}

export function repair(turn: Turn): void {
  const { snapshot, pins } = turn;
  const names = snapshot.spec.operators.map(({ name }) => name);
  const intended = intendedPins(turn);
  const evictions = names.flatMap((name) => evictionOf(turn, name, intended) ?? []);
  const added = names.filter((name) => !pins.has(name));
  const misfits = evictions.filter(({ cause }) => cause === 'PlacementChanged').map(({ operator }) => operator);
  turn.stalled = stallOf(snapshot, [...added, ...misfits]);
  if (!turn.stalled && added.length > 0) placeNew(turn, added, misfits);

  // An edit that cannot be met as a whole leaves the pipeline as it was.
  const due = evictions.filter(
    ({ cause }) => !snapshot.spec.suspend && !(turn.stalled && cause === 'PlacementChanged'),
  );
  const leaving = due.filter((eviction) => mayLeave(turn, eviction));
  if (leaving.length > 0) evict(turn, leaving);
  else turn.memory.failedRepair = undefined;
}

function evictionOf(turn: Turn, operator: string, intended: Placement): Eviction | undefined {
  const { snapshot } = turn;
  const name = intended.get(operator);
  if (name === undefined) return undefined;
  const evicted = (cause: Eviction['cause'], why: string): Eviction => ({ operator, node: name, cause, why });
  const node = findNode(snapshot.cluster, name);
  if (snapshot.spec.operators[snapshot.indexOf(operator)]?.external) {
    // It has no pod, so it is simply where its placement says.
    const [home] = snapshot.suitable(operator);
    if (home) turn.pins.set(operator, home.name);
    return home ? undefined : evicted('PlacementChanged', 'no node suits it');
  }
  if (!node) {
    const isNamed = snapshot.spec.operators[snapshot.indexOf(operator)]?.placement?.node !== undefined;
    return evicted(isNamed ? 'PlacementChanged' : 'NodeLost', `${name} is gone`);
  }
  const misfit = snapshot.misfit(operator, node);
  if (misfit !== undefined) return evicted('PlacementChanged', misfit);
  if (snapshot.health.of(name) === 'Dead') return evicted('NodeLost', `${name} is dead`);
  const canGo = snapshot.spec.placement.mode === 'Migrate' && snapshot.destinations(operator).length > 0;
  if (canGo && snapshot.health.of(name, operator) === 'Dead') {
    return evicted('NodeLost', `${name} is silent, and holds nothing that it needs`);
  }
  const refusal = snapshot.refusal(operator, node);
  if (refusal !== undefined) return evicted('Drain', refusal);
  return cannotStart(turn, operator, name) ? evicted('NeverReady', `its pod cannot start on ${name}`) : undefined;
}

/** Whether a pod has long failed to start, for a cause that another node may not share. */
function cannotStart(turn: Turn, operator: string, node: string): boolean {
  const { snapshot, pins } = turn;
  const { activeNode, rollout } = snapshot.seen(operator);
  if (activeNode === node || rollout?.state !== 'Failing') return false;
  if (snapshot.nowSeconds < rollout.sinceSeconds + patienceSeconds(snapshot)) return false;
  return barredNodes(turn, operator).has(node) || !new Room(snapshot, pins).fits(operator, node);
}

function stallOf(snapshot: Snapshot, operators: readonly string[]): Note | undefined {
  const problems = operators.flatMap((operator) => {
    const why = snapshot.whyNowhere(operator);
    const field = `spec.operators[${snapshot.indexOf(operator)}].placement`;
    return why === undefined ? [] : [`${field}: no node suits "${operator}": ${why}`];
  });
  return problems.length > 0 ? { reason: 'NoSuitableNode', message: list(problems, '; ') } : undefined;
}

/** A new operator gets a node even where none is Ready or has room; its pod then waits, and says why. */
function placeNew(turn: Turn, added: readonly string[], misfits: readonly string[]): void {
  const { snapshot, pins } = turn;
  const notReady = [...snapshot.observation.cluster.notReady.keys()];
  const { placement } = propose(turn, {
    start: intendedPins(turn),
    algorithm: snapshot.spec.placement.initial === 'CloudOnly' ? 'cloud-only' : undefined,
    restrict: (operator) => ({
      frozen: !misfits.includes(operator),
      avoidNodes: notReady.length > 0 && snapshot.destinations(operator).length > 0 ? notReady : [],
    }),
  });
  const placed = [...placement].filter(([operator]) => added.includes(operator));
  for (const [operator, node] of placed) pins.set(operator, node);
  const message = `Placed ${listGroups(placed.map(([operator, node]) => [operator, `on ${node}`]))}`;
  if (placed.length > 0) record(turn, 'Normal', { reason: 'Placed', message });
}

function mayLeave(turn: Turn, eviction: Eviction): boolean {
  const { snapshot } = turn;
  const { operator, node, cause } = eviction;
  if (isChangingHands(turn, operator)) return false;
  const { mode } = snapshot.spec.placement;
  const { immovable } = snapshot.seen(operator);
  let obstacle = immovable;
  if (mode !== 'Migrate' && cause !== 'PlacementChanged') obstacle = `the mode is ${mode}`;
  else if (snapshot.health.isAwaited(node, operator))
    obstacle = `${node} is out of reach, and it may still be running there`;
  else if (refuges(turn, eviction).length === 0) obstacle = whyNoRefuge(snapshot, eviction);
  if (obstacle !== undefined) turn.degraded.push(stuck(eviction, obstacle));
  return obstacle === undefined;
}

/** A node where the operator has failed before will do only if the user asks for it or its own is dead. */
function refuges(turn: Turn, { operator, node, cause }: Eviction): string[] {
  const { snapshot } = turn;
  const barred = barredNodes(turn, operator);
  const all = snapshot.destinations(operator).flatMap(({ name }) => (name === node ? [] : [name]));
  const untried = all.filter((name) => !barred.has(name));
  const measured = untried.filter((name) => !snapshot.observation.cluster.unmeasuredNodes.has(name));
  if (measured.length > 0) return measured;
  return untried.length > 0 || cause === 'NeverReady' || cause === 'Drain' ? untried : all;
}

function whyNoRefuge(snapshot: Snapshot, { operator, node }: Eviction): string {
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

function stuck({ operator, node, cause, why }: Eviction, obstacle: string): Note {
  return cause === 'Drain'
    ? { reason: 'BlocksDrain', message: `"${operator}" blocks the drain of ${node}: ${obstacle}` }
    : { reason: cause, message: `"${operator}" should leave ${node}, since ${why}, but cannot: ${obstacle}` };
}

function evict(turn: Turn, evictions: readonly Eviction[]): void {
  const { memory } = turn;
  const key = JSON.stringify(evictions);
  const isKnown = !turn.isDue && memory.failedRepair?.key === key;
  const notes = isKnown ? (memory.failedRepair?.notes ?? []) : evictThoseWithRoom(turn, evictions);
  memory.failedRepair = notes.length > 0 ? { key, notes } : undefined;
  turn.degraded.push(...notes);
}

/** One that fits nowhere does not hold up the others. Gives a note for each that has to stay. */
function evictThoseWithRoom(turn: Turn, evictions: readonly Eviction[]): Note[] {
  if (evictions.length === 0) return [];
  const proposal = bestRepair(turn, evictions);
  const cause = whyNotRepaired(turn.snapshot, proposal);
  if (cause === undefined) {
    carryOut(turn, evictions, proposal);
    return [];
  }
  const { order } = proposal;
  const blocked = 'blocked' in order && evictions.find(({ operator }) => operator === order.blocked.operator);
  if (!blocked) return evictions.map((eviction) => stuck(eviction, cause));
  const others = evictions.filter((eviction) => eviction !== blocked);
  return [stuck(blocked, cause), ...evictThoseWithRoom(turn, others)];
}

/** Only the evicted operators move, unless others must make room for them. */
function bestRepair(turn: Turn, evictions: readonly Eviction[]): Proposal {
  const { snapshot, pins } = turn;
  const others = (operator: string): Set<string> =>
    new Set([...barredNodes(turn, operator), ...snapshot.observation.cluster.notReady.keys()]);
  const search = (othersMove: boolean): Proposal =>
    propose(turn, {
      start: new Map(pins),
      // The baselines keep to their own ideas, such as all in the cloud, and not to the fewest moves.
      algorithm: 'mcts',
      restrict: (operator) => {
        const eviction = evictions.find((other) => other.operator === operator);
        if (!eviction)
          return {
            frozen: !othersMove || whyHeld(turn, operator) !== undefined,
            avoidNodes: [...others(operator)].filter((name) => name !== pins.get(operator)),
          };
        const open = new Set(refuges(turn, eviction));
        return { avoidNodes: snapshot.cluster.nodes.flatMap(({ name }) => (open.has(name) ? [] : [name])) };
      },
    });
  const overloadOf = (proposal: Proposal): number =>
    whyNotRepaired(snapshot, proposal) === undefined
      ? snapshot.evaluate(proposal.placement).standing.overload
      : Infinity;
  const least = search(false);
  if (overloadOf(least) === 0 || snapshot.spec.placement.mode !== 'Migrate' || turn.stalled) return least;
  const wider = search(true);
  return overloadOf(wider) < overloadOf(least) ? wider : least;
}

function whyNotRepaired(snapshot: Snapshot, { placement, order }: Proposal): string | undefined {
  if ('blocked' in order) return `no node that suits "${order.blocked.operator}" has room for it`;
  const unlinked = (pins: Placement): string[] =>
    snapshot.evaluate(pins).violations.flatMap(({ constraint, message }) => (constraint === 'NoLink' ? [message] : []));
  // A link that is missing already is no reason to leave an operator on a dead node.
  return unlinked(placement).find((message) => !unlinked(snapshot.problem.start).includes(message));
}

function carryOut(turn: Turn, evictions: readonly Eviction[], { migrations, order }: Proposal): void {
  const { snapshot, memory, pins } = turn;
  const [first] = evictions.toSorted((a, b) => CAUSES.indexOf(a.cause) - CAUSES.indexOf(b.cause));
  if (!first || !('steps' in order)) return;
  const hasPod = (operator: string): boolean => {
    const { activeNode, rollout } = snapshot.seen(operator);
    const isMoving = memory.progress.plan?.moving.some((move) => move.operator === operator) ?? false;
    return (
      isMoving ||
      activeNode !== undefined ||
      rollout?.state === 'Settled' ||
      snapshot.health.of(pins.get(operator) ?? '', operator) === 'Dead'
    );
  };
  // An operator that is not running has nothing to hand over.
  const steps = order.steps.filter(({ operator }) => hasPod(operator));
  for (const { operator, to } of migrations.filter(({ operator }) => !hasPod(operator))) pins.set(operator, to);
  if (steps.length > 0) beginPlan(turn, first.cause, steps);

  const { health } = snapshot;
  const lost = evictions.filter(
    ({ operator, node }) => health.of(node) === 'Dead' && !health.hasNothingOn(node, operator),
  );
  const isClaimed = lost.every(({ operator, node }) => snapshot.seen(operator).claimNode === node);
  const names = listNames(lost.map(({ operator }) => operator));
  const consequence = isClaimed
    ? `. The state of ${names} is lost, and the unsent events stay on the claims`
    : `. The state and the unsent events of ${names} are lost`;
  const loss = lost.length > 0 ? consequence : '';
  const message = `Moving ${listMoves(migrations)}: "${first.operator}" must leave ${first.node}, since ${first.why}${loss}`;
  record(
    turn,
    lost.length > 0 || first.cause === 'NodeLost' ? 'Warning' : 'Normal',
    { reason: first.cause, message },
    migrations,
  );
}
