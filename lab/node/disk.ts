import { chmod, mkdir, readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import * as z from 'zod';
import { blockUntilDetached, createImage, dropUnsynced, leaveFree } from '../disk/image.ts';
import type { Sandbox } from '../fabric/sandbox.ts';
import { run } from '../system/run.ts';

/** Where a node mounts its disk. */
export const DISK_MOUNT = '/var/lib/disk';
export const KUBELET_FOLDER = `${DISK_MOUNT}/kubelet`;
export const VOLUMES_FOLDER = `${DISK_MOUNT}/storage`;

const ShutdownState = z.object({ endTime: z.coerce.date() });

/**
 * The file system that holds a node's emptyDirs and local volumes. Container images are kept off it: the kubelet would
 * delete them to make room, and the lab cannot pull them again.
 */
export class NodeDisk {
  /** Its path inside the sandbox, whose `/run` is a tmpfs. */
  readonly image: string;
  readonly #sandbox: Sandbox;
  readonly #root: () => string;

  /** `root` gives the path by which this process reaches the running node's `/`. */
  constructor(sandbox: Sandbox, name: string, root: () => string) {
    this.image = `/run/${name}.img`;
    this.#sandbox = sandbox;
    this.#root = root;
  }

  format(mebibytes: number): Promise<void> {
    return createImage(this.#sandbox.reach(this.image), mebibytes * 2 ** 20);
  }

  dropUnsynced(): Promise<void> {
    return dropUnsynced(this.image, this.reach());
  }

  leaveFree(percent: number): Promise<void> {
    return leaveFree(this.image, this.reach(), percent);
  }

  blockUntilUnmounted(): void {
    blockUntilDetached(this.image);
  }

  /** Any user may write to it, and it outlasts a power cut. */
  async createVolume(name: string): Promise<void> {
    const folder = this.reach(`storage/${name}`);
    await mkdir(folder, { recursive: true });
    await chmod(folder, 0o777);
    await run(['sync', folder]);
  }

  removeVolume(name: string): Promise<void> {
    return rm(this.reach(`storage/${name}`), { recursive: true, force: true });
  }

  /** When the kubelet last finished a graceful shutdown, by its own record. Throws if it has begun none. */
  async lastShutdown(): Promise<Date> {
    const text = await readFile(this.reach('kubelet/graceful_node_shutdown_state'), 'utf8');
    return ShutdownState.parse(JSON.parse(text)).endTime;
  }

  /** How this process reaches a path on the disk, while the node runs. */
  reach(path = ''): string {
    return join(this.#root(), DISK_MOUNT, path);
  }
}
