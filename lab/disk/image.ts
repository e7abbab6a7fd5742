// An ext4 file system in a file, which can lose its power. Mount it only in a private mount namespace: the kernel then
// unmounts it and frees its loop device when the last process there ends, however that happens.
// Keep the file on a tmpfs. On the machine's own file system, a sync of the image waits for ever while that is frozen
// for a snapshot, and a backup would copy every sparse image at its full size.
import { readdirSync, readFileSync } from 'node:fs';
import { open, rm, statfs, truncate, writeFile } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { run } from '../system/run.ts';
import { blockUntil } from '../system/wait.ts';
import { tool } from '../tools/toolchain.ts';

/** With `nobarrier` a sync ends once it has reached the image, which has no cache to flush. */
export const MOUNT_OPTIONS = 'loop,nobarrier,noinit_itable';

const BALLAST = 'ballast';

/** The image is sparse: it takes only the room of what is written to it. No other may have its file name. */
export async function createImage(image: string, bytes: number): Promise<void> {
  await writeFile(image, '', { flag: 'wx' });
  await truncate(image, bytes);
  const lazily = 'lazy_itable_init=1,lazy_journal_init=1,nodiscard';
  await run([await tool('mke2fs'), '-q', '-t', 'ext4', '-b', '4096', '-m', '0', '-E', lazily, image]);
}

function backingFile(device: string): string {
  try {
    return readFileSync(join('/sys/block', device, 'loop/backing_file'), 'utf8').trimEnd();
  } catch {
    return '';
  }
}

/** The names of the loop devices that hold this image. Only its file name is the same in every mount namespace. */
export function loopDevicesOf(image: string): string[] {
  return readdirSync('/sys/block').filter((device) => basename(backingFile(device)) === basename(image));
}

/** The kernel lets go of an image a moment after its unmount. Until then a new mount would revive the old one. */
export function blockUntilDetached(image: string): void {
  blockUntil(`the loop devices of ${image} to be freed`, () => loopDevicesOf(image).length === 0);
}

/** A device number as `/sys/block` writes it. */
function majorAndMinor(device: number): string {
  return `${(device >> 8) & 0xfff}:${(device & 0xff) | ((device >> 12) & 0xfff00)}`;
}

/** Runs `work` on a path that is certain to be the mounted image, and not the machine's file system beneath it. */
async function onImage(image: string, mount: string, work: (path: string) => Promise<unknown>): Promise<void> {
  const folder = await open(mount);
  try {
    const numbers = loopDevicesOf(image).map((device) => readFileSync(`/sys/block/${device}/dev`, 'utf8').trim());
    if (!numbers.includes(majorAndMinor((await folder.stat()).dev))) throw new Error(`${mount} is not on ${image}`);
    await work(`/proc/${process.pid}/fd/${folder.fd}`);
  } finally {
    await folder.close();
  }
}

/** Forgets all that was not synced. Every later call on the file system fails, until it is mounted again. */
export function dropUnsynced(image: string, mount: string): Promise<void> {
  return onImage(image, mount, async (path) => run([await tool('xfs_io'), '-x', '-c', 'shutdown', path]));
}

/** Takes up room until only this share of the disk is free. 100 gives back all that was taken. */
export function leaveFree(image: string, mount: string, percent: number): Promise<void> {
  return onImage(image, mount, async (path) => {
    const ballast = join(path, BALLAST);
    await rm(ballast, { force: true });
    const { bavail, blocks, bsize } = await statfs(path);
    const bytes = Math.floor(bavail - (blocks * percent) / 100) * bsize;
    if (bytes > 0) await run(['fallocate', `--length=${bytes}`, ballast]);
  });
}
