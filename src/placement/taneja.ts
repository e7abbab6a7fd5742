// The module mapping of "Resource aware placement of IoT application modules in Fog-Cloud Computing Paradigm" (Taneja
// and Davy, 2017), as section V-B describes it. Operators and edge nodes are sorted by CPU, and each operator takes the
// weakest node that it fits on, found by binary search, or else the cloud. Latency plays no part.
import { fallBack, nodesInTier, resultOf, overloadOn, preferredSites } from './greedy.ts';
import type { Search } from './search.ts';
import { NOWHERE } from './space.ts';
import { anchoredState } from './start.ts';
import type { State } from './state.ts';

export const taneja: Search = (space, settings) => {
  const state = anchoredState(space);
  const operators = space.movable.filter((operator) => state.at[operator] === NOWHERE);
  for (const operator of operators.sort((a, b) => space.work[a]! - space.work[b]!)) {
    const nodes = preferredSites(state, operator, nodesInTier(state, operator, 'edge'));
    nodes.sort((a, b) => state.spareWork(a) - state.spareWork(b) || a - b);
    state.move(operator, lowerBound(state, operator, nodes) ?? fallBack(state, operator));
  }
  return resultOf(state, settings);
};

function lowerBound(state: State, operator: number, nodes: Int32Array): number | undefined {
  let [low, high] = [0, nodes.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (overloadOn(state, operator, nodes[middle]!) === 0) high = middle;
    else low = middle + 1;
  }
  return nodes[low];
}
