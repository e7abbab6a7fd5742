// Debian packages are unpacked into the cache, not installed: that needs no root, starts no service
// and leaves the machine's own package lists alone.
import { existsSync } from 'node:fs';
import { mkdir, readdir, rm, symlink, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CACHE } from '../system/cache.ts';
import { type Command, run } from '../system/run.ts';
import { findProgram } from './search.ts';

const LISTS = join(CACHE, 'apt-lists');
const KEYRING = '/usr/share/keyrings/debian-archive-keyring.gpg';
const OPTIONS = ['Dir::Cache::pkgcache=', 'Dir::Cache::srcpkgcache=', 'Debug::NoLocking=true', 'Acquire::Retries=3'];

type Installer = (name: string, folder: string) => Promise<void>;

/** apt-get, with its package lists in a folder of ours. */
function aptWith(lists: string, options: string[] = []): Command {
  const apt = findProgram('apt-get');
  if (!apt) throw new Error('there is no apt-get to fetch it from Debian');
  return [apt, ...[`Dir::State::lists=${lists}`, ...OPTIONS, ...options].map((option) => `--option=${option}`)];
}

/** Unpacks a package, and whichever of its dependencies apt takes to be missing. */
async function unpack(apt: Command, name: string, folder: string): Promise<void> {
  const archives = join(folder, 'archives');
  await mkdir(join(archives, 'partial'), { recursive: true });
  const flags = ['--yes', '--download-only', '--reinstall', '--no-install-recommends'];
  await run([...apt, `--option=Dir::Cache::archives=${archives}`, 'install', ...flags, name]);
  for (const file of await readdir(archives)) {
    if (file.endsWith('.deb')) await run(['dpkg-deb', '--extract', join(archives, file), folder]);
  }
  await rm(archives, { recursive: true });
}

async function updateLists(apt: Command, lists: string): Promise<void> {
  await mkdir(join(lists, 'partial'), { recursive: true });
  await run([...apt, 'update']);
}

/** Finds apt, and returns a function that unpacks a package into a new folder. */
export function debianInstaller(): Installer {
  const apt = aptWith(LISTS);
  return (name, folder) =>
    unpack(apt, name, folder).catch(async () => {
      // One unreachable third-party source fails the update. The download shows whether that matters.
      await updateLists(apt, LISTS).catch(() => undefined);
      await unpack(apt, name, folder);
    });
}

/** The mirror of Debian's main archive that this machine uses. */
async function debianMirror(): Promise<string> {
  const sources = await run([...aptWith(LISTS), 'indextargets', '--no-release-info', '--format=$(REPO_URI)']);
  const mirror = sources.split('\n').find((uri) => /\/debian(\/|\.list\/?)$/.test(uri));
  if (!mirror) throw new Error("none of apt's sources is a mirror of Debian");
  return mirror;
}

/**
 * Returns a function that unpacks an arm64 package into a new folder, as a root file system for qemu. apt is told of
 * that suite alone and of nothing installed, so it fetches every dependency, and the machine's dpkg gains no architecture.
 */
export function arm64Installer(suite: string): Installer {
  return async (name, folder) => {
    const state = join(folder, 'apt');
    const [lists, sources] = [join(state, 'lists'), join(state, 'sources.list')];
    await mkdir(state, { recursive: true });
    await writeFile(sources, `deb [arch=arm64 signed-by=${KEYRING}] ${await debianMirror()} ${suite} main\n`);
    const apt = aptWith(lists, [
      `Dir::Etc::sourcelist=${sources}`,
      'Dir::Etc::sourceparts=/dev/null',
      'Dir::State::status=/dev/null',
      'APT::Architecture=arm64',
      'APT::Architectures=arm64',
      'Acquire::Languages=none',
    ]);
    await updateLists(apt, lists);
    await unpack(apt, name, folder);
    await rm(state, { recursive: true });
    // Programs name their loader under /lib, a link that only an installed system has.
    await symlink('usr/lib', join(folder, 'lib'));
  };
}

/** The folders of an unpacked package that hold shared libraries. */
export async function libraryFolders(folder: string): Promise<string[]> {
  const triplet = `${process.arch === 'arm64' ? 'aarch64' : 'x86_64'}-linux-gnu`;
  const tops = ['lib', 'usr/lib'].map((lib) => join(folder, lib, triplet)).filter((path) => existsSync(path));
  const below = await Promise.all(tops.map((top) => readdir(top, { withFileTypes: true })));
  const plugins = below.flat().filter((entry) => entry.isDirectory());
  return [...tops, ...plugins.map((entry) => join(entry.parentPath, entry.name))];
}
