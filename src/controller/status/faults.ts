// What is wrong with an operator's events at present. Pure.
import { describeError } from '../../api/code-error.ts';
import type { Operator, StreamAppSpec } from '../../api/spec.ts';
import type { OperatorStatus } from '../../api/status.ts';
import type { Notice } from '../../kube/events.ts';
import type { Note } from '../../policy/decision.ts';
import { failedPercentOf } from '../agents/failures.ts';
import { podNamesOf } from '../agents/merge.ts';
import type { HeardPod } from '../agents/reports.ts';
import { shorten } from './conditions.ts';

/** The share of its events that an operator may fail on, unless `spec.rollout` names another. */
const MAX_FAILED_PERCENT = 5;
/** An operator with a stream of errors is expected to refuse some of its input. */
const MAX_ROUTED_PERCENT = 50;

/** A new process takes about this long to start, and then to report that it is blocked. */
const UNPROVEN_SECONDS = 30;

const BLOCKED_REASONS = new Set(['SourceDisconnected', 'SinkFailing', 'OperatorBlocked']);

export interface FaultFacts {
  heard: HeardPod | undefined;
  /** The node of its active pod, if nothing is heard from there. */
  silentNode?: string | undefined;
  /** Its node's agent has reported lately. */
  isNodeHeard?: boolean;
  /** As last written. */
  last: OperatorStatus | undefined;
}

export function faultOf(spec: StreamAppSpec, operator: Operator, facts: FaultFacts): Note | undefined {
  const { heard, silentNode, isNodeHeard, last } = facts;
  if (spec.suspend) return undefined;
  if (silentNode !== undefined) {
    const message = `node ${silentNode} has gone silent: it is down or cut off, or its agent has stopped`;
    return { reason: 'NodeSilent', message };
  }
  // A new leader has heard nothing yet, which is no sign of recovery.
  if (!heard) return isNodeHeard && last?.fault?.reason === 'NodeSilent' ? undefined : last?.fault;
  const { blockedBy } = heard.report;
  if (blockedBy !== undefined) return blockedFault(operator, blockedBy);
  if (isFailing(spec, operator.name, heard, last)) return failingFault(operator, heard);
  return BLOCKED_REASONS.has(last?.fault?.reason ?? '') && isUnproven(heard) ? last?.fault : undefined;
}

/** A restart or a hand-over is no recovery, until an event has passed or the new process has had time to be blocked. */
function isUnproven({ report: { uptimeSeconds, counters } }: HeardPod): boolean {
  return uptimeSeconds < UNPROVEN_SECONDS && counters.received + counters.emitted === 0;
}

/** With hysteresis: once failing, it is so until the share has halved. */
export function isFailing(
  { rollout, streams }: StreamAppSpec,
  operator: string,
  { report, failures }: HeardPod,
  last: OperatorStatus | undefined,
): boolean {
  const wasFailing = last?.fault?.reason === 'EventsFailing' && last.pod === podNamesOf(report)[0];
  const percent = failedPercentOf(failures);
  if (percent === undefined) return wasFailing;
  const isRouted = streams.some(({ from, carries }) => from === operator && carries === 'Errors');
  const most = Math.max(rollout?.maxFailedPercent ?? MAX_FAILED_PERCENT, isRouted ? MAX_ROUTED_PERCENT : 0);
  return percent === 100 || percent > (wasFailing ? most / 2 : most);
}

function blockedFault({ name, source, sink }: Operator, cause: string): Note {
  if (source) return { reason: 'SourceDisconnected', message: `"${name}" takes in no events: ${cause}` };
  if (sink) return { reason: 'SinkFailing', message: `"${name}" delivers no events: ${cause}` };
  return { reason: 'OperatorBlocked', message: `"${name}" is blocked: ${cause}` };
}

/** It has no exact figure, since each change of a message is a write. */
function failingFault({ name }: Operator, { report, failures }: HeardPod): Note {
  const percent = failedPercentOf(failures) ?? 0;
  const share = percent === 100 ? 'all' : percent > 50 ? 'most' : 'some';
  const cause = report.lastError ? `: ${describeError(report.lastError)}` : '';
  return { reason: 'EventsFailing', message: shorten(`"${name}" fails on ${share} of its latest events${cause}`) };
}

/** The faults of some operators. Those on one silent node have one between them. */
export function faultNotes(operators: readonly OperatorStatus[] = []): Note[] {
  return [...new Map(operators.flatMap(({ fault }) => (fault ? [[fault.message, fault] as const] : []))).values()];
}

/** An Event for each fault that has appeared, whether or not `Degraded` gives it as its reason, and one when all have gone. */
export function faultNotices(before: readonly OperatorStatus[] = [], after: readonly OperatorStatus[] = []): Notice[] {
  const reasons = new Map(before.map(({ name, fault }) => [name, fault?.reason]));
  const appeared = faultNotes(after.filter(({ name, fault }) => fault?.reason !== reasons.get(name)));
  const ended = new Set(faultNotes(before).map(({ reason }) => reason));
  if (ended.size === 0 || after.some(({ fault }) => fault))
    return appeared.map((note) => ({ type: 'Warning', ...note }));
  return [{ type: 'Normal', reason: 'FaultsCleared', message: `no longer holds: ${[...ended].join(', ')}` }];
}
