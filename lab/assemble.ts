// Builds a lab from nothing: networks, control plane, nodes.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { QUOTA_PERIOD_ANNOTATION } from '../src/api/names.ts';
import { controllerManager, etcd, scheduler } from './cluster/components.ts';
import { writeCredentials, type User } from './cluster/credentials.ts';
import { STORAGE_CLASS } from './cluster/local-path.ts';
import { addSite } from './fabric/network.ts';
import { pauseImage } from './image/images.ts';
import type { Lab } from './lab.ts';
import { API_PORT, CONTROL_PLANE_ADDRESS } from './layout.ts';
import { createCgroups } from './node/cgroups.ts';
import { QUOTA_PERIOD_US } from './node/machine.ts';
import { tool } from './tools/toolchain.ts';

function users(lab: Lab, tunnelPort: number): User[] {
  const server = `https://${CONTROL_PLANE_ADDRESS}:${API_PORT}`;
  return [
    { name: 'admin', group: 'system:masters', server: `https://127.0.0.1:${tunnelPort}`, kubeconfig: lab.kubeconfig },
    { name: 'control-plane', group: 'system:masters', server, kubeconfig: lab.controlPlane.kubeconfig },
    ...lab.machines.flatMap(({ name, home }) => [
      { name: `system:node:${name}`, group: 'system:nodes', server, kubeconfig: join(home, 'kubeconfig') },
      { name: 'system:kube-proxy', group: 'proxies', server, kubeconfig: join(home, 'kube-proxy.kubeconfig') },
    ]),
  ];
}

/** It knows the cluster's names only, and forwards nothing. */
async function startDns(lab: Lab): Promise<void> {
  const config = join(lab.state.folder, 'Corefile');
  const zone = `kubernetes cluster.local {\n kubeconfig ${JSON.stringify(lab.controlPlane.kubeconfig)} lab\n}`;
  await writeFile(config, `.:53 {\nbind ${CONTROL_PLANE_ADDRESS}\n${zone}\n}\n`);
  lab.startBesideApiServer('coredns', [await tool('coredns'), '-conf', config]);
}

async function startControlPlane(lab: Lab): Promise<void> {
  const api = await lab.tunnel(lab.controlPlaneSite.name, { host: CONTROL_PLANE_ADDRESS, port: API_PORT });
  await writeCredentials(lab.state.folder, users(lab, api.port));
  lab.startBesideApiServer('etcd', await etcd(lab.controlPlane));
  await lab.startApiServer();
  lab.startBesideApiServer('kube-controller-manager', await controllerManager(lab.controlPlane));
  lab.startBesideApiServer('kube-scheduler', await scheduler(lab.controlPlane));
  await startDns(lab);
}

export async function assemble(lab: Lab): Promise<void> {
  const { sandbox, layout, cgroups } = lab.state;
  await sandbox.create();
  for (const site of lab.sites) await addSite(sandbox, site);
  // One at a time: the far ends of a site's links have the same name until they are moved to their own sites.
  for (const link of lab.links()) await link.create(layout);
  await Promise.all(lab.machines.map((machine) => machine.install()));
  await startControlPlane(lab);
  createCgroups(cgroups);
  lab.setCpuPriority('normal');
  await Promise.all(lab.machines.map((machine) => machine.start()));
  await lab.load(await pauseImage());
  await lab.untilNodesReady();
  const metadata = { annotations: { [QUOTA_PERIOD_ANNOTATION]: `${QUOTA_PERIOD_US}us` } };
  for (const { name, podRange } of lab.machines.map(({ node }) => node)) {
    await lab.kubectl('patch', 'node', name, `--patch=${JSON.stringify({ metadata, spec: { podCIDR: podRange } })}`);
  }
  await lab.apply(STORAGE_CLASS);
}
