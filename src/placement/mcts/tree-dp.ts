import type { Assignment } from '../space.ts';
import type { State } from '../state.ts';
import type { Penalties } from './penalties.ts';
import { MarginalCosts } from './marginal-costs.ts';
import { MAX_CANDIDATE_SITES, type Candidates } from './candidates.ts';

/** The overload that is assumed when a parent would not fit on the node that its children share. */
const ASSUMED_OVERLOAD = 0.2;

/**
 * Places a group of unassigned operators by dynamic programming over a spanning tree of it. The upward pass computes,
 * for each operator and candidate node, the least cost of its subtree. The downward pass assigns each its best node.
 *
 * It is exact if the group is a tree and no capacity binds. Otherwise the upward pass ignores the streams outside the
 * tree and most contention between members; the downward pass accounts for both.
 */
export class TreeDp {
  readonly #state: State;
  readonly #penalties: Penalties;
  readonly #candidates: Candidates;
  readonly #marginalCosts: MarginalCosts;
  readonly #isPending: Uint8Array;

  // The tree, breadth-first. A member is a position in it.
  readonly #operators: Int32Array;
  readonly #parents: Int32Array;
  readonly #streamsUp: Int32Array;

  // By member, then by candidate node: the cost of its descendants, and the memory and CPU of those on that node.
  readonly #below: Float64Array;
  readonly #sharedBytes: Float64Array;
  readonly #sharedWork: Float64Array;

  // For the current member, by candidate node: its subtree's cost if it is on that node, and the least cost if only its
  // parent is.
  readonly #costs: Float64Array;
  readonly #apart: Float64Array;
  // By candidate site: the two lowest subtree costs there, the best cost from another node, and the stream's LAN cost.
  readonly #least = new Float64Array(MAX_CANDIDATE_SITES);
  readonly #nextLeast = new Float64Array(MAX_CANDIDATE_SITES);
  readonly #remote = new Float64Array(MAX_CANDIDATE_SITES);
  readonly #local = new Float64Array(MAX_CANDIDATE_SITES);

  constructor(state: State, penalties: Penalties, candidates: Candidates) {
    const { operatorCount } = state.space;
    this.#state = state;
    this.#penalties = penalties;
    this.#candidates = candidates;
    this.#marginalCosts = new MarginalCosts(state, penalties, candidates);
    this.#isPending = new Uint8Array(operatorCount);
    this.#operators = new Int32Array(operatorCount);
    this.#parents = new Int32Array(operatorCount);
    this.#streamsUp = new Int32Array(operatorCount);
    this.#below = new Float64Array(operatorCount * candidates.nodes.length);
    this.#sharedBytes = new Float64Array(this.#below.length);
    this.#sharedWork = new Float64Array(this.#below.length);
    this.#costs = new Float64Array(candidates.nodes.length);
    this.#apart = new Float64Array(candidates.nodes.length);
  }

