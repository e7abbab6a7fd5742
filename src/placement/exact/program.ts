// The placement as a mixed-integer program. A binary x says that an operator is on a node. A stream is split over
// continuous variables, one for each pair of sites and one for each node that could hold both of its ends, which is far
// fewer than one for each pair of nodes.
import { weightsInLatencyOf } from '../../model/flow.ts';
import type { Delay } from '../../model/latency.ts';
import { type Assignment, NOWHERE, type Space, type Target } from '../space.ts';

export type Terms = [coefficient: number, variable: string][];

/** One way to place an operator or to route a stream, which is taken if its variable is 1. */
export interface Option extends Delay {
  readonly variable: string;
}

/** The solver runs out of its memory not far above this. */
const MAX_VARIABLES = 100_000;

export class TooLargeError extends Error {}

export class Program {
  /** The objectives, as `State` has them. */
  readonly displaced: Terms = [];
  readonly lateness: Terms = [];
  readonly charge: Terms = [];
  readonly delaySeconds: Terms = [];
  readonly operatorOptions: readonly Option[][];
  readonly streamOptions: readonly Option[][];
  readonly #space: Space;
  readonly #rows: string[] = [];
  /** For each operator, the nodes that could hold it if they held nothing else. */
  readonly #nodes: Set<number>[];
  readonly #linkBits = new Map<number, Terms>();
  #variables = 0;

