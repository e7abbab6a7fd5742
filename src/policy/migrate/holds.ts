// When an operator's pin must not change.
import type { Placement } from '../../model/problem.ts';
import type { Snapshot } from '../estimate/snapshot.ts';
import { type MigrationState, withMoves } from '../state.ts';

/** How long a new pod may take when nothing is known to be wrong. Pulling an image to a Pi is slow. */
export const MOVE_DEADLINE_SECONDS = 600;

/** How long a pod may be seen to fail, as in a crash loop, before it is given up. */
export function failureToleranceSeconds({ intervalSeconds }: Snapshot): number {
  return Math.min(90, Math.max(15, 3 * intervalSeconds));
}

/** Whether a new pod may be taking over from one that is alive. */
export function isHandingOver(snapshot: Snapshot, { progress }: MigrationState, operator: string): boolean {
  const move = progress.plan?.moving.find((other) => other.operator === operator);
  if (!move) return isRolling(snapshot, operator);
  return snapshot.health.of(move.from, operator) !== 'Dead' || snapshot.seen(operator).activeNode === move.to;
}

/** Why an operator has to stay where it is for now, if it has to. */
export function whyHeld(snapshot: Snapshot, current: MigrationState, operator: string): string | undefined {
  const { immovable } = snapshot.seen(operator);
  const node = current.pins.get(operator) ?? '';
  if (immovable !== undefined) return immovable;
  if (snapshot.spec.suspend) return 'the app is suspended';
  if (snapshot.health.hasUnattendedClaim(node, operator)) return 'it has no pod to hand over';
  if (snapshot.health.of(node) !== 'Ready') return 'its node is not Ready';
  if (isHandingOver(snapshot, current, operator)) return 'its pod is being replaced';
  return snapshot.isStranded(operator, current.pins) ? 'it has nowhere else to go' : undefined;
}

/** Whether a live pod is being replaced, as after an edit of its code. */
export function isRolling(snapshot: Snapshot, operator: string): boolean {
  const { activeNode, pinnedNode, rollout } = snapshot.seen(operator);
  const isDead = (node?: string): boolean => node !== undefined && snapshot.health.of(node, operator) === 'Dead';
  if (activeNode === undefined || isDead(activeNode) || isDead(pinnedNode)) return false;
  return rollout?.state === 'Rolling' && snapshot.nowSeconds < rollout.sinceSeconds + MOVE_DEADLINE_SECONDS;
}

/** Where operators will be when the plan under way is done. */
export function intendedPins({ pins, progress }: MigrationState): Placement {
  return withMoves(pins, progress.plan?.waiting ?? []);
}
