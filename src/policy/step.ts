import { failoverAfterSeconds, streamId } from '../api/spec.ts';
import { valueOf } from '../model/estimators.ts';
import type { Evaluation } from '../model/evaluate.ts';
import { plan } from '../placement/plan.ts';
import { claimsOf } from './report/claims.ts';
import type { Assessment, ControlStatus, Decision, Note } from './decision.ts';
import { whyUnsure } from './decide/preconditions.ts';
import { refreshFigures } from './report/status-metrics.ts';
import { settleHomes } from './observe/home.ts';
import { failover } from './decide/failover.ts';
import { improve } from './decide/improve.ts';
import type { PolicyState } from './state.ts';
import { advancePlan } from './migrate/migrate.ts';
import { degradedNotes, reconcilingNotes } from './report/conditions.ts';
import type { Observation } from './observe/observation.ts';
import { nodeWaits } from './report/failover-waits.ts';
import { absorb, observedPins } from './estimate/estimate.ts';
import { repair } from './decide/repair.ts';
import { Snapshot } from './estimate/snapshot.ts';
import { forgetOldSetbacks } from './migrate/backoff.ts';
import type { Planner } from './plan/planner.ts';
import type { Turn } from './turn.ts';
import { verify } from './verify/verify.ts';

/** While a plan is under way its deadlines are looked at this often. */
const MOVING_POLL_SECONDS = 2;
/** A timer may fire a little early. */
const EARLY_SECONDS = 0.05;

/**
 * Decides what one app should do now. It changes none of its arguments, and may be called at any time: it searches
 * only once an interval, or for an operator that needs a node. `planner` can give the search a clock or a solver.
 */
export function step(
  old: PolicyState,
  observation: Observation,
  nowSeconds: number,
  planner: Planner = plan,
): Decision {
  const pins = observedPins(observation, old);
  const memory = absorb(old, observation, pins, nowSeconds);
  const snapshot = new Snapshot(observation, memory, pins, nowSeconds);
  const dueSeconds = memory.lastPlanSeconds + snapshot.intervalSeconds;
  const isDue = nowSeconds + EARLY_SECONDS >= dueSeconds || nowSeconds < memory.lastPlanSeconds;
  if (isDue) memory.lastPlanSeconds = nowSeconds;
  const turn: Turn = { snapshot, planner, isDue, memory, pins, records: [], degraded: [] };

  forgetOldSetbacks(turn);
  advancePlan(turn);
  repair(turn);
  memory.holding = reconsider(turn);
  settleHomes(turn);
  return decisionOf(turn, old);
}

/** Judges the last plan and looks for the next. Gives the reason why no move begins, if none does. */
function reconsider(turn: Turn): Note | undefined {
  const { snapshot, memory, isDue } = turn;
  if (memory.progress.plan) return undefined;
  if (snapshot.spec.suspend) {
    Object.assign(memory, { streak: undefined, overloadStreak: 0, recommendation: undefined, best: undefined });
    return { reason: 'Suspended', message: 'the app is suspended' };
  }
  const unsure = turn.stalled ?? whyUnsure(turn);
  const isSure = unsure === undefined;
  if (isDue) verify(turn, isSure);
  if (turn.memory.progress.plan) return undefined;
  if (snapshot.spec.placement.mode === 'Hold') {
    Object.assign(memory, { streak: undefined, overloadStreak: 0, recommendation: undefined, best: undefined });
    return { reason: 'Hold', message: 'the mode is Hold' };
  }
  if (unsure) {
    memory.streak = undefined;
    return unsure;
  }
  if (isDue) return improve(turn);
  return memory.holding ?? { reason: 'Measuring', message: 'waiting for the next plan' };
}

function decisionOf(turn: Turn, old: PolicyState): Decision {
  const { snapshot, memory, pins, records, stalled } = turn;
  const lost = failover(turn);
  const present = snapshot.evaluate(pins);
  const degraded = degradedNotes(turn, present);
  const hasMoved = [...pins].some(([operator, node]) => (old.pins.get(operator) ?? node) !== node);
  refreshFigures(turn, present, hasMoved || records.length > 0, hasMoved);
  if (hasMoved) Object.assign(memory, { best: undefined, overloadStreak: 0 });
  memory.pins = pins;
  memory.hopOverheadSeconds = snapshot.cluster.hopOverheadSeconds;
  return {
    state: memory,
    pins,
    stalled,
    lost,
    records,
    status: statusOf(turn),
    degraded,
    reconciling: reconcilingNotes(turn),
    holding: memory.holding,
    claims: claimsOf(turn, present),
    moving: memory.progress.plan?.moving ?? [],
    nextStepSeconds: nextStepSeconds(turn),
    evaluation: pins.size === snapshot.spec.operators.length ? assess(turn, present) : undefined,
  };
}

function statusOf(turn: Turn): ControlStatus {
  const { snapshot, memory } = turn;
  const { figures, homes, recommendation } = memory;
  const waitingFor = nodeWaits(turn);
  const progress = { ...memory.progress, ...(waitingFor.length > 0 && { waitingFor }) };
  const operators = new Map(figures.operators.map((operator) => [operator.name, operator]));
  const streams = new Map(figures.streams.map((stream) => [streamId(stream), stream]));
  return {
    ...figures,
    operators: snapshot.spec.operators.map(({ name }) => {
      const { site, digest } = homes.get(name) ?? {};
      return { name, ...operators.get(name), homeSite: site, homePlacement: digest };
    }),
    streams: snapshot.spec.streams.flatMap((stream) => streams.get(streamId(stream)) ?? []),
    recommendation,
    progress: Object.keys(progress).length > 0 ? progress : undefined,
  };
}

function nextStepSeconds({ snapshot, memory, pins }: Turn): number {
  const { nowSeconds, intervalSeconds, health } = snapshot;
  const deadlines = [
    ...[...pins].flatMap(([operator, node]) => [health.failoverSeconds(node), health.failoverSeconds(node, operator)]),
    ...[...memory.claimWaits.values()].map(({ sinceSeconds }) => sinceSeconds + failoverAfterSeconds(snapshot.spec)),
  ].map((seconds) => seconds - nowSeconds);
  return Math.min(
    memory.lastPlanSeconds + intervalSeconds - nowSeconds,
    memory.progress.plan ? MOVING_POLL_SECONDS : Infinity,
    ...deadlines.filter((seconds) => seconds > 0),
  );
}

function assess({ memory }: Turn, present: Evaluation): Assessment {
  return {
    aggregateLatencySeconds: present.aggregateLatencySeconds,
    sinks: present.sinks.map(({ name, seconds, targetSeconds }) => ({
      name,
      predictedSeconds: seconds,
      measuredSeconds: valueOf(memory.measurements.get(name)?.latency?.recent),
      targetSeconds,
    })),
  };
}
