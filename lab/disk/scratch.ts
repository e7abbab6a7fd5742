import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { run } from '../system/run.ts';
import { tool, Unavailable } from '../tools/toolchain.ts';
import { blockUntilDetached, createImage, dropUnsynced, leaveFree, loopDevicesOf, MOUNT_OPTIONS } from './image.ts';

const SECTOR_BYTES = 512;

/** Says that it has mounted a tmpfs on the disk's folder, keeps that until its input ends, and then removes both. */
const HOLD = 'mount -t tmpfs tmpfs "$1" && mkdir "$1/mount" && echo && cat; umount --lazy "$1"; rmdir "$1"';

/** Installs what a disk needs. Throws `Unavailable` where none can be mounted. */
export async function prepareForDisks(): Promise<void> {
  if (process.getuid?.() !== 0 || !existsSync('/dev/loop-control')) {
    throw new Unavailable('a disk that can lose its power needs Linux, root and /dev/loop-control');
  }
  await tool('mke2fs');
  await tool('xfs_io');
}

/** A disk for programs that run outside the lab. It goes with this process at the latest, however that ends. */
export class ScratchDisk {
  readonly #folder: string;
  readonly #holder: ChildProcess;
  #bytesAtMount = 0;

  private constructor(folder: string, holder: ChildProcess) {
    this.#folder = folder;
    this.#holder = holder;
  }

  static async create(mebibytes = 4096): Promise<ScratchDisk> {
    await prepareForDisks();
    const folder = await mkdtemp(join(tmpdir(), 'headwater-disk-'));
    const holder = spawn('unshare', ['--mount', 'sh', '-c', HOLD, 'sh', folder], { detached: true });
    await once(holder.stdout, 'data', { signal: AbortSignal.timeout(60_000) });
    const disk = new ScratchDisk(folder, holder);
    await createImage(disk.#reach(disk.#image), mebibytes * 2 ** 20);
    await disk.#mount();
    return disk;
  }

  /** The disk's top folder, for any of root's processes. It leads through `/proc`, so `realpath` must not see it. */
  get path(): string {
    return this.#reach(this.#mountPoint);
  }

  /** Drops all that was not synced, and comes back. First kill whatever uses the disk, and wait for its exit. */
  async cutPower(): Promise<void> {
    await dropUnsynced(this.#image, this.path);
    await this.#inside('umount', this.#mountPoint);
    blockUntilDetached(this.#image);
    await this.#mount();
  }

  /** Fills it until only this share is free. 100 undoes that. */
  leaveFree(percent: number): Promise<void> {
    return leaveFree(this.#image, this.path, percent);
  }

  /** What has reached the device since it was last mounted, with the file system's journal. */
  async bytesWritten(): Promise<number> {
    return (await this.#deviceBytes()) - this.#bytesAtMount;
  }

  async remove(): Promise<void> {
    if (this.#holder.exitCode === null) {
      this.#holder.stdin?.end();
      await once(this.#holder, 'exit');
    }
    await rm(this.#folder, { recursive: true, force: true });
  }

  get #image(): string {
    return join(this.#folder, `${basename(this.#folder)}.img`);
  }

  get #mountPoint(): string {
    return join(this.#folder, 'mount');
  }

  #reach(path: string): string {
    return `/proc/${this.#holder.pid}/root${path}`;
  }

  async #mount(): Promise<void> {
    await this.#inside('mount', '-o', MOUNT_OPTIONS, this.#image, this.#mountPoint);
    this.#bytesAtMount = await this.#deviceBytes();
  }

  async #deviceBytes(): Promise<number> {
    const stat = await readFile(`/sys/block/${loopDevicesOf(this.#image).join()}/stat`, 'utf8');
    return Number(stat.trim().split(/ +/)[6]) * SECTOR_BYTES;
  }

  async #inside(...command: string[]): Promise<void> {
    await run(['nsenter', `--mount=/proc/${this.#holder.pid}/ns/mnt`, '--', ...command]);
  }
}
