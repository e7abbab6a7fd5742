// Finds a program on PATH, else in the cache, else installs it into the cache.
import { existsSync } from 'node:fs';
import { mkdir, rename, rm, symlink, writeFile } from 'node:fs/promises';
import { basename, delimiter, join } from 'node:path';
import { messageOf } from '../../src/system/errors.ts';
import { withLock } from '../system/lock.ts';
import { CACHE } from '../system/cache.ts';
import { CommandError, run } from '../system/run.ts';
import { CATALOGUE, type Source, type ToolName } from './catalogue.ts';
import { condaInstaller } from './conda.ts';
import { arm64Installer, debianInstaller, libraryFolders } from './debian.ts';
import { findProgram, isExecutable, searchFolders } from './search.ts';

const BIN = join(CACHE, 'bin');

/** Something that this machine cannot do. The message is one line that says why. */
export class Unavailable extends Error {}

async function findOnMachine({ file, folders = [], version }: Source): Promise<string | undefined> {
  const path = findProgram(basename(file), [...searchFolders(), ...folders]);
  if (!path || !version) return path;
  return version.answer.test(await run([path, ...version.args]).catch(() => '')) ? path : undefined;
}

function installerOf({ registry, arm64Suite }: Source): (name: string, folder: string) => Promise<void> {
  if (arm64Suite) return arm64Installer(arm64Suite);
  return registry === 'Debian' ? debianInstaller() : condaInstaller();
}

async function installPackage(source: Source): Promise<string> {
  const build = source.arm64Suite ? `-${source.arm64Suite}-arm64` : '';
  const folder = join(CACHE, 'packages', source.package.replace('=', '-') + build);
  const complete = join(folder, '.complete');
  if (existsSync(complete)) return folder;
  const install = installerOf(source);
  process.stderr.write(`Installing ${source.package} from ${source.registry} into ${folder}\n`);
  await rm(folder, { recursive: true, force: true });
  await install(source.package, folder);
  await writeFile(complete, '');
  return folder;
}

const shellQuoted = (text: string): string => `'${text.replaceAll("'", `'\\''`)}'`;

/** The shell command that starts a program, if it needs an emulator or the libraries unpacked beside it. */
async function launcherOf(source: Source, folder: string, program: string): Promise<string | undefined> {
  if (source.arm64Suite) {
    // A Raspberry Pi 4's core.
    const emulator = [await tool('qemu-aarch64'), '-cpu', 'cortex-a72', '-L', folder, program];
    return `exec ${emulator.map(shellQuoted).join(' ')}`;
  }
  const linked = source.registry === 'Debian' ? await run(['ldd', program]).catch(() => '') : '';
  if (!linked.includes('not found')) return undefined;
  const own = (source.libraries ?? []).map((each) => join(folder, each));
  const libraries = shellQuoted([...(await libraryFolders(folder)), ...own].join(delimiter));
  return `LD_LIBRARY_PATH=${libraries} exec ${shellQuoted(program)}`;
}

/** Puts a program in the cache's `bin`: as a link, or as a script if it needs a launcher. */
async function expose(name: ToolName, source: Source, folder: string): Promise<void> {
  // Newer Debian releases have moved /bin and /sbin under /usr.
  const program = [join(folder, source.file), join(folder, 'usr', source.file)].find(isExecutable);
  if (!program) throw new Error(`the package ${source.package} has no ${source.file}`);
  const launcher = await launcherOf(source, folder, program);
  const draft = join(BIN, `.${name}`);
  await mkdir(BIN, { recursive: true });
  await rm(draft, { force: true });
  if (launcher) await writeFile(draft, `#!/bin/sh\n${launcher} "$@"\n`, { mode: 0o755 });
  else await symlink(program, draft);
  await rename(draft, join(BIN, name));
}

function inOneLine(error: unknown): string {
  const lines = (error instanceof CommandError ? error.output : messageOf(error)).split('\n');
  return (lines.findLast((line) => /^(E:|error|critical)/i.test(line)) ?? lines.at(-1) ?? '').trim();
}

async function provide(name: ToolName): Promise<string> {
  const source: Source = CATALOGUE[name];
  const found = await findOnMachine(source);
  if (found) return found;
  const cached = join(BIN, name);
  if (isExecutable(cached)) return cached;
  // The emulator comes first, since installing it takes the same lock.
  if (source.arm64Suite) await tool('qemu-aarch64');
  try {
    await withLock(join(CACHE, `${source.registry}.lock`), async () => {
      if (!isExecutable(cached)) await expose(name, source, await installPackage(source));
    });
  } catch (error) {
    throw new Unavailable(`${name} is not on PATH and could not be installed: ${inOneLine(error)}`, { cause: error });
  }
  return cached;
}

const provided = new Map<ToolName, string>();

/** The path of a program. Throws `Unavailable` if it is missing and cannot be installed. Safe to call concurrently. */
export async function tool(name: ToolName): Promise<string> {
  const path = provided.get(name) ?? (await provide(name));
  provided.set(name, path);
  return path;
}

/** Makes sure of several programs, and returns a PATH on which they are found. */
export async function pathWith(names: readonly ToolName[]): Promise<string> {
  for (const name of names) await tool(name);
  return [BIN, ...searchFolders()].join(delimiter);
}
