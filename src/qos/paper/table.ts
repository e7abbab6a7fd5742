// The paper's model: states built online, counts of the transitions between them, and value iteration over both.
import { EPSILON } from '../drift.ts';

const GAMMA = 0.95;
/** A transition whose count has decayed to this is dropped, and with it any state that has no other. */
const LEAST_COUNT = 0.01;

/** By action, then by next state. */
type TransitionCounts = Map<number, Map<string, { count: number; reward: number }>>;

export class TransitionTable {
  /** The states before each task. */
  readonly #stages: Map<string, TransitionCounts>[];
  #policy: Map<string, number>[] = [];

  constructor(tasks: number) {
    this.#stages = Array.from({ length: tasks }, () => new Map<string, TransitionCounts>());
  }

  get states(): number {
    return this.#stages.reduce((total, stage) => total + stage.size, 0);
  }

  /** Nothing for a state that was unknown at the last update. */
  actionFor(task: number, state: string): number | undefined {
    return this.#policy[task]?.get(state);
  }

  /** Adds one to g(S, a, S′). */
  record(task: number, state: string, action: number, next: string, reward: number): void {
    const actions = obtain(this.#stages[task]!, state, (): TransitionCounts => new Map());
    const nexts = obtain(actions, action, () => new Map<string, { count: number; reward: number }>());
    const transition = obtain(nexts, next, () => ({ count: 0, reward }));
    transition.count++;
    transition.reward += (reward - transition.reward) / transition.count;
  }

  /** Eq. 5, in one backward pass over the actions that were tried. Then the counts forget. */
  update(): void {
    let values = new Map<string, number>();
    this.#policy = this.#stages.map(() => new Map<string, number>());
    for (let task = this.#stages.length - 1; task >= 0; task--) {
      const later = values;
      values = new Map();
      for (const [state, actions] of this.#stages[task]!) {
        for (const [action, nexts] of actions) {
          let [total, weighted] = [0, 0];
          for (const [next, { count, reward }] of nexts) {
            total += count;
            weighted += count * (reward + GAMMA * (later.get(next) ?? 0));
          }
          if (weighted / total <= (values.get(state) ?? -Infinity)) continue;
          values.set(state, weighted / total);
          this.#policy[task]!.set(state, action);
        }
      }
    }
    for (const stage of this.#stages) forget(stage);
  }
}

function obtain<Key, Value>(map: Map<Key, Value>, key: Key, create: () => Value): Value {
  const value = map.get(key) ?? create();
  map.set(key, value);
  return value;
}

function forget(stage: Map<string, TransitionCounts>): void {
  for (const [state, actions] of stage) {
    for (const [action, nexts] of actions) {
      for (const [next, transition] of nexts) {
        transition.count *= EPSILON;
        if (transition.count < LEAST_COUNT) nexts.delete(next);
      }
      if (nexts.size === 0) actions.delete(action);
    }
    if (actions.size === 0) stage.delete(state);
  }
}
