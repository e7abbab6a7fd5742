// Carries a plan out: starts each move when it has room, sees it end, and takes the plan back if one fails.
import type { Baseline, Migration, PlanProgress } from '../../api/progress.ts';
import type { Note } from '../decision.ts';
import { withMoves } from '../state.ts';
import { orderMoves, Room } from '../plan/order.ts';
import type { Snapshot } from '../estimate/snapshot.ts';
import { addSetback, barredNodes } from './backoff.ts';
import { secondsOf, timeOf } from '../time.ts';
import { record, type Turn } from '../turn.ts';
import { listMoves } from '../messages.ts';

/** How long a new pod may take when nothing is known to be wrong. Pulling an image to a Pi is slow. */
const MOVE_DEADLINE_SECONDS = 600;
const ROLLED_BACK = 'RolledBack';

/** Plans of these kinds do not wait for the cluster-wide limit on moves. */
const PRESSING = new Set(['PlacementChanged', 'NodeLost', ROLLED_BACK]);

/** How long a pod may be seen to fail, as in a crash loop, before it is given up. */
export function patienceSeconds({ intervalSeconds }: Snapshot): number {
  return Math.min(90, Math.max(15, 3 * intervalSeconds));
}

/** Replaces the plan under way, if there is one, but for its moves in flight. */
export function beginPlan(turn: Turn, reason: string, steps: Migration[], baseline?: Baseline): void {
  const { snapshot, memory, pins } = turn;
  const { plan, verification, ...rest } = memory.progress;
  // A move from a dead node has no hand-over to disturb, so it may be sent elsewhere before it ends.
  const isRedirected = ({ operator }: Migration): boolean =>
    reason !== ROLLED_BACK && !isChangingHands(turn, operator) && steps.some((step) => step.operator === operator);
  const moving = (plan?.moving ?? []).filter((move) => !isRedirected(move));
  const migrations = netMoves([...moving, ...steps]);
  const stepTime = plan && moving.length > 0 ? plan.stepTime : timeOf(snapshot.nowSeconds);
  const begun = { reason, migrations, moving, waiting: steps, stepTime, ...(baseline && { baseline }) };
  memory.progress = { ...rest, plan: startMoves(snapshot, pins, begun) };
  memory.streak = undefined;
  memory.doubted = false;
  memory.recommendation = undefined;
}

export function advancePlan(turn: Turn): void {
  const { snapshot, memory, pins } = turn;
  if (!memory.progress.plan) return;
  let plan = withoutRemoved(snapshot, memory.progress.plan);
  // The status is written before a pin, so a controller may have stopped between the two.
  for (const { operator, to } of plan.moving) pins.set(operator, to);

  const moving = plan.moving.filter((move) => !hasArrived(snapshot, plan, move));
  if (moving.length < plan.moving.length) plan = { ...plan, moving, stepTime: timeOf(snapshot.nowSeconds) };
  memory.progress = { ...memory.progress, plan };
  for (const move of moving) {
    const failure = failureOf(snapshot, plan, move);
    if (!failure) continue;
    abortMove(turn, plan, move, failure);
    return;
  }

  const obstacle = obstacleTo(snapshot, pins, plan);
  if (obstacle !== undefined) {
    const message = `Dropped the moves still to come, since ${obstacle}: ${listMoves(plan.waiting)}`;
    record(turn, 'Warning', { reason: 'PlanAbandoned', message }, plan.waiting);
    const { baseline, ...rest } = plan;
    const dropped = new Set(plan.waiting.map(({ operator }) => operator));
    plan = { ...rest, waiting: [], migrations: plan.migrations.filter(({ operator }) => !dropped.has(operator)) };
  }
  plan = startMoves(snapshot, pins, plan);
  memory.progress = { ...memory.progress, plan };
  if (plan.moving.length + plan.waiting.length === 0) finishPlan(turn, plan);
}

/** Sends the operators of some moves back, as far as their old nodes will have them. Gives the moves that it began. */
export function rollBack(turn: Turn, migrations: readonly Migration[]): Migration[] {
  const { snapshot, pins } = turn;
  const back = migrations.flatMap(({ operator, from: to }) => {
    const from = pins.get(operator);
    return from !== undefined && from !== to && snapshot.welcomes(to, operator) ? [{ operator, from, to }] : [];
  });
  const order = orderMoves(snapshot, pins, back);
  const steps = 'steps' in order ? order.steps : [];
  if (steps.length > 0) beginPlan(turn, ROLLED_BACK, steps);
  return netMoves(steps);
}

