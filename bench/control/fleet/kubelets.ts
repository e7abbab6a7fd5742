// Stands in for the Deployment controller and every kubelet: each Deployment gets one running Pod of its template.
import * as z from 'zod';
import { APP_UID_LABEL } from '../../../src/api/names.ts';
import { WatchCache } from '../../../src/kube/cache.ts';
import type { KubeClient } from '../../../src/kube/client.ts';
import { WorkQueue } from '../../../src/kube/queue.ts';
import { DEPLOYMENTS, keyOf, ObjectMeta, pathOf, PODS, type Resource } from '../../../src/kube/resource.ts';
import { createLogger } from '../../../src/telemetry/log.ts';
import { Deployment } from '../deployment.ts';
import { tell } from '../part.ts';

const CONCURRENT_PODS = 8;

export interface SimulatedPod {
  metadata: ObjectMeta;
  template: string;
  /** 1 for an operator's first pod, and one more for each that has taken over. */
  epoch: number;
  env: Map<string, unknown>;
}

export class SimulatedKubelets {
  /** The running pods, by namespace and name. */
  readonly pods = new Map<string, SimulatedPod>();
  readonly #client: KubeClient;
  readonly #isCut: (node: string) => boolean;
  readonly #deployments: WatchCache<Deployment>;
  /** By Deployment, the pods that may exist. */
  readonly #created = new Map<string, ObjectMeta[]>();
  readonly #byDeployment = new Map<string, SimulatedPod>();
  #started = 0;

  /** Nothing starts on a node while `isCut` holds for it. */
  constructor(client: KubeClient, isCut: (node: string) => boolean) {
    this.#client = client;
    this.#isCut = isCut;
    const log = createLogger('kubelets');
    this.#deployments = new WatchCache({
      client,
      log,
      resource: DEPLOYMENTS,
      schema: Deployment,
      labelSelector: APP_UID_LABEL,
    });
  }

  async run(signal: AbortSignal): Promise<void> {
    const queue = new WorkQueue({
      concurrency: CONCURRENT_PODS,
      spacingMs: 0,
      work: (key) => this.#sync(key),
      onError: (key, error) => tell(`the pod of ${key} could not be started: ${String(error)}`),
    });
    this.#deployments.onChange((before, after) => {
      if (after && after.metadata.generation !== before?.metadata.generation) queue.add(keyOf(after.metadata));
    }, signal);
    await this.#deployments.run(signal);
    await queue.close();
  }

  async #sync(key: string): Promise<number | undefined> {
    const [namespace, name = ''] = key.split('/');
    const deployment = this.#deployments.get({ namespace, name });
    if (!deployment) return undefined;
    if (this.#isCut(deployment.pin ?? '')) return 500;
    const old = this.#byDeployment.get(key);
    if (old?.template !== deployment.template) {
      const pod = await this.#start(deployment, (old?.epoch ?? 0) + 1);
      this.#byDeployment.set(key, pod);
      this.pods.set(keyOf(pod.metadata), pod);
      if (old) this.pods.delete(keyOf(old.metadata));
    }
    // Also the pods of an attempt that failed half way, since a Deployment with two never settles.
    const current = this.#byDeployment.get(key)?.metadata.uid;
    const created = this.#created.get(key) ?? [];
    for (const metadata of created) if (metadata.uid !== current) await this.#client.delete(PODS, metadata, 0);
    this.#created.set(
      key,
      created.filter(({ uid }) => uid === current),
    );
    const status = { observedGeneration: deployment.metadata.generation, replicas: 1, updatedReplicas: 1 };
    await this.#setStatus(DEPLOYMENTS, deployment.metadata, status);
    return undefined;
  }

  async #start(
    { metadata: { namespace, name }, pod, pin, template }: Deployment,
    epoch: number,
  ): Promise<SimulatedPod> {
    const index = this.#started++;
    const created = await this.#client.create(PODS, {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { ...pod.metadata, namespace, name: `${name}-${index}` },
      spec: { ...pod.spec, nodeName: pin },
    });
    const { metadata } = z.object({ metadata: ObjectMeta }).parse(created);
    const key = keyOf({ namespace, name });
    this.#created.set(key, [...(this.#created.get(key) ?? []), metadata]);
    const container = { name: 'runtime', containerID: `fake://${index}`, image: 'headwater', imageID: '' };
    await this.#setStatus(PODS, metadata, {
      phase: 'Running',
      podIP: `127.1.${Math.floor(index / 250) % 250}.${1 + (index % 250)}`,
      conditions: [{ type: 'Ready', status: 'True' }],
      containerStatuses: [{ ...container, ready: true, restartCount: 0 }],
    });
    const env = new Map(pod.spec.containers[0]?.env.map((one) => [one.name, one.value]));
    return { metadata, template, epoch, env };
  }

  #setStatus(resource: Resource, object: ObjectMeta, status: object): Promise<unknown> {
    const path = `${pathOf(resource, object)}/status`;
    return this.#client.request({
      method: 'PATCH',
      path,
      contentType: 'application/merge-patch+json',
      body: { status },
    });
  }
}
