// A namespace on the lab, and what a user would do in it. The demo, the tests and the benchmarks share it.
import { randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { Socket, type Server } from 'node:net';
import { join } from 'node:path';
import type { V1ContainerStatus, V1Pod, V1PodList, V1Service } from '@kubernetes/client-node';
import mqtt, { type IClientOptions, type MqttClient } from 'mqtt';
import * as z from 'zod';
import { ROOT } from '../scripts/paths.ts';
import { API_VERSION, APP_LABEL, OPERATOR_LABEL } from '../src/api/names.ts';
import { StreamAppStatus } from '../src/api/status.ts';
import { ClusterClient } from './cluster/client.ts';
import type { Address } from './fabric/doors.ts';
import { standIn } from './image/images.ts';
import type { Lab } from './lab.ts';
import { waitFor } from './system/wait.ts';

const MQTT_PORT = 1883;

const Observed = z.object({ metadata: z.object({ generation: z.int() }), status: StreamAppStatus.default({}) });

function containersOf({ status }: V1Pod): V1ContainerStatus[] {
  const all = [...(status?.containerStatuses ?? []), ...(status?.initContainerStatuses ?? [])];
  return all.filter(({ containerID }) => containerID);
}

export class Workspace extends ClusterClient {
  readonly lab: Lab;
  readonly namespace: string;
  readonly #closers: (() => unknown)[] = [];

  private constructor(lab: Lab, namespace: string) {
    super(lab.kubeconfig, namespace, lab.state.sandbox);
    this.lab = lab;
    this.namespace = namespace;
  }

  /** Makes a new namespace that enforces Pod Security `restricted`. */
  static async create(lab: Lab, prefix: string): Promise<Workspace> {
    const name = `${prefix}-${randomBytes(3).toString('hex')}`;
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await lab.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });
    return new Workspace(lab, name);
  }

  /** Something to do when the workspace is removed; the last added goes first. */
  defer(close: () => unknown): void {
    this.#closers.unshift(close);
  }

  /** Closes every client, tunnel and server that was opened through it. */
  async disconnect(): Promise<void> {
    for (const close of this.#closers.splice(0)) await close();
  }

  /** Returns once its pods have gone and their room is free. The namespace itself may take a little longer. */
  async remove(): Promise<void> {
    await this.disconnect();
    await this.kubectl('delete', 'namespace', this.namespace, '--wait=false', '--ignore-not-found');
    await this.kubectl('delete', 'streamapps,deployments,statefulsets,replicasets,pods', '--all', '--wait=false');
    // An operator's pod would wait long for a successor, and a kubelet does not cut short a wait that has begun.
    await waitFor(
      `the pods of ${this.namespace} to go`,
      async () => {
        const pods = await this.pods();
        await Promise.allSettled(
          pods.flatMap((pod) => containersOf(pod).map((one) => this.#signal(pod, one, 'SIGKILL'))),
        );
        return pods.length === 0;
      },
      { intervalSeconds: 0.5 },
    );
  }

  async status(app: string): Promise<StreamAppStatus> {
    return (await this.#observe(app)).status;
  }

  async #observe(app: string): Promise<z.infer<typeof Observed>> {
    return Observed.parse(await this.read(`/apis/${API_VERSION}/namespaces/${this.namespace}/streamapps/${app}`));
  }

  /** Waits until the app's current spec is Ready and nothing is rolling out, and returns that status. */
  untilAppReady(app: string, timeoutSeconds = 120): Promise<StreamAppStatus> {
    const probe = async (): Promise<StreamAppStatus> => {
      const { metadata, status } = await this.#observe(app);
      const holding = new Set(status.conditions?.filter((one) => one.status === 'True').map(({ type }) => type));
      const current = status.observedGeneration === metadata.generation;
      if (current && holding.has('Ready') && !holding.has('Reconciling')) return status;
      throw new Error(`its conditions are ${JSON.stringify(status.conditions)}`);
    };
    return waitFor(`${app} to be Ready`, probe, { timeoutSeconds });
  }

  async pods(selector = ''): Promise<V1Pod[]> {
    const query = `labelSelector=${encodeURIComponent(selector)}`;
    return (await this.read<V1PodList>(`/api/v1/namespaces/${this.namespace}/pods?${query}`)).items;
  }

  /** Oldest first. There are two during a move. */
  async operatorPods(app: string, operator: string): Promise<V1Pod[]> {
    const createdMs = ({ metadata }: V1Pod): number => new Date(metadata?.creationTimestamp ?? 0).getTime();
    const pods = await this.pods(`${APP_LABEL}=${app},${OPERATOR_LABEL}=${operator}`);
    return pods.toSorted((a, b) => createdMs(a) - createdMs(b));
  }

  /** Signals the process of a pod's first container, or of the named one. It is then restarted in the same pod. */
  async kill(pod: V1Pod, { container = pod.spec?.containers[0]?.name, signal = 'SIGKILL' } = {}): Promise<void> {
    const current = await this.get<V1Pod>('pod', pod.metadata?.name ?? '');
    const running = containersOf(current).find(({ name }) => name === container);
    if (!running) throw new Error(`the pod ${pod.metadata?.name ?? ''} has not started ${container ?? 'a container'}`);
    await this.#signal(current, running, signal);
  }

  #signal(pod: V1Pod, { containerID = '' }: V1ContainerStatus, signal: string): Promise<void> {
    return this.lab.node(pod.spec?.nodeName ?? '').signalContainer(containerID.replace('containerd://', ''), signal);
  }

  /** A loopback address that leads to a Service, or to a pod, as seen from `site`. */
  async reach(site: string, target: string | V1Pod, port: number): Promise<Address> {
    const host =
      typeof target === 'string'
        ? (await this.get<V1Service>('service', target)).spec?.clusterIP
        : target.status?.podIP;
    if (!host || host === 'None') throw new Error('the Service or pod has no IP address');
    const tunnel = await this.lab.tunnel(site, { host, port });
    this.defer(() => tunnel.close());
    return tunnel;
  }

  /** The same, as a base URL for `fetch`. */
  async url(site: string, target: string | V1Pod, port = 80): Promise<string> {
    const address = await this.reach(site, target, port);
    return `http://${address.host}:${address.port}`;
  }

  /** Runs an HTTP server of this process at `site`, and returns the URL at which pods reach it. */
  async serve(site: string, server: Server): Promise<string> {
    const { host, port } = await this.lab.listen(site, server);
    server.on('connection', (socket) => this.defer(() => socket.destroy()));
    this.defer(() => server.close());
    return `http://${host}:${port}`;
  }

  /** Runs the example's Mosquitto at `site`, with the label `app=NAME`, and returns its URL for operators. */
  async startBroker(site: string, name = 'broker'): Promise<string> {
    const manifest = await readFile(join(ROOT, 'examples/factory-alarm/broker.yaml'), 'utf8');
    await this.lab.load(await standIn('eclipse-mosquitto:2'));
    await this.apply(manifest.replace(/plant-a|broker/g, (word) => (word === 'broker' ? name : site)));
    await this.kubectl('rollout', 'status', `deployment/${name}`, '--timeout=120s');
    return `mqtt://${name}:${MQTT_PORT}`;
  }

  /** A connected client that sits at `site`, outside Headwater and outside the cluster. It reconnects by itself. */
  async mqttClient(site: string, options: IClientOptions = {}, broker = 'broker'): Promise<MqttClient> {
    const { host, port } = await this.reach(site, broker, MQTT_PORT);
    const client = mqtt.connect({ host, port, protocol: 'mqtt', reconnectPeriod: 250, ...options });
    client.on('error', () => undefined);
    client.on('connect', () => client.stream instanceof Socket && client.stream.setNoDelay());
    this.defer(() => client.endAsync(true));
    await waitFor(`a connection to ${broker}`, () => client.connected, { intervalSeconds: 0.05 });
    return client;
  }
}
