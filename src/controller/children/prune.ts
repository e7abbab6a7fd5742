// Removes the children that an app no longer needs, once their pods have passed on what they hold.
import { OPERATOR_LABEL } from '../../api/names.ts';
import type { Notice } from '../../kube/events.ts';
import { CONFIG_MAPS, type ObjectMeta } from '../../kube/resource.ts';
import { unsentOf } from '../agents/history.ts';
import { activePod, type PodFacts } from '../agents/pod-facts.ts';
import type { App } from '../app.ts';
import type { DeploymentObject } from '../cluster/objects.ts';
import type { World } from '../observe/world.ts';
import { namedChildren } from './names.ts';

/** How long a removed operator may take to send what it holds, while it is in reach. */
const DRAIN_LIMIT_SECONDS = 600;

export interface Wanted {
  /** The name and the instance of each pod that is wanted. */
  pods: readonly { name: string; instance: string }[];
  configMaps: ReadonlySet<string>;
}

export interface Pruned {
  /** The removed operators that are still sending, and since when. */
  draining: Map<string, number>;
  notices: Notice[];
}

const operatorOf = ({ metadata }: { metadata: ObjectMeta }): string => metadata.labels[OPERATOR_LABEL] ?? '';

export async function prune(world: World, app: App, wanted: Wanted, nowSeconds: number): Promise<Pruned> {
  const { view } = world;
  const { ref, writer, state } = app;
  const pods = world.podsOf(ref, nowSeconds);
  const kept = new Set(wanted.pods.map(({ name }) => name));
  const pruned: Pruned = { draining: new Map(), notices: [] };
  for (const deployment of view.deployments.of(ref).filter((one) => !kept.has(operatorOf(one)))) {
    const name = operatorOf(deployment);
    const siblings = pods.get(deployment.instance ?? name) ?? [];
    if (wanted.pods.some(({ instance }) => instance === deployment.instance)) {
      if (awaitsSuccessor(deployment, siblings)) kept.add(name);
      continue;
    }
    const drain = drainOf(name, siblings, state.draining.get(name) ?? nowSeconds, nowSeconds);
    pruned.notices.push(...drain.notices);
    if (drain.sinceSeconds === undefined) continue;
    pruned.draining.set(name, drain.sinceSeconds);
    kept.add(name);
  }

  for (const { resource, owned } of namedChildren(view, ref)) {
    for (const child of owned) if (!kept.has(operatorOf(child))) await writer.delete(resource, child);
  }
  const running = new Set(view.pods.of(ref).map(operatorOf));
  for (const child of view.configMaps.of(ref)) {
    // An older pod needs its own code for as long as it might restart, or be made again.
    const isInUse = running.has(operatorOf(child)) && state.rollouts.get(operatorOf(child))?.state !== 'Settled';
    if (!wanted.configMaps.has(child.metadata.name) && !isInUse) await writer.delete(CONFIG_MAPS, child);
  }
  return pruned;
}

/** A renamed operator's old Deployment serves on, with no time limit, until a pod of the new name has taken over. */
function awaitsSuccessor(deployment: DeploymentObject, siblings: readonly PodFacts[]): boolean {
  const isOld = ({ pod }: PodFacts): boolean => operatorOf(pod) === operatorOf(deployment);
  const active = activePod(siblings);
  return active ? isOld(active) : siblings.some((one) => isOld(one) && one.pod.hasStarted);
}

/** `sinceSeconds` is absent from the result once a removed operator is to be stopped. */
function drainOf(
  name: string,
  pods: readonly PodFacts[],
  sinceSeconds: number,
  nowSeconds: number,
): { sinceSeconds?: number; notices: Notice[] } {
  const holding = pods.filter(({ pod, heard }) => (heard ? heard.report.phase === 'Active' : pod.hasStarted));
  // One that has never been heard and cannot start has most likely been removed for that very reason.
  if (holding.every(({ pod, heard }) => !heard && pod.fault !== undefined)) return { notices: [] };
  if (holding.some(({ isOutOfTouch }) => isOutOfTouch)) return { sinceSeconds: nowSeconds, notices: [] };
  if (nowSeconds - sinceSeconds < DRAIN_LIMIT_SECONDS) return { sinceSeconds, notices: [] };
  if (pods.every(({ pod }) => pod.metadata.deletionTimestamp !== undefined)) return { notices: [] };
  const unsent = unsentOf(holding.flatMap(({ heard }) => heard?.report ?? []));
  const message = `"${name}" was removed ${DRAIN_LIMIT_SECONDS / 60} minutes ago and is being stopped; ${unsent} may be lost`;
  return { notices: [{ type: 'Warning', reason: 'DrainTimedOut', message }] };
}