/** Whether a pin must stay as it is, because a new pod may be taking over from one that is alive. */
export function isChangingHands({ snapshot, memory }: Turn, operator: string): boolean {
  const move = memory.progress.plan?.moving.find((other) => other.operator === operator);
  if (!move) return isRolling(snapshot, operator);
  return snapshot.health.of(move.from, operator) !== 'Dead' || snapshot.seen(operator).activeNode === move.to;
}

/** Why an operator has to stay where it is for now, if it has to. */
export function whyHeld(turn: Turn, operator: string): string | undefined {
  const { snapshot, pins } = turn;
  const { immovable } = snapshot.seen(operator);
  if (immovable !== undefined) return immovable;
  if (snapshot.spec.suspend) return 'the app is suspended';
  if (snapshot.health.hasUnattendedClaim(pins.get(operator) ?? '', operator)) return 'it has no pod to hand over';
  if (snapshot.health.of(pins.get(operator) ?? '') !== 'Ready') return 'its node is not Ready';
  if (isChangingHands(turn, operator)) return 'its pod is being replaced';
  return snapshot.isStranded(operator, pins) ? 'it has nowhere else to go' : undefined;
}

/** Whether a live pod is being replaced, as after an edit of its code. */
function isRolling(snapshot: Snapshot, operator: string): boolean {
  const { activeNode, pinnedNode, rollout } = snapshot.seen(operator);
  const isDead = (node?: string): boolean => node !== undefined && snapshot.health.of(node, operator) === 'Dead';
  if (activeNode === undefined || isDead(activeNode) || isDead(pinnedNode)) return false;
  return rollout?.state === 'Rolling' && snapshot.nowSeconds < rollout.sinceSeconds + MOVE_DEADLINE_SECONDS;
}

/** Where operators will be when the plan under way is done. */
export function intendedPins({ memory, pins }: Turn): Map<string, string> {
  return withMoves(pins, memory.progress.plan?.waiting ?? []);
}

function withoutRemoved(snapshot: Snapshot, plan: PlanProgress): PlanProgress {
  const remains = ({ operator }: Migration): boolean => snapshot.indexOf(operator) >= 0;
  const { migrations, moving, waiting } = plan;
  return {
    ...plan,
    migrations: migrations.filter(remains),
    moving: moving.filter(remains),
    waiting: waiting.filter(remains),
  };
}

function hasArrived(snapshot: Snapshot, plan: PlanProgress, move: Migration): boolean {
  const { pinnedNode, activeNode, rollout } = snapshot.seen(move.operator);
  if (pinnedNode !== move.to) return false;
  if (rollout?.state === 'Settled') return (activeNode ?? move.to) === move.to;
  // Once the new pod has taken over, the move is made, however unwell that pod is.
  return activeNode === move.to && failureOf(snapshot, plan, move) !== undefined;
}

function failureOf(snapshot: Snapshot, plan: PlanProgress, { operator, from, to }: Migration): Note | undefined {
  const { health, nowSeconds } = snapshot;
  if (snapshot.spec.suspend && snapshot.seen(operator).activeNode !== from) return undefined;
  if (health.of(to, operator) === 'Dead') return { reason: 'NodeLost', message: `${to} was lost` };
  if (health.isAwaited(from, operator) || health.isAwaited(to, operator)) return undefined;
  const { pinnedNode, rollout } = snapshot.seen(operator);
  const sinceSeconds = Math.max(secondsOf(plan.stepTime), health.graceEndsSeconds(from), health.graceEndsSeconds(to));
  const isFailing =
    pinnedNode === to &&
    rollout?.state === 'Failing' &&
    nowSeconds >= Math.max(sinceSeconds, rollout.sinceSeconds) + patienceSeconds(snapshot);
  if (!isFailing && nowSeconds < sinceSeconds + MOVE_DEADLINE_SECONDS) return undefined;
  const cause = rollout?.message === undefined ? '' : ` (${rollout.message})`;
  return { reason: 'NeverReady', message: `its pod on ${to} did not become Ready${cause}` };
}

