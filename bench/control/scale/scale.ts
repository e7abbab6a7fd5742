// The built controller under its own RBAC, on a real API server with no controller manager and no kubelets.
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { installChart, LocalController } from '../../../lab/cluster/controller.ts';
import { LoopbackCluster } from '../../../lab/cluster/loopback.ts';
import { waitFor } from '../../../lab/system/wait.ts';
import { tool } from '../../../lab/tools/toolchain.ts';
import { bundle } from '../../../scripts/bundle.ts';
import { STREAM_APPS } from '../../../src/api/names.ts';
import { StreamAppStatus } from '../../../src/api/status.ts';
import { loadKubeconfig } from '../../../src/cli/kubeconfig.ts';
import { formatTable } from '../../../src/cli/table.ts';
import { KubeClient } from '../../../src/kube/client.ts';
import { BUDGETS, DEPLOYMENTS, NODES, SERVICES } from '../../../src/kube/resource.ts';
import { sum } from '../../../src/model/estimators.ts';
import { Random } from '../../../src/model/random.ts';
import { NodeReply } from '../../../src/protocol/node.ts';
import { cpuSeconds, peakResidentMiB } from '../../support/process.ts';
import { round } from '../../support/statistics.ts';
import { type Findings, tell } from '../part.ts';
import { FakeAgent } from './agent.ts';
import { count, inParallel, list, requestAgentToken, startPods, writesSoFar } from './api.ts';
import { appManifests, CLOUD_SITE, type FleetNode, fleetNodes, NAMESPACE, nodeManifest, OPERATORS } from './fleet.ts';

export interface Size {
  apps: number;
  nodes: number;
  /** How long agents report before writes are counted, and how long they are counted for. */
  settleSeconds: number;
  idleSeconds: number;
}

interface Harness {
  client: KubeClient;
  controller: LocalController;
  nodes: readonly FleetNode[];
  size: Size;
}

const PATIENCE = { timeoutSeconds: 1800, intervalSeconds: 1 };
const AppStatus = z.object({ status: StreamAppStatus.default({}) }).transform(({ status }) => status);

export async function scale(size: Size): Promise<Findings> {
  await bundle();
  const node24 = await tool('node24');
  const cluster = await LoopbackCluster.start();
  const client = new KubeClient(loadKubeconfig(cluster.kubeconfig, undefined), 'bench');
  let controller: LocalController | undefined;
  try {
    tell(`scale: creating ${size.nodes} nodes and ${size.apps} apps`);
    const nodes = fleetNodes(size.nodes);
    await installChart(cluster);
    await cluster.kubectl('create', 'namespace', NAMESPACE);
    await inParallel(nodes, (node) => client.create(NODES, nodeManifest(node)));
    await inParallel(appManifests(size.apps, nodes), (app) => client.create(STREAM_APPS, app));
    const startedMs = performance.now();
    controller = await LocalController.start(cluster, [], node24);
    return await measure({ client, controller, nodes, size }, startedMs);
  } finally {
    client.close();
    await controller?.stop();
    await cluster.stop();
  }
}

async function measure(harness: Harness, startedMs: number): Promise<Findings> {
  tell('scale: waiting until each app has a plan and its children');
  await waitFor('every app to have its children', () => hasConverged(harness), PATIENCE);
  const convergeSeconds = round((performance.now() - startedMs) / 1000);
  tell(`scale: that took ${convergeSeconds} s; starting pods and agents`);
  const { writes, cores } = await whileAgentsReport(harness, () => measureIdle(harness));
  const figures = {
    convergeSeconds,
    controllerResidentMiB: round(peakResidentMiB(harness.controller.pid), 0),
    idleWritesPerMinute: round(sum([...writes.values()])),
    idleControllerCores: round(cores, 2),
  };
  const kinds = [...writes].map(([resource, perMinute]) => `${round(perMinute)} to ${resource}`).join(', ');
  const rows = [
    ['Until each has a plan and its children', `${figures.convergeSeconds} s`],
    ["The controller's peak resident memory", `${figures.controllerResidentMiB} MiB`],
    ['Writes a minute at rest', `${figures.idleWritesPerMinute} (${kinds})`],
    ["The controller's CPU at rest", `${figures.idleControllerCores} cores`],
  ];
  return {
    text: formatTable([`${harness.size.apps} apps on ${harness.size.nodes} nodes`, 'Measured'], rows, 'markdown'),
    figures,
  };
}

