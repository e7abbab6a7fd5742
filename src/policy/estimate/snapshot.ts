import type { StreamAppSpec } from '../../api/spec.ts';
import { parseSeconds } from '../../api/units.ts';
import { type Cluster, type ClusterNode, findNode } from '../../model/cluster.ts';
import { Eligibility } from '../../model/eligibility.ts';
import { evaluate, type Evaluation } from '../../model/evaluate.ts';
import type { Placement, PlacementProblem } from '../../model/problem.ts';
import { NodeHealth } from '../observe/failover.ts';
import type { PolicyState } from '../state.ts';
import type { Observation, OperatorObservation, Resources } from '../observe/observation.ts';
import { hopOverheadSeconds, measuredPipeline } from './profile.ts';

export function intervalSecondsOf({ placement }: StreamAppSpec): number {
  return Math.max(1, parseSeconds(placement.interval));
}

/** One observation, read with what is remembered, in the forms that the stages of a step ask for. It never changes. */
export class Snapshot {
  readonly observation: Observation;
  readonly spec: StreamAppSpec;
  readonly cluster: Cluster;
  readonly nowSeconds: number;
  readonly intervalSeconds: number;
  readonly health: NodeHealth;
  /** At the mean offered load, from the pins that the step began with. */
  readonly problem: PlacementProblem;
  readonly #eligibility: Eligibility;
  readonly #indexes: ReadonlyMap<string, number>;

  constructor(observation: Observation, memory: PolicyState, pins: Placement, nowSeconds: number) {
    const { spec, cluster } = observation;
    this.observation = observation;
    this.spec = spec;
    this.nowSeconds = nowSeconds;
    this.intervalSeconds = intervalSecondsOf(spec);
    this.health = new NodeHealth(observation, nowSeconds);
    this.#indexes = new Map(spec.operators.map(({ name }, index) => [name, index]));

    const bare: PlacementProblem = {
      pipeline: measuredPipeline(observation, memory),
      cluster: { ...cluster.topology, hopOverheadSeconds: 0 },
      start: new Map(pins),
      restrictions: new Map(
        spec.operators.map(({ name }) => [
          name,
          { homeSite: memory.homes.get(name)?.site, onlyNodes: this.seen(name).allowedNodes },
        ]),
      ),
    };
    const measured = hopOverheadSeconds(evaluate(bare), memory.measurements) ?? memory.hopOverheadSeconds;
    this.cluster = { ...cluster.topology, hopOverheadSeconds: measured ?? cluster.topology.hopOverheadSeconds };
    this.problem = { ...bare, cluster: this.cluster };
    this.#eligibility = new Eligibility(this.problem);
  }

  indexOf(operator: string): number {
    return this.#indexes.get(operator) ?? -1;
  }

  seen(operator: string): OperatorObservation {
    return this.observation.operators.get(operator) ?? {};
  }

  /** A stranded operator's node is taken as given. That breach would otherwise outweigh all that can be mended. */
  evaluate(placement: Placement, problem = this.problem): Evaluation {
    const restrictions = new Map(problem.restrictions);
    for (const operator of placement.keys()) {
      if (this.isStranded(operator, placement)) restrictions.set(operator, { frozen: true });
    }
    return evaluate({ ...problem, restrictions }, placement);
  }

  /** Whether an operator is still on a node that it should have left, as when it blocks a drain. */
  isStranded(operator: string, placement: Placement): boolean {
    const node = findNode(this.cluster, this.problem.start.get(operator));
    if (!node || node.name !== placement.get(operator) || this.refusal(operator, node) === undefined) return false;
    // In the other modes nothing has tried to move it, and a plan may recommend that.
    return this.spec.placement.mode === 'Migrate' || this.destinations(operator).length === 0;
  }

  needsPod(operator: string): boolean {
    return this.spec.operators[this.indexOf(operator)]?.external === undefined;
  }

  /** The room that an operator's pod needs before it can start. */
  need(operator: string): Resources {
    return {
      cpuCores: this.seen(operator).requests?.cpuCores ?? 0,
      memoryBytes: this.problem.pipeline.operators[this.indexOf(operator)]?.profile.memoryBytes ?? 0,
    };
  }

  /** Why an operator's placement, home or own affinity rules a node out. Taints do not count. */
  misfit(operator: string, node: ClusterNode): string | undefined {
    return this.#eligibility.whyNot(this.indexOf(operator), { ...node, taints: [] });
  }

  /** As `misfit`, but taints count. */
  refusal(operator: string, node: ClusterNode): string | undefined {
    return this.#eligibility.whyNot(this.indexOf(operator), node);
  }

  whyNowhere(operator: string): string | undefined {
    return this.#eligibility.whyNowhere(this.indexOf(operator));
  }

  /** The nodes that suit an operator, Ready or not. */
  suitable(operator: string): ClusterNode[] {
    return this.#eligibility.nodesFor(this.indexOf(operator));
  }

  /** Whether an operator could be sent to a node now. */
  welcomes(name: string, operator: string): boolean {
    const node = findNode(this.cluster, name);
    return node !== undefined && this.health.of(name) === 'Ready' && this.refusal(operator, node) === undefined;
  }

  destinations(operator: string): ClusterNode[] {
    return this.suitable(operator).filter(({ name }) => !this.observation.cluster.notReady.has(name));
  }
}