  constructor(space: Space) {
    this.#space = space;
    this.#nodes = space.domains.map((domain, operator) => new Set(domain.filter((node) => this.#fits(operator, node))));
    this.operatorOptions = this.#nodes.map((_, operator) => this.#placeOperator(operator));
    this.streamOptions = [...space.from.keys()].map((stream) => this.#routeStream(stream));
    for (const [link, bits] of this.#linkBits) this.atMost(bits, space.linkLimit[link]!);
    for (const node of space.nodes.keys()) this.#limitNode(node);
    this.#limitMoves();
    for (const target of space.targets) this.#measureLateness(target);
  }

  /** Whether some operator or stream has no option at all, so the program is infeasible without being solved. */
  get isTriviallyInfeasible(): boolean {
    return [...this.operatorOptions, ...this.streamOptions].some(({ length }) => length === 0);
  }

  /** In CPLEX LP format. */
  text(objective: Terms): string {
    const binaries = this.#nodes.flatMap((nodes, operator) => [...nodes].map((node) => x(operator, node)));
    return ['Minimize', sumOf(objective), 'Subject To', ...this.#rows, 'Binary', ...binaries, 'End'].join('\n');
  }

  assignmentOf(values: ReadonlyMap<string, number>): Assignment {
    return Int32Array.from(
      this.#nodes,
      (nodes, operator) => [...nodes].find((node) => (values.get(x(operator, node)) ?? 0) > 0.5) ?? NOWHERE,
    );
  }

  /** Adds the constraint `terms <= limit`, scaled to its limit so that the solver's absolute tolerance is relative. */
  atMost(terms: Terms, limit: number): void {
    const scale = limit > 1e-6 ? limit : 1;
    const scaled: Terms = terms.map(([coefficient, variable]) => [coefficient / scale, variable]);
    if (terms.length > 0) this.#rows.push(`${sumOf(scaled)} <= ${limit / scale}`);
  }

  /** Adds a no-good cut: these operators may not all be on these nodes at once. */
  forbid(choices: ReadonlyMap<number, number>): void {
    if ([...choices].some(([operator, node]) => !this.#nodes[operator]!.has(node))) return;
    this.#rows.push(`${sumOf([...choices].map(([operator, node]) => [1, x(operator, node)]))} <= ${choices.size - 1}`);
  }

  /** Adds a cut: a target is missed by at least `lateness`, unless one of these options is taken. */
  lateUnless({ sink }: Target, lateness: number, escapes: readonly Option[]): void {
    const terms: Terms = escapes.map(({ variable }) => [-1, variable]);
    this.#rows.push(`${sumOf([...terms, [-1 / lateness, `late${sink}`]])} <= -1`);
  }

  #fits(operator: number, node: number): boolean {
    const { work, workLimit, memoryBytes, memoryLimit } = this.#space;
    const hasRoom = work[operator]! <= workLimit[node]! && memoryBytes[operator]! <= memoryLimit[node]!;
    return hasRoom && this.#space.operatorSeconds(operator, node) < Infinity;
  }

  #count(variables: number): void {
    if ((this.#variables += variables) <= MAX_VARIABLES) return;
    throw new TooLargeError(`the algorithm exact would need over ${MAX_VARIABLES} variables here; use mcts`);
  }

  #placeOperator(operator: number): Option[] {
    const space = this.#space;
    const { displacedAt, siteOf, cost } = space;
    const nodes = [...this.#nodes[operator]!];
    this.#count(nodes.length);
    this.#rows.push(`${sumOf(nodes.map((node) => [1, x(operator, node)]))} = 1`);
    for (const node of nodes) if (displacedAt[operator]?.[siteOf[node]!]) this.displaced.push([1, x(operator, node)]);
    return nodes.map((node) => {
      const [seconds, variable] = [space.operatorSeconds(operator, node), x(operator, node)];
      this.#addCosts(variable, cost.ofOperator(operator, seconds), space.operatorCharge(operator, node));
      return { variable, seconds, deviationSeconds: space.operatorDeviation(operator, node) };
    });
  }

  #addCosts(variable: string, delaySeconds: number, charge: number): void {
    this.delaySeconds.push([delaySeconds, variable]);
    if (charge > 0) this.charge.push([charge, variable]);
  }

  /**
   * Adds a stream's flow conservation: at each site, what leaves equals the sender's x, and what arrives the
   * receiver's.
   */
  #routeStream(stream: number): Option[] {
    const space = this.#space;
    const { from, to, siteOf, siteCount, streamBits, cost, problem } = space;
    const [sender, receiver] = [from[stream]!, to[stream]!];
    const [leaving, arriving] = [this.#presence(sender), this.#presence(receiver)];
    const options: Option[] = [];
    const route = (variable: string, fromSite: number, toSite: number, link?: number): void => {
      this.#count(1);
      leaving.get(fromSite)!.push([1, variable]);
      arriving.get(toSite)!.push([1, variable]);
      const seconds = (link === undefined ? 0 : space.linkSeconds(stream, link)) + problem.cluster.hopOverheadSeconds;
      options.push({ variable, seconds, deviationSeconds: space.streamDeviation(stream, link) });
      const charge = link === undefined ? 0 : space.linkCharge(stream, link);
      this.#addCosts(variable, cost.ofStream(stream, seconds, fromSite !== toSite), charge);
    };

    for (const node of this.#nodes[sender]!) {
      if (!this.#nodes[receiver]!.has(node)) continue;
      const variable = `z${stream}_${node}`;
      route(variable, siteOf[node]!, siteOf[node]!);
      this.#rows.push(`${variable} - ${x(sender, node)} <= 0`, `${variable} - ${x(receiver, node)} <= 0`);
    }
    for (const fromSite of leaving.keys()) {
      for (const toSite of arriving.keys()) {
        const [link, variable] = [fromSite * siteCount + toSite, `y${stream}_${fromSite}_${toSite}`];
        if (!this.#canCarry(stream, link)) continue;
        route(variable, fromSite, toSite, link);
        if (fromSite === toSite) continue;
        if (!this.#linkBits.has(link)) this.#linkBits.set(link, []);
        this.#linkBits.get(link)!.push([streamBits[stream]!, variable]);
      }
    }
    for (const terms of [...leaving.values(), ...arriving.values()]) this.#rows.push(`${sumOf(terms)} = 0`);
    return options;
  }

  #presence(operator: number): Map<number, Terms> {
    const bySite = new Map<number, Terms>();
    for (const node of this.#nodes[operator]!) {
      const site = this.#space.siteOf[node]!;
      if (!bySite.has(site)) bySite.set(site, []);
      bySite.get(site)!.push([-1, x(operator, node)]);
    }
    return bySite;
  }

  #canCarry(stream: number, link: number): boolean {
    const { streamBits, bandwidth, linkLimit } = this.#space;
    if (bandwidth[link] === 0 || streamBits[stream]! > linkLimit[link]!) return false;
    return this.#space.linkSeconds(stream, link) < Infinity;
  }

  #limitNode(node: number): void {
    const { work, workLimit, memoryBytes, memoryLimit } = this.#space;
    const operators = [...this.#nodes.keys()].filter((operator) => this.#nodes[operator]!.has(node));
    const limit = (demandOf: (operator: number) => number, most: number): void => {
      const terms: Terms = operators.map((operator) => [demandOf(operator), x(operator, node)]);
      if (terms.reduce((total, [demand]) => total + demand, 0) > most) this.atMost(terms, most);
    };
    limit((operator) => work[operator]!, workLimit[node]!);
    limit((operator) => memoryBytes[operator]!, memoryLimit[node]!);
  }

  #limitMoves(): void {
    const { start, maxMoves } = this.#space;
    if (maxMoves === Infinity) return;
    const moves = this.#nodes.flatMap((nodes, operator): Terms => {
      const others = start[operator] === NOWHERE ? [] : [...nodes].filter((node) => node !== start[operator]);
      return others.map((node) => [1, x(operator, node)]);
    });
    this.atMost(moves, maxMoves);
  }

  /** A mean is linear in the options. A percentile is not, so here it has only a bound, and cuts do the rest. */
  #measureLateness({ sink, seconds, percentile }: Target): void {
    const { operators, streams } = weightsInLatencyOf(this.#space.flow, sink);
    const weigh = (options: readonly Option[][], weights: Float64Array): Terms =>
      options.flatMap((choices, index) =>
        choices.map((option): Terms[number] => [leastPart(option, weights[index]!, percentile), option.variable]),
      );
    const latency = [...weigh(this.operatorOptions, operators), ...weigh(this.streamOptions, streams)];
    this.atMost([...latency, [-seconds, `late${sink}`]], seconds);
    this.lateness.push([1, `late${sink}`]);
  }
}

/**
 * The least that an option adds to a sink's latency, given the share of the sink's events that pass through it. A
 * percentile is sure to include only what every event passes through. From the 65th up, that of a gamma distribution
 * with a shape of 1 or more is above its mean.
 */
function leastPart({ seconds, deviationSeconds }: Option, share: number, percentile: number | undefined): number {
  if (percentile === undefined) return share * seconds;
  if (share < 1 - 1e-9) return 0;
  return percentile >= 65 ? seconds : seconds - deviationSeconds;
}

function x(operator: number, node: number): string {
  return `x${operator}_${node}`;
}

/** Writes a linear expression. Terms are merged, since the LP format allows a variable only once in each. */
function sumOf(terms: Terms): string {
  const merged = new Map<string, number>();
  for (const [coefficient, variable] of terms) merged.set(variable, (merged.get(variable) ?? 0) + coefficient);
  return [...merged].map(([variable, value]) => `${value < 0 ? '-' : '+'} ${Math.abs(value)} ${variable}`).join('\n');
}
