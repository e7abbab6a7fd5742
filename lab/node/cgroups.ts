// The lab's control groups, for both cgroup v1 and v2. They nest under the caller's, so its limits still hold.
import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmdirSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { blockUntil } from '../system/wait.ts';

const MOUNT = '/sys/fs/cgroup';
const V2_CONTROLLERS = ['cpu', 'cpuset', 'memory', 'pids'];

/** One group in each hierarchy. `controllers` is a v1 mount's options, and empty for v2. */
export const Cgroups = z.array(z.object({ controllers: z.string(), path: z.string() }));
export type Cgroups = z.infer<typeof Cgroups>;

const read = (group: string, file: string): string => readFileSync(join(group, file), 'utf8').trim();

/** In v2 a group that holds processes cannot hand controllers down, so take the nearest ancestor that does. */
function delegatingAncestor(group: string): string {
  const delegated = read(group, 'cgroup.subtree_control').split(' ');
  const enough = V2_CONTROLLERS.every((controller) => delegated.includes(controller));
  return enough || group === MOUNT ? group : delegatingAncestor(dirname(group));
}

/** Where groups of the given name belong. Nothing is made yet. */
export function planCgroups(name: string): Cgroups {
  const own = [...read('/proc/self', 'cgroup').matchAll(/^\d+:([^:]*):(.*)$/gm)].map(
    ([, controllers = '', path = '']) => ({ controllers, path }),
  );
  if (existsSync(join(MOUNT, 'cgroup.controllers'))) {
    const path = own.find(({ controllers }) => controllers === '')?.path ?? '/';
    return [{ controllers: '', path: join(delegatingAncestor(join(MOUNT, path).replace(/\/$/, '')), name) }];
  }
  return own
    .map(({ controllers, path }) => ({ controllers, path: join(MOUNT, controllers.replace('name=', ''), path, name) }))
    .filter(({ controllers, path }) => controllers !== '' && existsSync(dirname(path)));
}

export function canMakeCgroups(): boolean {
  try {
    const groups = planCgroups('trial');
    for (const { path } of groups) accessSync(dirname(path), constants.W_OK);
    return groups.length > 0;
  } catch {
    return false;
  }
}

export function below(groups: Cgroups, name: string): Cgroups {
  return groups.map(({ controllers, path }) => ({ controllers, path: join(path, name) }));
}

export function createCgroups(groups: Cgroups): void {
  for (const { controllers, path } of groups) {
    const parent = dirname(path);
    mkdirSync(path, { recursive: true });
    if (controllers === '') {
      writeFileSync(join(parent, 'cgroup.subtree_control'), V2_CONTROLLERS.map((name) => `+${name}`).join(' '));
    } else if (controllers.split(',').includes('cpuset')) {
      for (const file of ['cpuset.cpus', 'cpuset.mems']) writeFileSync(join(path, file), read(parent, file));
    }
  }
}

/** Gives the groups this many times an ordinary group's share of a busy machine. */
export function setCpuWeight(groups: Cgroups, factor: number): void {
  for (const { controllers, path } of groups) {
    if (controllers === '') writeFileSync(join(path, 'cpu.weight'), String(100 * factor));
    if (controllers.split(',').includes('cpu')) writeFileSync(join(path, 'cpu.shares'), String(1024 * factor));
  }
}

function tryToRemove(path: string): boolean {
  try {
    const children = readdirSync(path, { withFileTypes: true }).filter((entry) => entry.isDirectory());
    for (const child of children) tryToRemove(join(path, child.name));
    rmdirSync(path);
    return true;
  } catch {
    return !existsSync(path);
  }
}

/** The kernel refuses until their last process has gone, so this also waits for that. */
export function removeCgroups(groups: Cgroups): void {
  for (const { path } of groups) blockUntil(`the processes in ${path} to end`, () => tryToRemove(path));
}

/** The CPU time that the kernel has charged to the groups. */
export function cpuSeconds(groups: Cgroups): number {
  for (const { controllers, path } of groups) {
    if (controllers === '') return Number(/usage_usec (\d+)/.exec(read(path, 'cpu.stat'))?.[1]) / 1e6;
    if (controllers.split(',').includes('cpuacct')) return Number(read(path, 'cpuacct.usage')) / 1e9;
  }
  throw new Error('no cgroup hierarchy accounts for CPU time');
}

function processesBelow(path: string): number[] {
  try {
    const children = readdirSync(path, { withFileTypes: true }).filter((entry) => entry.isDirectory());
    const own = read(path, 'cgroup.procs').split('\n').filter(Boolean).map(Number);
    return [...own, ...children.flatMap(({ name }) => processesBelow(join(path, name)))];
  } catch {
    // A container's group goes when it ends.
    return [];
  }
}

/** The ids of the processes in the groups and below them. */
export function processesIn([group]: Cgroups): number[] {
  return group ? processesBelow(group.path) : [];
}
