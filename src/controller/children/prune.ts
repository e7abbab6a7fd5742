// Removes the children that an app no longer needs.
import { OPERATOR_LABEL } from '../../api/names.ts';
import { isManaged, type StreamAppSpec } from '../../api/spec.ts';
import { formatBytes } from '../../api/units.ts';
import { CONFIG_MAPS } from '../../kube/resource.ts';
import type { App } from '../app.ts';
import type { ChildObject } from '../cluster/objects.ts';
import type { PodFacts } from '../agents/pod-facts.ts';
import type { World } from '../observe/world.ts';
import { namedChildren } from './names.ts';

/** How long a removed operator may take to send what it holds. */
const DRAIN_LIMIT_SECONDS = 600;

const operatorOf = ({ metadata }: ChildObject): string => metadata.labels[OPERATOR_LABEL] ?? '';

/** `configMaps` are those that the spec needs. Returns the removed operators that are still draining. */
export async function prune(
  world: World,
  app: App,
  wanted: { spec: StreamAppSpec; configMaps: ReadonlySet<string> },
  nowSeconds: number,
): Promise<string[]> {
  const { view } = world;
  const { ref, writer } = app;
  const managed = new Set(wanted.spec.operators.filter(isManaged).map(({ name }) => name));
  const pods = world.podsOf(ref, nowSeconds);
  const removed = view.deployments
    .of(ref)
    .map(operatorOf)
    .filter((name) => !managed.has(name));
  for (const name of app.drainingSinceSeconds.keys())
    if (!removed.includes(name)) app.drainingSinceSeconds.delete(name);
  for (const name of removed) app.lastActivePods.delete(name);
  for (const name of app.rollouts.keys())
    if (!wanted.spec.operators.some((one) => one.name === name)) app.rollouts.delete(name);
  const draining = removed.filter((name) => isDraining(app, name, pods.get(name) ?? [], nowSeconds));

  const kept = new Set([...managed, ...draining]);
  for (const { resource, owned } of namedChildren(view, ref)) {
    for (const child of owned) if (!kept.has(operatorOf(child))) await writer.delete(resource, child);
  }
  for (const child of view.configMaps.of(ref)) {
    // An older pod needs its own code for as long as it might restart, or be made again.
    const name = operatorOf(child);
    const isInUse = pods.has(name) && (!managed.has(name) || app.rollouts.get(name)?.state !== 'Settled');
    if (!wanted.configMaps.has(child.metadata.name) && !isInUse) await writer.delete(CONFIG_MAPS, child);
  }
  return draining;
}

function isDraining(app: App, name: string, pods: readonly PodFacts[], nowSeconds: number): boolean {
  const holding = pods.filter(({ pod, heard }) =>
    heard ? heard.report.phase === 'Active' : pod.hasStarted && pod.fault === undefined,
  );
  if (holding.length === 0) return false;
  const sinceSeconds = app.drainingSinceSeconds.get(name) ?? nowSeconds;
  app.drainingSinceSeconds.set(name, sinceSeconds);
  if (nowSeconds - sinceSeconds < DRAIN_LIMIT_SECONDS) return true;
  const bytes = holding
    .flatMap(({ heard }) => heard?.report.outputs ?? [])
    .reduce((sum, output) => sum + output.spooledBytes, 0);
  const message = `"${name}" was removed ${DRAIN_LIMIT_SECONDS / 60} minutes ago and is being stopped; ${formatBytes(bytes)} bytes of its events may be lost`;
  if (pods.some(({ pod }) => pod.metadata.deletionTimestamp === undefined))
    app.notify({ type: 'Warning', reason: 'DrainTimedOut', message });
  return false;
}
