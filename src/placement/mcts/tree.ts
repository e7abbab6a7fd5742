import type { Random } from '../../model/random.ts';
import { Heap } from '../heap.ts';
import type { Assignment } from '../space.ts';
import type { Score, State } from '../state.ts';
import type { Objective } from './objective.ts';
import { TUNING } from './tuning.ts';

export interface TreeNode {
  readonly parent: TreeNode | undefined;
  readonly assignment: Assignment;
  readonly score: Score;
  readonly reward: number;
  visits: number;
  /** The sum, over its visits, of how far the simulation's reward was above its own. */
  gain: number;
}

/** Chooses the node to expand. */
export type TreePolicy = (tree: Tree, random: Random) => TreeNode;

/** MCTS-Best-UCT: the node of highest UCT, wherever it is. */
export const bestUct: TreePolicy = (tree) => tree.highestUct;

/** Bounds the memory of a long search. Past it, only a new best is added. */
const MAX_NODES = 20_000;

/** The tree of MCTS-Best-UCT. Every node is a whole placement, stores its UCT value, and has actions left to try. */
export class Tree {
  best: TreeNode;
  readonly nodes: TreeNode[] = [];
  readonly #objective: Objective;
  readonly #root: TreeNode;
  readonly #byUct = new Heap<TreeNode>();
  /** Placements that differ only by a swap of equal nodes have equal rewards, and count as one. */
  readonly #rewards = new Set<number>();

  constructor(state: State, objective: Objective) {
    this.#objective = objective;
    this.best = this.#root = this.#nodeOf(state, undefined, objective.reward(state));
    this.#byUct.set(this.#root, 0);
  }

  get highestUct(): TreeNode {
    return this.#byUct.top!;
  }

  /** Takes the result of a simulation from `parent`: adds it as a child, if it is new, and backs its reward up. */
  record(parent: TreeNode, state: State): void {
    const objective = this.#objective;
    let leaf = parent;
    if (objective.admits(state)) {
      const reward = objective.reward(state);
      const isBest = objective.ranking(state, this.best.score) < 0;
      if (isBest || (this.#rewards.size < MAX_NODES && !this.#rewards.has(keyOf(reward)))) {
        leaf = this.#nodeOf(state, parent, reward);
      }
      if (isBest) this.best = leaf;
    }
    const spread = TUNING.exploration * Math.sqrt(2 * Math.log(this.#root.visits + 2));
    for (let node: TreeNode | undefined = leaf; node; node = node.parent) {
      // A simulation could have stopped at any node on its path, so only gains are backed up.
      node.gain += Math.max(0, leaf.reward - node.reward);
      node.visits++;
      this.#byUct.set(node, node.reward + node.gain / node.visits + spread / Math.sqrt(node.visits));
    }
  }

  #nodeOf(state: State, parent: TreeNode | undefined, reward: number): TreeNode {
    this.#rewards.add(keyOf(reward));
    const node = { parent, assignment: state.at.slice(), score: state.score(), reward, visits: 0, gain: 0 };
    this.nodes.push(node);
    return node;
  }
}

function keyOf(reward: number): number {
  return Math.round(reward * 1e7);
}