async function hasConverged({ client, size }: Harness): Promise<boolean> {
  for (const resource of [BUDGETS, SERVICES, DEPLOYMENTS]) {
    if ((await count(client, resource)) < size.apps * OPERATORS.length) return false;
  }
  const statuses = await list(client, STREAM_APPS, AppStatus);
  return statuses.every(({ placement = {} }) => Object.keys(placement).length === OPERATORS.length);
}

async function measureIdle(harness: Harness): Promise<{ writes: Map<string, number>; cores: number }> {
  const { client, size } = harness;
  tell(`scale: settling for ${size.settleSeconds} s, then counting writes for ${size.idleSeconds} s`);
  await sleep(size.settleSeconds * 1000);
  const [before, cpuBefore] = [await writesSoFar(client), cpuSeconds(harness.controller.pid)];
  await sleep(size.idleSeconds * 1000);
  const [after, cpuAfter] = [await writesSoFar(client), cpuSeconds(harness.controller.pid)];

  // A controller that ignored the reports would be quiet too.
  const statuses = await list(client, STREAM_APPS, AppStatus);
  const unwell = statuses.find(
    ({ measuredLatency, conditions = [] }) =>
      measuredLatency === undefined ||
      conditions.some(({ type, status }) => (type === 'Ready') !== (status === 'True')),
  );
  if (unwell) throw new Error(`an app is not Ready, measured and at rest: ${JSON.stringify(unwell.conditions)}`);
  const rates = [...after].map(
    ([resource, total]) => [resource, (60 * (total - (before.get(resource) ?? 0))) / size.idleSeconds] as const,
  );
  return { writes: new Map(rates.filter(([, rate]) => rate > 0)), cores: (cpuAfter - cpuBefore) / size.idleSeconds };
}

async function whileAgentsReport<Result>(harness: Harness, work: () => Promise<Result>): Promise<Result> {
  const { client, nodes } = harness;
  const pods = await startPods(client);
  const tokens = await inParallel(nodes, ({ name }) => requestAgentToken(client, name));
  const random = new Random(1);
  const done = new AbortController();
  const loops = nodes.map((node, index) => {
    // The first node of each site probes the second, and the cloud.
    const [first, second] = nodes.filter(({ site }) => site === node.site);
    const cloud = node.site === CLOUD_SITE ? undefined : nodes[0];
    const peers = node === first ? [second, cloud].filter((peer) => peer !== undefined) : [];
    const agent = new FakeAgent(
      node,
      peers,
      pods.filter((pod) => pod.node === node.name),
      random,
    );
    return keepReporting(harness, agent, tokens[index] ?? '', 10 * random.next(), done.signal);
  });
  try {
    return await work();
  } finally {
    done.abort();
    await Promise.all(loops);
  }
}

/** A report that fails is made up for by the next, as with a real agent. Its app would show as stale if many did. */
async function keepReporting(
  { controller }: Harness,
  agent: FakeAgent,
  token: string,
  firstSeconds: number,
  done: AbortSignal,
): Promise<void> {
  let [waitSeconds, lastMs] = [firstSeconds, performance.now()];
  for (;;) {
    await sleep(waitSeconds * 1000);
    if (done.aborted) return;
    const elapsedMs = performance.now() - lastMs;
    lastMs += elapsedMs;
    try {
      const answer = await controller.report(token, agent.report(elapsedMs / 1000));
      if (!answer.ok) throw new Error(await answer.text());
      const reply = NodeReply.parse(await answer.json());
      agent.ordersDigest = reply.orders?.digest ?? agent.ordersDigest;
      waitSeconds = reply.intervalSeconds;
    } catch (error) {
      tell(`scale: a report of ${agent.node.name} failed: ${String(error)}`);
      waitSeconds = 5;
    }
  }
}
