import type { V1Affinity, V1PodSpec, V1Toleration } from '@kubernetes/client-node';
import {
  INSTANCE_ANNOTATION,
  INTENT_ANNOTATION,
  KEY_ANNOTATION,
  SUBTASKS_ANNOTATION,
  TEMPLATE_ANNOTATION,
} from '../../api/names.ts';
import { DEPLOYMENTS, type Manifest } from '../../kube/resource.ts';
import { TERMINATION_GRACE_SECONDS } from '../../protocol/operator.ts';
import { digestOf } from '../../system/digest.ts';
import type { AppRef } from '../cluster/view.ts';
import type { HostBody } from './body.ts';
import { codeCopyName } from './code.ts';
import { configMapName } from './config.ts';
import { runtimeContainer, runtimeMounts, type RuntimeSettings, userContainer, userMounts } from './containers.ts';
import { childName, childOf, labelsOf, ownerOf, selectorOf } from './metadata.ts';
import type { PodPlan } from './pod-plan.ts';

const USER_ID = 65532;

/** A site that is cut off keeps its pods. The controller tells that from a dead node, which eviction cannot. */
const OUTAGE_TOLERATIONS: V1Toleration[] = ['unreachable', 'not-ready'].map((fault) => ({
  key: `node.kubernetes.io/${fault}`,
  operator: 'Exists',
  effect: 'NoExecute',
}));

/** A log on a cordoned node can leave it only through a pod there. */
const CORDON_TOLERATION: V1Toleration = {
  key: 'node.kubernetes.io/unschedulable',
  operator: 'Exists',
  effect: 'NoSchedule',
};

/** Changes when the user or the planner asks for another pod, and not when Headwater is upgraded. */
export function intentOf(app: AppRef, plan: HostBody & Pick<PodPlan, 'node'>): string {
  const { placement, env, resources, imagePullSecrets, volumes } = plan.operator;
  const fused = plan.fused?.map((member) => ({ ...member, clusterId: undefined }));
  const configMap = configMapName(app, { ...plan, clusterId: undefined, fused });
  const intent = [plan.node, configMap, placement?.tolerations, env, resources, imagePullSecrets, volumes];
  return digestOf([...intent, ...(fused ?? [plan]).flatMap(({ code }) => code ?? [])]);
}

/** The key that new pods are given. */
export interface MountedKey {
  id: string;
  secretName: string;
}

export interface EnsuredKey extends MountedKey {
  /** When its Secret was last offered to the API server. */
  offeredSeconds: number;
}

export function operatorDeployment(app: AppRef, plan: PodPlan, settings: RuntimeSettings, key: MountedKey): Manifest {
  const { name, instance, replicas, fused } = plan;
  const owner = ownerOf(plan);
  const head = childOf(app, DEPLOYMENTS, childName(app, name), owner);
  const subtasks = Object.fromEntries((fused ?? [plan]).map((one) => [one.operator.name, one.instance]));
  const spec = podSpec(app, plan, settings, key);
  const annotations = {
    [TEMPLATE_ANNOTATION]: digestOf(spec),
    [KEY_ANNOTATION]: key.id,
    ...(instance !== name && { [INSTANCE_ANNOTATION]: instance }),
    ...(owner.host !== undefined && { [SUBTASKS_ANNOTATION]: JSON.stringify(subtasks) }),
  };
  return {
    ...head,
    metadata: { ...head.metadata, annotations: { [INTENT_ANNOTATION]: intentOf(app, plan) } },
    spec: {
      replicas,
      revisionHistoryLimit: 0,
      // The new pod takes the state from the old one, so both must run for a moment.
      strategy: { type: 'RollingUpdate', rollingUpdate: { maxSurge: 1, maxUnavailable: 0 } },
      selector: { matchLabels: selectorOf(app, owner) },
      template: { metadata: { labels: labelsOf(app, owner), annotations }, spec },
    },
  };
}

function podSpec(app: AppRef, plan: PodPlan, settings: RuntimeSettings, key: MountedKey): V1PodSpec {
  const { operator, node, claim } = plan;
  const { container } = operator;
  const codeCopy = (digest: string): string => codeCopyName(app, digest);
  const own = runtimeMounts(plan, { config: configMapName(app, plan), key: key.secretName, codeCopy });
  const users = userMounts(operator);
  const pullSecrets = new Set([
    ...settings.imagePullSecrets,
    ...(operator.imagePullSecrets ?? []).map(({ name }) => name),
  ]);
  return {
    affinity: pinTo(node),
    tolerations: [
      ...OUTAGE_TOLERATIONS,
      ...(claim ? [CORDON_TOLERATION] : []),
      ...(operator.placement?.tolerations ?? []),
    ],
    priorityClassName: settings.priorityClassName,
    automountServiceAccountToken: false,
    enableServiceLinks: false,
    terminationGracePeriodSeconds: TERMINATION_GRACE_SECONDS,
    imagePullSecrets: [...pullSecrets].map((name) => ({ name })),
    securityContext: {
      runAsNonRoot: true,
      ...(!settings.platformAssignsUser && { runAsUser: USER_ID, runAsGroup: USER_ID, fsGroup: USER_ID }),
      seccompProfile: { type: 'RuntimeDefault' },
    },
    initContainers: container && [userContainer(operator, container, users)],
    containers: [runtimeContainer(plan, container ? own : [...own, ...users], settings)],
    volumes: [...own, ...users].map(({ volume }) => volume),
  };
}

/** By name: the hostname label can differ from it, and `nodeName` would skip the scheduler's checks. */
function pinTo(node: string): V1Affinity {
  const nodeSelectorTerms = [{ matchFields: [{ key: 'metadata.name', operator: 'In', values: [node] }] }];
  return { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } };
}
