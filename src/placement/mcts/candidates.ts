import type { Random } from '../../model/random.ts';
import { NOWHERE, type Space } from '../space.ts';
import type { State } from '../state.ts';

export const MAX_CANDIDATE_SITES = 64;
const MAX_CANDIDATE_NODES = 1024;
const MAX_KINDS_PER_SITE = 5;

/**
 * The candidate nodes of one action, bounded so that its time does not grow with the cluster. At each of a few sites
 * they are the nodes in use and a few idle nodes of each kind, since identical idle nodes are interchangeable.
 */
export class Candidates {
  /** The first `count` are nodes, each with the position of its site in `sites`. */
  readonly nodes: Int32Array;
  readonly positions: Int32Array;
  count = 0;
  readonly sites = new Int32Array(MAX_CANDIDATE_SITES);
  siteCount = 0;

  readonly #state: State;
  readonly #random: Random;
  /** The result of `kindsOf` by site, computed on first use. */
  readonly #kinds: (number[][] | undefined)[];
  readonly #nodesAt: number[][];
  readonly #sitePositions: Int32Array;
  readonly #isListed: Uint8Array;

  constructor(state: State, random: Random) {
    const { nodes, siteCount, siteOf } = state.space;
    this.#state = state;
    this.#random = random;
    this.nodes = new Int32Array(Math.min(nodes.length, MAX_CANDIDATE_NODES));
    this.positions = new Int32Array(this.nodes.length);
    this.#nodesAt = Array.from({ length: siteCount }, () => []);
    for (let node = 0; node < nodes.length; node++) this.#nodesAt[siteOf[node]!]!.push(node);
    this.#kinds = this.#nodesAt.map(() => undefined);
    this.#sitePositions = new Int32Array(siteCount).fill(-1);
    this.#isListed = new Uint8Array(nodes.length);
  }

  /** Lists the group's previous, starting and neighbouring nodes, and those of `moreSites` sites drawn at random. */
  draw(group: readonly number[], previous: Int32Array, moreSites: number): void {
    const { space, at } = this.#state;
    this.#clear();
    for (const operator of group) this.#addNode(previous[operator]!);
    for (const operator of group) {
      this.#addNode(space.start[operator]!);
      const streams = space.streamsOf[operator]!;
      for (let index = 0; index < streams.length; index++) this.#addNode(at[space.across(streams[index]!, operator)]!);
    }
    if (moreSites >= space.siteCount) {
      for (let site = 0; site < space.siteCount; site++) this.#addSite(site);
    } else {
      for (let drawn = 0; drawn < moreSites; drawn++) {
        this.#addNode(this.#random.pick(space.domains[this.#random.pick(group)]!));
      }
    }
    for (let operator = 0; operator < at.length; operator++) {
      const node = at[operator]!;
      if (node !== NOWHERE && this.#sitePositions[space.siteOf[node]!]! >= 0) this.#addNode(node);
    }
    const copies = Math.min(3, 1 + (group.length >> 2));
    for (let position = 0; position < this.siteCount; position++) this.#addIdle(this.sites[position]!, copies);
  }

  #clear(): void {
    while (this.count > 0) this.#isListed[this.nodes[--this.count]!] = 0;
    while (this.siteCount > 0) this.#sitePositions[this.sites[--this.siteCount]!] = -1;
  }

  #addSite(site: number): number {
    if (this.#sitePositions[site]! < 0 && this.siteCount < MAX_CANDIDATE_SITES) {
      this.sites[this.siteCount] = site;
      this.#sitePositions[site] = this.siteCount++;
    }
    return this.#sitePositions[site]!;
  }

  #addNode(node: number): void {
    if (node === NOWHERE || this.#isListed[node] || this.count === this.nodes.length) return;
    const position = this.#addSite(this.#state.space.siteOf[node]!);
    if (position < 0) return;
    this.#isListed[node] = 1;
    this.positions[this.count] = position;
    this.nodes[this.count++] = node;
  }

  /**
   * Adds idle nodes of each kind at a site. Past `MAX_KINDS_PER_SITE`, it takes the first kinds and one at random.
   */
  #addIdle(site: number, copies: number): void {
    const { space, operatorsOn } = this.#state;
    const kinds = (this.#kinds[site] ??= kindsOf(space, this.#nodesAt[site]!));
    const count = Math.min(kinds.length, MAX_KINDS_PER_SITE);
    for (let index = 0; index < count; index++) {
      const kind = kinds[index < count - 1 ? index : index + this.#random.below(kinds.length - index)]!;
      for (let member = 0, added = 0; member < kind.length && added < copies; member++) {
        if (operatorsOn[kind[member]!]! > 0) continue;
        this.#addNode(kind[member]!);
        added++;
      }
    }
  }
}

/** Partitions a site's nodes into kinds with equal tariff, speed, limits and eligibility: the cheapest first, then the fastest. */
function kindsOf(space: Space, nodes: readonly number[]): number[][] {
  const { operatorSpeed, workCapacity, workLimit, memoryLimit, nodeTariff, allowed, movable } = space;
  const compare = (a: number, b: number): number => {
    const order =
      nodeTariff[a]! - nodeTariff[b]! ||
      operatorSpeed[b]! - operatorSpeed[a]! ||
      workCapacity[b]! - workCapacity[a]! ||
      workLimit[b]! - workLimit[a]! ||
      memoryLimit[b]! - memoryLimit[a]!;
    if (order !== 0) return order;
    for (const operator of movable) {
      const mask = allowed[operator]!;
      if (mask[a] !== mask[b]) return mask[b]! - mask[a]!;
    }
    return 0;
  };
  const kinds: number[][] = [];
  for (const node of nodes.toSorted(compare)) {
    const last = kinds.at(-1);
    if (last && compare(last[0]!, node) === 0) last.push(node);
    else kinds.push([node]);
  }
  return kinds;
}
