// The last step of a failover: names the logs that are given up, so that their operators' new pods start without them.
import { failoverAfterSeconds } from '../../api/spec.ts';
import type { Decision } from '../decision.ts';
import { AGENT_SILENCE_SECONDS } from '../observe/node-monitor.ts';
import type { ClaimWait } from '../state.ts';
import { record, type Turn } from '../turn.ts';

export function failover(turn: Turn): Decision['lost'] {
  const { snapshot, memory, pins } = turn;
  const { health, nowSeconds, spec } = snapshot;
  const lost: { operator: string; node: string }[] = [];
  const claimWaits = new Map<string, ClaimWait>();
  for (const [operator, pin] of spec.suspend ? [] : pins) {
    const { activeNode, claimNode } = snapshot.seen(operator);
    const from = memory.progress.plan?.moving.find((move) => move.operator === operator)?.from;
    for (const node of new Set([from, activeNode, claimNode])) {
      if (node !== undefined && node !== pin && health.of(node, operator) === 'Dead') lost.push({ operator, node });
    }
    if (claimNode === undefined || claimNode === pin || !health.hasUnattendedClaim(claimNode, operator)) continue;

    // The controller starts a pod on the claim to hand over. If that never runs, the claim is given up like a dead node.
    const last = memory.claimWaits.get(operator);
    const isUnbroken =
      last?.node === claimNode &&
      Math.abs(nowSeconds - last.seenSeconds) < snapshot.intervalSeconds + AGENT_SILENCE_SECONDS;
    const sinceSeconds = isUnbroken ? last.sinceSeconds : nowSeconds;
    const endSeconds = sinceSeconds + failoverAfterSeconds(spec);
    claimWaits.set(operator, { node: claimNode, sinceSeconds, seenSeconds: nowSeconds });
    if (nowSeconds < endSeconds) continue;
    lost.push({ operator, node: claimNode });
    if (isUnbroken && last.seenSeconds >= endSeconds) continue;
    const message = `No pod of "${operator}" has run on ${claimNode} to hand over. Its state is lost, and its unsent events stay on the claim`;
    record(turn, 'Warning', { reason: 'ClaimGivenUp', message });
  }
  memory.claimWaits = claimWaits;
  return lost;
}
