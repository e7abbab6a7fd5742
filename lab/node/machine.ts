import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { mkdir, realpath, rm, writeFile } from 'node:fs/promises';
import { cpus } from 'node:os';
import { basename, dirname, join } from 'node:path';
import { Readable } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';
import { SITE_LABEL, TIER_LABEL } from '../../src/api/names.ts';
import { credentialFiles } from '../cluster/credentials.ts';
import { MOUNT_OPTIONS } from '../disk/image.ts';
import { blockUplink, nodeNetwork, plugIn, unplug } from '../fabric/network.ts';
import { archive, type Image } from '../image/oci.ts';
import type { LabNode } from '../layout.ts';
import type { LabState } from '../state.ts';
import { run } from '../system/run.ts';
import { waitFor } from '../system/wait.ts';
import { pathWith, tool } from '../tools/toolchain.ts';
import { below, cpuSeconds, createCgroups, processesIn, removeCgroups, type Cgroups } from './cgroups.ts';
import { nodeFiles } from './config.ts';
import { DISK_MOUNT, KUBELET_FOLDER, NodeDisk } from './disk.ts';
import { ProcStat } from './proc-stat.ts';

export const NODE_TOOLS = ['containerd', 'containerd-shim-runc-v2', 'runc', 'nft', 'kube-proxy', 'kubelet'] as const;

/** Long enough that one event's way through several pods is not throttled, and short beside the scheduler's slot. */
export const QUOTA_PERIOD_US = 40_000;

/** How long a node runs on after its pods have ended. The kubelet reports them and removes their volumes then. */
const HALT_MS = 3000;

function nameOf(pid: number): string | undefined {
  try {
    return readFileSync(`/proc/${pid}/comm`, 'utf8').trim();
  } catch {
    return undefined;
  }
}

function freeze(pid: number): void {
  try {
    process.kill(pid, 'SIGSTOP');
  } catch {
    // It has just ended.
  }
}

/** One node of the lab: a kubelet, containerd and kube-proxy in namespaces of their own. */
export class Machine {
  readonly node: LabNode;
  /** The folder that outlasts a stop: configuration, logs and container images. */
  readonly home: string;
  readonly disk: NodeDisk;
  readonly #state: LabState;
  readonly #cgroups: Cgroups;
  readonly #procStat: ProcStat;

  constructor(state: LabState, node: LabNode) {
    this.node = node;
    this.home = join(state.folder, 'nodes', node.name);
    const diskName = `headwater-${basename(state.folder)}.${node.name}`;
    this.disk = new NodeDisk(state.sandbox, diskName, () => `/proc/${this.#pidOf('containerd')}/root`);
    this.#state = state;
    this.#cgroups = below(state.cgroups, node.name);
    this.#procStat = new ProcStat(node.cores ?? cpus().length);
  }

  get name(): string {
    return this.node.name;
  }

  get running(): boolean {
    return this.#state.daemons.pid(this.#daemon) !== undefined;
  }

