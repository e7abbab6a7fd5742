import { WorkQueue } from '../../kube/queue.ts';
import { messageOf } from '../../system/errors.ts';
import type { Logger } from '../../telemetry/log.ts';
import type { Apps } from '../apps.ts';
import type { WorkloadContext } from './context.ts';
import { workloadKey, type WorkloadRef } from './objects.ts';
import { type LiveWorkload, refsOf } from './registry.ts';
import type { WorkloadWriter } from './writer.ts';

export interface ReleaserParts {
  world: WorkloadContext;
  apps: Apps;
  writer: WorkloadWriter;
  log: Logger;
}

const RETRY_MS = 1000;

/**
 * Garbage-collects the pins that no app wants. It reads the records on the workloads, so a StreamApp needs no
 * finalizer, and one that was deleted while no controller ran is cleaned up when the next starts.
 */
export class Releaser {
  readonly #parts: ReleaserParts;
  readonly #refs = new Map<string, WorkloadRef>();
  readonly #queue: WorkQueue;

  constructor(parts: ReleaserParts) {
    this.#parts = parts;
    this.#queue = new WorkQueue({
      concurrency: 2,
      spacingMs: 200,
      work: (key) => this.#work(key),
      onError: (workload, error) =>
        parts.log.error("a workload's affinity could not be put back; trying again", {
          workload,
          error: messageOf(error),
        }),
    });
  }

  /** To be called when a workload, or what some app wants of it, may have changed. */
  review(ref: WorkloadRef): void {
    if (!this.#parts.world.workloads.current(ref)?.record) return;
    this.#refs.set(workloadKey(ref), ref);
    this.#queue.add(workloadKey(ref));
  }

  close(): Promise<void> {
    return this.#queue.close();
  }

  async #work(key: string): Promise<number | undefined> {
    const { world, writer, log } = this.#parts;
    if (!world.view.isCurrent) return RETRY_MS;
    const ref = this.#refs.get(key);
    const current = ref && world.workloads.current(ref);
    const isWanted = !current?.record || this.#isWanted(current);
    if (isWanted === undefined) return RETRY_MS;
    if (isWanted) {
      this.#refs.delete(key);
      return undefined;
    }
    await writer.release(current);
    log.info('putting back the affinity of a workload that is no longer adopted', { workload: key });
    return RETRY_MS;
  }

  /** Whether some app still wants the pin. Undefined until that app has been reconciled far enough to tell. */
  #isWanted({ ref, workload }: LiveWorkload): boolean | undefined {
    const { world, apps } = this.#parts;
    // Several replicas must not share one pin. At zero replicas the pin is kept, for when it is scaled up again.
    if (workload.app === undefined || workload.replicas > 1) return false;
    const object = world.view.apps.get({ namespace: ref.namespace, name: workload.app });
    if (!object || object.metadata.deletionTimestamp !== undefined) return false;
    const app = apps.get(object.metadata.uid);
    if (!app?.state.checked) return undefined;
    const { result } = app.state.checked;
    const spec = app.state.accepted?.spec ?? (result.ok ? result.value : undefined);
    // Keep the pin if the app has no valid spec, since removing it restarts the pod.
    return !spec || refsOf(app.ref, spec).some((one) => workloadKey(one) === workloadKey(ref));
  }
}
