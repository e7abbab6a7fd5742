// Writes the children that an app's plans call for.
import { BUDGETS, CLAIMS, CONFIG_MAPS, DEPLOYMENTS, type Manifest, SERVICES } from '../../kube/resource.ts';
import { digestOf } from '../../system/digest.ts';
import type { App } from '../app.ts';
import type { World } from '../observe/world.ts';
import { isAtWork, namedHosts } from '../shape/hosts.ts';
import { type Accepted, acceptedConfigMap } from './accepted.ts';
import { hostBudget } from './budget.ts';
import { newClaim } from './claim.ts';
import { operatorConfigMap } from './config.ts';
import type { RuntimeSettings } from './containers.ts';
import { intentOf, type MountedKey, operatorDeployment } from './deployment.ts';
import type { PodPlan } from './pod-plan.ts';
import { operatorService } from './service.ts';

export interface SyncContext {
  world: World;
  settings: RuntimeSettings;
  maxMovesInFlight: number;
}

export interface Synced {
  /** The ConfigMaps that the plans need. */
  configMaps: Set<string>;
  /** Whether some operator still waits for its turn to take a new runtime. */
  isUpgrading: boolean;
}

export async function syncChildren(
  context: SyncContext,
  app: App,
  accepted: Accepted,
  { plans, key }: { plans: readonly PodPlan[]; key: MountedKey },
): Promise<Synced> {
  const configMaps = { resource: CONFIG_MAPS, cache: context.world.view.configMaps.cache };
  const synced = { configMaps: new Set([await storeAccepted(context.world, app, accepted)]), isUpgrading: false };
  const resting = new Set(namedHosts(app.ref, accepted).flatMap((host) => (isAtWork(host, accepted) ? [] : host.id)));
  for (const plan of plans) {
    const config = operatorConfigMap(app.ref, plan);
    synced.configMaps.add(config.metadata.name);
    await app.writer.ensure(configMaps, config);
    if (!(await syncPod(context, app, plan, key))) synced.isUpgrading = true;
    if (plan.salvages !== undefined) continue;
    if (!resting.has(plan.instance)) await syncServices(context.world, app, plan);
    const budgets = { resource: BUDGETS, cache: context.world.view.budgets.cache };
    await app.writer.ensure(budgets, hostBudget(app.ref, plan, accepted.layout !== undefined));
  }
  return synced;
}

/** Returns the name of the ConfigMap. */
export async function storeAccepted({ view }: World, { ref, writer }: App, accepted: Accepted): Promise<string> {
  const record = acceptedConfigMap(ref, accepted);
  await writer.ensure({ resource: CONFIG_MAPS, cache: view.configMaps.cache }, record);
  return record.metadata.name;
}

/** In a reshape, a Service turns to the heir as the switch begins: it listens by then, and the donor is still there. */
async function syncServices({ view }: World, { ref, writer }: App, plan: PodPlan): Promise<void> {
  for (const { operator } of plan.fused ?? [plan]) {
    const service = operatorService(ref, operator, plan.fused && plan.name);
    await writer.ensure({ resource: SERVICES, cache: view.services.cache }, service);
  }
}

/** Returns false if the Deployment has been left as it is, to wait for its turn in an upgrade. */
async function syncPod(context: SyncContext, app: App, plan: PodPlan, key: MountedKey): Promise<boolean> {
  const { ref, writer } = app;
  const { view } = context.world;
  const claim = newClaim(ref, plan);
  if (claim) await writer.createIfAbsent(CLAIMS, claim);
  const deployment = operatorDeployment(ref, plan, context.settings, key);
  const deployments = { resource: DEPLOYMENTS, cache: view.deployments.cache };
  const mustWait =
    !writer.isInPlace(deployments, deployment) &&
    isUpgrade(context, app, plan, deployment) &&
    !tryStartUpgrade(context, app, plan);
  if (!mustWait) await writer.ensure(deployments, deployment);
  return !mustWait;
}

/** Whether a running Deployment differs only because Headwater, its settings or its master key have changed. */
function isUpgrade({ world }: SyncContext, { ref, state }: App, plan: PodPlan, wanted: Manifest): boolean {
  const live = world.view.deployments.cache.get(wanted.metadata);
  if (live?.metadata.intent !== intentOf(ref, plan) || live.metadata.digest === digestOf(wanted)) return false;
  const isSameSize = live.ephemeralBytes === 0 || live.ephemeralBytes === plan.ephemeralBytes;
  const isClaimAskedFor = live.claim !== plan.claim?.name && state.accepted?.spec.storage?.className !== undefined;
  return live.replicas === 1 && plan.replicas === 1 && isSameSize && !isClaimAskedFor;
}

/**
 * An upgrade doubles each pod for a moment, so a node takes one at a time, within the cluster's limit on moves.
 * An operator that is down has nothing to lose, and the new runtime may be its cure.
 */
function tryStartUpgrade({ world, maxMovesInFlight }: SyncContext, app: App, { operator, node }: PodPlan): boolean {
  if (app.state.rollouts.get(operator.name)?.state === 'Failing') return true;
  const isBusy = world.ledger.movesInFlight >= maxMovesInFlight || world.ledger.isRollingOn(node);
  // A new pod could not speak to an agent without TLS, and would only hold up the turn of others.
  const hasOldAgent = world.view.agentsOn(node).some(({ isTlsAgent }) => !isTlsAgent);
  if (isBusy || hasOldAgent || !world.view.nodes.get({ name: node })?.isReady) return false;
  world.ledger.addRollout(app.ref.uid, node);
  return true;
}
