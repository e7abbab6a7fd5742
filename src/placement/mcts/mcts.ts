// The default search: MCTS-Best-UCT with actions that move groups, and rollouts that repair and improve.
//
// It has three phases. Several short restarts grow from the starting placement, under different random perturbations. A
// longer tree grows from the best of them, with crossover from the others. A last tree looks for the fewest migrations
// that come within a tolerance of that result.
import { type SearchResult, Progress, type Search, type SearchSettings } from '../search.ts';
import { type Assignment, NOWHERE, type Space } from '../space.ts';
import { startingState } from '../start.ts';
import { State } from '../state.ts';
import { bestStanding, fewestMovesNear, type Objective } from './objective.ts';
import { Actions } from './actions.ts';
import { MAX_CANDIDATE_SITES } from './candidates.ts';
import { bestUct, Tree, type TreeNode, type TreePolicy } from './tree.ts';
import { TUNING } from './tuning.ts';

/** Plans this close to the best count as equal, and the one with the fewest moves wins. */
export const TOLERANCE = 0.001;

/** Iterations between full recomputations of the incremental score, which clear its rounding errors. */
const REFRESH_INTERVAL = 64;

export const mcts: Search = (space, settings) => mctsBy(bestUct, space, settings);

/** The search with another tree policy, for the benchmark to say what its own adds. */
export function mctsBy(policy: TreePolicy, space: Space, settings: SearchSettings): SearchResult {
  const state = startingState(space);
  if (space.movable.length === 0) return new Progress(state, settings);
  const budget = settings.budget ?? defaultBudget(space);
  const trimBudget = Math.floor(budget * TUNING.trimShare);
  const search = new TreeSearch(
    state,
    {
      ...settings,
      timeLimitSeconds: settings.timeLimitSeconds * (1 - TUNING.trimShare),
    },
    policy,
  );
  search.findBest(budget - trimBudget);
  const { assignment, iterations, secondsToBest } = search.progress;
  state.load(assignment);
  const trimmed = fewestMoves(state, { ...settings, budget: trimBudget }, TOLERANCE);
  return { assignment: trimmed.assignment, iterations: iterations + trimmed.iterations, secondsToBest };
}

/** Looks for the fewest migrations whose cost is within `tolerance`, a share, of the placement in `state`. */
export function fewestMoves(state: State, settings: SearchSettings, tolerance: number): SearchResult {
  const search = new TreeSearch(state, settings);
  const budget = settings.budget ?? defaultBudget(state.space) * TUNING.trimShare;
  const assignment = state.moves > 0 ? search.trim(budget, tolerance) : state.at;
  return { assignment, iterations: search.progress.iterations, secondsToBest: settings.elapsedSeconds() };
}

function defaultBudget({ movable, siteCount }: Space): number {
  const wanted = Math.max(TUNING.minIterations, TUNING.iterationsPerPair * movable.length ** 2);
  const most = Math.min(TUNING.maxIterations, TUNING.maxSiteIterations / Math.min(siteCount, MAX_CANDIDATE_SITES));
  return Math.round(Math.min(wanted, most));
}

class TreeSearch {
  readonly progress: Progress;
  readonly #state: State;
  readonly #actions: Actions;
  readonly #select: (tree: Tree) => TreeNode;

  constructor(state: State, settings: SearchSettings, policy = bestUct) {
    this.progress = new Progress(state, settings);
    this.#state = state;
    this.#actions = new Actions(state, settings.random);
    this.#select = (tree) => policy(tree, settings.random);
  }

  findBest(budget: number): void {
    const state = this.#state;
    const start = state.at.slice();
    const lenient = bestStanding(state.space, 10);
    const results: Assignment[] = [];
    for (let restart = 0; restart < TUNING.restarts; restart++) {
      const until = Math.ceil((budget * TUNING.restartShare * (restart + 1)) / TUNING.restarts);
      if (!this.progress.advance(until)) continue;
      state.load(start);
      this.#actions.rebuild(lenient, restart > 0);
      this.#actions.repair(0);
      this.progress.offer(state);
      if (!lenient.admits(state)) state.load(start);
      results.push(this.#grow(lenient, until, []));
    }
    state.load(this.progress.assignment);
    this.#grow(bestStanding(state.space, 1000), budget, [start, ...results]);
  }

  trim(budget: number, tolerance: number): Assignment {
    const state = this.#state;
    const best = state.at.slice();
    const start = state.space.start.map((node, operator) => (node === NOWHERE ? best[operator]! : node));
    const unmoved = new State(state.space, start);
    const objective = fewestMovesNear(state, tolerance, unmoved);
    if (objective.admits(unmoved)) return start;
    state.load(this.#grow(objective, budget, [start]));
    // A greedy pass undoes each migration that is not needed, in case the budget ran out before the tree found it.
    for (let moves = Infinity; state.moves < moves;) {
      moves = state.moves;
      for (const operator of state.space.movable) {
        const node = state.at[operator]!;
        state.move(operator, start[operator]!);
        if (!objective.admits(state)) state.move(operator, node);
      }
    }
    return state.at;
  }

  /** Algorithm 1 of the paper, from the present state, until the count of iterations reaches `until`. */
  #grow(objective: Objective, until: number, donors: readonly Assignment[]): Assignment {
    const state = this.#state;
    const tree = new Tree(state, objective);
    while (this.progress.advance(until)) {
      const chosen = this.#select(tree);
      state.load(chosen.assignment);
      if (this.progress.iterations % REFRESH_INTERVAL === 0) state.refresh();
      this.#actions.act(objective, donors);
      this.#rollOut(chosen, objective);
      tree.record(chosen, state);
      this.progress.offer(state);
    }
    return tree.best.assignment;
  }

  /** Repairs overload and then runs local search, each only if the placement is close enough to its parent's reward. */
  #rollOut({ assignment, score, reward }: TreeNode, objective: Objective): void {
    const state = this.#state;
    if (
      !state.feasible &&
      objective.reward({ ...state.score(), overload: score.overload }) > reward - TUNING.repairMargin
    ) {
      this.#actions.repair(score.overload);
    }
    if (objective.reward(state) > reward - TUNING.localSearchMargin) this.#actions.localSearch(assignment, objective);
  }
}
