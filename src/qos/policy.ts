// Choosing a level for each task of a piece, as a stochastic shortest path: a state is a task and the resources that
// the tasks before it have left, and an action is a level.
import { sum } from './numbers.ts';

/** The grid for resources. It is much finer than the paper's 10%, which is as wide as the whole band. */
const RESOURCE_STEPS = 400;

export interface Choice {
  costPercent: number;
  reward: number;
}

export interface LevelProblem {
  /** For each task: its choices, from the cheapest, and its present load. */
  stages: { choices: Choice[]; usedPercent: number }[];
  /** The most that may be spent. */
  limitPercent: number;
  /** The reward of the last state. */
  finalReward: (spentPercent: number) => number;
}

/** Gives the index of a choice for each stage: the cheapest of each where nothing fits. */
export type Policy = (problem: LevelProblem) => number[];

/** Eq. 5 with γ = 1. The tasks form no cycle, so one backward pass is exact. */
export const valueIteration: Policy = ({ stages, limitPercent, finalReward }) => {
  const leastPercent = sum(stages, ({ choices }) => choices[0]!.costPercent);
  const stepPercent = (limitPercent - leastPercent) / RESOURCE_STEPS;
  if (stepPercent <= 0) return stages.map(() => 0);
  const steps = stages.map(({ choices }) =>
    choices.map(({ costPercent }) => Math.round((costPercent - choices[0]!.costPercent) / stepPercent)),
  );

  // Indexed by the steps spent so far, over the cheapest choices.
  const values = new Float64Array(RESOURCE_STEPS + 1).map((_, spent) =>
    finalReward(leastPercent + spent * stepPercent),
  );
  const best = stages.map(() => new Uint8Array(RESOURCE_STEPS + 1));
  for (let stage = stages.length - 1; stage >= 0; stage--) {
    backUp(values, best[stage]!, stages[stage]!.choices, steps[stage]!);
  }

  let spent = 0;
  return best.map((choiceAt, stage) => {
    const choice = choiceAt[spent]!;
    spent += steps[stage]![choice]!;
    return choice;
  });
};

/** The Bellman backup of one stage. It works in place, since a state leads only to those with more spent. */
function backUp(values: Float64Array, best: Uint8Array, choices: Choice[], steps: number[]): void {
  for (let spent = 0; spent <= RESOURCE_STEPS; spent++) {
    let bestValue = -Infinity;
    for (let choice = 0; choice < choices.length && spent + steps[choice]! <= RESOURCE_STEPS; choice++) {
      const value = choices[choice]!.reward + values[spent + steps[choice]!]!;
      if (value < bestValue) continue;
      bestValue = value;
      best[spent] = choice;
    }
    values[spent] = bestValue;
  }
}

/**
 * The action for unknown states. Each task gets the share of the resources that it had in the previous slot, and takes
 * the best level that fits. What is left over then goes to whichever tasks can use it, in order.
 */
export const greedy: Policy = ({ stages, limitPercent }) => {
  const leastOf = ({ choices }: LevelProblem['stages'][number]): number => choices[0]!.costPercent;
  const sparePercent = limitPercent - sum(stages, leastOf);
  const usedPercent = sum(stages, (stage) => stage.usedPercent);
  const highestWithin = (choices: Choice[], percent: number): number =>
    Math.max(
      0,
      choices.findLastIndex(({ costPercent }) => costPercent <= percent),
    );

  const picks = stages.map((stage) =>
    highestWithin(stage.choices, leastOf(stage) + (sparePercent * stage.usedPercent) / (usedPercent || 1)),
  );
  let leftPercent = limitPercent - sum(stages, ({ choices }, stage) => choices[picks[stage]!]!.costPercent);
  return stages.map(({ choices }, stage) => {
    const mayPercent = choices[picks[stage]!]!.costPercent + leftPercent;
    const pick = highestWithin(choices, mayPercent);
    leftPercent = mayPercent - choices[pick]!.costPercent;
    return pick;
  });
};
