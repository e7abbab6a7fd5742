import { meanLatencies } from '../model/flow.ts';
import { percentileSeconds } from '../model/percentile.ts';
import { MAX_OVERLOAD, MIN_OVERLOAD, overloadOf, type Standing } from '../model/standing.ts';
import { Crowds, type DelayTable, delayTable } from './crowds.ts';
import { type Assignment, NOWHERE, type Space, type Target } from './space.ts';

export interface Score extends Standing {
  /** Optional migrations. Those forced by a lost or forbidden node are not counted. */
  readonly moves: number;
}

/** A charge under this share of the highest is what adding and subtracting have left of nothing. */
const CHARGE_ROUNDING = 1e-12;

/**
 * A placement, whole or partial, with an incrementally updated score: moving an operator takes time in proportion to
 * its streams. It agrees with `evaluate`, but counts an unstable queue or a missing link as overload alone and not also
 * as infinite time, so that infeasible placements can still be ranked.
 */
export class State implements Score {
  readonly space: Space;
  /** The node of each operator. Change it only through the methods, which keep the score. */
  readonly at: Assignment;
  /** For each node, how many operators it holds. */
  readonly operatorsOn: Int32Array;
  /** The time at each operator were it alone, and on each stream. Deviations are kept only if a target has a percentile. */
  readonly operatorDelays: DelayTable;
  readonly streamDelays: DelayTable;
  readonly crowds: Crowds | undefined;
  overload = 0;
  displaced = 0;
  /** With the crowds', the parts of `costSeconds`. They are summed apart, since the first would round the rest away. */
  charge = 0;
  delaySeconds = 0;
  moves = 0;

  readonly #hopSeconds: number;
  /** By node, what is left under its limits; negative where it is overloaded. Work is in cores of speed 1. */
  readonly #spareWork: Float64Array;
  readonly #spareBytes: Float64Array;
  /**
   * Bits a second on each link: first by pair of sites, then by pair of slots for the links inside a site. A node has a
   * slot only while it holds operators, which bounds the table by operators² and not nodes².
   */
  readonly #bits: Float64Array;
  readonly #slots: Int32Array;
  readonly #freeSlots: number[];
  readonly #hasPercentiles: boolean;
  readonly #latencies: Float64Array<ArrayBuffer>;
  #latenciesAreStale = true;
  #crowdedDelays: DelayTable;
  /** By sink, the percentiles that have been worked out since the last move. */
  readonly #percentiles = new Map<number, number>();

  constructor(space: Space, assignment?: Assignment) {
    const { operatorCount, siteCount, nodes } = space;
    this.space = space;
    this.at = new Int32Array(operatorCount).fill(NOWHERE);
    this.operatorsOn = new Int32Array(nodes.length);
    this.#hopSeconds = space.problem.cluster.hopOverheadSeconds;
    this.#spareWork = space.workLimit.slice();
    this.#spareBytes = space.memoryLimit.slice();
    this.#bits = new Float64Array(siteCount ** 2 + operatorCount ** 2);
    this.#slots = new Int32Array(nodes.length);
    this.#freeSlots = [...this.at.keys()];
    this.#hasPercentiles = space.targets.some(({ percentile }) => percentile !== undefined);
    this.crowds = Crowds.of(space);
    this.#crowdedDelays = this.operatorDelays = delayTable(operatorCount);
    this.streamDelays = delayTable(space.from.length);
    this.#latencies = new Float64Array(operatorCount);
    if (assignment) this.load(assignment);
  }

  get feasible(): boolean {
    return this.overload < MIN_OVERLOAD / 2;
  }

  get costSeconds(): number {
    const charge = this.charge > CHARGE_ROUNDING * this.space.mostCharge ? this.charge : 0;
    return charge + this.delaySeconds + (this.crowds?.costSeconds ?? 0);
  }

  get lateness(): number {
    let lateness = 0;
    for (const target of this.space.targets) lateness += Math.max(0, this.latencyFor(target) / target.seconds - 1);
    return lateness;
  }

