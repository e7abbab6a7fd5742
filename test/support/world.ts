// Operators in one process, on a simulated network and a fake clock. Their logs are real files.
import { afterEach, jest } from '@jest/globals';
import { cpSync, mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Duplex } from 'node:stream';
import { setImmediate as settle } from 'node:timers/promises';
import { instanceOf, isFused, replicaOf } from '../../src/api/subtask.ts';
import { hostsOf, type Layout } from '../../src/graph/layout.ts';
import { Random } from '../../src/model/random.ts';
import type { AppRoutes, PodRoute, StreamRoute } from '../../src/protocol/routes.ts';
import type { Body } from '../../src/runtime/bodies/body.ts';
import { deliver } from '../../src/runtime/bodies/delivery.ts';
import { generator } from '../../src/runtime/bodies/generator.ts';
import { Directory } from '../../src/runtime/directory.ts';
import { valueOf } from '../../src/runtime/events/payload.ts';
import type { UserModule } from '../../src/runtime/functions/module.ts';
import { Runner } from '../../src/runtime/functions/runner.ts';
import { State } from '../../src/runtime/functions/state.ts';
import { Meter } from '../../src/runtime/meter.ts';
import { Operator } from '../../src/runtime/operator.ts';
import { Channel } from '../../src/runtime/transport/channel.ts';
import { pause } from '../../src/system/pause.ts';
import { SimulatedDisk } from './simulated-disk.ts';
import { socketPair } from './socket-pair.ts';

export { socketPair };

const STEP_MS = 10;
const SEGMENT_BYTES = 16 * 1024;

const SILENT = { debug() {}, info() {}, warn() {}, error() {}, child: () => SILENT };

export interface SimulatedPod {
  route: PodRoute;
  folder: string;
  /** The ids of those that it runs. */
  subtasks: string[];
  /** Absent between a crash and the restart. */
  process?: { operator: Operator; directory: Directory; meter: Meter; sockets: Set<Duplex> };
  routes?: AppRoutes;
  /** All that have reached it, oldest first. */
  heard: AppRoutes[];
  cutUntilMs: number;
}

export const sourceOf =
  (rate: number, count?: number, eventBytes = 30, subjects = 3) =>
  () =>
    generator({ rate, count, eventBytes, subjects });

export const functionOf =
  (module: Partial<UserModule>, policy = {}) =>
  (): Body => ({
    isReady: true,
    open({ state }) {
      const runner = new Runner(module as UserModule, new State(state.values(), 1e6), { retries: 0, ...policy });
      const processor = {
        concurrency: 1,
        maxEvents: 7,
        dueMs: 0,
        async process(job) {
          const { effects, dueMs } = await runner.run(job);
          processor.dueMs = dueMs;
          return effects;
        },
      };
      return processor;
    },
  });

/** A sink that keeps each event's data, and takes none while `isStuck`. */
export class Recorder {
  readonly data: Record<string, number>[] = [];
  readonly ids: string[] = [];
  isStuck = false;

  readonly body = (isAlive: () => boolean): Body => ({
    isReady: true,
    open: () => ({
      concurrency: 1,
      maxEvents: 100,
      process: (job, stop) =>
        deliver(job, async (events) => {
          while (this.isStuck && !stop.aborted) await pause(100, stop);
          if (this.isStuck || !isAlive()) return undefined;
          for (const { payload } of events) this.data.push(valueOf(payload) as never);
          this.ids.push(...events.map(({ id }) => id));
          return [];
        }),
    }),
  });
}

/** The generation orders the routes here, but on a cluster a reshape does not raise it. */
const asSeen = (routes: AppRoutes) => (routes.layout === undefined ? routes : { ...routes, generation: 1 });

type Bodies = Record<string, (isAlive: () => boolean) => Body>;

/** Makes one world at a time, and removes it after the test. */
export function useWorld() {
  let world: World | undefined;
  afterEach(() => world?.close());
  return async (seed: number, bodies: Bodies, streams: Partial<StreamRoute>[]) => {
    await world?.close();
    const random = new Random(seed);
    return (world = new World(() => random.next(), bodies, streams));
  };
}

