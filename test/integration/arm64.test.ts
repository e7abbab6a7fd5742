// The built programs on arm64 Node 24, under qemu, beside an amd64 machine's own. Only `npm run test:arm64` runs this.
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { LoopbackAgent } from '../../lab/agent/loopback.ts';
import { agentToken, installChart, LocalController } from '../../lab/cluster/controller.ts';
import { LocalNode } from '../../lab/pipeline/node.ts';
import { LocalPod, parseMetrics } from '../../lab/pipeline/pod.ts';
import { waitFor } from '../../lab/system/wait.ts';
import { tool } from '../../lab/tools/toolchain.ts';
import { pipeline } from '../support/apps.ts';
import { useCluster } from '../support/cluster.ts';
import { conditionOf, node, Space } from '../support/controller.ts';
import { chain, expectCounting, useLoopback } from '../support/pipeline.ts';
import { startPod } from '../support/pods.ts';

const TIMEOUT_MS = 300_000;

const local = useLoopback(afterAll);
const cluster = useCluster();

/** Numbers each event from its own state, and says what it runs on. */
const COUNTER = `export default ({ data }, { state }) => {
  const count = state.get('count') ?? 0;
  state.set('count', count + 1);
  return { seq: data.seq, count, on: process.arch + ' ' + parseInt(process.versions.node) };
};`;

test.concurrent(
  'a function hands its state from amd64 to arm64, to arm64 again and back, and each event is counted once',
  async () => {
    const [native, arm64] = [await tool('node24'), await tool('node24-arm64')];
    const out = await local.collector();
    const operators = [
      { name: 'in', source: { generator: { rate: 50 } } },
      { name: 'count', function: { code: COUNTER } },
      { name: 'out', sink: out.sink },
    ];
    const app = await local.pipeline({ operators, streams: chain('in', 'count', 'out') }, {}, native);
    await out.untilEvents(50);

    for (const executable of [arm64, arm64, native]) {
      const pod = await app.move('count', { node: executable });
      expect(pod.report.origin).toBe('HandOver');
      await waitFor('events through the new pod', () => pod.report.counters.emitted >= 100);
    }
    await out.untilEvents(out.events.length + 50);

    const stays = out.data.map(({ on }) => on).filter((on, index, all) => on !== all[index - 1]);
    expect(stays).toEqual(['x64 24', 'arm64 24', 'x64 24']);
    expectCounting(out.data.map(({ seq }) => seq));
    expectCounting(out.data.map(({ count }) => count));
    expect(app.allPods.filter(({ crashes }) => crashes > 0)).toEqual([]);
  },
  TIMEOUT_MS,
);

/** Rolls a Deployment out as Kubernetes would: runs the runtime, with the files that its pod mounts. */
async function runPod(space, deployment, agentUrl) {
  const { metadata, spec, status } = await startPod(space, deployment);
  const volume = (name) => spec.volumes.find((each) => each.name === name);
  const config = await space.get('configmap', volume('config').configMap.name);
  const secret = await space.get('secret', volume('key').secret.secretName);
  const root = await mkdtemp(join(tmpdir(), 'headwater-arm64-'));
  local.defer(() => rm(root, { recursive: true }));
  const pod = new LocalPod({
    node: process.execPath,
    on: new LocalNode(spec.nodeName, root),
    root,
    data: join(root, 'data'),
    route: { name: metadata.name, address: status.podIP },
    bind: status.podIP,
    config: JSON.parse(config.data['operator.json']),
    key: Buffer.from(secret.data.key, 'base64').toString(),
    previousKeys: [],
    agentUrl,
  });
  local.defer(() => pod.end('SIGKILL'));
  pod.start();
  const patch = JSON.stringify({ status: { observedGeneration: 99, replicas: 1, updatedReplicas: 1 } });
  await space.kubectl('patch', 'deployment', deployment, '--subresource=status', '--type=merge', `--patch=${patch}`);
}

test.concurrent(
  'on arm64 the controller places an app with HiGHS, and the agent carries its routes and reports',
  async () => {
    const arm64 = await tool('node24-arm64');
    const labels = { 'kubernetes.io/arch': 'arm64' };
    await cluster().apply(node('cloud-1', 'cloud', 'eu-west'), node('pi-1', 'edge', 'plant-a', { labels }));
    await installChart(cluster());
    const controller = await LocalController.start(cluster(), [], arm64);
    local.defer(() => controller.stop('SIGKILL'));

    const agent = new LoopbackAgent(`https://127.0.0.1:${controller.ports.agents}`, {}, arm64);
    local.defer(() => agent.remove());
    agent.trust(controller.trust.ca);
    await writeFile(join(agent.directory, 'token'), await agentToken(cluster(), 'pi-1'));
    await agent.start();

    const out = await local.collector();
    const space = new Space(cluster().kubeconfig, 'default');
    const { placement } = await space.run(
      pipeline('press', (spec) => {
        spec.placement = { algorithm: 'exact', locality: 'Anywhere' };
        spec.operators[2].sink = out.sink;
      }),
    );
    expect(placement).toEqual({ sensors: 'pi-1', smooth: 'pi-1', alarm: 'pi-1' });

    // A pod starts only with routes from the controller, and the app is Ready only on its pods' reports.
    for (const name of Object.keys(placement)) await runPod(space, `press-${name}`, agent.url);
    await out.untilEvents(20);
    expectCounting(out.data.map(({ seq }) => seq));
    await space.status('press', (status) => conditionOf(status, 'Ready').status === 'True');
    const metrics = parseMetrics(await (await agent.get('/metrics')).text());
    expect(metrics.get('headwater_agent_operator_pods')).toBe(3);
    expect([await agent.stop(), await controller.stop()]).toEqual([0, 0]);
  },
  TIMEOUT_MS,
);
