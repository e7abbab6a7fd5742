import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { ScratchDisk } from '../disk/scratch.ts';

/** What a node needs of a pod. */
interface PodProcess {
  readonly isRunning: boolean;
  start(): void;
  end(signal: NodeJS.Signals): Promise<void>;
}

export interface NodeOptions {
  site?: string;
  /** Holds its pods' data, so that it can lose its power. Whoever made the disk removes it. */
  disk?: ScratchDisk;
}

/** A node on loopback: the pods that share a disk, and fail together. */
export class LocalNode {
  readonly name: string;
  readonly site: string;
  /** Those that have not been deleted. */
  readonly pods = new Set<PodProcess>();
  /** The instances that have a claim here. */
  readonly claims = new Set<string>();
  readonly #disk: ScratchDisk | undefined;
  readonly #folder: string;
  #isOn = true;

  /** `volumes` is a relative path if there is a disk. */
  constructor(name: string, volumes: string, { site = 'local', disk }: NodeOptions = {}) {
    this.name = name;
    this.site = site;
    this.#disk = disk;
    this.#folder = join(disk?.path ?? '', volumes);
  }

  get isOn(): boolean {
    return this.#isOn;
  }

  emptyDir(pod: string): string {
    return join(this.#folder, 'pods', pod);
  }

  claim(instance: string): string {
    return join(this.#folder, 'claims', instance);
  }

  deleteClaim(instance: string): void {
    this.claims.delete(instance);
    rmSync(this.claim(instance), { recursive: true, force: true });
  }

  /** Kills its pods. All that they have written is kept. */
  async stop(): Promise<void> {
    this.#isOn = false;
    await Promise.all([...this.pods].map((pod) => pod.end('SIGKILL')));
  }

  /** Kills its pods, and drops all that they have not synced. It stays off until `start`. */
  async cutPower(): Promise<void> {
    if (!this.#disk) throw new Error(`${this.name} has no disk of its own, so it cannot lose its power`);
    await this.stop();
    await this.#disk.cutPower();
  }

  /** Starts each of its pods that is not running. */
  start(): void {
    this.#isOn = true;
    for (const pod of this.pods) if (!pod.isRunning) pod.start();
  }
}
