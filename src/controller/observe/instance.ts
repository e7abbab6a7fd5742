// What an operator's Deployment, pods and reports say of it. Pure.
import type { Counters, Rollout } from '../../policy/observe/observation.ts';
import { isServing, type PodFacts } from '../agents/pod-facts.ts';
import type { HeardPod } from '../agents/reports.ts';
import type { DeploymentObject } from '../cluster/objects.ts';

export interface InstanceFacts {
  pin: string | undefined;
  deployment: DeploymentObject | undefined;
  /** Whether the cache has caught up with the controller's last write to the Deployment. */
  isCacheCurrent: boolean;
  pods: PodFacts[];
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
