import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { dropUnsynced, loopDevicesOf } from '../../lab/disk/image.ts';
import { ScratchDisk } from '../../lab/disk/scratch.ts';
import { waitFor } from '../../lab/system/wait.ts';
import { ROOT } from '../../scripts/paths.ts';

const folderOf = (path: string) => dirname(path.replace(/^\/proc\/\d+\/root/, ''));
const imageIn = (folder: string) => join(folder, `${basename(folder)}.img`);

let disk;
beforeEach(async () => {
  disk = await ScratchDisk.create(64);
});
afterEach(() => disk.remove());

test('a power cut keeps what was synced and drops the rest, time after time', async () => {
  const log = join(disk.path, 'log');
  for (const kept of ['a', 'aa', 'aaa']) {
    appendFileSync(log, 'a', { flush: true });
    expect(await disk.bytesWritten()).toBeGreaterThan(0);
    appendFileSync(log, 'b');
    await disk.cutPower();
    expect(readFileSync(log, 'utf8')).toBe(kept);
  }
});

test('a filled disk refuses a write, until its room is given back', async () => {
  const write = () => writeFileSync(join(disk.path, 'file'), Buffer.alloc(2 ** 16));
  await disk.leaveFree(0);
  expect(write).toThrow(/ENOSPC/);
  await disk.leaveFree(100);
  expect(write).not.toThrow();
});

test('the power of another file system than the image is never cut', async () => {
  const other = await ScratchDisk.create(64);
  try {
    await expect(dropUnsynced(imageIn(folderOf(disk.path)), other.path)).rejects.toThrow(/is not on/);
    expect(() => mkdirSync(join(other.path, 'alive'))).not.toThrow();
  } finally {
    await other.remove();
  }
});

test('a disk whose owner is killed leaves no loop device or file', async () => {
  const script = `const { ScratchDisk } = await import('./lab/disk/scratch.ts');
    console.log((await ScratchDisk.create(64)).path);`;
  const owner = spawn(process.execPath, ['--import=tsx', '--input-type=module', '--eval', script], { cwd: ROOT });
  const folder = folderOf(String((await once(owner.stdout, 'data'))[0]).trim());
  expect(loopDevicesOf(imageIn(folder))).toHaveLength(1);
  owner.kill('SIGKILL');
  await waitFor('the disk to go', () => !existsSync(folder) && loopDevicesOf(imageIn(folder)).length === 0);
});
