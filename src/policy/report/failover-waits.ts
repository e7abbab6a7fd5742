// What the status says of a failover that is being put off: which disks are waited for, and until when.
import type { NodeWait } from '../../api/progress.ts';
import { failoverAfterSeconds } from '../../api/spec.ts';
import type { Note } from '../decision.ts';
import type { Snapshot } from '../estimate/snapshot.ts';
import { listNames } from '../messages.ts';
import { timeOf } from '../time.ts';
import type { Turn } from '../turn.ts';

/** One entry for each node and deadline. A node that a move is leaving may still hold the operator's log. */
export function nodeWaits({ snapshot, memory, pins }: Turn): NodeWait[] {
  const { health, spec, nowSeconds } = snapshot;
  if (spec.suspend) return [];
  const waits = new Map<string, NodeWait>();
  const add = (operator: string, node: string, reason: string, endSeconds: number): void => {
    const end = Number.isFinite(endSeconds) ? { failoverTime: timeOf(Math.ceil(endSeconds)) } : {};
    const key = JSON.stringify([node, end]);
    waits.set(key, { node, reason, operators: [...(waits.get(key)?.operators ?? []), operator], ...end });
  };
  for (const [operator, pin] of pins) {
    if (!snapshot.needsPod(operator)) continue;
    const from = memory.progress.plan?.moving.find((move) => move.operator === operator)?.from ?? pin;
    for (const node of new Set([from, snapshot.seen(operator).claimNode ?? pin, pin])) {
      if (!health.isAwaited(node, node === pin ? undefined : operator)) continue;
      const reason = health.of(node) === 'CutOff' ? 'SiteCutOff' : 'NodeNotReady';
      add(operator, node, reason, health.failoverSeconds(node));
    }
  }
  for (const [operator, { node, sinceSeconds }] of memory.claimWaits) {
    const endSeconds = sinceSeconds + failoverAfterSeconds(spec);
    if (nowSeconds < endSeconds) add(operator, node, 'WaitingForClaim', endSeconds);
  }
  return [...waits.values()];
}

export function notReadyMessage({ observation }: Snapshot, node: string, waits: readonly NodeWait[]): string {
  const fault = `node ${node} is not Ready`;
  const wait = waits.find((other) => other.node === node);
  if (!wait) return fault;
  const names = listNames(wait.operators);
  if (wait.failoverTime !== undefined) {
    return `${fault}; it is waited for until ${wait.failoverTime} (spec.failover.after), since it may hold the state and unsent events of ${names}`;
  }
  const why = observation.cluster.notReady.get(node)?.agentReports
    ? 'its agent reports'
    : 'no node of its site is Ready';
  return `${fault}; it keeps ${names} for as long as ${why}`;
}

export function claimNotes(waits: readonly NodeWait[]): Note[] {
  return waits
    .filter(({ reason }) => reason === 'WaitingForClaim')
    .map(({ reason, node, operators, failoverTime = '' }) => ({
      reason,
      message: `${listNames(operators)} is leaving ${node}, but no pod runs there to hand over what its claim holds; one is waited for until ${failoverTime} (spec.failover.after)`,
    }));
}
