import type { StreamAppSpec } from '../../api/spec.ts';
import type { WorkloadBody } from '../../api/workload.ts';
import type { Note } from '../../policy/decision.ts';
import { hasStatus, type KubeClient } from '../../kube/client.ts';
import { PODS } from '../../kube/resource.ts';
import type { Logger } from '../../telemetry/log.ts';
import type { App } from '../app.ts';
import type { Apps } from '../apps.ts';
import { nowSeconds } from '../clock.ts';
import type { WorkloadContext } from './context.ts';
import { type Adoption, adoptionOf } from './adoption.ts';
import type { RateSettings } from './rates/rates.ts';
import { refsOf } from './registry.ts';
import { Releaser } from './releaser.ts';
import { WorkloadWriter } from './writer.ts';

export interface WorkloadsParts {
  client: KubeClient;
  world: WorkloadContext;
  apps: Apps;
  log: Logger;
  settings: RateSettings;
}

export interface WorkloadNotes {
  stalled: Note[];
  degraded: Note[];
}

interface Entry {
  name: string;
  body: WorkloadBody;
  /** Its path in the StreamApp. */
  field: string;
}

function entriesOf({ operators }: StreamAppSpec): Entry[] {
  return operators.flatMap(({ name, workload: body }, index) =>
    body ? [{ name, body, field: `spec.operators[${index}].workload` }] : [],
  );
}

/** Reconciles `workload` operators: pins their Deployments and StatefulSets, polls their rates, and releases them. */
export class Workloads {
  readonly #parts: WorkloadsParts;
  readonly #writer: WorkloadWriter;
  readonly #releaser: Releaser;

  constructor(parts: WorkloadsParts) {
    this.#parts = parts;
    this.#writer = new WorkloadWriter(parts.client, parts.world.workloads);
    this.#releaser = new Releaser({ ...parts, writer: this.#writer });
  }

  /** Calls `wake` with the UID of each app that a change to a workload or its pods bears on. */
  follow(wake: (uid: string) => void, signal: AbortSignal): void {
    const { view, workloads } = this.#parts.world;
    for (const ref of view.workloads.refs()) this.#releaser.review(ref);
    view.workloads.onChange((ref, before) => {
      const workload = view.workloads.get(ref)?.workload;
      if (!workload) workloads.forget(ref);
      this.#releaser.review(ref);
      for (const name of [before?.workload?.app, workload?.app]) {
        const app = name === undefined ? undefined : view.apps.get({ namespace: ref.namespace, name });
        if (app) wake(app.metadata.uid);
      }
    }, signal);
    view.apps.onChange((before, after) => {
      const [was, is] = [before?.metadata, after?.metadata];
      if (was && (was.uid !== is?.uid || is.deletionTimestamp !== undefined)) this.#reviewAll(was);
    }, signal);
    view.pods.cache.onChange((before, after) => {
      const pod = after ?? before;
      const uid = pod && workloads.adopterOf(pod);
      if (uid !== undefined) wake(uid);
    }, signal);
  }

  /**
   * Why a spec cannot be accepted. Only newly named workloads are checked, so that a broken one does not block an edit.
   */
  refusals(app: App, spec: StreamAppSpec): Note[] {
    const held = app.state.accepted ? entriesOf(app.state.accepted.spec) : [];
    return entriesOf(spec)
      .filter(({ body }) => !held.some((one) => one.body.kind === body.kind && one.body.name === body.name))
      .flatMap((entry) => this.#refusalsOf(app, entry));
  }

  /** Makes the workloads' affinity match the app's pins, and keeps their rates coming. */
  async sync(app: App, spec: StreamAppSpec): Promise<WorkloadNotes> {
    const { world } = this.#parts;
    const adopted = refsOf(app.ref, spec).filter((ref) => 'ref' in world.workloads.find(app.ref, ref));
    world.workloads.adopt(app.ref.uid, adopted);
    this.#reviewAll(app.ref);
    world.rates.follow(app.ref, spec);

    const notes: WorkloadNotes = { stalled: [], degraded: [] };
    for (const entry of entriesOf(spec)) {
      const { name, body, field } = entry;
      const adoption = adoptionOf(world, app, name, body, nowSeconds());
      notes.stalled.push(...this.#refusalsOf(app, entry), ...(await this.#applyPin(adoption, entry)));
      if (adoption.backOff !== undefined) {
        const message = `"${name}": ${adoption.backOff}; have whatever applies the ${body.kind} ${body.name} ignore its required node affinity`;
        notes.degraded.push({ reason: 'PinReverted', message });
      }
      const fault = adoption.rollout.state === 'Settled' ? world.rates.fault(app.ref, name) : undefined;
      if (fault !== undefined) notes.degraded.push({ reason: 'MetricsMissing', message: `${field}.metrics: ${fault}` });
    }
    return notes;
  }

  /** For an app that has been deleted. */
  retire(app: App): void {
    this.#parts.world.workloads.adopt(app.ref.uid, []);
    this.#parts.world.rates.forget(app.ref);
  }

  async close(): Promise<void> {
    this.#parts.world.rates.close();
    await this.#releaser.close();
  }

  #reviewAll({ namespace, name }: { namespace: string; name: string }): void {
    for (const ref of this.#parts.world.view.workloads.optedInTo(namespace, name)) this.#releaser.review(ref);
  }

  #refusalsOf(app: App, { body, field }: Entry): Note[] {
    const found = this.#parts.world.workloads.find(app.ref, body);
    if ('reason' in found) return [{ ...found, message: `${field}: ${found.message}` }];
    if (!body.metrics?.promql || this.#parts.settings.prometheusUrl) return [];
    const message = `${field}.metrics.promql: the controller has no Prometheus server; have the administrator set the chart's workloads.prometheus.url, or use scrape`;
    return [{ reason: 'NoPrometheus', message }];
  }

  /** Writes the pin if that is needed. Returns the API server's refusal, as by an admission policy, if there is one. */
  async #applyPin(adoption: Adoption, { body, field }: Entry): Promise<Note[]> {
    const { current, pin, needsPatch } = adoption;
    if (!current) return [];
    try {
      if (needsPatch && pin !== undefined) await this.#writer.pin(current, pin, nowSeconds());
      else if (current.workload.isCoManaged) await this.#writer.disown(current);
      else await this.#deleteStuckPod(adoption);
      return [];
    } catch (error) {
      if (!hasStatus(error, 400, 403, 422)) throw error;
      const message = `${field}: the patch of the ${body.kind} ${body.name} was refused: ${error.message}`;
      return [{ reason: 'WorkloadRefused', message }];
    }
  }

  /**
   * Deletes a StatefulSet's outdated pod that is not Ready and not on the pinned node. Its controller never replaces
   * such a pod, so a failed move could not otherwise be rolled back.
   */
  async #deleteStuckPod({ current, pods, pin }: Adoption): Promise<void> {
    const { revision, strategy } = current?.workload ?? {};
    if (revision === undefined || pin === undefined || strategy?.type !== 'RollingUpdate') return;
    for (const { pod, isOutOfTouch } of pods) {
      const { labels, deletionTimestamp } = pod.metadata;
      const isOutdated = labels['controller-revision-hash'] !== revision && pod.node !== pin;
      if (isOutdated && !pod.isReady && !isOutOfTouch && deletionTimestamp === undefined)
        await this.#parts.client.delete(PODS, pod.metadata);
    }
  }
}
