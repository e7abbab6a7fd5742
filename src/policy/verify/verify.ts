// The model is optimistic, so each plan that was made for a gain is checked against measured latency.
import type { Baseline, Verification } from '../../api/progress.ts';
import { formatSeconds, parseSeconds, significant } from '../../api/units.ts';
import { sum, valueOf } from '../../model/estimators.ts';
import type { Evaluation } from '../../model/evaluate.ts';
import { rollBack } from '../migrate/migrate.ts';
import { disturb } from '../estimate/estimate.ts';
import { addSetback } from '../migrate/backoff.ts';
import { secondsOf } from '../time.ts';
import { record, type Turn } from '../turn.ts';
import { listMoves } from '../messages.ts';

/** Clearly worse is worse by this factor, and by this much besides. */
const WORSE = { factor: 1.25, seconds: 0.002 };
/** If the load has grown by more than this factor, the two latencies cannot be compared. */
const COMPARABLE_LOAD = 1.5;
/** Latency is watched for this many intervals before each judgement. */
const TRIAL_INTERVALS = 2;
/** A plan that cannot be judged for this many intervals, and `LEAST_WAIT_SECONDS`, is let stand. */
const MOST_INTERVALS = 20;
const LEAST_WAIT_SECONDS = 120;

interface Outcome {
  beforeSeconds: number;
  /** What would be no disappointment: a plan may slow one sink down on purpose. */
  acceptedSeconds: number;
  nowSeconds: number;
  targetSeconds: number;
}

export function baselineOf(turn: Turn, after: Evaluation): Baseline | undefined {
  const sinks = after.sinks.flatMap(({ name, seconds }) => {
    const measured = valueOf(turn.memory.measurements.get(name)?.latency?.steady);
    if (measured === undefined || !Number.isFinite(seconds)) return [];
    return [{ name, measuredLatency: formatSeconds(measured), predictedLatency: formatSeconds(seconds) }];
  });
  return sinks.length > 0 ? { sinks, rate: significant(offeredRate(turn)) } : undefined;
}

/** A plan is taken back only when two trials in a row, with no sample in common, find it clearly worse. */
export function verify(turn: Turn, isSure: boolean): void {
  const { snapshot, memory } = turn;
  const { verification } = memory.progress;
  if (!verification) return;
  const startSeconds = Math.max(secondsOf(verification.startTime), memory.startedSeconds ?? -Infinity);
  const watchedSeconds = snapshot.nowSeconds - Math.max(startSeconds, memory.calmSinceSeconds);
  const outcomes = outcomesOf(turn, verification.baseline);
  const isStuck =
    outcomes.length === 0 && [...memory.measurements.values()].some(({ backlog }) => backlog === 'Growing');
  if (!isSure || watchedSeconds < TRIAL_INTERVALS * snapshot.intervalSeconds || (outcomes.length === 0 && !isStuck)) {
    const isOverdue =
      snapshot.nowSeconds > startSeconds + Math.max(LEAST_WAIT_SECONDS, MOST_INTERVALS * snapshot.intervalSeconds);
    if (isOverdue) conclude(turn, 'Unverified', 'No latency could be measured, so the plan stands');
    return;
  }

  const total = (figure: keyof Outcome): number => sum(outcomes.map((outcome) => outcome[figure]));
  const change = isStuck
    ? 'Events have stopped reaching the sinks'
    : `Measured latency went from ${formatSeconds(total('beforeSeconds'))} to ${formatSeconds(total('nowSeconds'))}`;
  const isWorse =
    isStuck ||
    isClearlyAbove(total('nowSeconds'), total('acceptedSeconds')) ||
    outcomes.some(
      (sink) => sink.nowSeconds > sink.targetSeconds && isClearlyAbove(sink.nowSeconds, sink.acceptedSeconds),
    );
  if (!isWorse) {
    if (memory.overloadStreak === 0 || memory.overloadStreak > TRIAL_INTERVALS) conclude(turn, 'Verified', change);
  } else if (offeredRate(turn) > COMPARABLE_LOAD * verification.baseline.rate) {
    conclude(turn, 'Unverified', `${change}, but the load has grown, so the plan stands`);
  } else if (memory.doubted) {
    takeBack(turn, verification, change);
  } else {
    memory.doubted = true;
    disturb(memory, snapshot.nowSeconds);
  }
}

function outcomesOf({ snapshot, memory }: Turn, { sinks }: Baseline): Outcome[] {
  return sinks.flatMap(({ name, measuredLatency, predictedLatency }) => {
    const nowSeconds = valueOf(memory.measurements.get(name)?.latency?.recent);
    if (nowSeconds === undefined) return [];
    const beforeSeconds = parseSeconds(measuredLatency);
    const acceptedSeconds = Math.max(beforeSeconds, parseSeconds(predictedLatency));
    const targetSeconds = snapshot.problem.pipeline.operators[snapshot.indexOf(name)]?.latencyTargetSeconds ?? Infinity;
    return [{ beforeSeconds, acceptedSeconds, nowSeconds, targetSeconds }];
  });
}

function isClearlyAbove(seconds: number, referenceSeconds: number): boolean {
  return seconds > WORSE.factor * referenceSeconds + WORSE.seconds;
}

function offeredRate({ snapshot }: Turn): number {
  const sources = snapshot.problem.pipeline.operators.filter(({ isSource }) => isSource);
  return sum(sources.map(({ profile }) => profile.eventsPerSecond ?? 0));
}

function takeBack(turn: Turn, { migrations }: Verification, change: string): void {
  const { mode } = turn.snapshot.spec.placement;
  const retryTime = addSetback(turn, 'WorseLatency', migrations);
  const back = mode === 'Migrate' ? rollBack(turn, migrations) : [];
  if (back.length === 0) {
    const obstacle = mode === 'Migrate' ? 'the old nodes cannot take the operators back' : `the mode is ${mode}`;
    conclude(turn, 'WorseLatency', `${change}, but ${obstacle}`);
    return;
  }
  const message = `${change}. Moving back ${listMoves(back)}; the plan is not tried again before ${retryTime}`;
  record(turn, 'Warning', { reason: 'RolledBack', message }, back);
}

function conclude(turn: Turn, reason: 'Verified' | 'Unverified' | 'WorseLatency', message: string): void {
  const { verification, ...rest } = turn.memory.progress;
  turn.memory.progress = rest;
  turn.memory.doubted = false;
  record(turn, reason === 'WorseLatency' ? 'Warning' : 'Normal', { reason, message }, verification?.migrations);
}
