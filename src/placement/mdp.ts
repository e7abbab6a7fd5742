// The paper's decision process (section IV-A). Each level decides one operator, an action is a node, and the operators
// not yet decided stay where they are, so every state is a whole placement.
import type { Random } from '../model/random.ts';
import { deploymentHierarchy } from './hierarchy.ts';
import { Progress, type SearchSettings } from './search.ts';
import type { Assignment, Space } from './space.ts';
import { startingState } from './start.ts';
import type { State } from './state.ts';

/** The paper's budget. */
export const SIMULATIONS = 10_000;

/** The constants C that the paper's authors tried, keeping the best. */
export const EXPLORATIONS = [0.0001, 0.001, 0.05] as const;

const INFEASIBLE_REWARD = -0.1;

/** The Markov decision process that the paper's four searches share. It also keeps their budget and best placement. */
export class Mdp {
  readonly progress: Progress;
  /** The number of levels. */
  readonly depth: number;
  readonly #state: State;
  readonly #start: Assignment;
  readonly #operators: readonly number[];
  readonly #startSeconds: number;
  readonly #budget: number;

  constructor(space: Space, settings: SearchSettings) {
    this.#state = startingState(space);
    this.#start = this.#state.at.slice();
    const order = settings.deploymentHierarchy ? deploymentHierarchy(this.#state) : space.flow.graph.order;
    this.#operators = order.filter((operator) => space.domains[operator]!.length > 1);
    this.#startSeconds = this.#seconds();
    this.#budget = this.#operators.length > 0 ? (settings.budget ?? SIMULATIONS) : 0;
    this.depth = this.#operators.length;
    this.progress = new Progress(this.#state, settings);
  }

  /** Starts a simulation from the first state, unless the budget is spent. */
  advance(): boolean {
    this.#state.load(this.#start);
    return this.progress.advance(this.#budget);
  }

  actionCount(level: number): number {
    return level < this.depth ? this.#state.space.domains[this.#operators[level]!]!.length : 0;
  }

  take(level: number, action: number): void {
    const operator = this.#operators[level]!;
    this.#state.move(operator, this.#state.space.domains[operator]![action]!);
  }

  /** Eq. 9 as a share of the starting latency. The state also becomes a candidate for the answer. */
  reward(): number {
    const state = this.#state;
    this.progress.offer(state);
    if (!state.feasible || state.moves > state.space.maxMoves) return INFEASIBLE_REWARD;
    return this.#startSeconds > 0 ? 1 - this.#seconds() / this.#startSeconds : 0;
  }

  /** The aggregate latency, raised for what the paper does not have: locality and targets. */
  #seconds(): number {
    const { costSeconds, displaced, lateness } = this.#state;
    return costSeconds * (1 + displaced + lateness);
  }
}

/** A node of the search tree: a state of the MDP that has been visited. */
export class TreeNode {
  readonly parent: TreeNode | undefined;
  readonly action: number;
  readonly level: number;
  readonly children: TreeNode[] = [];
  visits = 0;
  /** The mean return. */
  value = 0;
  readonly #actionCount: number;
  /** A lazy Fisher-Yates shuffle of the untried actions. Only the swapped positions are stored. */
  #swaps: Map<number, number> | undefined;

  constructor(mdp: Mdp, parent?: TreeNode, action = -1) {
    this.parent = parent;
    this.action = action;
    this.level = parent ? parent.level + 1 : 0;
    this.#actionCount = mdp.actionCount(this.level);
  }

  get hasUntried(): boolean {
    return this.children.length < this.#actionCount;
  }

  /** Expansion: takes a random untried action and adds its child. `mdp` must be in this node's state. */
  expand(mdp: Mdp, random: Random): TreeNode {
    const swaps = (this.#swaps ??= new Map<number, number>());
    const untried = this.#actionCount - this.children.length;
    const index = random.below(untried);
    const child = new TreeNode(mdp, this, swaps.get(index) ?? index);
    swaps.set(index, swaps.get(untried - 1) ?? untried - 1);
    this.children.push(child);
    mdp.take(this.level, child.action);
    return child;
  }

  /** Eq. 2: takes the tried action with the highest upper bound, and returns the child that it leads to. */
  descend(mdp: Mdp, exploration: number): TreeNode {
    let best = this.children[0]!;
    let highest = -Infinity;
    for (const child of this.children) {
      const bound = child.upperBound(exploration);
      if (bound > highest) [best, highest] = [child, bound];
    }
    mdp.take(this.level, best.action);
    return best;
  }

  record(result: number): void {
    this.value += (result - this.value) / ++this.visits;
  }

  /** Eq. 1. */
  upperBound(exploration: number): number {
    return this.value + exploration * Math.sqrt((2 * Math.log((this.parent ?? this).visits)) / this.visits);
  }
}
