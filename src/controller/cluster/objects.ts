// What the controller keeps of each kind of object. A schema drops every field that it does not name.
import * as z from 'zod';
import {
  APP_UID_LABEL,
  BANDWIDTH_ANNOTATION,
  CORE_PRICE_ANNOTATION,
  DIGEST_ANNOTATION,
  FIELD_MANAGER,
  HEADROOM_ANNOTATION,
  INSTANCE_ANNOTATION,
  INTENT_ANNOTATION,
  KEY_ANNOTATION,
  OPERATOR_LABEL,
  QUOTA_PERIOD_ANNOTATION,
  SPEED_ANNOTATION,
  TRAFFIC_PRICE_ANNOTATION,
  WATTS_ANNOTATION,
  TEMPLATE_ANNOTATION,
  TLS_ANNOTATION,
} from '../../api/names.ts';
import { valueAnnotations } from '../../api/set/sites.ts';
import { parseQuantity, Quantity } from '../../api/units.ts';
import { ObjectMeta, StringMap, Timestamp } from '../../kube/resource.ts';
import { stampOf } from '../sets/stamp.ts';
import { Containers, PodDemands, requestsOf } from './requests.ts';

const Namespaced = ObjectMeta.extend({ namespace: z.string() });

const Amount = Quantity.transform(parseQuantity).catch(0).default(0);

const Conditions = z
  .array(
    z.object({
      type: z.string(),
      status: z.string(),
      reason: z.string().optional(),
      message: z.string().optional(),
      lastTransitionTime: Timestamp.nullish(),
    }),
  )
  .default([]);

/** The spec and the status are checked later, so that a fault in them can be reported on the app. */
export const AppObject = z.object({
  metadata: Namespaced.extend({
    annotations: StringMap.default({}),
    ownerReferences: z.array(z.object({ kind: z.string(), uid: z.string() })).default([]),
  }).transform(({ annotations, ownerReferences, ...metadata }) => ({
    ...metadata,
    stamp: stampOf(annotations, ownerReferences),
  })),
  spec: z.unknown(),
  status: z.unknown().optional(),
});
export type AppObject = z.infer<typeof AppObject>;

export const NamespaceObject = z.object({ metadata: ObjectMeta });
export type NamespaceObject = z.infer<typeof NamespaceObject>;

export const NodeObject = z
  .object({
    metadata: ObjectMeta.extend({ annotations: StringMap.default({}) }),
    spec: z
      .object({
        providerID: z.string().optional(),
        podCIDRs: z.array(z.string()).default([]),
        unschedulable: z.boolean().default(false),
        taints: z
          .array(
            z.object({
              key: z.string(),
              value: z.string().optional(),
              effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
            }),
          )
          .default([]),
      })
      .prefault({}),
    status: z
      .object({
        allocatable: z.object({ cpu: Amount, memory: Amount, pods: Amount, 'ephemeral-storage': Amount }).prefault({}),
        conditions: Conditions,
        nodeInfo: z.object({ kernelVersion: z.string().optional() }).optional(),
      })
      .prefault({}),
  })
  .transform(({ metadata: { annotations, ...metadata }, spec, status }) => {
    const ready = status.conditions.find(({ type }) => type === 'Ready');
    return {
      metadata,
      ...spec,
      kernelVersion: status.nodeInfo?.kernelVersion,
      allocatable: status.allocatable,
      isReady: ready?.status === 'True',
      isUnreachable: ready?.status === 'Unknown',
      /** When `isReady` last changed, by a clock that may be wrong. Date things with the `NodeMonitor`. */
      sinceSeconds: ready?.lastTransitionTime ?? metadata.creationTimestamp,
      valueAnnotations: valueAnnotations(annotations),
      overrides: {
        headroomPercent: annotations[HEADROOM_ANNOTATION],
        speed: annotations[SPEED_ANNOTATION],
        quotaPeriod: annotations[QUOTA_PERIOD_ANNOTATION],
        bandwidth: annotations[BANDWIDTH_ANNOTATION],
        pricePerCoreHour: annotations[CORE_PRICE_ANNOTATION],
        pricePerGigabyte: annotations[TRAFFIC_PRICE_ANNOTATION],
        wattsPerCore: annotations[WATTS_ANNOTATION],
      },
    };
  });
export type NodeObject = z.infer<typeof NodeObject>;

