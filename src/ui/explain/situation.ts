import { Eligibility } from '../../model/eligibility.ts';
import { evaluate, type Evaluation } from '../../model/evaluate.ts';
import type { PlacementProblem } from '../../model/problem.ts';
import type { LiveNode, LiveOperator, LiveTopology } from '../../protocol/live.ts';
import type { Seconds } from '../view.ts';
import { type Facts, problemOfFacts } from './facts.ts';

/** A figure for JSON, where null stands for an unbounded one. */
export function bounded(value: number): Seconds {
  return Number.isFinite(value) ? value : null;
}

/** Facts that come with a topology, and what the model makes of them. */
export class Situation {
  readonly facts: Facts;
  readonly topology: LiveTopology;
  readonly problem: PlacementProblem;
  readonly present: Evaluation;
  readonly eligibility: Eligibility;
  readonly nodes: ReadonlyMap<string, LiveNode>;

  constructor(facts: Facts, topology: LiveTopology) {
    this.facts = facts;
    this.topology = topology;
    this.problem = problemOfFacts(facts, topology);
    this.present = evaluate(this.problem);
    this.eligibility = new Eligibility(this.problem);
    this.nodes = new Map(topology.nodes.map((node) => [node.name, node]));
  }

  hostOf(operator: string): LiveNode | undefined {
    return this.nodes.get(this.problem.start.get(operator) ?? '');
  }

  seen(operator: string): LiveOperator {
    return this.facts.operators.find(({ name }) => name === operator) ?? { name: operator };
  }

  /** The present placement with some operators sent elsewhere. */
  evaluate(moves: readonly { operator: string; to: string }[]): Evaluation {
    const moved = moves.map(({ operator, to }) => [operator, to] as const);
    return evaluate(this.problem, new Map([...this.problem.start, ...moved]));
  }

  /** Why the controller would not send an operator to a node at present, though the model may allow it. */
  whyShunned(operator: string, { name, isNotReady, isGuess }: LiveNode): string | undefined {
    if (isNotReady) return `${name} is not Ready`;
    if (isGuess) return `the speed of ${name} has not been measured`;
    return this.seen(operator).keptOff?.find(({ nodes }) => nodes.includes(name))?.why;
  }

  /** The nodes, other than its own, that `whyShunned` rules out. */
  shunnedBy(operator: string): string[] {
    const own = this.problem.start.get(operator);
    return this.topology.nodes.flatMap((node) =>
      node.name !== own && this.whyShunned(operator, node) !== undefined ? [node.name] : [],
    );
  }
}
