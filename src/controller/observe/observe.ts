import { isManaged, type Operator } from '../../api/spec.ts';
import { operatorNameOf, type Task } from '../../graph/compile.ts';
import type { Observation, OperatorObservation } from '../../policy/observe/observation.ts';
import { NodeHealth } from '../../policy/observe/failover-timer.ts';
import type { App } from '../app.ts';
import { type Accepted, graphOf } from '../children/accepted.ts';
import { podRequests } from '../children/containers.ts';
import type { ControllerOptions } from '../options.ts';
import { shapeAtWork } from '../shape/hosts.ts';
import { recentFailure } from '../shape/state.ts';
import { type Adoption, adoptionOf } from '../workloads/adoption.ts';
import { observeCluster } from './cluster.ts';
import { activePod } from '../agents/pod-facts.ts';
import { hostFactsOf, hostsAtWork, mergeHosts } from './hosts.ts';
import {
  countersOf,
  type HostFacts,
  type InstanceFacts,
  rolloutOf,
  type TrackedRollout,
  trackRollout,
} from './instance.ts';
import { quotaObstacle } from './quota.ts';
import { type Scope, scopeOf, type SitePair } from './scope.ts';
import { observeWorkload, withTolerations } from './workload.ts';
import type { World } from './world.ts';

export type Limits = Pick<ControllerOptions, 'maxMovesInFlight' | 'architecture'>;

export interface OperatorFacts extends InstanceFacts {
  /** For a `workload`, which has no `deployment` of Headwater's. */
  adoption?: Adoption;
  /** The hosts that do its work, of which the other fields are a summary. */
  hosts: readonly HostFacts[];
}

export interface Observed {
  observation: Observation;
  /** The links that have to be probed for the app's sake. */
  edgePairs: SitePair[];
  rollouts: Map<string, TrackedRollout>;
  /** In a shaped app, the hosts' nodes that are given up. The policy does not see a donor whose heirs are at work. */
  deadNodes: ReadonlySet<string>;
}

