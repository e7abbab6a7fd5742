// Puts an app's status together from the planner's decision, the pods' reports and the rollouts.
import { isManaged, streamId } from '../../api/spec.ts';
import { MAX_DECISIONS, type OperatorStatus, type StreamAppStatus, type StreamStatus } from '../../api/status.ts';
import type { Decision, Note } from '../../policy/decision.ts';
import type { App } from '../app.ts';
import { type Accepted, graphOf } from '../children/accepted.ts';
import { activePod, type PodFacts } from '../agents/pod-facts.ts';
import { streamRoute } from '../agents/routes.ts';
import type { OperatorFacts } from '../observe/observe.ts';
import type { SiteMap } from '../observe/sites.ts';
import type { World } from '../observe/world.ts';
import { conditionsOf, type Health, shorten } from './conditions.ts';
import { blockedNotes, diskLowNote, exhaustedNote, knobNotes, reportedStatus } from './operators.ts';
import { readiness } from './readiness.ts';
import { spoolNote, spoolOf, spoolStatus } from './streams.ts';

export interface Running {
  accepted: Accepted;
  decision: Decision;
  instances: ReadonlyMap<string, OperatorFacts>;
}

export interface StatusInputs {
  generation: number;
  /** Absent while no spec has been accepted. */
  running?: Running;
  stalled: readonly Note[];
  unready?: readonly Note[];
  reconciling?: readonly Note[];
  degraded?: readonly Note[];
  nowSeconds: number;
}

/** The status with a decision's pins, progress and records in it. It is written before any pin is patched. */
export function withDecision(status: StreamAppStatus, decision: Decision, map: SiteMap): StreamAppStatus {
  const { recommendation, progress } = decision.status;
  const records = decision.records.map(({ type, message, ...record }) => ({ ...record, message: shorten(message) }));
  const decisions = [...(status.decisions ?? []), ...records].slice(-MAX_DECISIONS);
  return {
    ...status,
    placement: Object.fromEntries(decision.pins),
    placementSummary: summaryOf([...decision.pins.values()], map),
    recommendation,
    progress,
    decisions: decisions.length > 0 ? decisions : undefined,
  };
}

function summaryOf(nodes: readonly string[], map: SiteMap): string {
  const count = (tier: string): number => nodes.filter((node) => map.nodes.get(node)?.tier === tier).length;
  return `${count('edge')} edge, ${count('cloud')} cloud`;
}

/** The status with its conditions, operators and streams brought up to date. */
export function withFindings(status: StreamAppStatus, world: World, app: App, findings: StatusInputs): StreamAppStatus {
  const { generation, running, nowSeconds } = findings;
  const previous = status.conditions ?? [];
  const finish = (health: Health): StreamAppStatus => ({
    ...status,
    observedGeneration: generation,
    conditions: conditionsOf(health, previous, generation, nowSeconds),
  });
  if (!running) return finish({ stalled: findings.stalled, unready: [], reconciling: [], degraded: [] });

  const { accepted, decision, instances } = running;
  const active = new Map([...instances].map(([name, { pods }]) => [name, activePod(pods)]));
  const hasBeenReady = previous.some(
    (one) => one.type === 'Ready' && one.status === 'True' && one.observedGeneration === generation,
  );
  const moving = new Set(decision.moving.map(({ operator }) => operator));
  const isNodeReady = (name: string): boolean => world.view.nodes.get({ name })?.isReady === true;
  const rollouts = readiness(
    { accepted, instances, rollouts: app.state.rollouts, moving, isNodeReady, hasBeenReady },
    nowSeconds,
  );
  const operators = operatorStatuses(status, running, active);
  const streams = streamStatuses(world, running, active, nowSeconds);
  const managed = accepted.spec.operators.filter(isManaged);
  const nodes = new Set(managed.flatMap(({ name }) => active.get(name)?.pod.node ?? []));
  const exhausted = [...nodes].filter(
    (node) => world.reports.isHeard(node, nowSeconds) && world.reports.node(node)?.report.qos?.exhausted,
  );
  const health = {
    stalled: [...findings.stalled, ...rollouts.stalled],
    isSuspended: accepted.spec.suspend,
    unready: [...(findings.unready ?? []), ...rollouts.unready],
    reconciling: [
      ...decision.reconciling,
      ...(findings.reconciling ?? []),
      ...(decision.reconciling.length > 0 ? [] : rollouts.reconciling),
    ],
    degraded: [
      ...[...active].flatMap(([name, one]) =>
        one?.heard?.report.diskLow ? [diskLowNote(name, one.pod.node ?? '')] : [],
      ),
      ...[...active].flatMap(([name, one]) => blockedNotes(name, one?.heard)),
      ...(findings.degraded ?? []),
      ...decision.degraded,
      ...streams.notes,
      ...exhausted.map(exhaustedNote),
      ...knobNotes(managed, operators),
    ],
  };
  const { measuredLatency, predictedLatency } = decision.status;
  return {
    ...finish(health),
    measuredLatency,
    predictedLatency,
    operators: [...operators.values()],
    streams: streams.statuses,
  };
}

type ActivePods = ReadonlyMap<string, PodFacts | undefined>;

function operatorStatuses(
  status: StreamAppStatus,
  { accepted, decision }: Running,
  active: ActivePods,
): Map<string, OperatorStatus> {
  const byName = (statuses: OperatorStatus[] = []): Map<string, OperatorStatus> =>
    new Map(statuses.map((one) => [one.name, one]));
  const [last, planned] = [byName(status.operators), byName(decision.status.operators)];
  return byName(
    accepted.spec.operators.map((operator) => {
      const { name } = operator;
      return { name, ...planned.get(name), ...reportedStatus(active.get(name)?.heard, last.get(name) ?? {}, operator) };
    }),
  );
}

function streamStatuses(
  { map }: World,
  { accepted, decision }: Running,
  active: ActivePods,
  nowSeconds: number,
): { statuses: StreamStatus[] | undefined; notes: Note[] } {
  const statuses = new Map((decision.status.streams ?? []).map((stream) => [streamId(stream), stream]));
  const notes: Note[] = [];
  const siteOf = (operator: string): string => map.siteOf(decision.pins.get(operator) ?? '');
  for (const route of graphOf(accepted).routes.filter(({ isCarried }) => isCarried)) {
    const { stream } = route;
    const { from, to, carries } = stream;
    const sender = active.get(from);
    const isCutOff = siteOf(from) !== siteOf(to) && sender?.isOutOfTouch === true;
    const spool = sender?.heard && spoolOf(streamRoute(route), sender.heard, isCutOff, nowSeconds);
    if (!spool) continue;
    statuses.set(streamId(stream), { from, to, carries, ...statuses.get(streamId(stream)), ...spoolStatus(spool) });
    notes.push(spoolNote(stream, spool));
  }
  return { statuses: statuses.size > 0 ? [...statuses.values()] : undefined, notes };
}
