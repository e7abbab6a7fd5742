import type { Random } from '../../model/random.ts';
import { EPSILON } from '../../model/standing.ts';
import { type Assignment, NOWHERE } from '../space.ts';
import type { State } from '../state.ts';
import type { Objective } from './objective.ts';
import { Group, takeAny } from './group.ts';
import { Penalties } from './penalties.ts';
import { MAX_CANDIDATE_SITES } from './candidates.ts';
import { TUNING } from './tuning.ts';

const MAX_EJECTED = 12;

/**
 * The actions and the rollout of the tree search. An action moves a group, since an operator that moves alone adds
 * WAN crossings until its neighbours follow.
 */
export class Actions {
  readonly #state: State;
  readonly #random: Random;
  readonly #penalties: Penalties;
  readonly #group: Group;

  constructor(state: State, random: Random) {
    this.#state = state;
    this.#random = random;
    this.#penalties = new Penalties(state, random);
    this.#group = new Group(state, this.#penalties, random);
  }

  /** Places every operator again from scratch. `isPerturbed` adds a random cost to each site, to diversify restarts. */
  rebuild(objective: Objective, isPerturbed: boolean): void {
    this.#drawPenalties(objective);
    if (isPerturbed) this.#penalties.perturb();
    this.#whole();
    this.#penalties.perturbation.fill(0);
  }