/** Gathers what `step` needs to know of one app, were it to run `accepted`. It changes nothing. */
export function observe(world: World, app: App, accepted: Accepted, limits: Limits, nowSeconds: number): Observed {
  const { spec } = accepted;
  const graph = graphOf(accepted);
  const instances = instancesOf(world, app, accepted, nowSeconds);
  const rollouts = rolloutsOf(app, instances, nowSeconds);
  const hostNodes = accepted.layout ? hostFactsOf(world, app, accepted, nowSeconds).flatMap(nodesOf) : [];
  const scope = scopeOf(spec, [...occupiedNodes(app, instances), ...hostNodes], world.map);
  const allowedNodes = nodesForImage(scope, limits.architecture);
  const quotas = world.view.quotasIn(app.ref.namespace);

  const observeManaged = (operator: Operator, facts: OperatorFacts): OperatorObservation => {
    const active = activePod(facts.pods);
    // While its replicas are on two nodes, one that has yet to move must not be taken to hold all of its state.
    const isSplit = facts.hosts.some(({ pods }) => activePod(pods)?.pod.node !== active?.pod.node);
    const heard = isSplit ? undefined : active?.heard;
    const { cpu, memory } = podRequests(operator);
    // A dead node's pod is deleted as the move begins, which frees its share of a quota.
    const needsSecondPod = world.map.nodes.get(facts.pin ?? '')?.object.isReady === true;
    return {
      pinnedNode: facts.pin,
      activeNode: active?.pod.node,
      podNodes: facts.hosts.flatMap(({ pods }) => pods.flatMap(({ pod }) => pod.node ?? [])),
      claimNode: logClaimNode(facts),
      deadLetters: app.state.status.operators?.find(({ name }) => name === operator.name)?.deadLetters,
      rollout: rollouts.get(operator.name),
      requests: { cpuCores: cpu, memoryBytes: memory },
      allowedNodes,
      immovable: needsSecondPod ? quotaObstacle(operator, quotas) : undefined,
      counters: heard && countersOf(heard, (instance) => operatorNameOf(graph, instance), nowSeconds),
    };
  };

  const observeOther = ({ name }: Operator, facts: OperatorFacts): OperatorObservation => {
    if (!facts.adoption) return { pinnedNode: facts.pin };
    return {
      ...observeWorkload(world, facts.adoption, scope),
      rollout: rollouts.get(name),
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
    cluster: observeCluster(world, { app: app.ref, spec, scope, nowSeconds, operators }),
    operators,
    moveAllowance: Math.max(0, limits.maxMovesInFlight - world.ledger.movesInFlight),
    isEditOnTrial: app.state.trial?.phase === 'Verifying',
    shape: shapeAtWork(accepted),
    shapeObstacle: shapeObstacle(app, accepted, nowSeconds),
    shapeFailure: recentFailure(app.state.reshape, accepted, nowSeconds)?.cause,
  };
  const edgePairs = scope.pairs.filter(([a, b]) => a !== b && a.tier === 'edge' && b.tier === 'edge');
  const health = new NodeHealth(observation, nowSeconds);
  const deadNodes = new Set(spec.suspend ? [] : hostNodes.filter((node) => health.of(node) === 'Dead'));
  return { observation, edgePairs, rollouts, deadNodes };
}

/** Why the policy should not count on another shape now. It completes "the shape is held: ...". */
function shapeObstacle({ state }: App, accepted: Accepted, nowSeconds: number): string | undefined {
  if (accepted.layout?.reshape) return 'a reshape is under way';
  const failed = recentFailure(state.reshape, accepted, nowSeconds);
  if (failed) return failed.cause;
  if (state.edit ?? state.held ?? accepted.switching) return 'an edit is being staged';
  return state.draining.size > 0 ? 'a pod is sending its last events' : undefined;
}

function nodesOf({ pin, pods, claimNodes }: InstanceFacts): string[] {
  return [pin, ...claimNodes, ...pods.map(({ pod }) => pod.node)].filter((node) => node !== undefined);
}

/** The node of the claim that holds an operator's log. In the middle of a move, that is the one which it is leaving. */
function logClaimNode({ pin, pods, claimNodes }: InstanceFacts): string | undefined {
  const active = activePod(pods)?.pod;
  if (active) return claimNodes.find((node) => node === active.node);
  return claimNodes.find((node) => node !== pin) ?? claimNodes[0];
}

/** The nodes that an app is on, is leaving or may have to go back to. One that is not observed counts as dead. */
function occupiedNodes({ state }: App, instances: ReadonlyMap<string, InstanceFacts>): string[] {
  const { plan, verification } = state.policy.progress;
  const moves = [plan?.migrations, plan?.moving, plan?.waiting, verification?.migrations].flatMap((list) => list ?? []);
  return [...[...instances.values()].flatMap(nodesOf), ...moves.flatMap(({ from, to }) => [from, to])];
}

/** For each operator of a spec, what the cluster holds of it. */
export function instancesOf(
  world: World,
  app: App,
  accepted: Accepted,
  nowSeconds: number,
): Map<string, OperatorFacts> {
  const { pins } = app;
  const all = hostFactsOf(world, app, accepted, nowSeconds);
  const factsOf = ({ instance, operator: { name, workload } }: Task): OperatorFacts => {
    if (workload) {
      const adoption = adoptionOf(world, app, name, workload, nowSeconds);
      const { pods } = adoption;
      return {
        pin: pins.get(name),
        deployment: undefined,
        isCacheCurrent: true,
        pods,
        claimNodes: [],
        adoption,
        hosts: [],
      };
    }
    const hosts = hostsAtWork(all, accepted, instance);
    const [first] = hosts;
    // A renamed operator has no pin yet. It starts where its log is.
    const pin = pins.get(name) ?? first?.pin ?? activePod(first?.pods ?? [])?.pod.node ?? first?.claimNodes[0];
    return first && !accepted.layout ? { ...first, pin, hosts } : { ...mergeHosts(hosts, pin, nowSeconds), hosts };
  };
  return new Map(graphOf(accepted).tasks.map((task) => [task.operator.name, factsOf(task)]));
}

/** Each operator's rollout, dated by the last that was seen of it. */
export function rolloutsOf(
  { state }: App,
  instances: ReadonlyMap<string, OperatorFacts>,
  nowSeconds: number,
): Map<string, TrackedRollout> {
  const rollouts = new Map<string, TrackedRollout>();
  for (const [name, facts] of instances) {
    const present = facts.adoption?.rollout ?? rolloutOf(facts, nowSeconds);
    if (present)
      rollouts.set(name, trackRollout(state.rollouts.get(name), present, facts.deployment?.template, nowSeconds));
  }
  return rollouts;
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