export class World {
  pods: SimulatedPod[] = [];
  streams: StreamRoute[];
  operators: string[];
  sync: AppRoutes['sync'];
  /** Replicas are keyed by subject. */
  layout: Layout | undefined;
  readonly disk: SimulatedDisk;
  /** Of every process that has run. */
  readonly meters: Meter[] = [];
  maxDelayMs = 40;
  /** The most that routes take to reach a pod. */
  maxRouteLagMs = 1500;
  readonly #bodies: Bodies;
  readonly #random: () => number;
  readonly #folder = mkdtempSync(join(tmpdir(), 'headwater-world-'));
  #made = 0;
  #generation = 0;

  constructor(random: () => number, bodies: Bodies, streams: Partial<StreamRoute>[]) {
    jest.useFakeTimers({ doNotFake: ['nextTick', 'queueMicrotask', 'performance'], now: 1.8e12 });
    this.#random = random;
    this.disk = new SimulatedDisk(random);
    this.#bodies = bodies;
    this.operators = Object.keys(bodies);
    this.route(streams);
    for (const name of this.operators) this.add(name);
  }

  route(streams: Partial<StreamRoute>[], operators = this.operators) {
    this.streams = streams.map(
      (each) => ({ carries: 'Output', maxBytes: 1e9, whenFull: 'Block', ...each }) as StreamRoute,
    );
    this.operators = operators;
    this.#publish();
  }

  lay(layout: Layout) {
    this.layout = layout;
    this.#publish();
  }

  get graph() {
    return { pods: this.operators.map((instance) => ({ task: { instance } })) };
  }

  get hosts() {
    return hostsOf(this.graph, this.layout);
  }

  podsOf(instance: string) {
    return this.pods.filter(({ route }) => route.instance === instance);
  }

  working(instance: string) {
    return this.podsOf(instance).filter(({ process }) => process?.operator.replica.group);
  }