const ContainerStatuses = z
  .array(
    z.object({
      name: z.string(),
      containerID: z.string().optional(),
      restartCount: z.number().default(0),
      state: z
        .object({ waiting: z.object({ reason: z.string().optional(), message: z.string().optional() }).optional() })
        .optional(),
      lastState: z.object({ terminated: z.object({ exitCode: z.number() }).optional() }).optional(),
    }),
  )
  .default([]);

/** Reasons for which a container waits in the course of a sound start. */
const STARTING_REASONS = new Set([undefined, 'ContainerCreating', 'PodInitializing']);

/** A container that crashes runs for a moment between its waits. From this many restarts on, that is no recovery. */
const CRASH_LOOP_RESTARTS = 2;

function faultOf({
  name,
  state,
  lastState,
  restartCount,
}: z.infer<typeof ContainerStatuses>[number]): string | undefined {
  const exitCode = lastState?.terminated?.exitCode;
  if (restartCount >= CRASH_LOOP_RESTARTS && exitCode !== undefined)
    return `container ${name} keeps exiting, with status ${exitCode}`;
  const { reason, message } = state?.waiting ?? {};
  return STARTING_REASONS.has(reason) ? undefined : [`container ${name}`, reason, message].filter(Boolean).join(': ');
}

/** The volume that holds an operator's log. */
export const DATA_VOLUME = 'data';

/** The claim that a pod's log is on, if it is on one, and the Secret with its key. */
const Volumes = z
  .array(
    z.object({
      name: z.string(),
      persistentVolumeClaim: z.object({ claimName: z.string() }).optional(),
      secret: z.object({ secretName: z.string().optional() }).optional(),
    }),
  )
  .default([])
  .transform((volumes) => ({
    claim: volumes.find(({ name }) => name === DATA_VOLUME)?.persistentVolumeClaim?.claimName,
    keySecret: volumes.find(({ name }) => name === 'key')?.secret?.secretName,
  }));

/** `kubectl rollout restart` sets it on a pod template. */
const RESTART_ANNOTATION = 'kubectl.kubernetes.io/restartedAt';

interface Identity {
  /** The id under which an operator's state is kept. Undefined for a pod that is no operator's. */
  instance: string | undefined;
  /** The same for a Deployment and for the pods of its present template. */
  template: string;
  /** The id of its own key. Undefined for a pod of a release without TLS. */
  keyId?: string;
}

/** Takes the labels and annotations of a pod, or of a Deployment's pod template. */
function identityOf(labels: Record<string, string>, annotations: Record<string, string>): Identity {
  return {
    instance: annotations[INSTANCE_ANNOTATION] ?? labels[OPERATOR_LABEL],
    template: [annotations[TEMPLATE_ANNOTATION], annotations[RESTART_ANNOTATION]].join(''),
    keyId: annotations[KEY_ANNOTATION],
  };
}

export const PodObject = z
  .object({
    metadata: Namespaced.extend({
      annotations: StringMap.default({}),
      ownerReferences: z
        .array(z.object({ kind: z.string(), name: z.string(), controller: z.boolean().optional() }))
        .default([]),
    }),
    spec: PodDemands.extend({
      nodeName: z.string().optional(),
      hostNetwork: z.boolean().default(false),
      volumes: Volumes,
    }),
    status: z
      .object({
        podIP: z.string().optional(),
        conditions: Conditions,
        containerStatuses: ContainerStatuses,
        initContainerStatuses: ContainerStatuses,
      })
      .prefault({}),
  })
  .transform(({ metadata: { annotations, ownerReferences, ...metadata }, spec, status }) => {
    const unscheduled = status.conditions.find(({ type, status }) => type === 'PodScheduled' && status === 'False');
    const isReady = status.conditions.some(({ type, status }) => type === 'Ready' && status === 'True');
    const faults = isReady ? [] : [...status.initContainerStatuses, ...status.containerStatuses].map(faultOf);
    return {
      metadata,
      appUid: metadata.labels[APP_UID_LABEL],
      ...identityOf(metadata.labels, annotations),
      ...spec.volumes,
      node: spec.nodeName,
      address: status.podIP,
      isHostNetwork: spec.hostNetwork,
      isTlsAgent: TLS_ANNOTATION in annotations,
      owner: ownerReferences.find(({ controller }) => controller),
      /** Whether a container of it, other than an init container, has ever run. */
      hasStarted: status.containerStatuses.some(
        ({ containerID, restartCount }) => Boolean(containerID) || restartCount > 0,
      ),
      requests: requestsOf(spec),
      isReady,
      /** Why it cannot start, in the scheduler's or the kubelet's words. */
      fault: unscheduled?.message ?? faults.find((fault) => fault !== undefined),
    };
  });