  /** Places the group's connected components in order, so the earlier get the first choice of nodes. */
  place(group: readonly number[], previous: Assignment): void {
    for (const operator of group) this.#isPending[operator] = 1;
    for (const root of group) {
      if (!this.#isPending[root]) continue;
      const size = this.#span(root);
      for (const table of [this.#below, this.#sharedBytes, this.#sharedWork])
        table.fill(0, 0, size * this.#candidates.count);
      for (let member = size - 1; member > 0; member--) {
        this.#computeCosts(member);
        this.#computeApartCosts(member);
        this.#passUp(member);
      }
      for (let member = 0; member < size; member++) this.#assign(member, previous);
    }
  }

  /** Builds a breadth-first spanning tree of the pending operators, and returns its size. */
  #span(root: number): number {
    const { space } = this.#state;
    this.#operators[0] = root;
    this.#isPending[root] = 0;
    let size = 1;
    for (let member = 0; member < size; member++) {
      const operator = this.#operators[member]!;
      const streams = space.streamsOf[operator]!;
      for (let index = 0; index < streams.length; index++) {
        const child = space.across(streams[index]!, operator);
        if (!this.#isPending[child]) continue;
        this.#isPending[child] = 0;
        this.#streamsUp[size] = streams[index]!;
        this.#parents[size] = member;
        this.#operators[size++] = child;
      }
    }
    return size;
  }

  #computeCosts(member: number): void {
    const { count } = this.#candidates;
    const costs = this.#costs;
    const below = this.#below;
    for (let index = 0; index < count; index++) costs[index] = below[member * count + index]!;
    this.#marginalCosts.addOperator(this.#operators[member]!, costs);
  }

  /** Fills `#apart`. A link's cost depends only on its sites, so this takes O(nodes + sites²) and not O(nodes²). */
  #computeApartCosts(member: number): void {
    const { count, positions, sites, siteCount } = this.#candidates;
    const stream = this.#streamsUp[member]!;
    const { from, latency, siteCount: allSites } = this.#state.space;
    const sends = from[stream] === this.#operators[member];
    const weight = this.#penalties.streams[stream]!;
    const costs = this.#costs;
    const least = this.#least;
    const nextLeast = this.#nextLeast;

    for (let position = 0; position < siteCount; position++) least[position] = nextLeast[position] = Infinity;
    for (let index = 0; index < count; index++) {
      const position = positions[index]!;
      const cost = costs[index]!;
      if (cost >= nextLeast[position]!) continue;
      nextLeast[position] = cost < least[position]! ? least[position]! : cost;
      if (cost < least[position]!) least[position] = cost;
    }
    for (let position = 0; position < siteCount; position++) {
      const site = sites[position]!;
      this.#local[position] = this.#marginalCosts.withinSite(stream, site);
      let best = nextLeast[position]! + this.#local[position]!;
      for (let other = 0; other < siteCount; other++) {
        const there = sites[other]!;
        if (other === position || least[other]! + weight * latency[site * allSites + there]! >= best) continue;
        const cost =
          least[other]! + this.#marginalCosts.betweenSites(stream, sends ? there : site, sends ? site : there);
        if (cost < best) best = cost;
      }
      this.#remote[position] = best;
    }
    for (let index = 0; index < count; index++) {
      const position = positions[index]!;
      const beside = costs[index] === least[position] ? Infinity : least[position]! + this.#local[position]!;
      this.#apart[index] = beside < this.#remote[position]! ? beside : this.#remote[position]!;
    }
  }

  /** Adds a member's subtree to its parent's table: on the parent's node if that is cheaper and fits, else apart. */
  #passUp(member: number): void {
    const state = this.#state;
    const { memoryBytes, work } = state.space;
    const { count, nodes } = this.#candidates;
    const operator = this.#operators[member]!;
    const parent = this.#operators[this.#parents[member]!]!;
    for (let index = 0; index < count; index++) {
      const cell = member * count + index;
      const parentCell = this.#parents[member]! * count + index;
      const together = this.#costs[index]!;
      let cost = this.#apart[index]!;
      if (together < cost) {
        const bytes = this.#sharedBytes[parentCell]! + this.#sharedBytes[cell]! + memoryBytes[operator]!;
        const load = this.#sharedWork[parentCell]! + this.#sharedWork[cell]! + work[operator]!;
        if (state.hasRoom(nodes[index]!, load + work[parent]!, bytes + memoryBytes[parent]!)) {
          cost = together;
          this.#sharedBytes[parentCell] = bytes;
          this.#sharedWork[parentCell] = load;
        } else {
          cost = Math.min(cost, together + this.#penalties.overload * ASSUMED_OVERLOAD);
        }
      }
      this.#below[parentCell]! += cost;
    }
  }

  /** Assigns a member its cheapest node, given the members placed before it. With none, it goes back where it was. */
  #assign(member: number, previous: Assignment): void {
    const { count, nodes } = this.#candidates;
    const operator = this.#operators[member]!;
    this.#computeCosts(member);
    let best = previous[operator]!;
    let least = Infinity;
    for (let index = 0; index < count; index++) {
      if (this.#costs[index]! >= least) continue;
      least = this.#costs[index]!;
      best = nodes[index]!;
    }
    this.#state.move(operator, best);
  }
}
