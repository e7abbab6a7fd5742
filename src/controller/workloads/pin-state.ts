// The state of an adopted workload's pin: where its pod is, where it should be, and whether it needs a patch. Pure.
import type { Rollout } from '../../policy/observe/observation.ts';
import { timestamp } from '../clock.ts';
import { activePod, isServing, type PodFacts } from '../agents/pod-facts.ts';
import type { Affinity, PinRecord } from './affinity.ts';
import type { Workload } from './objects.ts';
import { backOffEndsSeconds } from './revert-backoff.ts';

export interface PinFacts {
  workload: Workload;
  affinity: Affinity;
  record: PinRecord | undefined;
  pods: readonly PodFacts[];
  /** Its node in `status.placement`. While the workload has no pin, that only records where its pod runs. */
  placed: string | undefined;
  /** Whether a plan is moving it to `placed`. */
  isMoving: boolean;
  /** Whether its own constraints allow a node. */
  allows: (node: string) => boolean;
}

export interface PinState {
  /** The node that it is pinned to, or is about to be. Absent while kube-scheduler places it. */
  pin: string | undefined;
  activeNode: string | undefined;
  rollout: Omit<Rollout, 'sinceSeconds'>;
  /** Whether `pin` has to be written now. */
  needsPatch: boolean;
  /** Set while the controller leaves it alone, because its pin keeps being reverted. */
  backOff?: string;
}

export function pinStateOf(facts: PinFacts, nowSeconds: number): PinState {
  const { workload, affinity, record, pods, placed } = facts;
  const isReverted = record !== undefined && affinity.pin === undefined;
  const endsSeconds = isReverted ? backOffEndsSeconds(record, workload.template, nowSeconds) : undefined;
  const backOff =
    endsSeconds === undefined
      ? undefined
      : `something keeps reverting its node affinity, so it is left alone until ${timestamp(endsSeconds)}`;

  const living = pods.filter(({ pod }) => !pod.metadata.deletionTimestamp);
  const [only] = workload.isRolledOut && living.length === 1 ? living : [];
  // A pod that already runs on the right node is not pinned, since the patch would restart it for nothing.
  const isAtRest = affinity.pin === undefined && only?.pod.node !== undefined && only.pod.node === placed;
  const isRestoring = isReverted && !backOff && !isAtRest && record.node === placed && facts.allows(placed);
  const pin = affinity.pin !== undefined || facts.isMoving || isRestoring ? (placed ?? affinity.pin) : undefined;
  const isPending = pin !== affinity.pin && !isAtRest;
  const activeNode = activePod(pods)?.pod.node ?? (pin === undefined ? only?.pod.node : undefined);
  const state = { pin, activeNode, needsPatch: isPending && !backOff, backOff };

  if (isPending) return { ...state, rollout: backOff ? failing(backOff) : { state: 'Rolling' } };
  if (only && isServing(only, nowSeconds) && (pin ?? only.pod.node) === only.pod.node)
    return { ...state, rollout: { state: 'Settled' } };
  if (pin !== undefined && !facts.allows(pin))
    return { ...state, rollout: failing(`its own constraints no longer allow ${pin}`) };
  const stuck = living.find(({ pod }) => pod.fault !== undefined)?.pod;
  const fault = workload.fault ?? (stuck && `pod ${stuck.metadata.name}: ${stuck.fault ?? ''}`);
  return { ...state, rollout: fault === undefined ? { state: 'Rolling' } : failing(fault) };
}

function failing(message: string): PinState['rollout'] {
  return { state: 'Failing', message };
}