export type PodObject = z.infer<typeof PodObject>;

const ChildMeta = Namespaced.extend({
  annotations: StringMap.default({}),
  ownerReferences: z.array(z.object({ uid: z.string() })).default([]),
  managedFields: z
    .array(z.object({ manager: z.string().optional(), fieldsV1: z.record(z.string(), z.unknown()).default({}) }))
    .default([]),
}).transform(({ annotations, ownerReferences, managedFields, ...metadata }) => ({
  ...metadata,
  owners: ownerReferences.map(({ uid }) => uid),
  digest: annotations[DIGEST_ANNOTATION],
  intent: annotations[INTENT_ANNOTATION],
  /** Whether anyone but the controller has written to its spec or data. */
  isTouched: managedFields.some(
    ({ manager, fieldsV1 }) =>
      manager !== FIELD_MANAGER && ['f:spec', 'f:data', 'f:binaryData'].some((key) => key in fieldsV1),
  ),
}));

export const ChildObject = z.object({ metadata: ChildMeta });
export type ChildObject = z.infer<typeof ChildObject>;

const Pin = z.object({
  nodeAffinity: z.object({
    requiredDuringSchedulingIgnoredDuringExecution: z.object({
      nodeSelectorTerms: z.array(
        z.object({ matchFields: z.array(z.object({ values: z.array(z.string()) })).default([]) }),
      ),
    }),
  }),
});

/** The node that an affinity pins a pod to. */
const PinnedNode = Pin.transform(
  ({ nodeAffinity }) =>
    nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0]?.matchFields.at(-1)?.values[0],
)
  .optional()
  .catch(undefined);

/** The status of a Deployment or a StatefulSet. */
export const RolloutStatus = z
  .object({
    observedGeneration: z.number().default(0),
    replicas: z.number().default(0),
    updatedReplicas: z.number().default(0),
    updateRevision: z.string().optional(),
    conditions: Conditions,
  })
  .prefault({});

interface RolloutProgress {
  /** Whether the rollout is complete: its one pod is of the current template, and no other is left. */
  isRolledOut: boolean;
  /** Of a StatefulSet, the revision of the current template. */
  revision: string | undefined;
  /** Why no pod can be made, as when Pod Security or a quota refuses it. */
  fault: string | undefined;
}

export function progressOf(status: z.infer<typeof RolloutStatus>, generation: number): RolloutProgress {
  const isObserved = status.observedGeneration >= generation;
  return {
    isRolledOut: isObserved && status.updatedReplicas === 1 && status.replicas === 1,
    revision: isObserved ? status.updateRevision : undefined,
    fault: status.conditions.find(({ type, status }) => type === 'ReplicaFailure' && status === 'True')?.message,
  };
}

/** The API server's words name the runtime's container, and not the field that would mend it. */
function withQuotaHint(progress: RolloutProgress): RolloutProgress {
  if (!progress.fault?.includes('must specify limits.')) return progress;
  const hint = "set the operator's resources.limits and, beside a container, container.runtimeResources.limits";
  return { ...progress, fault: `${progress.fault}; ${hint}` };
}

export const DeploymentObject = z
  .object({
    metadata: ChildMeta,
    spec: z.object({
      replicas: z.number().default(1),
      template: z.object({
        metadata: z.object({ annotations: StringMap.default({}) }).prefault({}),
        spec: z.object({ affinity: PinnedNode, volumes: Volumes, containers: Containers }),
      }),
    }),
    status: RolloutStatus,
  })
  .transform(({ metadata, spec: { replicas, template }, status }) => ({
    metadata,
    replicas,
    ...identityOf(metadata.labels, template.metadata.annotations),
    pin: template.spec.affinity,
    claim: template.spec.volumes.claim,
    ephemeralBytes: template.spec.containers[0]?.resources.requests['ephemeral-storage'] ?? 0,
    ...withQuotaHint(progressOf(status, metadata.generation)),
  }));
export type DeploymentObject = z.infer<typeof DeploymentObject>;

const Usage = z.record(z.string(), Amount).default({});

export const QuotaObject = z.object({
  metadata: Namespaced,
  spec: z.object({ scopes: z.array(z.string()).optional(), scopeSelector: z.unknown().optional() }).prefault({}),
  status: z.object({ hard: Usage, used: Usage }).prefault({}),
});
export type QuotaObject = z.infer<typeof QuotaObject>;
