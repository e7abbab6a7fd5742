// What the one-pass algorithms share.
import { MIN_OVERLOAD } from '../model/standing.ts';
import { rankingOf, type SearchResult, type SearchSettings } from './search.ts';
import { NOWHERE } from './space.ts';
import type { State } from './state.ts';

export function nodesInTier({ space }: State, operator: number, tier: 'edge' | 'cloud'): Int32Array {
  return space.domains[operator]!.filter((node) => space.nodes[node]!.tier === tier);
}

/** Filters `nodes` to those that keep the operator's site locality. */
export function preferredSites({ space }: State, operator: number, nodes: Int32Array): Int32Array {
  return nodes.filter((node) => !space.displacedAt[operator]?.[space.siteOf[node]!]);
}

/** The last resort: the cloud, or failing that any node. */
export function fallBack(state: State, operator: number): number {
  return firstFit(state, operator, [...nodesInTier(state, operator, 'cloud'), ...nodesInTier(state, operator, 'edge')]);
}

/** The overload that an unassigned operator would add on a node, with its streams to placed operators. */
export function overloadOn(state: State, operator: number, node: number): number {
  const before = state.overload;
  state.move(operator, node);
  const added = state.overload - before;
  state.move(operator, NOWHERE);
  return added < MIN_OVERLOAD / 1e3 ? 0 : added;
}

/** The first of `nodes` that an unassigned operator fits on, or else the one that it overloads least. */
export function firstFit(state: State, operator: number, nodes: Iterable<number>): number {
  let best = NOWHERE;
  let least = Infinity;
  for (const node of nodes) {
    const overload = overloadOn(state, operator, node);
    if (overload === 0) return node;
    if (overload < least) [best, least] = [node, overload];
  }
  return best;
}

/** The result of a one-pass algorithm. Over `maxMoves`, the migrations that gain least are undone. */
export function resultOf(state: State, settings: SearchSettings): SearchResult {
  const { space } = state;
  const ranking = rankingOf(space);
  while (state.moves > space.maxMoves) {
    const moved = [...space.movable].filter(
      (operator) => ![NOWHERE, state.at[operator]].includes(space.start[operator]),
    );
    const options = moved.map((operator) => {
      const node = state.at[operator]!;
      state.move(operator, space.start[operator]!);
      const score = state.score();
      state.move(operator, node);
      return { operator, score };
    });
    const { operator } = options.reduce((a, b) => (ranking(b.score, a.score) < 0 ? b : a));
    state.move(operator, space.start[operator]!);
  }
  return { assignment: state.at, iterations: 1, secondsToBest: settings.elapsedSeconds() };
}
