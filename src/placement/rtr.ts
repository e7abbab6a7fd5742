// Response Time Rate, and the same with Region Patterns, as section V-B describes them. Both go breadth-first, and give
// each operator the feasible node with the least computation and upstream communication time. RTR-RP sends what feeds
// only the cloud to the cloud, and keeps the rest at the edge while there is room.
import { fallBack, nodesInTier, resultOf, overloadOn, preferredSites } from './greedy.ts';
import { deploymentHierarchy } from './hierarchy.ts';
import type { Search } from './search.ts';
import { NOWHERE } from './space.ts';
import { anchoredState } from './start.ts';
import type { State } from './state.ts';

export const rtr: Search = (space, settings) => {
  const state = anchoredState(space);
  placeInOrder(state, (operator) => space.domains[operator]!);
  return resultOf(state, settings);
};

export const rtrRp: Search = (space, settings) => {
  const state = anchoredState(space);
  const feedsEdge = new Set(deploymentHierarchy(state));
  placeInOrder(state, (operator) => nodesInTier(state, operator, feedsEdge.has(operator) ? 'edge' : 'cloud'));
  return resultOf(state, settings);
};

function placeInOrder(state: State, candidatesOf: (operator: number) => Int32Array): void {
  for (const operator of state.space.flow.graph.order) {
    if (state.at[operator] !== NOWHERE) continue;
    const node =
      fastest(state, operator, preferredSites(state, operator, candidatesOf(operator))) ??
      fastest(state, operator, nodesInTier(state, operator, 'cloud')) ??
      fallBack(state, operator);
    state.move(operator, node);
  }
}

function fastest(state: State, operator: number, nodes: Int32Array): number | undefined {
  let best: number | undefined;
  let least = Infinity;
  for (const node of nodes) {
    const seconds = responseSeconds(state, operator, node);
    if (seconds < least && overloadOn(state, operator, node) === 0) [best, least] = [node, seconds];
  }
  return best;
}

function responseSeconds({ space, at }: State, operator: number, node: number): number {
  const { siteOf } = space;
  let seconds = space.operatorSeconds(operator, node);
  for (const stream of space.flow.graph.inputs[operator]!) {
    const sender = at[space.from[stream]!]!;
    if (sender === node || sender === NOWHERE) continue;
    const link = siteOf[sender]! * space.siteCount + siteOf[node]!;
    seconds += space.linkSeconds(stream, link);
  }
  return seconds;
}
