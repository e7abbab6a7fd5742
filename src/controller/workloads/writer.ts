// The only writes that Headwater makes to a user's workload.
import * as z from 'zod';
import { FIELD_MANAGER } from '../../api/names.ts';
import { hasStatus, type KubeClient } from '../../kube/client.ts';
import { pathOf } from '../../kube/resource.ts';
import { PIN_ANNOTATION, type PinRecord, type Term, withPin } from './affinity.ts';
import { ManagedFields, RESOURCES, Workload, type WorkloadRef } from './objects.ts';
import type { LiveWorkload, WorkloadRegistry } from './registry.ts';
import { nextReverts } from './revert-backoff.ts';

const Live = z.object({
  metadata: z.object({ resourceVersion: z.string(), managedFields: ManagedFields }),
  spec: z.object({
    template: z.object({
      spec: z.object({ affinity: z.looseObject({ nodeAffinity: z.looseObject({}).default({}) }).prefault({}) }),
    }),
  }),
});
type Live = z.infer<typeof Live>;
type Managers = Live['metadata']['managedFields'];

const REQUIRED = 'requiredDuringSchedulingIgnoredDuringExecution';
const CONFLICT_ATTEMPTS = 5;

/**
 * Patches workloads with optimistic concurrency. A write is decided on the cache, and is made only if the generation is
 * unchanged. Otherwise the watch delivers the change, and the decision is made again.
 */
export class WorkloadWriter {
  readonly #client: KubeClient;
  readonly #registry: WorkloadRegistry;

  constructor(client: KubeClient, registry: WorkloadRegistry) {
    this.#client = client;
    this.#registry = registry;
  }

  pin(current: LiveWorkload, node: string, nowSeconds: number): Promise<void> {
    const { workload, affinity, record: last } = current;
    const { template } = workload;
    const record: PinRecord = {
      version: 1,
      node,
      terms: affinity.terms,
      template,
      writtenSeconds: Math.floor(nowSeconds),
      reverts: nextReverts(last, { template, isReverted: affinity.pin === undefined }, nowSeconds),
    };
    return this.#write(current, withPin(affinity.terms, node), record);
  }

  /** Leaves the workload as its owner last wrote it. */
  release(current: LiveWorkload): Promise<void> {
    return this.#write(current, current.affinity.isInAnyTerm ? current.affinity.terms : undefined, undefined);
  }

  /** Finishes a write that was interrupted before `#restoreManagers`. */
  async disown({ ref }: LiveWorkload): Promise<void> {
    const raw = await this.#client.get(RESOURCES[ref.kind], ref);
    if (raw !== undefined) await this.#restoreManagers(ref, raw, Live.parse(raw).metadata.managedFields);
  }

  /**
   * Retries on a conflict. Status updates cause many just after the owner's change, which is when a pin is restored.
   */
  async #write(seen: LiveWorkload, terms: Term[] | undefined, record: PinRecord | undefined): Promise<void> {
    for (let attempt = 1; ; attempt++) {
      try {
        await this.#writeOnce(seen, terms, record);
        return;
      } catch (error) {
        if (!hasStatus(error, 409) || attempt === CONFLICT_ATTEMPTS) throw error;
      }
    }
  }

  async #writeOnce(seen: LiveWorkload, terms: Term[] | undefined, record: PinRecord | undefined): Promise<void> {
    const { ref } = seen;
    const raw = await this.#client.get(RESOURCES[ref.kind], ref);
    if (raw === undefined) return;
    const { metadata, app } = Workload.parse(raw);
    const { uid, generation } = seen.workload.metadata;
    if (metadata.uid !== uid || metadata.generation !== generation || app !== seen.workload.app) return;
    const live = Live.parse(raw);
    const patched = await this.#patch(ref, 'merge', {
      metadata: {
        resourceVersion: metadata.resourceVersion,
        annotations: { [PIN_ANNOTATION]: record ? JSON.stringify(record) : null },
      },
      spec: terms && { template: { spec: { affinity: affinityPatch(live, terms) } } },
    });
    this.#registry.wrote(ref, { ...Workload.parse(patched), isCoManaged: false });
    await this.#restoreManagers(ref, patched, live.metadata.managedFields);
  }

  /**
   * Restores `managedFields` to `before`. The required node affinity is an atomic field, so a patch makes Headwater the
   * manager of all of it, and the owner's next server-side apply (Helm 4, Flux) would fail on a conflict.
   */
  async #restoreManagers(ref: WorkloadRef, raw: unknown, before: Managers): Promise<void> {
    const { metadata, isCoManaged } = Workload.parse(raw);
    if (!isCoManaged) return;
    const others = before.filter(({ manager }) => manager !== FIELD_MANAGER);
    await this.#patch(ref, 'json', [
      { op: 'test', path: '/metadata/uid', value: metadata.uid },
      // Its own controller writes its status at once, so the resourceVersion has moved on.
      { op: 'test', path: '/metadata/generation', value: metadata.generation },
      // An empty list would be ignored.
      { op: 'add', path: '/metadata/managedFields', value: others.length > 0 ? others : [{}] },
    ]).catch((error: unknown) => {
      // The spec has changed again. The watch brings that, and `disown` follows if it is still needed.
      if (!hasStatus(error, 422)) throw error;
    });
  }

  #patch(ref: WorkloadRef, type: 'merge' | 'json', body: unknown): Promise<unknown> {
    return this.#client.request({
      method: 'PATCH',
      path: pathOf(RESOURCES[ref.kind], ref),
      query: { fieldManager: FIELD_MANAGER },
      contentType: `application/${type}-patch+json`,
      body,
    });
  }
}

/** The merge patch that sets `terms`. With none, it also removes the parent fields that held only the pin. */
function affinityPatch({ spec }: Live, terms: readonly Term[]): unknown {
  if (terms.length > 0) return { nodeAffinity: { [REQUIRED]: { nodeSelectorTerms: terms } } };
  const { nodeAffinity, ...others } = spec.template.spec.affinity;
  if (Object.keys(nodeAffinity).some((key) => key !== REQUIRED)) return { nodeAffinity: { [REQUIRED]: null } };
  return Object.keys(others).length > 0 ? { nodeAffinity: null } : null;
}