/** Gives up one move, and takes back the rest of its plan, which may be worth nothing without it. */
function abortMove(turn: Turn, plan: PlanProgress, move: Migration, failure: Note): void {
  const { snapshot, memory, pins } = turn;
  const { operator, from, to } = move;
  let message = `"${operator}" could not move: ${failure.message}`;
  const hasFailedThere = barredNodes(turn, operator).has(from);
  if (failure.reason === 'NeverReady') {
    message += `; that is not tried again before ${addSetback(turn, failure.reason, [move])}`;
  }

  // Its old pod is still there, so the way back needs no room and does not wait its turn.
  const returns = snapshot.welcomes(from, operator) && (!hasFailedThere || snapshot.seen(operator).activeNode === from);
  const retreat = returns ? [{ operator, from: to, to: from }] : [];
  const moving = [...plan.moving.filter((other) => other !== move), ...retreat];
  const { reason, stepTime } = returns ? { reason: ROLLED_BACK, stepTime: timeOf(snapshot.nowSeconds) } : plan;
  memory.progress = { ...memory.progress, plan: { reason, migrations: moving, moving, waiting: [], stepTime } };
  if (returns) pins.set(operator, from);

  const others = plan.migrations.filter((other) => other.operator !== operator);
  const undo = (): Migration[] =>
    plan.reason === ROLLED_BACK ? resume(turn, plan.waiting, operator) : rollBack(turn, others);
  const undone = snapshot.spec.suspend ? [] : undo();
  const back = [...retreat, ...undone];
  if (back.length === 0) record(turn, 'Warning', { reason: 'MoveFailed', message }, [move]);
  else record(turn, 'Warning', { reason: ROLLED_BACK, message: `${message}. Moving back ${listMoves(back)}` }, back);
}

/** A rollback goes on without an operator that has dropped out of it. */
function resume(turn: Turn, waiting: readonly Migration[], without: string): Migration[] {
  const steps = waiting.filter(({ operator }) => operator !== without);
  if (steps.length > 0) beginPlan(turn, ROLLED_BACK, steps);
  return netMoves(steps);
}

/** The plan is checked again before each of its moves. */
function obstacleTo(snapshot: Snapshot, pins: ReadonlyMap<string, string>, plan: PlanProgress): string | undefined {
  const [next] = plan.waiting;
  if (!next) return undefined;
  if (snapshot.spec.suspend) return 'the app is suspended';
  const { mode } = snapshot.spec.placement;
  if (mode !== 'Migrate' && !PRESSING.has(plan.reason)) return `the mode is now ${mode}`;
  const unwelcome = plan.waiting.find(({ operator, to }) => !snapshot.welcomes(to, operator));
  if (unwelcome) return `"${unwelcome.operator}" can no longer go to ${unwelcome.to}`;
  if (plan.moving.length > 0) return undefined;
  if (snapshot.health.isAwaited(next.from, next.operator)) return `${next.from} is out of reach`;
  const { immovable } = snapshot.seen(next.operator);
  if (immovable !== undefined) return `"${next.operator}" cannot move: ${immovable}`;
  return new Room(snapshot, pins).fits(next.operator, next.to) ? undefined : `${next.to} no longer has room`;
}

/** Starts the waiting moves, in order, until one has to wait. */
function startMoves(snapshot: Snapshot, pins: Map<string, string>, plan: PlanProgress): PlanProgress {
  const room = new Room(snapshot, pins);
  for (const { operator, from } of plan.moving) room.enter(operator, from);
  const allowance = PRESSING.has(plan.reason) ? Infinity : snapshot.observation.moveAllowance;
  const started: Migration[] = [];
  for (const move of plan.waiting) {
    const { operator, from, to } = move;
    const isBusy =
      [...plan.moving, ...started].some((other) => other.operator === operator) || isRolling(snapshot, operator);
    const isHeld = snapshot.seen(operator).immovable !== undefined || snapshot.health.isAwaited(from, operator);
    if (started.length >= allowance || isBusy || isHeld || !room.fits(operator, to)) break;
    room.enter(operator, to);
    pins.set(operator, to);
    started.push(move);
  }
  if (started.length === 0) return plan;
  const waiting = plan.waiting.slice(started.length);
  return { ...plan, moving: [...plan.moving, ...started], waiting, stepTime: timeOf(snapshot.nowSeconds) };
}

function finishPlan(turn: Turn, { migrations, baseline }: PlanProgress): void {
  const { snapshot, memory } = turn;
  const { plan, ...rest } = memory.progress;
  const time = timeOf(snapshot.nowSeconds);
  memory.progress = rest;
  if (migrations.length === 0) return;
  const verification = baseline && { verification: { migrations, startTime: time, baseline } };
  memory.progress = { ...rest, lastMoveTime: time, ...verification };
  record(turn, 'Normal', { reason: 'Migrated', message: `Moved ${listMoves(migrations)}` }, migrations);
}

/** Each operator's first node and its last. */
function netMoves(steps: readonly Migration[]): Migration[] {
  const net = new Map<string, Migration>();
  for (const step of steps) net.set(step.operator, { ...step, from: net.get(step.operator)?.from ?? step.from });
  return [...net.values()].filter(({ from, to }) => from !== to);
}
