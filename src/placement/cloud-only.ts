// The paper's starting point: every operator that may run in the cloud does.
import { isEnd } from '../model/pipeline.ts';
import { resultOf } from './greedy.ts';
import type { Search } from './search.ts';
import { NOWHERE } from './space.ts';
import { fillFromCloud } from './start.ts';

export const cloudOnly: Search = (space, settings) => {
  const kept = space.start.map((node, operator) =>
    isEnd(space.problem.pipeline.operators[operator]!) || space.nodes[node]?.tier === 'cloud' ? node : NOWHERE,
  );
  return resultOf(fillFromCloud(space, kept), settings);
};