  /** The latency that a target is compared with: its sink's mean, or its percentile. */
  latencyFor({ sink, percentile }: Target): number {
    if (this.#latenciesAreStale) {
      if (this.crowds) this.#crowdedDelays = this.crowds.applied(this.operatorDelays, this.at);
      meanLatencies(this.space.flow, this.#crowdedDelays.seconds, this.streamDelays.seconds, this.#latencies);
      this.#latenciesAreStale = false;
      if (this.#percentiles.size > 0) this.#percentiles.clear();
    }
    if (percentile === undefined) return this.#latencies[sink]!;
    const seconds =
      this.#percentiles.get(sink) ??
      percentileSeconds(this.space.flow, this.#crowdedDelays, this.streamDelays, sink, percentile);
    this.#percentiles.set(sink, seconds);
    return seconds;
  }

  score(): Score {
    const { displaced, lateness, costSeconds, moves } = this;
    return { overload: this.feasible ? 0 : this.overload, displaced, lateness, costSeconds, moves };
  }

  /** Changes to another placement, by moving only the operators that differ. */
  load(assignment: Assignment): void {
    const { at } = this;
    for (let operator = 0; operator < at.length; operator++) {
      if (at[operator] !== assignment[operator]) this.move(operator, assignment[operator]!);
    }
  }

  /** Recomputes the score from scratch, to clear the rounding errors of incremental updates. */
  refresh(): void {
    const assignment = this.at.slice();
    for (let operator = 0; operator < assignment.length; operator++) this.move(operator, NOWHERE);
    this.overload = this.charge = this.delaySeconds = 0;
    this.load(assignment);
  }

  /**
   * Moves an operator and updates the score. A move to `NOWHERE` unassigns it, and takes its streams off their links.
   */
  move(operator: number, node: number): void {
    const old = this.at[operator]!;
    if (old === node) return;
    this.#latenciesAreStale = true;
    if (old !== NOWHERE) {
      this.#account(operator, old, -1);
      if (--this.operatorsOn[old]! === 0) {
        this.#freeSlots.push(this.#slots[old]!);
        this.#spareWork[old] = this.space.workLimit[old]!;
      }
    }
    this.at[operator] = node;
    if (node !== NOWHERE) {
      if (this.operatorsOn[node]!++ === 0) this.#slots[node] = this.#freeSlots.pop()!;
      this.#account(operator, node, 1);
    }
  }

  /** The movable operators that are on an overloaded node, cannot keep up, or use a congested link. */
  overloaded(): number[] {
    const { space, at } = this;
    const overloaded: number[] = [];
    for (const operator of space.movable) {
      const node = at[operator]!;
      let isOverloaded = !this.hasRoom(node, 0, 0) || space.operatorSeconds(operator, node) === Infinity;
      const streams = space.streamsOf[operator]!;
      for (let index = 0; index < streams.length && !isOverloaded; index++)
        isOverloaded = this.#isCongested(streams[index]!);
      if (isOverloaded) overloaded.push(operator);
    }
    return overloaded;
  }

  #isCongested(stream: number): boolean {
    const { space, at } = this;
    const sender = at[space.from[stream]!]!;
    const receiver = at[space.to[stream]!]!;
    if (sender === receiver || sender === NOWHERE || receiver === NOWHERE) return false;
    const link = space.siteOf[sender]! * space.siteCount + space.siteOf[receiver]!;
    const cell = space.siteOf[sender] === space.siteOf[receiver] ? this.#lanCell(sender, receiver) : link;
    return this.#bits[cell]! >= space.linkLimit[link]!;
  }

  spareWork(node: number): number {
    return this.#spareWork[node]!;
  }

  hasRoom(node: number, work: number, bytes: number): boolean {
    return bytes <= this.#spareBytes[node]! && work <= this.#spareWork[node]!;
  }

  /** The change in a node's CPU and memory overload if an operator is added or, with `sign` −1, removed. */
  nodeOverload(operator: number, node: number, sign = 1): number {
    const { work, memoryBytes, workCapacity, memoryCapacity } = this.space;
    return (
      addedOverload(this.#spareWork[node]!, sign * work[operator]!, workCapacity[node]!) +
      addedOverload(this.#spareBytes[node]!, sign * memoryBytes[operator]!, memoryCapacity[node]!)
    );
  }

  /** The overload that some more bits a second would add from one site to another. */
  wanOverload(link: number, bits: number): number {
    return this.#linkOverload(link, this.#bits[link]!, bits);
  }

  /** As `wanOverload`, between two nodes of one site. */
  lanOverload(link: number, sender: number, receiver: number, bits: number): number {
    const isInUse = this.operatorsOn[sender]! > 0 && this.operatorsOn[receiver]! > 0;
    return this.#linkOverload(link, isInUse ? this.#bits[this.#lanCell(sender, receiver)]! : 0, bits);
  }

  #linkOverload(link: number, load: number, bits: number): number {
    return addedOverload(this.space.linkLimit[link]! - load, bits, this.space.bandwidth[link]!);
  }

  #lanCell(sender: number, receiver: number): number {
    const { siteCount, operatorCount } = this.space;
    return siteCount * siteCount + this.#slots[sender]! * operatorCount + this.#slots[receiver]!;
  }

  /** Adds an operator and its streams to the score or, with `sign` −1, subtracts them. */
  #account(operator: number, node: number, sign: number): void {
    const { space, at } = this;
    let seconds = space.operatorSeconds(operator, node);
    if (seconds === Infinity) {
      this.overload += sign * space.queueOverload(operator, node);
      seconds = 0;
    }
    this.overload += this.nodeOverload(operator, node, sign);
    this.#spareWork[node]! -= sign * space.work[operator]!;
    this.#spareBytes[node]! -= sign * space.memoryBytes[operator]!;
    this.delaySeconds += sign * space.cost.ofOperator(operator, seconds);
    this.charge += sign * space.operatorCharge(operator, node);
    this.crowds?.account(operator, node, sign);
    this.operatorDelays.seconds[operator] = sign > 0 ? seconds : 0;
    if (this.#hasPercentiles)
      this.operatorDelays.deviations[operator] = sign > 0 ? space.operatorDeviation(operator, node) : 0;
    this.displaced += sign * (space.displacedAt[operator]?.[space.siteOf[node]!] ?? 0);
    if (space.start[operator] !== node && space.start[operator] !== NOWHERE) this.moves += sign;

    const streams = space.streamsOf[operator]!;
    for (let index = 0; index < streams.length; index++) {
      const stream = streams[index]!;
      const sender = at[space.from[stream]!]!;
      const receiver = at[space.to[stream]!]!;
      if (sender === NOWHERE || receiver === NOWHERE) continue;
      const time = this.#hopSeconds + (sender === receiver ? 0 : this.#carry(stream, sender, receiver, sign));
      this.delaySeconds += sign * space.cost.ofStream(stream, time, space.siteOf[sender] !== space.siteOf[receiver]);
      this.streamDelays.seconds[stream] = sign > 0 ? time : 0;
      if (!this.#hasPercentiles) continue;
      const link = sender === receiver ? undefined : space.siteOf[sender]! * space.siteCount + space.siteOf[receiver]!;
      this.streamDelays.deviations[stream] = sign > 0 ? space.streamDeviation(stream, link) : 0;
    }
  }

  /** Adds a stream to the link between two nodes, or takes it off, and returns its time there. */
  #carry(stream: number, sender: number, receiver: number, sign: number): number {
    const { space } = this;
    const fromSite = space.siteOf[sender]!;
    const toSite = space.siteOf[receiver]!;
    const link = fromSite * space.siteCount + toSite;
    const bandwidth = space.bandwidth[link]!;
    if (bandwidth === 0) {
      this.overload += sign * MAX_OVERLOAD;
      return 0;
    }
    const cell = fromSite === toSite ? this.#lanCell(sender, receiver) : link;
    const bits = sign * space.streamBits[stream]!;
    this.overload += this.#linkOverload(link, this.#bits[cell]!, bits);
    this.#bits[cell]! += bits;
    this.charge += sign * space.linkCharge(stream, link);
    const seconds = space.linkSeconds(stream, link);
    if (seconds < Infinity) return seconds;
    this.overload += sign * MIN_OVERLOAD;
    return space.latency[link]!;
  }
}

function addedOverload(spare: number, demand: number, capacity: number): number {
  return (demand > spare ? overloadOf(demand - spare, capacity) : 0) - (spare < 0 ? overloadOf(-spare, capacity) : 0);
}
