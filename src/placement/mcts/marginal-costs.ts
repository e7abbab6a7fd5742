import { MAX_OVERLOAD, MIN_OVERLOAD, overloadOf } from '../../model/standing.ts';
import { NOWHERE } from '../space.ts';
import type { State } from '../state.ts';
import type { Penalties } from './penalties.ts';
import { MAX_CANDIDATE_SITES, type Candidates } from './candidates.ts';

/** What placing an unassigned operator or its stream would add to the penalised cost. It does not change the state. */
export class MarginalCosts {
  readonly #state: State;
  readonly #penalties: Penalties;
  readonly #candidates: Candidates;
  readonly #bySite = new Float64Array(MAX_CANDIDATE_SITES);

  constructor(state: State, penalties: Penalties, candidates: Candidates) {
    this.#state = state;
    this.#penalties = penalties;
    this.#candidates = candidates;
  }

  /** Adds to `costs` the operator's marginal cost on each candidate node, with its streams to placed operators. */
  addOperator(operator: number, costs: Float64Array): void {
    const { space, at } = this.#state;
    const { sites, siteCount } = this.#candidates;
    const { perturbation, displaced } = this.#penalties;
    const displacedAt = space.displacedAt[operator];
    for (let position = 0; position < siteCount; position++) {
      const site = sites[position]!;
      this.#bySite[position] = perturbation[site]! + (displacedAt ? displaced * displacedAt[site]! : 0);
    }
    const streams = space.streamsOf[operator]!;
    for (let index = 0; index < streams.length; index++) {
      const stream = streams[index]!;
      const neighbour = at[space.across(stream, operator)]!;
      if (neighbour !== NOWHERE) this.#addStream(stream, space.from[stream] === operator, neighbour, costs);
    }
    this.#addNodes(operator, costs);
  }

  betweenSites(stream: number, fromSite: number, toSite: number): number {
    const { space } = this.#state;
    const link = fromSite * space.siteCount + toSite;
    const overload = this.#state.wanOverload(link, space.streamBits[stream]!);
    return this.#onLink(stream, link, true) + this.#penalties.overload * overload;
  }

  /** A stream's cost between two nodes of one site, assuming that their link carries nothing else. */
  withinSite(stream: number, site: number): number {
    const { siteCount, streamBits, linkLimit, bandwidth } = this.#state.space;
    const link = site * siteCount + site;
    const excess = streamBits[stream]! - linkLimit[link]!;
    return (
      this.#onLink(stream, link, false) +
      (excess > 0 ? this.#penalties.overload * overloadOf(excess, bandwidth[link]!) : 0)
    );
  }

  #addStream(stream: number, sends: boolean, neighbour: number, costs: Float64Array): void {
    const state = this.#state;
    const { space } = state;
    const { count, nodes, positions, sites, siteCount } = this.#candidates;
    const there = space.siteOf[neighbour]!;
    let shared = -1;
    for (let position = 0; position < siteCount; position++) {
      const site = sites[position]!;
      if (site === there) shared = position;
      else this.#bySite[position]! += this.betweenSites(stream, sends ? site : there, sends ? there : site);
    }

    const link = there * space.siteCount + there;
    const time = this.#onLink(stream, link, false);
    const bits = space.streamBits[stream]!;
    for (let index = 0; index < count; index++) {
      const node = nodes[index]!;
      if (positions[index] !== shared || node === neighbour) continue;
      const overload = state.lanOverload(link, sends ? node : neighbour, sends ? neighbour : node, bits);
      costs[index]! += time + this.#penalties.overload * overload;
    }
  }

  #addNodes(operator: number, costs: Float64Array): void {
    const state = this.#state;
    const { space } = state;
    const { count, nodes, positions } = this.#candidates;
    const penalties = this.#penalties;
    const bySite = this.#bySite;
    const work = space.work[operator]!;
    const bytes = space.memoryBytes[operator]!;
    const allowed = space.allowed[operator]!;
    const weight = penalties.operators[operator]!;
    const start = space.start[operator]!;
    const move = start === NOWHERE ? 0 : state.moves < space.maxMoves ? penalties.move : penalties.excessMove;
    for (let index = 0; index < count; index++) {
      const node = nodes[index]!;
      if (!allowed[node]) {
        costs[index] = Infinity;
        continue;
      }
      const seconds = space.operatorSeconds(operator, node);
      costs[index]! +=
        bySite[positions[index]!]! +
        (seconds < Infinity
          ? space.cost.ofOperator(operator, seconds, weight) + space.operatorCharge(operator, node)
          : this.#unstable(space.queueOverload(operator, node))) +
        (state.crowds?.marginalCost(operator, node, weight) ?? 0) +
        (state.hasRoom(node, work, bytes) ? 0 : penalties.overload * state.nodeOverload(operator, node)) +
        (node === start ? 0 : move);
    }
  }

  #onLink(stream: number, link: number, crossesSites: boolean): number {
    const { space } = this.#state;
    if (space.bandwidth[link] === 0) return this.#unstable(MAX_OVERLOAD);
    const seconds = space.linkSeconds(stream, link);
    if (seconds === Infinity) return this.#unstable(MIN_OVERLOAD);
    return (
      space.cost.ofStream(stream, seconds, crossesSites, this.#penalties.streams[stream]) +
      space.linkCharge(stream, link)
    );
  }

  /** The penalty on an unstable queue. Moving other operators away cannot repair it, so it is never softened. */
  #unstable(overload: number): number {
    return this.#penalties.hardOverload * overload;
  }
}