  add(instance: string) {
    const name = `${instance}-${this.#made++}`;
    const createdSeconds = Math.floor(Date.now() / 1e3);
    const route = { instance, name, node: 'node', site: 'site', address: name, createdSeconds, terminating: false };
    const subtasks = this.hosts.find(({ id }) => id === instance)?.subtasks.map(({ id }) => id) ?? [instance];
    const pod: SimulatedPod = { route, subtasks, folder: join(this.#folder, name), heard: [], cutUntilMs: 0 };
    mkdirSync(pod.folder);
    this.pods.push(pod);
    this.#start(pod);
    this.#publish();
    return pod;
  }

  delete(pod: SimulatedPod) {
    pod.route = { ...pod.route, terminating: true };
    pod.process?.operator.terminate();
    this.#publish();
  }

  /** The next process gets the files as they are at this instant. */
  crash(pod: SimulatedPod, downMs: number) {
    if (!pod.process) return;
    const folder = join(this.#folder, `disk-${this.#made++}`);
    cpSync(pod.folder, folder, { recursive: true });
    this.disk.noteCopy(join(pod.folder, 'log'), join(folder, 'log'));
    pod.folder = folder;
    this.#end(pod);
    setTimeout(() => this.pods.includes(pod) && this.#start(pod), downMs);
  }

  /** As `crash`, but its log keeps only what a power cut may. */
  cutPower(pod: SimulatedPod, downMs: number) {
    if (!pod.process) return;
    const { folder } = pod;
    this.crash(pod, downMs);
    this.disk.copyAfterPowerCut(join(folder, 'log'), join(pod.folder, 'log'));
  }

  /** For a pod that is down: it starts from routes so many versions old, and gets no others for a while. */
  setBackRoutes(pod: SimulatedPod, versions: number, forMs: number) {
    if (pod.process || pod.heard.length === 0) return;
    pod.routes = { ...pod.heard[Math.max(0, pod.heard.length - 1 - versions)], generation: Infinity };
    setTimeout(() => {
      pod.routes &&= { ...pod.routes, generation: 0 };
      this.#publish();
    }, forMs);
  }

  /** Leaves a pod out of the routes. It goes on running, and learns of it only once its network is back. */
  giveUp(pod: SimulatedPod) {
    this.pods = this.pods.filter((each) => each !== pod);
    this.#publish();
  }

  reset(pod: SimulatedPod) {
    for (const socket of pod.process?.sockets ?? []) socket.destroy();
  }

  cut(pod: SimulatedPod, ms: number) {
    pod.cutUntilMs = Date.now() + ms;
  }

  /** What a Deployment does: it keeps one pod, and deletes the older ones once the newest is ready. */
  reconcile() {
    for (const { id: instance } of this.hosts) {
      const kept = this.podsOf(instance).filter(({ route }) => !route.terminating);
      if (kept.length === 0) this.add(instance);
      if (kept.at(-1)?.process?.operator.isReady) for (const pod of kept.slice(0, -1)) this.delete(pod);
    }
  }

  async run(ms: number, eachStep: () => unknown = () => false) {
    for (let elapsedMs = 0; elapsedMs < ms; elapsedMs += STEP_MS) {
      jest.advanceTimersByTime(STEP_MS);
      await settle();
      if (eachStep() === true) return true;
    }
    return false;
  }

  async until(what: string, probe: () => boolean) {
    if (!(await this.run(120_000, probe))) throw new Error(`waited two simulated minutes for ${what}`);
  }

  async close() {
    jest.clearAllTimers();
    jest.useRealTimers();
    for (const { process } of this.pods) process?.operator.replica.log.close();
    await settle();
    this.disk.close();
    rmSync(this.#folder, { recursive: true, force: true });
  }

  #publish() {
    const routes: AppRoutes = {
      ...{ uid: 'uid', namespace: 'default', name: 'app', prefer: 'Quality', generation: ++this.#generation },
      operators: this.hosts.flatMap(({ subtasks, role }) =>
        subtasks.map(({ id, donors }) => ({
          ...{ name: id, operator: instanceOf(id), qualityLevels: 1, minQuality: 1, minThroughputPercent: 1, donors },
          routingKey: replicaOf(id) && 'subject',
          retiring: role === 'Donor' && this.layout.reshape.phase === 'Switching',
        })),
      ),
      layout: this.layout?.serial,
      sync: this.sync,
      streams: this.streams,
      pods: this.pods.map(({ route }) => route),
    };
    for (const pod of this.pods) {
      const arrive = () => {
        if (routes.generation < (pod.routes?.generation ?? 0)) return;
        pod.routes = routes;
        pod.heard.push(routes);
        pod.process?.directory.update(asSeen(routes));
      };
      setTimeout(arrive, this.#random() * this.maxRouteLagMs);
    }
  }

  #start(pod: SimulatedPod) {
    const { instance, name } = pod.route;
    const directory = new Directory(name);
    const meter = new Meter(SILENT);
    this.meters.push(meter);
    const config = {
      version: 1 as const,
      app: { uid: 'uid', namespace: 'default', name: 'app' },
      operator: instanceOf(instance),
      instance,
      fused: isFused(instance) ? pod.subtasks.map((id) => ({ operator: instanceOf(id), instance: id })) : undefined,
    };
    const isAlive = () => pod.process?.directory === directory;
    const dial = (address: string) => this.#dial(isAlive() ? pod : undefined, address);
    if (pod.routes) directory.update(asSeen(pod.routes));
    const host = { config, directory, meter, logger: SILENT, dial };
    const views = config.fused?.map((own) => ({
      ...host,
      config: { ...config, fused: undefined, ...own },
      meter: new Meter(SILENT),
    }));
    this.meters.push(...(views ?? []).map((view) => view.meter));
    const members = (views ?? [host]).map((view) => ({ pod: view, body: this.#bodies[view.config.operator](isAlive) }));
    const operator = new Operator(host, members, pod.folder, SEGMENT_BYTES);
    pod.process = { operator, directory, meter, sockets: new Set() };
    if (pod.route.terminating) operator.terminate();
    void operator.run().then(() => {
      if (!isAlive()) return;
      this.#end(pod);
      this.giveUp(pod);
    });
  }

  #end(pod: SimulatedPod) {
    const { operator, directory } = pod.process;
    this.reset(pod);
    pod.process = undefined;
    if (directory.routes) directory.update({ ...directory.routes, pods: [] });
    operator.terminate();
  }

  #dial(from: SimulatedPod | undefined, address: string) {
    const to = this.pods.find(({ route }) => route.address === address);
    const isCut = () => [from, to].some((pod) => Date.now() < pod?.cutUntilMs);
    const [near, far] = socketPair(() => this.#random() * this.maxDelayMs, isCut);
    const credentials = { key: 'key', listenerAddress: address };
    if (from && to?.process) {
      for (const [{ sockets }, socket] of [
        [from.process, near],
        [to.process, far],
      ] as const) {
        sockets.add(socket.on('close', () => sockets.delete(socket)));
      }
      void to.process.operator.accept(new Channel(far, { ...credentials, side: 'listener' }));
    } else far.destroy();
    return new Channel(near, { ...credentials, side: 'dialer' });
  }
}
