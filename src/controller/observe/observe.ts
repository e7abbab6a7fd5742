import { isManaged, type Operator, type StreamAppSpec } from '../../api/spec.ts';
import type { Observation, OperatorObservation, Rollout } from '../../policy/observe/observation.ts';
import { DEPLOYMENTS } from '../../kube/resource.ts';
import type { App } from '../app.ts';
import { podRequests } from '../children/containers.ts';
import { childName } from '../children/metadata.ts';
import type { ControllerOptions } from '../options.ts';
import { type Adoption, adoptionOf } from '../workloads/adoption.ts';
import { observeCluster } from './cluster.ts';
import { activePod } from '../agents/pod-facts.ts';
import { countersOf, type InstanceFacts, rolloutOf } from './instance.ts';
import { quotaObstacle } from './quota.ts';
import { type Scope, scopeOf, type SitePair } from './scope.ts';
import { observeWorkload, withTolerations } from './workload.ts';
import type { World } from './world.ts';

export type Limits = Pick<ControllerOptions, 'maxMovesInFlight' | 'architecture'>;

export interface OperatorFacts extends InstanceFacts {
  /** For a `workload`, which has no `deployment` of Headwater's. */
  adoption?: Adoption;
}

/** An observation, and the links that have to be probed for its app's sake. */
export interface Observed {
  observation: Observation;
  edgePairs: SitePair[];
}

/** Gathers what `step` needs to know of one app, were it to run `spec`. It changes nothing. */
export function observe(world: World, app: App, spec: StreamAppSpec, limits: Limits, nowSeconds: number): Observed {
  const instances = instancesOf(world, app, spec, nowSeconds);
  const scope = scopeOf(spec, occupiedNodes(app, instances), world.map);
  const allowedNodes = nodesForImage(scope, limits.architecture);
  const quotas = world.view.quotasIn(app.ref.namespace);

  const observeManaged = (operator: Operator, facts: InstanceFacts): OperatorObservation => {
    const active = activePod(facts.pods);
    const { cpu, memory } = podRequests(operator);
    // A dead node's pod is deleted as the move begins, which frees its share of a quota.
    const needsSecondPod = world.map.nodes.get(facts.pin ?? '')?.object.isReady === true;
    return {
      pinnedNode: facts.pin,
      activeNode: active?.pod.node,
      podNodes: facts.pods.flatMap(({ pod }) => pod.node ?? []),
      claimNode: spec.storage?.className === undefined ? undefined : (active?.pod.node ?? facts.pin),
      rollout: presentRollout(app, operator.name, facts, nowSeconds),
      requests: { cpuCores: cpu, memoryBytes: memory },
      allowedNodes,
      immovable: needsSecondPod ? quotaObstacle(operator, quotas) : undefined,
      counters: active?.heard && countersOf(active.heard, nowSeconds),
    };
  };

  const observeOther = ({ name }: Operator, facts: OperatorFacts): OperatorObservation => {
    if (!facts.adoption) return { pinnedNode: facts.pin };
    return {
      ...observeWorkload(world, facts.adoption, scope),
      rollout: presentRollout(app, name, facts, nowSeconds),
      counters: world.rates.counters(app.ref, name, nowSeconds),
    };
  };

  const operators = new Map<string, OperatorObservation>();
  for (const operator of spec.operators) {
    const facts = instances.get(operator.name);
    if (facts) operators.set(operator.name, (isManaged(operator) ? observeManaged : observeOther)(operator, facts));
  }
  const observation = {
    spec: withTolerations(spec, (name) => instances.get(name)?.adoption),
    cluster: observeCluster(world, { app: app.ref, spec, scope, nowSeconds }),
    operators,
    moveAllowance: Math.max(0, limits.maxMovesInFlight - world.ledger.movesInFlight),
  };
  return { observation, edgePairs: scope.pairs.filter(([a, b]) => a !== b && a.tier === 'edge' && b.tier === 'edge') };
}

/** The nodes that an app is on, is leaving or may have to go back to. One that is not observed counts as dead. */
function occupiedNodes({ memory }: App, instances: ReadonlyMap<string, InstanceFacts>): string[] {
  const { plan, verification } = memory.progress;
  const moves = [plan?.migrations, plan?.moving, plan?.waiting, verification?.migrations].flatMap((list) => list ?? []);
  const held = [...instances.values()].flatMap(({ pin, pods }) => [pin, ...pods.map(({ pod }) => pod.node)]);
  return [...held.filter((node) => node !== undefined), ...moves.flatMap(({ from, to }) => [from, to])];
}

/** For each operator of a spec, what the cluster holds of it. */
export function instancesOf(
  world: World,
  app: App,
  spec: StreamAppSpec,
  nowSeconds: number,
): Map<string, OperatorFacts> {
  const { pins, ref, writer } = app;
  const pods = world.podsOf(ref, nowSeconds);
  const deployments = new Map(
    world.view.deployments.of(ref).map((deployment) => [deployment.metadata.name, deployment]),
  );
  const factsOf = ({ name, workload }: Operator): OperatorFacts => {
    if (workload) {
      const adoption = adoptionOf(world, app, name, workload, nowSeconds);
      return { pin: pins.get(name), deployment: undefined, isCacheCurrent: true, pods: adoption.pods, adoption };
    }
    const deployment = deployments.get(childName(ref, name));
    const isCacheCurrent = !deployment || writer.hasCaughtUp(DEPLOYMENTS, deployment);
    return { pin: pins.get(name) ?? deployment?.pin, deployment, isCacheCurrent, pods: pods.get(name) ?? [] };
  };
  return new Map(spec.operators.map((operator) => [operator.name, factsOf(operator)]));
}

/** An operator's rollout, and since when it has been in that state. */
export function presentRollout(
  app: App,
  operator: string,
  facts: OperatorFacts,
  nowSeconds: number,
): Rollout | undefined {
  const present = facts.adoption?.rollout ?? rolloutOf(facts, nowSeconds);
  const last = app.rollouts.get(operator);
  return present && { ...present, sinceSeconds: last?.state === present.state ? last.sinceSeconds : nowSeconds };
}

/** The nodes that can run Headwater's image, or undefined if all can. */
function nodesForImage({ sites }: Scope, architectures: readonly string[] | undefined): string[] | undefined {
  const nodes = sites.flatMap((site) => site.nodes);
  const able = nodes.filter(({ labels }) => {
    const { 'kubernetes.io/os': os = 'linux', 'kubernetes.io/arch': arch } = labels;
    return os === 'linux' && (arch === undefined || (architectures?.includes(arch) ?? true));
  });
  return able.length === nodes.length ? undefined : able.map(({ name }) => name);
}
