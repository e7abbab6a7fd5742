import type { StreamAppSpec } from '../../api/spec.ts';
import { OPT_IN_ANNOTATION, type WorkloadBody } from '../../api/workload.ts';
import type { Note } from '../../policy/decision.ts';
import type { PodObject } from '../cluster/objects.ts';
import type { AppRef } from '../cluster/view.ts';
import { type Affinity, type PinRecord, splitAffinity } from './affinity.ts';
import { type Workload, workloadKey, type WorkloadRef } from './objects.ts';
import { workloadOf, type WorkloadView } from './view.ts';

/** A workload's latest known state, with its pin split from its owner's affinity. */
export interface LiveWorkload {
  ref: WorkloadRef;
  workload: Workload;
  record: PinRecord | undefined;
  affinity: Affinity;
}

export function refsOf({ namespace }: AppRef, { operators }: StreamAppSpec): WorkloadRef[] {
  return operators.flatMap(({ workload }) =>
    workload ? [{ kind: workload.kind, namespace, name: workload.name }] : [],
  );
}

/** What the leader knows of workloads beyond the cache: its own last writes, and which app has adopted which. */
export class WorkloadRegistry {
  readonly #view: WorkloadView;
  readonly #written = new Map<string, Workload>();
  /** By app UID. */
  readonly #adopted = new Map<string, WorkloadRef[]>();
  readonly #adopters = new Map<string, string>();

  constructor(view: WorkloadView) {
    this.#view = view;
  }

  /** The newer of the cached workload and the last one written. Undefined unless it has opted in, or has a pin. */
  current(ref: WorkloadRef): LiveWorkload | undefined {
    const cached = this.#view.get(ref)?.workload;
    if (!cached) return undefined;
    const written = this.#lastWritten(ref, cached);
    return this.read(ref, written && written.metadata.generation > cached.metadata.generation ? written : cached);
  }

  /** The workload that an operator names, or why the app may not adopt it. */
  find(app: AppRef, { kind, name }: WorkloadBody): LiveWorkload | Note {
    const ref = { kind, namespace: app.namespace, name };
    const object = this.#view.get(ref);
    if (!object || object.metadata.deletionTimestamp !== undefined) {
      const message = `namespace ${app.namespace} has no ${kind} ${name} of yours; create it, or correct the kind and name`;
      return { reason: 'WorkloadNotFound', message };
    }
    const current = this.current(ref);
    if (current?.workload.app !== app.name) {
      const other = current?.workload.app;
      const cause = other ? `has opted in to the StreamApp ${JSON.stringify(other.slice(0, 63))}` : 'has not opted in';
      const command = `kubectl -n ${app.namespace} annotate --overwrite ${kind.toLowerCase()} ${name} ${OPT_IN_ANNOTATION}=${app.name}`;
      return { reason: 'WorkloadNotOptedIn', message: `the ${kind} ${name} ${cause}; its owner can run: ${command}` };
    }
    const { replicas } = current.workload;
    if (replicas === 1) return current;
    const message = `the ${kind} ${name} has ${replicas} replicas, and only one can be placed; scale it to 1, or make the operator external`;
    return { reason: 'WorkloadNotOneReplica', message };
  }

  /** Splits out the pin. If a tool has replaced the whole object, record and all, the record last written is used. */
  read(ref: WorkloadRef, workload: Workload): LiveWorkload {
    const record = workload.record ?? this.#lastWritten(ref, workload)?.record;
    return { ref, workload, record, affinity: splitAffinity(workload.liveTerms, record) };
  }

  wrote(ref: WorkloadRef, workload: Workload): void {
    this.#written.set(workloadKey(ref), workload);
  }

  forget(ref: WorkloadRef): void {
    this.#written.delete(workloadKey(ref));
  }

  /** Records the workloads that an app has adopted. */
  adopt(app: string, refs: WorkloadRef[]): void {
    const before = this.#adopted.get(app) ?? [];
    for (const key of before.map(workloadKey)) if (this.#adopters.get(key) === app) this.#adopters.delete(key);
    for (const ref of refs) this.#adopters.set(workloadKey(ref), app);
    if (refs.length > 0) this.#adopted.set(app, refs);
    else this.#adopted.delete(app);
  }

  /** The UID of the app that has adopted a pod's workload. That app's reservations already count the pod's requests. */
  adopterOf(pod: PodObject): string | undefined {
    const ref = this.#adopters.size > 0 ? workloadOf(pod) : undefined;
    return ref && this.#adopters.get(workloadKey(ref));
  }

  #lastWritten(ref: WorkloadRef, { metadata }: Workload): Workload | undefined {
    const written = this.#written.get(workloadKey(ref));
    return written?.metadata.uid === metadata.uid ? written : undefined;
  }
}
