import { type ClusterNode, findNode } from './cluster.ts';
import { gather, type Graph, graphOf } from './graph.ts';
import { isEnd, type PipelineOperator } from './pipeline.ts';
import type { PlacementProblem } from './problem.ts';
import { allowedBy, placementRules, type Rule, taintRule } from './rules.ts';

/**
 * The nodes that each operator may run on, whatever the load: the filtering step of scheduling. Operators are known by
 * their index in the pipeline.
 */
export class Eligibility {
  readonly #problem: PlacementProblem;
  readonly #rules: Rule[][];
  readonly #loopSites: string[][];
  /** The edge sites that each source and sink may be at. */
  readonly #edgeSites: string[][];
  /** The sources and sinks that have no home site yet, and could run at several. */
  readonly homeless: string[] = [];

  constructor(problem: PlacementProblem, graph: Graph = graphOf(problem.pipeline)) {
    const { operators, policy } = problem.pipeline;
    this.#problem = problem;
    this.#rules = operators.map(({ placement }) => placementRules(placement));
    this.#loopSites = operators.map(() => []);
    this.#edgeSites = operators.map((operator, index) => (isEnd(operator) ? this.#keepAtHome(operator, index) : []));
    if (policy.locality === 'PreferSite') this.#keepLocal(graph);
    for (const [index, operator] of operators.entries()) this.#restrict(operator, index);
  }

  /** The nodes that an operator may run on, in the cluster's order. */
  nodesFor(operator: number): ClusterNode[] {
    const rules = this.#rules[operator]!;
    return this.#problem.cluster.nodes.filter((node) => allowedBy(rules, node));
  }

  /** Why an operator may not run on a node, or nothing if it may. */
  whyNot(operator: number, node: ClusterNode): string | undefined {
    return this.#rules[operator]!.find((rule) => !rule.allows(node))?.why(node);
  }

  /** Why an operator may run nowhere, or nothing if some node will do. */
  whyNowhere(operator: number): string | undefined {
    let nodes = this.#problem.cluster.nodes;
    for (const rule of this.#rules[operator]!) {
      const [first] = nodes;
      nodes = nodes.filter((node) => rule.allows(node));
      if (first && nodes.length === 0) return rule.why(first);
    }
    return nodes.length === 0 ? 'the cluster has no nodes' : undefined;
  }

  /**
   * The edge sites where the operator lies between a local source and a local sink (the site's "loop"). It should run
   * at one of them, so that the loop survives a WAN outage.
   */
  loopSites(operator: number): readonly string[] {
    return this.#loopSites[operator]!;
  }

  /** Pins a source or sink to its home site, where it first ran. Returns the edge sites that it may be at. */
  #keepAtHome({ name }: PipelineOperator, operator: number): string[] {
    const { cluster, start, restrictions } = this.#problem;
    const matching = this.nodesFor(operator);
    const sites = new Set(matching.map(({ site }) => site));
    const { homeSite, isNew } = restrictions?.get(name) ?? {};
    const home = [homeSite, isNew ? undefined : findNode(cluster, start.get(name))?.site].find(
      // A home site stays in force when all its nodes are gone, unless the placement now names another site or node.
      (site) => site !== undefined && (sites.has(site) || this.#isEmptyHome(operator, site)),
    );
    if (home !== undefined) {
      this.#rules[operator]!.push({
        allows: ({ site }) => site === home,
        why: () => `it stays at site ${home}, where it first ran`,
      });
    } else if (sites.size > 1) {
      this.homeless.push(name);
    }
    const atEdge = matching.filter(({ tier, site }) => tier === 'edge' && site === (home ?? site));
    return [...new Set(atEdge.map(({ site }) => site))];
  }

  /** Whether the home site has no nodes at present, while the operator's placement still allows it. */
  #isEmptyHome(operator: number, home: string): boolean {
    const { node, site = home } = this.#problem.pipeline.operators[operator]!.placement;
    return node === undefined && site === home && !this.#problem.cluster.nodes.some((other) => other.site === home);
  }

  /** Applies `locality: PreferSite`. */
  #keepLocal(graph: Graph): void {
    const { operators } = this.#problem.pipeline;
    const sitesOf = (role: 'isSource' | 'isSink', settledOnly: boolean): Set<string>[] =>
      gather(graph, role === 'isSource' ? 'upstream' : 'downstream', (index) => {
        const operator = operators[index]!;
        return operator[role] && !(settledOnly && this.homeless.includes(operator.name)) ? this.#edgeSites[index]! : [];
      });
    const [sources, sinks] = [sitesOf('isSource', false), sitesOf('isSink', false)];
    const [settledSources, settledSinks] = [sitesOf('isSource', true), sitesOf('isSink', true)];

    for (const [index, operator] of operators.entries()) {
      if (isEnd(operator) || operator.kind === 'external') continue;
      const rule: Rule = {
        allows: ({ tier, site }) => tier === 'cloud' || sources[index]!.has(site) || sinks[index]!.has(site),
        why: ({ site }) => `none of its sources or sinks is at edge site ${site}, and locality is PreferSite`,
      };
      // An operator's own placement outranks both rules of locality.
      const isFree = this.#rules[index]!.length === 0;
      const matching = isFree ? this.#problem.cluster.nodes : this.nodesFor(index);
      this.#loopSites[index] = [...settledSources[index]!].filter(
        (site) => settledSinks[index]!.has(site) && matching.some((node) => node.site === site),
      );
      if (isFree || matching.some((node) => rule.allows(node))) this.#rules[index]!.push(rule);
    }
  }

  /** Applies taints and the problem's `Restriction`s. */
  #restrict({ name, kind, placement }: PipelineOperator, operator: number): void {
    const { frozen, onlyNodes, avoidNodes, tolerations } = this.#problem.restrictions?.get(name) ?? {};
    const start = this.#problem.start.get(name);
    const rules = this.#rules[operator]!;
    if (frozen && start !== undefined) {
      this.#rules[operator] = [{ allows: (node) => node.name === start, why: () => `it is held on ${start}` }];
    } else if (kind === 'external') {
      const matching = this.nodesFor(operator);
      const home = matching.find((node) => node.name === start) ?? matching[0];
      rules.push({ allows: (node) => node === home, why: () => 'it is external, and never moves' });
    } else {
      rules.push(taintRule(tolerations ?? placement.tolerations ?? []));
      const [only, avoided] = [new Set(onlyNodes), new Set(avoidNodes)];
      if (onlyNodes) rules.push({ allows: (node) => only.has(node.name), why: () => 'it is kept to other nodes' });
      if (avoided.size > 0) {
        rules.push({ allows: (node) => !avoided.has(node.name), why: (node) => `it is kept off ${node.name} for now` });
      }
    }
  }
}
