// What the cluster holds of a `workload` operator: its Deployment or StatefulSet, its pods and its pin.
import type { StreamAppSpec } from '../../api/spec.ts';
import type { WorkloadBody } from '../../api/workload.ts';
import type { Note } from '../../policy/decision.ts';
import type { App } from '../app.ts';
import type { PodObject } from '../cluster/objects.ts';
import type { AppRef } from '../cluster/view.ts';
import type { PodFacts } from '../agents/pod-facts.ts';
import type { WorkloadContext } from './context.ts';
import { allows } from './constraints.ts';
import type { LiveWorkload } from './registry.ts';
import { type PinState, pinStateOf } from './pin-state.ts';

export interface Adoption extends PinState {
  pods: PodFacts[];
  /** Absent while the workload cannot be adopted. */
  current?: LiveWorkload;
  /** Why it cannot be adopted. */
  refusal?: Note;
}

export function adoptionOf(
  world: WorkloadContext,
  app: App,
  operator: string,
  body: WorkloadBody,
  nowSeconds: number,
): Adoption {
  const placed = app.pins.get(operator);
  const isMoving = app.state.policy.progress.plan?.moving.some((move) => move.operator === operator) ?? false;
  const found = world.workloads.find(app.ref, body);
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
  return { ...pinStateOf({ ...found, pods, placed, isMoving, allows: isAllowed }, nowSeconds), pods, current: found };
}

export function adoptedPodsOf(world: WorkloadContext, app: AppRef, { operators }: StreamAppSpec): Set<PodObject> {
  const found = operators.flatMap(({ workload }) => (workload ? [world.workloads.find(app, workload)] : []));
  return new Set(found.flatMap((one) => ('ref' in one ? world.view.workloads.podsOf(one.ref, one.workload) : [])));
}
