import { existsSync } from 'node:fs';
import { prepareForDisks } from './disk/scratch.ts';
import { canMakeCgroups } from './node/cgroups.ts';
import { NODE_TOOLS } from './node/machine.ts';
import { CACHE } from './system/cache.ts';
import { run } from './system/run.ts';
import type { ToolName } from './tools/catalogue.ts';
import { pathWith, Unavailable } from './tools/toolchain.ts';

export const CONTROL_PLANE_TOOLS: ToolName[] = [
  'etcd',
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'kubectl',
  'helm',
  'openssl',
];

const LAB_TOOLS: ToolName[] = [
  'mosquitto',
  'coredns',
  'node24',
  'catatonit',
  'ctr',
  'host-local',
  'ip',
  'tc',
  'wirefilter',
];

async function obstacle(): Promise<string | undefined> {
  if (process.platform !== 'linux') return `the lab needs Linux, and this is ${process.platform}`;
  if (process.getuid?.() !== 0) return 'the lab needs root, to make network namespaces and cgroups';
  if (!existsSync('/dev/net/tun')) return 'the lab needs /dev/net/tun, to delay its links';
  if (!canMakeCgroups()) return 'the lab needs to make cgroups, and /sys/fs/cgroup is missing or read-only';
  if (/^\/(run|var\/lib|var\/log)\//.test(CACHE)) {
    return `the lab's nodes hide ${CACHE} behind their own disks; set HEADWATER_CACHE to another folder`;
  }
  return run(['unshare', '--mount', '--net', '--pid', '--cgroup', '--fork', 'true']).then(
    () => undefined,
    () => 'the lab needs to make namespaces, which is not permitted here',
  );
}

/** Installs what the lab lacks. Throws `Unavailable` where it cannot run. */
export async function prepareForLab(): Promise<void> {
  const reason = await obstacle();
  if (reason) throw new Unavailable(reason);
  await prepareForDisks();
  await pathWith([...CONTROL_PLANE_TOOLS, ...NODE_TOOLS, ...LAB_TOOLS]);
}
