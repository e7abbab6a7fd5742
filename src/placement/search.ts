import type { Random } from '../model/random.ts';
import { compareStandings } from '../model/standing.ts';
import type { Assignment, Space } from './space.ts';
import type { Score, State } from './state.ts';

/** Solves a mixed-integer program in CPLEX LP format. It gives the values of the best solution, if it found any. */
export type Solver = (
  program: string,
  timeLimitSeconds: number,
) => { values: ReadonlyMap<string, number>; optimal: boolean } | undefined;

export interface SearchSettings {
  readonly random: Random;
  /** The most iterations. Each algorithm has its own default. */
  readonly budget: number | undefined;
  readonly deploymentHierarchy: boolean;
  /** The constant C of UCB1, for the paper's tree searches. */
  readonly exploration: number | undefined;
  readonly solver: Solver | undefined;
  readonly elapsedSeconds: () => number;
  readonly timeLimitSeconds: number;
}

export interface SearchResult {
  readonly assignment: Assignment;
  readonly iterations: number;
  readonly secondsToBest: number;
  /** Whether no better placement exists. */
  readonly proven?: boolean;
}

export type Search = (space: Space, settings: SearchSettings) => SearchResult;

/** Negative if the first is the better. */
export type Ranking = (a: Score, b: Score) => number;

/** Orders placements by their migrations over `maxMoves`, then by `Standing`, then by fewer migrations. */
export function rankingOf({ maxMoves }: Space): Ranking {
  return (a, b) =>
    Math.max(0, a.moves - maxMoves) - Math.max(0, b.moves - maxMoves) || compareStandings(a, b) || a.moves - b.moves;
}

/** Counts a search's iterations against its limits, and keeps the best placement that it has seen. */
export class Progress implements SearchResult {
  readonly #settings: SearchSettings;
  readonly #ranking: Ranking;
  readonly assignment: Assignment;
  score: Score;
  iterations = 0;
  secondsToBest: number;

  constructor(state: State, settings: SearchSettings, ranking = rankingOf(state.space)) {
    this.#settings = settings;
    this.#ranking = ranking;
    this.assignment = state.at.slice();
    this.score = state.score();
    this.secondsToBest = settings.elapsedSeconds();
  }

  /** Starts an iteration, unless `budget` of them are done or the time is up. */
  advance(budget: number): boolean {
    if (this.iterations >= budget) return false;
    if (this.iterations % 8 === 0 && this.#settings.elapsedSeconds() >= this.#settings.timeLimitSeconds) return false;
    this.iterations++;
    return true;
  }

  /** Keeps the state's placement if it is the best so far, and returns whether it was. */
  offer(state: State): boolean {
    if (this.#ranking(state, this.score) >= 0) return false;
    this.assignment.set(state.at);
    this.score = state.score();
    this.secondsToBest = this.#settings.elapsedSeconds();
    return true;
  }
}
