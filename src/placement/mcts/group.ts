import type { Random } from '../../model/random.ts';
import { type Assignment, NOWHERE } from '../space.ts';
import type { State } from '../state.ts';
import type { Penalties } from './penalties.ts';
import { TreeDp } from './tree-dp.ts';
import { Candidates } from './candidates.ts';

/** A set of operators that are unassigned and placed again together: one step of large neighbourhood search. */
export class Group {
  members: number[] = [];
  readonly #state: State;
  readonly #random: Random;
  readonly #candidates: Candidates;
  readonly #treeDp: TreeDp;
  readonly #previous: Assignment;
  readonly #isMember: Uint8Array;

  constructor(state: State, penalties: Penalties, random: Random) {
    this.#state = state;
    this.#random = random;
    this.#candidates = new Candidates(state, random);
    this.#treeDp = new TreeDp(state, penalties, this.#candidates);
    this.#previous = state.at.slice();
    this.#isMember = new Uint8Array(state.at.length);
  }

  /** Starts a new group of up to `size` connected operators, from `seed`. */
  start(seed: number, size: number, admits?: (operator: number) => boolean): void {
    for (const operator of this.members) this.#isMember[operator] = 0;
    this.members = [];
    this.grow(seed, size, admits);
  }

  /** Adds up to `size` connected operators, spreading at random from one. */
  grow(seed: number, size: number, admits?: (operator: number) => boolean): void {
    const { space } = this.#state;
    const frontier = [seed];
    for (let added = 0; added < size && frontier.length > 0;) {
      const operator = takeAny(frontier, this.#random);
      if (this.#isMember[operator] || space.domains[operator]!.length < 2 || admits?.(operator) === false) continue;
      this.#isMember[operator] = 1;
      this.members.push(operator);
      added++;
      const streams = space.streamsOf[operator]!;
      for (let index = 0; index < streams.length; index++) frontier.push(space.across(streams[index]!, operator));
    }
  }

  /** Unassigns the members and places them again by tree DP. With a `target`, the first is forced onto that node. */
  replace(drawnSites: number, target = NOWHERE): void {
    const state = this.#state;
    let { members } = this;
    for (const operator of members) this.#previous[operator] = state.at[operator]!;
    for (const operator of members) state.move(operator, NOWHERE);
    if (target !== NOWHERE) {
      state.move(members[0]!, target);
      members = members.slice(1);
    }
    if (members.length === 0) return;
    this.#candidates.draw(members, this.#previous, drawnSites);
    this.#treeDp.place(members, this.#previous);
  }

  /** Takes back the last `replace`. */
  undo(): void {
    for (const operator of this.members) this.#state.move(operator, this.#previous[operator]!);
  }
}

/** Removes one item at random, and returns it. */
export function takeAny(items: number[], random: Random): number {
  const index = random.below(items.length);
  const item = items[index]!;
  items[index] = items[items.length - 1]!;
  items.pop();
  return item;
}
