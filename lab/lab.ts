import type { Server } from 'node:net';
import { join } from 'node:path';
import type { V1Node, V1NodeList } from '@kubernetes/client-node';
import { ClusterClient } from './cluster/client.ts';
import { apiServer, type ControlPlane } from './cluster/components.ts';
import { listenAt, tunnel, type Address, type Tunnel } from './fabric/doors.ts';
import { Link } from './fabric/link.ts';
import { siteNetwork } from './fabric/network.ts';
import type { Image } from './image/oci.ts';
import { API_PORT, CONTROL_PLANE_ADDRESS, locate, named, type Site } from './layout.ts';
import { setCpuWeight } from './node/cgroups.ts';
import { Machine } from './node/machine.ts';
import { currentLabName, isUp, readState, type LabState } from './state.ts';
import type { Command } from './system/run.ts';
import { waitFor } from './system/wait.ts';

const API_SERVER = 'kube-apiserver';

/** In multiples of one ordinary program's. At 1, all the nodes together would get no more of a busy machine than it. */
const CPU_WEIGHTS = { normal: 8, highest: 100 };

/** Ready, and under no pressure. */
function isHealthy({ status }: V1Node): boolean {
  const holding = status?.conditions?.filter((one) => one.status === 'True').map(({ type }) => type);
  return holding?.join() === 'Ready';
}

/** A running lab. Its kubeconfig works from the machine's own network. */
export class Lab extends ClusterClient {
  readonly name: string;
  readonly state: LabState;
  readonly sites: Site[];
  readonly machines: Machine[];

  constructor(name = currentLabName()) {
    if (!isUp(name)) throw new Error(`the lab "${name}" is not running; start it with: npm run lab -- up`);
    const state = readState(name);
    super(join(state.folder, 'kubeconfig'), undefined, state.sandbox);
    const { sites, nodes } = locate(state.layout);
    this.name = name;
    this.state = state;
    this.sites = sites;
    this.machines = nodes.map((node) => new Machine(state, node));
  }

  get controlPlane(): ControlPlane {
    const { folder } = this.state;
    const ports = { api: API_PORT, etcd: 2379, etcdPeer: 2380 };
    return { folder, address: CONTROL_PLANE_ADDRESS, ports, kubeconfig: join(folder, 'inside.kubeconfig') };
  }

  get controlPlaneSite(): Site {
    return this.site(this.state.layout.sites[0]?.name ?? '');
  }

  site(name: string): Site {
    return named('site', this.sites, name);
  }

  node(name: string): Machine {
    return named('node', this.machines, name);
  }

  link(a: string, b: string): Link {
    return new Link(this.state.sandbox, this.site(a), this.site(b));
  }

  /** The links of one site, or all of them. */
  links(site?: string): Link[] {
    const pairs = this.sites.flatMap((a) => this.sites.slice(a.index + 1).map((b) => [a.name, b.name] as const));
    const chosen = site === undefined ? pairs : pairs.filter((pair) => pair.includes(this.site(site).name));
    return chosen.map(([a, b]) => this.link(a, b));
  }

  /** Starts a daemon beside the API server. */
  startBesideApiServer(name: string, command: Command): void {
    this.state.sandbox.start(name, siteNetwork(this.controlPlaneSite), command);
  }

  async startApiServer(): Promise<void> {
    if (this.state.daemons.pid(API_SERVER)) return;
    this.startBesideApiServer(API_SERVER, await apiServer(this.controlPlane, []));
    await this.untilReady();
  }

  /** Kills it outright, as a crash would. */
  stopApiServer(): void {
    this.state.daemons.kill(API_SERVER);
  }

  /** With `highest`, its nodes get their cores before any other lab's do, as a test that measures CPU time needs. */
  setCpuPriority(priority: keyof typeof CPU_WEIGHTS): void {
    setCpuWeight(this.state.cgroups, CPU_WEIGHTS[priority]);
  }

  /** Undoes every fault: links as laid out, the API server running, and every node Ready with room on its disk. */
  async restore(): Promise<void> {
    for (const link of this.links()) await Promise.all([link.heal(), link.shape(this.state.layout)]);
    await this.startApiServer();
    await Promise.all(
      this.machines.map(async (machine) => {
        await machine.healUplink();
        await machine.start();
        await machine.leaveDiskFree(100);
      }),
    );
    await this.untilNodesReady();
  }

  async untilNodesReady(): Promise<void> {
    const probe = async (): Promise<boolean> => {
      const { items } = await this.read<V1NodeList>('/api/v1/nodes');
      const ready = new Set(items.filter(isHealthy).map(({ metadata }) => metadata?.name));
      const others = this.machines.map(({ name }) => name).filter((name) => !ready.has(name));
      if (others.length > 0) throw new Error(`these are not: ${others.join(', ')}`);
      return true;
    };
    await waitFor('every node to be Ready', probe, { timeoutSeconds: 120 });
  }

  /** Loads an image on every running node. */
  async load(image: Image): Promise<void> {
    await Promise.all(this.machines.filter(({ running }) => running).map((machine) => machine.load(image)));
  }

  /** A loopback address whose connections reach `target`, a pod's or Service's IP address, as if made at `site`. */
  tunnel(site: string, target: Address): Promise<Tunnel> {
    return tunnel(this.state.sandbox, this.site(site), target);
  }

  /** Makes one of this process's servers listen at `site`, and returns the address at which pods reach it. */
  listen(site: string, server: Server): Promise<Address> {
    return listenAt(this.state.sandbox, this.site(site), server);
  }

  /** Wraps a command so that it runs on a site's network. */
  at(site: string, command: Command): Command {
    return this.state.sandbox.onNetwork(siteNetwork(this.site(site)), command);
  }
}
