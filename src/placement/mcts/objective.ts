import type { Random } from '../../model/random.ts';
import { compareStandings, EPSILON } from '../../model/standing.ts';
import { type Ranking, rankingOf } from '../search.ts';
import type { Space } from '../space.ts';
import type { Score, State } from '../state.ts';
import { TUNING } from './tuning.ts';

/** The objective of one search tree: which placements it admits, and how it rewards and ranks them. */
export interface Objective {
  /** Whether a placement may join the tree at all. */
  admits(state: State): boolean;
  /** The MCTS reward: `ranking`, approximated by one number so that UCT can average it. */
  reward(score: Score): number;
  /** The exact order, by which the result is chosen. */
  readonly ranking: Ranking;
  /** Draws the penalty on a migration for one action, as a share of the placement's cost. */
  drawMoveShare(random: Random): number;
}

/** A penalty on migrations that is too small to outweigh any gain, and only breaks ties. */
const TIE_BREAK_SHARE = 1e-8;

/**
 * Seeks the best `Standing`. A low `latenessWeight` lets the search pass through placements that miss a latency target,
 * on its way to better ones.
 */
export function bestStanding(space: Space, latenessWeight: number): Objective {
  const isCapped = space.maxMoves < space.movable.length;
  const floor = EPSILON + TUNING.chargeFloor * space.mostCharge;
  return {
    admits: ({ moves }) => moves <= space.maxMoves,
    reward: ({ overload, displaced, lateness, costSeconds, moves }) =>
      -Math.log(Math.max(costSeconds, 0) + floor) -
      (lateness > 0 ? latenessWeight * (Math.log1p(lateness) + 0.01) : 0) -
      1e4 * displaced -
      (overload > EPSILON ? 1e7 + Math.round(1e6 * overload) : 0) -
      1e15 * Math.max(0, moves - space.maxMoves),
    ranking: rankingOf(space),
    drawMoveShare: (random) => (isCapped ? random.logUniform(1e-4, 0.1) : TIE_BREAK_SHARE),
  };
}

/** Seeks the fewest migrations among the placements whose cost is within `tolerance`, a share, of that of `best`. */
export function fewestMovesNear(best: State, tolerance: number, start: Score): Objective {
  const { overload, displaced, lateness, costSeconds } = best.score();
  // The tolerance must not make the sinks miss their targets by more than they did at the start.
  const maxLateness = Math.max(lateness, start.lateness) + EPSILON;
  const slack = 1 + Math.max(tolerance, EPSILON);
  const bounds = best.space.targets.map((target) => {
    const latency = best.latencyFor(target);
    return { target, seconds: latency > target.seconds ? latency * slack : target.seconds };
  });
  const isNear = (score: Score): boolean =>
    score.overload <= overload + EPSILON &&
    score.displaced <= displaced &&
    score.lateness <= maxLateness &&
    score.costSeconds <= costSeconds * slack;
  const spent = (score: Score): number => (score.costSeconds - costSeconds) / (costSeconds * (slack - 1) + EPSILON);
  return {
    admits: (state) => isNear(state) && bounds.every(({ target, seconds }) => state.latencyFor(target) <= seconds),
    // Unused tolerance may save another migration later, so all of it is rewarded like 0.9 of one.
    reward: (score) => (isNear(score) ? -0.01 * (score.moves + 0.9 * spent(score)) : -1e3 - score.overload),
    ranking: (a, b) => a.moves - b.moves || compareStandings(a, b),
    drawMoveShare: (random) => (slack - 1) * random.logUniform(0.02, 1),
  };
}
