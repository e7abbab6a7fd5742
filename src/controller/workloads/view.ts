import type * as z from 'zod';
import { APP_UID_LABEL } from '../../api/names.ts';
import type { Cached, CacheOptions, WatchCache } from '../../kube/cache.ts';
import type { Resource } from '../../kube/resource.ts';
import type { PodObject } from '../cluster/objects.ts';
import { selects, type Volumes } from './constraints.ts';
import {
  RESOURCES,
  VolumeObject,
  VOLUMES,
  type Workload,
  workloadKey,
  type WorkloadKind,
  WorkloadObject,
  type WorkloadRef,
} from './objects.ts';

type Watch = <T extends Cached>(
  resource: Resource,
  schema: z.ZodType<T>,
  scope?: Partial<CacheOptions<T>>,
) => WatchCache<T>;

const KINDS: readonly WorkloadKind[] = ['Deployment', 'StatefulSet'];

/** The workload that a pod's owner reference points to. A Deployment names a ReplicaSet after itself and a hash. */
export function workloadOf({ metadata: { namespace, labels }, owner }: PodObject): WorkloadRef | undefined {
  if (owner?.kind === 'StatefulSet') return { kind: 'StatefulSet', namespace, name: owner.name };
  const suffix = `-${labels['pod-template-hash'] ?? ''}`;
  if (owner?.kind !== 'ReplicaSet' || !owner.name.endsWith(suffix)) return undefined;
  return { kind: 'Deployment', namespace, name: owner.name.slice(0, -suffix.length) };
}

/** Users' Deployments and StatefulSets, with their pods and volumes. Headwater's own Deployments are not among them. */
export class WorkloadView {
  readonly #caches: Record<WorkloadKind, WatchCache<WorkloadObject>>;
  readonly #optedIn: ((app: string) => WorkloadRef[])[];
  readonly #pods: (key: string) => PodObject[];
  readonly #volumes: (claim: string) => VolumeObject[];

  constructor(watch: Watch, pods: WatchCache<PodObject>) {
    const scope = { labelSelector: `!${APP_UID_LABEL}` };
    this.#caches = {
      Deployment: watch(RESOURCES.Deployment, WorkloadObject, scope),
      StatefulSet: watch(RESOURCES.StatefulSet, WorkloadObject, scope),
    };
    this.#optedIn = KINDS.map((kind) => {
      const group = this.#caches[kind].index(
        ({ metadata, workload }) => workload?.app && `${metadata.namespace}/${workload.app}`,
      );
      return (app) => group(app).map(({ metadata: { namespace, name } }) => ({ kind, namespace, name }));
    });
    this.#volumes = watch(VOLUMES, VolumeObject, { namespaces: undefined }).index(({ claim }) => claim);
    this.#pods = pods.index((pod) => {
      const ref = workloadOf(pod);
      return ref && workloadKey(ref);
    });
  }

  get(ref: WorkloadRef): WorkloadObject | undefined {
    return this.#caches[ref.kind].get(ref);
  }

  *refs(): Iterable<WorkloadRef> {
    for (const kind of KINDS)
      for (const { metadata } of this.#caches[kind].values())
        yield { kind, namespace: metadata.namespace, name: metadata.name };
  }

  optedInTo(namespace: string, app: string): WorkloadRef[] {
    return this.#optedIn.flatMap((group) => group(`${namespace}/${app}`));
  }

  onChange(listener: (ref: WorkloadRef, before: WorkloadObject | undefined) => void, signal: AbortSignal): void {
    for (const kind of KINDS) {
      this.#caches[kind].onChange((before, after) => {
        const metadata = (after ?? before)?.metadata;
        if (metadata) listener({ kind, namespace: metadata.namespace, name: metadata.name }, before);
      }, signal);
    }
  }

  /** A workload's pods, the newest first. */
  podsOf(ref: WorkloadRef, { selector }: Workload): PodObject[] {
    return this.#pods(workloadKey(ref))
      .filter(({ metadata }) => selects(selector, metadata.labels))
      .sort((a, b) => b.metadata.creationTimestamp - a.metadata.creationTimestamp);
  }

  volumesOf({ metadata, claims }: Workload): Volumes {
    return new Map(
      claims.flatMap((claim) => this.#volumes(`${metadata.namespace}/${claim}`).map((one) => [claim, one] as const)),
    );
  }
}