  /** Takes one action at random. `donors` are other good placements, whose parts it may copy. */
  act(objective: Objective, donors: readonly Assignment[]): void {
    const random = this.#random;
    this.#drawPenalties(objective);
    let draw = random.next();
    if ((draw -= TUNING.wholeChance) < 0) this.#whole();
    else if ((draw -= TUNING.swapChance) < 0) this.#swap();
    else if ((draw -= TUNING.forceChance) < 0) this.#regroup('force');
    else if ((draw -= TUNING.ejectChance) < 0) this.#regroup('eject');
    else if (draw >= TUNING.crossoverChance || donors.length === 0 || !this.#crossover(random.pick(donors)))
      this.#regroup();
  }

  /** While overload exceeds `floor`, places the operators that cause it again, doubling its penalty each time. */
  repair(floor: number): void {
    const state = this.#state;
    const random = this.#random;
    const penalties = this.#penalties;
    for (let left: number = TUNING.repairSteps; left > 0 && state.overload > floor + EPSILON; left--) {
      const overloaded = state.overloaded();
      if (overloaded.length === 0) break;
      penalties.overload =
        left <= 2 ? penalties.hardOverload : Math.min(penalties.hardOverload, 2 * penalties.overload);
      const seed = random.pick(overloaded);
      const isAlone = random.next() < 0.5;
      this.#group.start(seed, 1 + random.below(isAlone ? 6 : 3));
      for (const other of overloaded) {
        if (!isAlone && state.at[other] === state.at[seed]) this.#group.grow(other, 1 + random.below(3));
      }
      this.#group.replace(TUNING.drawnSites);
    }
  }

  /** Hill climbing: places small groups again around the operators that differ from `parent`, keeping each gain. */
  localSearch(parent: Assignment, objective: Objective): void {
    const state = this.#state;
    const changed = this.#differingFrom(parent);
    this.#penalties.overload = this.#penalties.hardOverload;
    let reward = objective.reward(state);
    for (let failures = 0; failures < TUNING.localSearchSteps && changed.length > 0;) {
      const operator = takeAny(changed, this.#random);
      this.#group.start(operator, 1 + this.#random.below(4));
      this.#group.replace(1);
      const reached = objective.reward(state);
      if (reached > reward + EPSILON + 1e-14 * Math.abs(reward)) {
        reward = reached;
        changed.push(operator);
      } else {
        this.#group.undo();
        failures++;
      }
    }
  }

  #drawPenalties(objective: Objective): void {
    this.#penalties.draw(objective.drawMoveShare(this.#random));
    if (this.#random.next() < TUNING.softChance) this.#penalties.soften();
  }

  /** Places all movable operators as one group. */
  #whole(): void {
    const operators = [...this.#state.space.movable];
    this.#group.start(takeAny(operators, this.#random), Infinity);
    while (operators.length > 0) this.#group.grow(takeAny(operators, this.#random), Infinity);
    this.#group.replace(MAX_CANDIDATE_SITES);
  }

  /**
   * Places a connected group again. `eject` also unassigns the operators of a nearby node or site, which are placed
   * after the group and so yield their room to it. `force` does that and pins the group's first operator to that node.
   */
  #regroup(kind?: 'eject' | 'force'): void {
    const { space, at, feasible } = this.#state;
    const random = this.#random;
    const overloaded = !feasible && random.next() < 0.5 ? this.#state.overloaded() : [];
    const seed = random.pick(overloaded.length > 0 ? overloaded : space.movable);
    this.#group.start(seed, Math.floor(random.logUniform(1, TUNING.maxGroup)));
    const target = kind ? this.#nodeNear(random.pick(this.#group.members)) : NOWHERE;
    if (target !== NOWHERE) this.#ejectFrom(target);
    if (this.#state.moves >= space.maxMoves) {
      // At `maxMoves`, a new migration must replace an earlier one, so some of those join the group.
      for (let tries = 0; tries < 4; tries++) {
        const other = random.pick(space.movable);
        if (at[other] !== space.start[other]) this.#group.grow(other, 1 + random.below(4));
      }
    }
    const sites = random.next() < TUNING.allSitesChance ? MAX_CANDIDATE_SITES : TUNING.drawnSites;
    this.#group.replace(sites, kind === 'force' && space.allowed[seed]![target] ? target : NOWHERE);
  }

  /** The node of a random neighbour in the graph or, one time in four, any allowed node. */
  #nodeNear(operator: number): number {
    const { space, at } = this.#state;
    const streams = space.streamsOf[operator]!;
    if (streams.length === 0 || this.#random.next() < 0.25) return this.#random.pick(space.domains[operator]!);
    return at[space.across(this.#random.pick(streams), operator)]!;
  }

  /** Adds to the group the operators that occupy `target` or, half of the time, its whole site. */
  #ejectFrom(target: number): void {
    const { space, at } = this.#state;
    const { movable, siteOf } = space;
    const takesSite = this.#random.next() < 0.5;
    const offset = this.#random.below(movable.length);
    for (let index = 0, ejected = 0; index < movable.length && ejected < MAX_EJECTED; index++) {
      const operator = movable[(index + offset) % movable.length]!;
      if (takesSite ? siteOf[at[operator]!] !== siteOf[target] : at[operator] !== target) continue;
      this.#group.grow(operator, 1 + this.#random.below(3));
      ejected++;
    }
  }

  /** Swaps the operators of two nodes. */
  #swap(): void {
    const state = this.#state;
    const { space, at } = state;
    const seed = this.#random.pick(space.movable);
    const here = at[seed]!;
    const there = space.start[seed] !== here && this.#random.next() < 0.5 ? space.start[seed]! : this.#nodeNear(seed);
    if (there === NOWHERE) return;
    for (const operator of space.movable) {
      const node = at[operator] === here ? there : at[operator] === there ? here : NOWHERE;
      if (node !== NOWHERE && space.allowed[operator]![node]) state.move(operator, node);
    }
  }

  /** Copies from `donor` a connected group of operators that it places differently. Returns false if there are none. */
  #crossover(donor: Assignment): boolean {
    const state = this.#state;
    const differing = this.#differingFrom(donor);
    if (differing.length === 0) return false;
    const size = Math.floor(this.#random.logUniform(1, 4 * differing.length));
    this.#group.start(this.#random.pick(differing), size, (operator) => donor[operator] !== state.at[operator]);
    for (const operator of this.#group.members) state.move(operator, donor[operator]!);
    return true;
  }

  #differingFrom(assignment: Assignment): number[] {
    const { space, at } = this.#state;
    const differing: number[] = [];
    for (const operator of space.movable) if (at[operator] !== assignment[operator]) differing.push(operator);
    return differing;
  }
}
