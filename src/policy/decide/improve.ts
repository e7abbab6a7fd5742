// Each interval: looks for a better placement, and begins it once it has been worth its moves several times in a row.
import type { Recommendation } from '../../api/status.ts';
import { parseSeconds } from '../../api/units.ts';
import type { Evaluation } from '../../model/evaluate.ts';
import { bestCandidate, type Candidate, withoutPassengers } from '../plan/candidate.ts';
import type { Note } from '../decision.ts';
import { guessesIn } from './preconditions.ts';
import { withMoves } from '../state.ts';
import { beginPlan } from '../migrate/migrate.ts';
import { addSetback } from '../migrate/backoff.ts';
import { secondsOf, timeOf } from '../time.ts';
import { record, type Turn } from '../turn.ts';
import { baselineOf } from '../verify/verify.ts';
import { listMoves } from '../messages.ts';
import { type Comparison, gainPercent, type Verdict } from './cost-benefit.ts';

/** How many plans in a row must agree. */
export const PERSISTENCE = { overload: 2, gain: 3, strain: 5 };
/** A recommendation stands until it has lost this many points of gain, or another has twice as many more. */
const RECOMMENDATION_SLACK_PERCENT = 5;

/** Gives the reason why no move begins, if none does. */
export function improve(turn: Turn): Note | undefined {
  const { snapshot, memory, pins } = turn;
  const before = snapshot.evaluate(pins);
  const guesses = guessesIn(snapshot, before);
  if (guesses) return guesses;
  memory.overloadStreak = before.feasible ? 0 : memory.overloadStreak + 1;

  const candidate = bestCandidate(turn, before);
  const { after, migrations, verdict } = candidate;
  memory.best = { migrations, gainPercent: gainOf(candidate) };
  const streak = memory.streak?.reason === verdict.reason ? memory.streak.plans : 0;
  memory.streak = verdict.worthwhile ? { reason: verdict.reason, plans: streak + 1 } : undefined;

  const doubt = verdict.worthwhile ? (guessesIn(snapshot, after) ?? whyUnconfirmed(turn, verdict)) : verdict;
  if (doubt) {
    memory.recommendation = standingRecommendation(turn, before);
    return { reason: doubt.reason, message: doubt.message };
  }
  const obstacle = obstacleTo(turn, candidate);
  if (obstacle) recommend(turn, candidate, obstacle);
  else begin(turn, withoutPassengers(turn, candidate));
  return obstacle;
}

function whyUnconfirmed({ memory }: Turn, { reason }: Verdict): Note | undefined {
  const needed = reason === 'Overload' ? PERSISTENCE.overload : PERSISTENCE[reason === 'Strain' ? 'strain' : 'gain'];
  if ((memory.streak?.plans ?? 0) >= needed) return undefined;
  return { reason: 'Confirming', message: `a better placement must hold for ${needed} plans in a row` };
}

function obstacleTo({ snapshot, memory }: Turn, { verdict, order }: Candidate): Note | undefined {
  const { mode, cooldown } = snapshot.spec.placement;
  const { lastMoveTime, verification } = memory.progress;
  if (mode === 'Recommend') return { reason: 'Recommend', message: 'the mode is Recommend' };
  if (!isUrgent(verdict)) {
    if (verification) return { reason: 'Verifying', message: 'the last plan is still on trial' };
    const restedSeconds = secondsOf(lastMoveTime) + parseSeconds(cooldown);
    if (snapshot.nowSeconds < restedSeconds) {
      return { reason: 'Cooldown', message: `the cooldown lasts until ${timeOf(Math.ceil(restedSeconds))}` };
    }
  }
  if ('blocked' in order) {
    const { operator, to } = order.blocked;
    return { reason: 'NoRoom', message: `no order of the moves leaves room for "${operator}" on ${to}` };
  }
  if (snapshot.observation.moveAllowance > 0) return undefined;
  return { reason: 'MoveLimit', message: 'the cluster has as many moves in flight as it allows' };
}

function isUrgent({ reason }: Verdict): boolean {
  return reason === 'Overload' || reason === 'Strain';
}

function begin(turn: Turn, { verdict, migrations, after, relieved, order }: Candidate): void {
  if ('blocked' in order) return;
  const { verification } = turn.memory.progress;
  // The model would send these operators straight back: it cannot see what drove them off, or it has just been wrong.
  const onTrial = new Set(verification?.migrations.map(({ operator }) => operator));
  const repelled = migrations
    .filter(({ operator }) => relieved.includes(operator) || onTrial.has(operator))
    .map(({ operator, from, to }) => ({ operator, from: to, to: from }));
  if (repelled.length > 0) addSetback(turn, verdict.reason, repelled);
  beginPlan(turn, verdict.reason, order.steps, isUrgent(verdict) ? undefined : baselineOf(turn, after));
  const message = `Moving ${listMoves(migrations)}: ${verdict.message}`;
  record(turn, 'Normal', { reason: verdict.reason, message }, migrations);
}

function recommend(turn: Turn, candidate: Candidate, obstacle: Note): void {
  const { memory } = turn;
  const message = `Not carried out, since ${obstacle.message}`;
  const standing = standingRecommendation(turn, candidate.before);
  if (standing && gainOf(candidate) <= (standing.gainPercent ?? 0) + 2 * RECOMMENDATION_SLACK_PERCENT) {
    memory.recommendation = { ...standing, message };
    return;
  }
  const lean = withoutPassengers(turn, candidate);
  const { migrations, verdict } = lean;
  const isNews = JSON.stringify(memory.recommendation?.migrations) !== JSON.stringify(migrations);
  memory.recommendation = { migrations, gainPercent: Math.round(gainOf(lean)), message };
  if (!isNews || obstacle.reason !== 'Recommend') return;
  const advice = `Recommends moving ${listMoves(migrations)}: ${verdict.message}`;
  record(turn, 'Normal', { reason: 'Recommended', message: advice }, migrations);
}

/** The published recommendation, if it still applies and is about as good as it says. */
function standingRecommendation({ snapshot, memory, pins }: Turn, before: Evaluation): Recommendation | undefined {
  const { recommendation } = memory;
  if (!recommendation?.migrations.every(({ operator, from }) => pins.get(operator) === from)) return undefined;
  const after = snapshot.evaluate(withMoves(pins, recommendation.migrations));
  const holds = gainOf({ before, after }) >= (recommendation.gainPercent ?? 0) - RECOMMENDATION_SLACK_PERCENT;
  const isWanted = memory.streak !== undefined || gainOf({ before, after }) > 0;
  return holds && isWanted && after.standing.overload <= before.standing.overload ? recommendation : undefined;
}

function gainOf({ before, after }: Pick<Comparison, 'before' | 'after'>): number {
  return gainPercent(before.aggregateLatencySeconds, after.aggregateLatencySeconds);
}
