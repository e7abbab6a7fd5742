// A StreamApp's operators as processes on loopback, with no cluster. This process plays the parts of the agent
// and of the Deployment controller, so the runtime can be tested and measured by itself.
import { randomInt, randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { text } from 'node:stream/consumers';
import type * as z from 'zod';
import { StreamAppSpec } from '../../src/api/spec.ts';
import { hostOf, instanceOf } from '../../src/api/subtask.ts';
import { graphRoutes } from '../../src/controller/agents/routes.ts';
import { appKeyOf, type KeyRing, mastersOf, plainMasterOf, withMaster } from '../../src/controller/keys/ring.ts';
import { currentKeyId, type KeyHolder, keysInForce } from '../../src/controller/keys/usage.ts';
import { compile, type PhysicalGraph } from '../../src/graph/compile.ts';
import { type Host, hostsOf, type Layout } from '../../src/graph/layout.ts';
import { digestOf } from '../../src/system/digest.ts';
import { type Knobs, OperatorRequest, type OperatorOrders, RUNTIME_PORTS } from '../../src/protocol/operator.ts';
import type { AppRoutes } from '../../src/protocol/routes.ts';
import { operatorOrdersPurpose, sign, SIGNATURE_HEADER } from '../../src/protocol/signature.ts';
import { TlsListener } from '../../src/protocol/tls-listener.ts';
import { keyIdOf, pskServerOptions } from '../../src/protocol/tls.ts';
import { portOf } from '../system/ports.ts';
import { waitFor } from '../system/wait.ts';
import { bodiesOf } from './config.ts';
import { LocalNode, type NodeOptions } from './node.ts';
import { LocalPod, type PodOptions } from './pod.ts';
import { relay } from './relay.ts';

export type SpecInput = z.input<typeof StreamAppSpec>;

const APP = { uid: 'local', namespace: 'default', name: 'app' };
const FULL: Knobs = { quality: 32, throughputPercent: 100 };
const OWN_ADDRESS = join(import.meta.dirname, 'own-address.cjs');

export class LocalPipeline {
  /** By operator. */
  readonly knobs = new Map<string, Knobs>();
  /** Pods that get no news of the routes, as when their agent is cut off from the controller. */
  readonly uninformed = new Set<LocalPod>();
  /** Deployments that may yet make a pod, which keep their keys in force. `{}` is one without TLS. */
  readonly templates: KeyHolder[] = [];
  /** Where a pod runs unless it is put elsewhere. */
  readonly local: LocalNode;
  /** Set it before `start` for a first shape; `reshape` changes it. */
  layout: Layout | undefined;
  /** Adds what the controller would, such as `pausedFor` or `suspended`. */
  amendRoutes = (routes: AppRoutes): AppRoutes => routes;
  readonly #node: string;
  readonly #nodes: LocalNode[] = [];
  /** By site: the last routes that reached it, and the end of its cut. */
  readonly #cuts = new Map<string, { routes: AppRoutes; healed: Promise<void> }>();
  readonly #folder = mkdtempSync(join(tmpdir(), 'headwater-pipeline-'));
  readonly #subnet = `127.${randomInt(1, 255)}`;
  readonly #agent = TlsListener.forHttp(
    pskServerOptions(({ keyId }) => this.#keyNamed(keyId)),
    createServer((request, response) => void this.#answer(request, response).catch(() => undefined)),
  );
  readonly #relays: { close(): unknown }[] = [];
  readonly #started: LocalPod[] = [];
  #listed: LocalPod[] = [];
  #ring: KeyRing = withMaster(undefined, randomUUID());
  #spec: StreamAppSpec;
  #generation = 1;
  #hosts = randomInt(0, 256) * 254;

  constructor(spec: SpecInput, node = process.execPath) {
    this.#spec = StreamAppSpec.parse(spec);
    this.#node = node;
    this.local = this.addNode('local');
  }

  /** The app's key, as its latest Secret has it. */
  get key(): string {
    return appKeyOf(this.#ring.current, APP);
  }

  /** Pods that are added from now on have a new key, beside the earlier ones. */
  rotateKey(): void {
    this.#ring = withMaster(this.#ring, randomUUID());
  }

  /** Every pod that it has had. */
  get allPods(): readonly LocalPod[] {
    return this.#started;
  }

  get graph(): PhysicalGraph {
    return compile(this.#spec);
  }

  get hosts(): Host[] {
    return hostsOf(this.graph, this.layout);
  }

  /** Starts the agent alone, for a caller that adds the pods itself. */
  async listen(): Promise<void> {
    await this.#agent.listen(0, '127.0.0.1');
  }

  /** Starts a pod for each host, and waits until all are active. */
  async start(options: Record<string, PodOptions> = {}): Promise<void> {
    await this.listen();
    await Promise.all(this.hosts.map(({ id }) => this.untilActive(this.add(id, options[id]))));
  }

  /** Changes the routes at once. A changed body takes effect in the operator's next pod. */
  edit(spec: SpecInput): void {
    this.#spec = StreamAppSpec.parse(spec);
    this.#generation++;
  }

  /** The oldest listed pod of an operator, or of a subtask's host. */
  pod(operator: string): LocalPod {
    const pod = this.#listed.find(({ route }) => route.instance === hostOf(operator));
    if (!pod) throw new Error(`${operator} has no pod`);
    return pod;
  }

  /** Pods are put on it by their option `on`. */
  addNode(name: string, options: NodeOptions = {}): LocalNode {
    const volumes = join(options.disk ? basename(this.#folder) : this.#folder, 'nodes', name);
    const node = new LocalNode(name, volumes, options);
    this.#nodes.push(node);
    return node;
  }

  /** Makes a pod of an operator, or of a host under `layout`. It starts at once unless its node is off. */
  add(name: string, options: PodOptions = {}): LocalPod {
    const bodies = bodiesOf(this.#spec, this.layout, name);
    const { on = this.local, instance = name, salvages, onClaim = salvages !== undefined } = options;
    const { plain = options.dist !== undefined, node = this.#node } = options;
    const keyId = plain ? undefined : currentKeyId(this.#ring, APP);
    const address = this.#nextAddress();
    const isRelayed = (options.delayMs ?? options.relay) !== undefined;
    // As on a cluster it has no `@`, which a claim's folders are split at.
    const podName = `${name.replace(/^@/, '').replace('@', '-')}-${this.#started.length}`;
    const createdSeconds = Math.floor(Date.now() / 1e3);
    const bind = isRelayed ? this.#nextAddress() : address;
    const pod = new LocalPod({
      ...options,
      nodeFlags: [...(isRelayed ? [`--require=${OWN_ADDRESS}`] : []), ...(options.nodeFlags ?? [])],
      node,
      on,
      onClaim,
      root: join(this.#folder, podName),
      data: onClaim ? on.claim(salvages ?? instance) : on.emptyDir(podName),
      route: {
        instance,
        name: podName,
        node: on.name,
        site: on.site,
        claim: onClaim ? on.name : undefined,
        address,
        createdSeconds,
        terminating: false,
        keyId,
      },
      bind,
      config: { version: 1, app: APP, ...bodies, operator: options.renamedTo ?? bodies.operator, instance, salvages },
      key: this.#keyNamed(keyId) ?? '',
      previousKeys: this.#ring.previous.map((master) => appKeyOf(master, APP)),
      agentUrl: `${plain ? 'http' : 'https'}://127.0.0.1:${portOf(this.#agent.server)}`,
    });
    if (isRelayed) {
      const link = { delayMs: options.delayMs ?? 0, outage: (from?: string) => this.#outage(from, on.site) };
      for (const port of [
        RUNTIME_PORTS.streams,
        ...((bodies.fused ?? [bodies]).some(({ source }) => source?.http) ? [RUNTIME_PORTS.ingest] : []),
      ]) {
        this.#relays.push(options.relay?.(bind, port, address) ?? relay(bind, port, link).listen(port, address));
      }
    }
    if (onClaim && salvages === undefined) on.claims.add(instance);
    on.pods.add(pod);
    this.#started.push(pod);
    this.#listed.push(pod);
    if (on.isOn) pod.start();
    return pod;
  }

  /**
   * Cuts a site off from the controller, and from the other sites' pods. Both ends of a connection need a `delayMs`,
   * which may be 0. Returns what heals it.
   */
  cut(site: string): () => void {
    if (this.#cuts.has(site)) throw new Error(`${site} is cut off already`);
    let resolve = (): void => undefined;
    this.#cuts.set(site, { routes: structuredClone(this.routes), healed: new Promise((done) => (resolve = done)) });
    return () => {
      this.#cuts.delete(site);
      resolve();
    };
  }

  /** As the controller has them now. */
  get routes(): AppRoutes {
    const graph = graphRoutes(APP, { generation: this.#generation, spec: this.#spec, layout: this.layout });
    const operators = graph.operators.map((operator) => {
      // Here a claim has the name of its node.
      const claims = this.#nodes.filter((node) => node.claims.has(hostOf(operator.name))).map(({ name }) => name);
      return claims.length > 0 ? { ...operator, claims } : operator;
    });
    const pods = this.#listed.map(({ route }) => route);
    const keys = keysInForce(this.#ring, APP, [...pods, ...this.templates]);
    return this.amendRoutes({ ...graph, sync: this.#spec.storage?.sync, operators, pods, keys });
  }

  /** As a rollout does it: the old pod is deleted once the new one is ready. */
  async move(operator: string, options?: PodOptions): Promise<LocalPod> {
    const old = this.pod(operator);
    const next = this.add(operator, options);
    await this.untilActive(next);
    await this.delete(old);
    if (next.on !== old.on) old.on.deleteClaim(old.route.instance);
    return next;
  }

  async delete(pod: LocalPod): Promise<void> {
    pod.route.terminating = true;
    await pod.end('SIGTERM');
    pod.on.pods.delete(pod);
    this.unlist(pod);
  }

  /** Gives a pod up for lost, whether or not it still runs. */
  unlist(pod: LocalPod): void {
    this.#listed = this.#listed.filter((each) => each !== pod);
  }

  async untilActive(pod: LocalPod): Promise<void> {
    const probe = (): boolean => {
      if (pod.report?.phase !== 'Active') throw new Error(`its output is: ${pod.output.slice(-2000)}`);
      return true;
    };
    await waitFor(`${pod.route.name} to be active`, probe, { intervalSeconds: 0.05 });
  }

  stopAgent(): void {
    this.#agent.close();
  }

  async stop(): Promise<void> {
    await Promise.all(this.#started.map((pod) => pod.end('SIGKILL')));
    this.stopAgent();
    for (const relay of this.#relays) relay.close();
    rmSync(this.#folder, { recursive: true, force: true });
  }

  /** With no id, that of pods without TLS. */
  #keyNamed(keyId: string | undefined): string | undefined {
    if (keyId === undefined) return appKeyOf(plainMasterOf(this.#ring), APP);
    return mastersOf(this.#ring)
      .map((master) => appKeyOf(master, APP))
      .find((key) => keyIdOf(key) === keyId);
  }

  #nextAddress(): string {
    const host = this.#hosts++;
    return `${this.#subnet}.${Math.floor(host / 254) % 256}.${1 + (host % 254)}`;
  }

  #outage(fromAddress: string | undefined, toSite: string): Promise<void> | undefined {
    if (this.#cuts.size === 0) return undefined;
    const fromSite = this.#started.find(({ route }) => route.address === fromAddress)?.route.site;
    if (fromSite === undefined || fromSite === toSite) return undefined;
    return (this.#cuts.get(fromSite) ?? this.#cuts.get(toSite))?.healed.then(() => this.#outage(fromAddress, toSite));
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { report, routesDigest: known } = OperatorRequest.parse(JSON.parse(await text(request)));
    const pod = this.#started.find(({ route }) => route.name === report.pod);
    if (pod?.isRunning) pod.report = report;
    const routes = this.#cuts.get(pod?.route.site ?? '')?.routes ?? this.routes;
    const routesDigest = digestOf(routes);
    const knobs = this.knobs.get(instanceOf(report.instance)) ?? FULL;
    const fusedKnobs = report.fused?.map(
      ({ instance }) => [instance, this.knobs.get(instanceOf(instance)) ?? FULL] as const,
    );
    const body = JSON.stringify({
      knobs,
      fusedKnobs: fusedKnobs && Object.fromEntries(fusedKnobs),
      routesDigest,
      routes: known === routesDigest || (pod && this.uninformed.has(pod)) ? undefined : routes,
    } satisfies OperatorOrders);
    const purpose = operatorOrdersPurpose(String(request.headers[SIGNATURE_HEADER]));
    response
      .writeHead(200, { [SIGNATURE_HEADER]: sign(this.#keyNamed(pod?.route.keyId) ?? '', purpose, body) })
      .end(body);
  }
}
