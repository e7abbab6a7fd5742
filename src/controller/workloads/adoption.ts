// What the cluster holds of a `workload` operator, and what the planner is told of it.
import type { Operator, StreamAppSpec } from '../../api/spec.ts';
import { OPT_IN_ANNOTATION, type WorkloadBody } from '../../api/workload.ts';
import type { Note } from '../../policy/decision.ts';
import type { OperatorObservation } from '../../policy/observe/observation.ts';
import type { App } from '../app.ts';
import type { PodObject } from '../cluster/objects.ts';
import type { AppRef } from '../cluster/view.ts';
import type { PodFacts } from '../observe/instance.ts';
import type { Scope } from '../observe/scope.ts';
import type { World } from '../observe/world.ts';
import { allows, neighbourRule, obstacleOf } from './constraints.ts';
import type { Current } from './registry.ts';
import { type Standing, standingOf } from './standing.ts';

export interface Adoption extends Standing {
  pods: PodFacts[];
  /** Absent while the workload cannot be adopted. */
  current?: Current;
  /** Why it cannot be adopted. */
  refusal?: Note;
}

export function adoptionOf(world: World, app: App, operator: string, body: WorkloadBody, nowSeconds: number): Adoption {
  const placed = app.pins.get(operator);
  const isMoving = app.memory.progress.plan?.moving.some((move) => move.operator === operator) ?? false;
  const found = find(world, app.ref, body);
  if ('reason' in found) {
    const rollout = { state: 'Failing', message: found.message } as const;
    const pin = isMoving ? placed : undefined;
    return { pin, activeNode: undefined, rollout, needsPatch: false, pods: [], refusal: found };
  }
  const pods = world.view.workloads.podsOf(found.ref, found.workload).map((pod) => world.factsOf(pod, nowSeconds));
  const volumes = world.view.workloads.volumesOf(found.workload);
  const isAllowed = (name: string): boolean => {
    const node = world.view.nodes.get({ name });
    return node !== undefined && allows(found.workload, found.affinity.terms, volumes, node.metadata);
  };
  return { ...standingOf({ ...found, pods, placed, isMoving, allows: isAllowed }, nowSeconds), pods, current: found };
}

/** The workload, or why this app may not have it. */
export function find(world: World, app: AppRef, { kind, name }: WorkloadBody): Current | Note {
  const ref = { kind, namespace: app.namespace, name };
  const object = world.view.workloads.get(ref);
  if (!object || object.metadata.deletionTimestamp !== undefined) {
    const message = `namespace ${app.namespace} has no ${kind} ${name} of yours; create it, or correct the kind and name`;
    return { reason: 'WorkloadNotFound', message };
  }
  const current = world.workloads.current(ref);
  if (current?.workload.app !== app.name) {
    const other = current?.workload.app;
    const cause = other ? `has opted in to the StreamApp ${JSON.stringify(other.slice(0, 63))}` : 'has not opted in';
    const command = `kubectl -n ${app.namespace} annotate --overwrite ${kind.toLowerCase()} ${name} ${OPT_IN_ANNOTATION}=${app.name}`;
    return { reason: 'WorkloadNotOptedIn', message: `the ${kind} ${name} ${cause}; its owner can run: ${command}` };
  }
  const { replicas } = current.workload;
  if (replicas === 1) return current;
  const message = `the ${kind} ${name} has ${replicas} replicas, and only one can be placed; scale it to 1, or make the operator external`;
  return { reason: 'WorkloadNotOneReplica', message };
}

export function adoptedPodsOf(world: World, app: AppRef, { operators }: StreamAppSpec): Set<PodObject> {
  const found = operators.flatMap(({ workload }) => (workload ? [find(world, app, workload)] : []));
  return new Set(found.flatMap((one) => ('ref' in one ? world.view.workloads.podsOf(one.ref, one.workload) : [])));
}

export function observeWorkload(world: World, adoption: Adoption, { sites }: Scope): OperatorObservation {
  const { pin: pinnedNode, activeNode, current, pods, refusal, backOff } = adoption;
  if (!current) return { pinnedNode, immovable: refusal?.message };
  const { ref, workload, affinity } = current;
  const volumes = world.view.workloads.volumesOf(workload);
  const suitsNeighbours = neighbourRule(workload, () =>
    [...world.view.pods.cache.values()].flatMap((pod) => {
      const node = world.map.nodes.get(pod.node ?? '')?.object.metadata;
      return node && !pods.some((own) => own.pod === pod) ? [{ pod, node }] : [];
    }),
  );
  const nodes = sites.flatMap((site) => site.nodes);
  // Rules about neighbours hold only when a pod is scheduled, so they never drive one from its node.
  const allowed = nodes.filter(
    ({ name, object: { metadata } }) =>
      allows(workload, affinity.terms, volumes, metadata) && (name === activeNode || suitsNeighbours(metadata)),
  );
  return {
    pinnedNode,
    activeNode,
    requests: { cpuCores: workload.requests.cpu, memoryBytes: workload.requests.memory },
    allowedNodes: allowed.length === nodes.length ? undefined : allowed.map(({ name }) => name),
    immovable: backOff ?? obstacleOf(workload, ref.kind, volumes),
  };
}

/** The planner reads tolerations from the spec, and a workload's are in its own pod template. */
export function withTolerations(
  spec: StreamAppSpec,
  adoptionFor: (name: string) => Adoption | undefined,
): StreamAppSpec {
  const complete = (operator: Operator): Operator => {
    const tolerations = adoptionFor(operator.name)?.current?.workload.tolerations ?? [];
    return tolerations.length > 0 ? { ...operator, placement: { ...operator.placement, tolerations } } : operator;
  };
  return { ...spec, operators: spec.operators.map(complete) };
}