  async install(): Promise<void> {
    for (const folder of ['cni', 'lib', 'log']) await mkdir(join(this.home, folder), { recursive: true });
    const files = nodeFiles(this.node, {
      home: this.home,
      authority: credentialFiles(this.#state.folder).certificate,
      cniPlugins: dirname(await realpath(await tool('host-local'))),
    });
    for (const [path, text] of Object.entries(files)) await writeFile(join(this.home, path), text);
    await this.disk.format(this.node.diskMiB);
  }

  /** Powers it on, and returns once it can take images. */
  async start(): Promise<void> {
    if (this.running) return;
    const { sandbox } = this.#state;
    await mkdir(sandbox.reach(this.#run));
    await writeFile(this.#procStatFile, '');
    await plugIn(sandbox, this.node);
    createCgroups(this.#cgroups);
    const namespaces = ['--mount', '--uts', '--ipc', '--pid', '--fork', '--kill-child'];
    const boot = [await tool('catatonit'), '--', 'sh', join(import.meta.dirname, 'boot.sh')];
    const env = await this.#bootEnvironment();
    sandbox.start(this.#daemon, nodeNetwork(this.node), ['unshare', ...namespaces, ...boot], { env });
    await waitFor(`containerd on ${this.name}`, () => !this.running || existsSync(this.#containerd));
    this.#state.daemons.expectRunning(this.#daemon);
  }

  /** Its pods get no signal, and their peers no reset. All that they wrote is kept, synced or not. */
  async stop(): Promise<void> {
    if (!this.running) return;
    await unplug(this.#state.sandbox, this.node);
    this.#state.daemons.kill(this.#daemon);
    removeCgroups(this.#cgroups);
    await rm(this.#state.sandbox.reach(this.#run), { recursive: true });
    this.disk.blockUntilUnmounted();
  }

  /** Stops it, and its disk forgets all that was not synced. */
  async cutPower(): Promise<void> {
    if (!this.running) return;
    // Frozen and not killed: unmounting the disk would sync it, and a running pod could tell of the disk's errors.
    processesIn(this.#cgroups).forEach(freeze);
    await this.disk.dropUnsynced().finally(() => this.stop());
  }

  /** Tells the kubelet of a shutdown, lets it terminate its pods, and then stops. */
  async shutDown(): Promise<void> {
    if (!this.running) return;
    const began = new Date();
    process.kill(await waitFor(`logind on ${this.name}`, () => this.#pidOf('logind')), 'SIGUSR2');
    await waitFor(`the kubelet of ${this.name} to end its pods`, async () => (await this.disk.lastShutdown()) > began);
    await sleep(HALT_MS);
    await this.stop();
  }

  /** Fills its disk until only this share is free. 100 undoes that. */
  leaveDiskFree(percent: number): Promise<void> {
    return this.disk.leaveFree(percent);
  }

  /** Keeps it from all other sites, whatever the links do. With `kubeletOnly`, its pods still get through. */
  cutUplink({ kubeletOnly = false } = {}): Promise<void> {
    const { address, podRange } = this.node;
    return blockUplink(this.#state.sandbox, this.node, kubeletOnly ? [address] : [address, podRange]);
  }

  healUplink(): Promise<void> {
    return blockUplink(this.#state.sandbox, this.node, []);
  }

  /** Sends only the layers that the node lacks. */
  async load(image: Image): Promise<void> {
    const present = new Set((await this.#ctr(['content', 'list', '--quiet'])).split('\n'));
    await this.#ctr(['images', 'import', '-'], Readable.from(archive(image, present)));
  }

  async signalContainer(id: string, signal: string): Promise<void> {
    await this.#ctr(['tasks', 'kill', `--signal=${signal}`, id]);
  }

  /** The CPU time that the kernel has charged to all its pods since it started. */
  podCpuSeconds(): number {
    return cpuSeconds(below(this.#cgroups, 'kubepods'));
  }

  /** Brings the `/proc/stat` that its pods see up to date. */
  publishLoad(): void {
    try {
      this.#procStat.advance(performance.now() / 1000, this.podCpuSeconds());
      writeFileSync(this.#procStatFile, this.#procStat.text, { flag: 'r+' });
    } catch {
      // The node is stopped or still starting, and has no pods to tell.
    }
  }

  #pidOf(program: string): number {
    const pid = processesIn(this.#cgroups).find((one) => nameOf(one) === program);
    if (!pid) throw new Error(`the node ${this.name} is not running`);
    return pid;
  }

  get #daemon(): string {
    return `node-${this.name}`;
  }

  /** Where the sandbox keeps this node's `/run`. */
  get #run(): string {
    return `/run/${this.#daemon}`;
  }

  get #procStatFile(): string {
    return this.#state.sandbox.reach(`${this.#run}/proc-stat`);
  }

  get #containerd(): string {
    return this.#state.sandbox.reach(`${this.#run}/containerd/containerd.sock`);
  }

  async #ctr(args: string[], input?: Readable): Promise<string> {
    const command = [await tool('ctr'), `--address=${this.#containerd}`, '--namespace=k8s.io', ...args] as const;
    return run(this.#state.sandbox.tether(command), { input });
  }

  async #bootEnvironment(): Promise<NodeJS.ProcessEnv> {
    const { name, address, site, cores } = this.node;
    return {
      PATH: await pathWith(NODE_TOOLS),
      NODE_NAME: name,
      NODE_ADDRESS: address,
      NODE_LABELS: `${TIER_LABEL}=${site.tier},${SITE_LABEL}=${site.name}`,
      NODE_HOME: this.home,
      NODE_JS: await tool('node24'),
      NODE_DISK_IMAGE: this.disk.image,
      NODE_DISK_MOUNT: DISK_MOUNT,
      NODE_DISK_OPTIONS: MOUNT_OPTIONS,
      NODE_KUBELET_FOLDER: KUBELET_FOLDER,
      NODE_RUN: this.#run,
      NODE_CGROUPS: this.#cgroups.map(({ controllers, path }) => `${controllers}:${path}`).join('\n'),
      NODE_PERIOD_US: String(QUOTA_PERIOD_US),
      NODE_QUOTA_US: cores === undefined ? '' : String(Math.round(cores * QUOTA_PERIOD_US)),
    };
  }
}
