// What an operator's Deployment, pods and reports say of it. Pure.
import type { Counters, Rollout } from '../../policy/observe/observation.ts';
import { type HeardPod, isFresh } from '../agents/reports.ts';
import type { DeploymentObject, PodObject } from '../cluster/objects.ts';

export interface PodFacts {
  pod: PodObject;
  heard: HeardPod | undefined;
  /** Its node is silent, or has only just come back, so its readiness in the API server means nothing. */
  isOutOfTouch: boolean;
}

export interface InstanceFacts {
  pin: string | undefined;
  deployment: DeploymentObject | undefined;
  /** Whether the cache has caught up with the controller's last write to the Deployment. */
  isCacheCurrent: boolean;
  pods: PodFacts[];
}

/** The pod that processes the operator's events: by its own word, else by its readiness. */
export function activePod(pods: readonly PodFacts[]): PodFacts | undefined {
  const epochOf = ({ heard }: PodFacts): number => heard?.report.epoch ?? 0;
  const claimants = pods
    .filter(({ heard }) => heard?.report.phase === 'Active')
    .sort((a, b) => epochOf(b) - epochOf(a));
  const unheard = pods.filter(({ heard, pod }) => !heard && !pod.metadata.deletionTimestamp);
  return claimants[0] ?? unheard.find(({ pod }) => pod.isReady) ?? unheard.find(({ isOutOfTouch }) => isOutOfTouch);
}

export function isServing({ pod, heard, isOutOfTouch }: PodFacts, nowSeconds: number): boolean {
  if (isOutOfTouch) return true;
  return isFresh(heard, nowSeconds) ? heard?.report.phase === 'Active' : pod.isReady;
}

export function rolloutOf(facts: InstanceFacts, nowSeconds: number): Omit<Rollout, 'sinceSeconds'> | undefined {
  const { pin, deployment, isCacheCurrent } = facts;
  if (!deployment) return undefined;
  if (!isCacheCurrent || deployment.pin !== pin) return { state: 'Rolling' };
  const living = facts.pods.filter(({ pod }) => !pod.metadata.deletionTimestamp);
  const isThere = living.length === 1 && living.every((one) => one.pod.node === pin && isServing(one, nowSeconds));
  if (deployment.isRolledOut && isThere) return { state: 'Settled' };
  const message = deployment.fault ?? living.map(faultOf).find((fault) => fault !== undefined);
  return message === undefined ? { state: 'Rolling' } : { state: 'Failing', message };
}

function faultOf({ pod, heard }: PodFacts): string | undefined {
  const startError = heard?.report.phase === 'Starting' ? heard.report.lastError?.message : undefined;
  const fault = startError ?? pod.fault;
  return fault && `pod ${pod.metadata.name}: ${fault}`;
}

export function countersOf({ report, atSeconds }: HeardPod, nowSeconds: number): Counters {
  const { counters, boot, uptimeSeconds, outputs, inputs, stateBytes, residentBytes } = report;
  return {
    ...counters,
    boot,
    uptimeSeconds,
    ageSeconds: nowSeconds - atSeconds,
    outputs,
    inputs,
    stateBytes,
    residentBytes,
  };
}
