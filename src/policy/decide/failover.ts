// The last act of a failover: names the pods and claims that are given up, so that their successors start without them.
// observe/failover-timer.ts says when a node is dead, and decide/evictions.ts sends its operators elsewhere.
import { failoverAfterSeconds } from '../../api/spec.ts';
import type { Snapshot } from '../estimate/snapshot.ts';
import { type DecisionEvent, eventOf } from '../messages.ts';
import { AGENT_SILENCE_SECONDS } from '../observe/node-monitor.ts';
import type { ClaimWait, MigrationState } from '../state.ts';

export interface Failover {
  lost: { operator: string; node: string }[];
  /** By operator. */
  claimWaits: Map<string, ClaimWait>;
  records: DecisionEvent[];
}

export function failover(
  snapshot: Snapshot,
  { pins, progress }: MigrationState,
  lastWaits: ReadonlyMap<string, ClaimWait>,
): Failover {
  const { health, nowSeconds, spec } = snapshot;
  const result: Failover = { lost: [], claimWaits: new Map(), records: [] };
  for (const [operator, pin] of spec.suspend ? [] : pins) {
    const { activeNode, claimNode } = snapshot.seen(operator);
    const from = progress.plan?.moving.find((move) => move.operator === operator)?.from;
    for (const node of new Set([from, activeNode, claimNode])) {
      if (node === undefined || node === pin) continue;
      if (health.of(node, operator) === 'Dead') result.lost.push({ operator, node });
    }
    if (claimNode === undefined || claimNode === pin || !health.hasUnattendedClaim(claimNode, operator)) continue;

    // The controller starts a pod on the claim, to hand over. If that never runs, the claim is given up like a dead node.
    const last = unbroken(snapshot, lastWaits.get(operator), claimNode);
    const sinceSeconds = last?.sinceSeconds ?? nowSeconds;
    const endSeconds = sinceSeconds + failoverAfterSeconds(spec);
    result.claimWaits.set(operator, { node: claimNode, sinceSeconds, seenSeconds: nowSeconds });
    if (nowSeconds < endSeconds) continue;
    result.lost.push({ operator, node: claimNode });
    if (last && last.seenSeconds >= endSeconds) continue;
    const message = `No pod of "${operator}" has run on ${claimNode} to hand over. Its state is lost, and its unsent events stay on the claim`;
    result.records.push(eventOf(nowSeconds, 'Warning', { reason: 'ClaimGivenUp', message }));
  }
  return result;
}

/** A wait starts again for another node, or after a gap between steps, as when the controller's clock is set. */
function unbroken(
  { nowSeconds, intervalSeconds }: Snapshot,
  wait: ClaimWait | undefined,
  node: string,
): ClaimWait | undefined {
  if (wait?.node !== node) return undefined;
  const gapSeconds = nowSeconds - wait.seenSeconds;
  return gapSeconds >= 0 && gapSeconds < intervalSeconds + AGENT_SILENCE_SECONDS ? wait : undefined;
}
