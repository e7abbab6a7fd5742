// A pod as the API server and its own reports describe it, and which of an operator's pods is active. Pure.
import type { PodObject } from '../cluster/objects.ts';
import { type HeardPod, isFresh } from './reports.ts';

export interface PodFacts {
  pod: PodObject;
  heard: HeardPod | undefined;
  /** Its node is silent, or has only just come back, so its readiness in the API server means nothing. */
  isOutOfTouch: boolean;
}

/** The pod that processes the operator's events: the one that reports so, else the one that is Ready. */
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
