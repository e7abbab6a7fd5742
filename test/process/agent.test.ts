import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { lookup } from 'node:dns';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import { LoopbackAgent, StandInController } from '../../lab/agent/loopback.ts';
import { afterWork, chainRoutes, idleReport, ordersFor } from '../../lab/agent/messages.ts';
import { portOf } from '../../lab/system/ports.ts';
import { waitFor } from '../../lab/system/wait.ts';
import { KNOBS_EXPIRY_SECONDS, OPERATOR_REPORT_PATH, OperatorOrders } from '../../src/protocol/operator.ts';
import { OPERATOR_REQUEST_PURPOSE, sign, SIGNATURE_HEADER } from '../../src/protocol/signature.ts';
import { AgentLink } from '../../src/runtime/agent-link.ts';
import { Directory } from '../../src/runtime/directory.ts';
import { Meter } from '../../src/runtime/meter.ts';

const routes = chainRoutes('app', [{ name: 'detect', qualityLevels: 5 }]);
const report = idleReport('app', 'detect');

let controller: StandInController;
let controllerUrl: string;
let agents: LoopbackAgent[];

beforeEach(async () => {
  controller = new StandInController(ordersFor([routes]));
  controllerUrl = await controller.listen();
  agents = [];
});

afterEach(async () => {
  await Promise.all(agents.map((agent) => agent.remove()));
  controller.close();
  jest.restoreAllMocks();
});

async function start(env = {}) {
  const agent = new LoopbackAgent(controllerUrl, env);
  agents.push(agent);
  await agent.start();
  return agent;
}

const metric = async (agent: LoopbackAgent, series: string) =>
  (await (await agent.get('/metrics')).text())
    .split('\n')
    .filter((line) => line.startsWith(`${series} `))
    .map((line) => Number(line.split(' ')[1]))[0];

async function startWithOrders() {
  const agent = await start();
  await waitFor('orders', async () => (await metric(agent, 'headwater_agent_controller_connected')) === 1);
  return agent;
}

function linkTo(url, report) {
  const config = { app: { uid: 'app' }, operator: 'detect', instance: 'detect' };
  const pod = { config, directory: new Directory('detect'), meter: new Meter({ warn() {} }) };
  const routesFile = join(agents[0].directory, 'routes.json');
  return { pod, link: new AgentLink(pod, { url, key: 'app', lookup, routesFile, report, subtasks: [pod] }) };
}

const ordersIn = async (answer: Promise<Response>) => OperatorOrders.parse(await (await answer).json());

test("a pod's report reaches the controller, and its routes come back once", async () => {
  const agent = await startWithOrders();
  const first = await ordersIn(agent.post({ report }, 'app'));
  expect(first).toMatchObject({ routes, knobs: { quality: 5, throughputPercent: 100 } });
  const next = { ...report, uptimeSeconds: 1 };
  expect(
    (await ordersIn(agent.post({ report: next, routesDigest: first.routesDigest }, 'app'))).routes,
  ).toBeUndefined();
  await waitFor('the report', () => controller.latest?.operators[0]?.uptimeSeconds === 1);
});

test('reports that are wrongly signed, played again, malformed or from a pod of another node are not passed on', async () => {
  const elsewhere = { ...routes.pods[0]!, name: 'elsewhere', node: 'pi-2' };
  controller.orders = ordersFor([{ ...routes, pods: [...routes.pods, elsewhere] }, chainRoutes('other', [])]);
  const agent = await startWithOrders();
  const restarted = { ...report, boot: 'second' };
  const statuses = [];
  for (const [request, key] of [
    [{ report }, 'app'],
    [{ report: restarted }, 'app'],
    [{ report }, 'app'],
    [{ report: { ...report, uptimeSeconds: 9 } }, 'other'],
    [{ report: { ...report, app: 'unknown' } }, 'app'],
    [{ report: { ...report, pod: 'elsewhere', phase: 'Starting' } }, 'app'],
    [{ report: { ...report, pod: 'elsewhere' } }, 'app'],
    ['{"report":', 'app'],
    [' '.repeat(513 * 1024), 'app'],
  ] as const) {
    statuses.push((await agent.post(request, key)).status);
  }
  expect(statuses).toEqual([200, 200, 409, 401, 403, 421, 421, 400, 413]);
  expect(await metric(agent, 'headwater_agent_refused_reports_total{reason="replayed"}')).toBe(1);

  // A pod that was given up for lost must learn so from the routes.
  const lost = await ordersIn(agent.post({ report: { ...report, pod: 'lost' } }, 'app'));
  expect(lost.routes?.pods.map(({ name }) => name)).not.toContain('lost');
  const reports = controller.reports;
  await waitFor('two more reports', () => controller.reports > reports + 1);
  expect(controller.latest?.operators).toEqual([restarted]);
});

test('a plain report is taken only while its app has a released pod here, and a key only while a pod has it', async () => {
  controller.orders = { ...ordersFor([]), digest: 'mixed', apps: [{ key: 'released', keys: ['app'], routes }] };
  const agent = await startWithOrders();
  let uptimeSeconds = 0;
  const plainStatus = async (key) => {
    const body = JSON.stringify({ report: { ...report, uptimeSeconds: ++uptimeSeconds } });
    const headers = { [SIGNATURE_HEADER]: sign(key, OPERATOR_REQUEST_PURPOSE, body) };
    return (await fetch(agent.url.replace('https', 'http') + OPERATOR_REPORT_PATH, { method: 'POST', headers, body }))
      .status;
  };
  expect([await plainStatus('released'), await plainStatus('app')]).toEqual([200, 401]);
  expect((await agent.post({ report: { ...report, boot: 'second' } }, 'app')).status).toBe(200);

  controller.orders = { ...ordersFor([]), digest: 'rotated', apps: [{ keys: ['next'], routes }] };
  await waitFor('plain reports to be refused', async () => (await plainStatus('released')) === 403);
  await expect(agent.post({ report }, 'app')).rejects.toThrow();
  expect(await metric(agent, 'headwater_agent_refused_reports_total{reason="unknown_key"}')).toBe(1);
});

test("a runtime whose Service leads to other nodes' agents dials again until it has its own, and stays there", async () => {
  const stranger = new StandInController(ordersFor([]));
  const others = [
    new LoopbackAgent(controllerUrl, { HEADWATER_NODE_NAME: 'pi-2' }),
    new LoopbackAgent(await stranger.listen(), { HEADWATER_NODE_NAME: 'pi-3' }),
  ];
  agents.push(...others);
  await Promise.all(others.map((other) => other.start()));
  const backends = [...others, await startWithOrders()];
  await waitFor('orders', async () => (await metric(others[0], 'headwater_agent_controller_connected')) === 1);
  let dials = 0;
  const mesh = createServer((near) => {
    const far = connect(Number(new URL(backends[dials++ % backends.length].url).port), '127.0.0.1');
    pipeline(near, far, near, () => undefined);
  });
  await once(mesh.listen(0, '127.0.0.1'), 'listening');

  let uptimeSeconds = 0;
  const { link, pod } = linkTo(`https://127.0.0.1:${portOf(mesh)}`, () => ({
    ...report,
    uptimeSeconds: ++uptimeSeconds,
  }));
  for (let exchange = 0; exchange < 6; exchange++) await link.exchange();
  mesh.close();
  stranger.close();
  expect([dials, pod.directory.self?.name]).toEqual([3, 'detect']);
  await waitFor('its report', () => controller.latest?.operators[0]?.uptimeSeconds === 6);
});

test('a new pod and a change of phase do not wait for the interval', async () => {
  controller.intervalSeconds = 3600;
  controller.orders = ordersFor([]);
  const agent = await startWithOrders();
  controller.orders = ordersFor([routes]);
  await waitFor('its routes', async () => (await agent.post({ report: { ...report, phase: 'Starting' } }, 'app')).ok);
  await agent.post({ report: { ...report, uptimeSeconds: 1 } }, 'app');
  await waitFor('the new phase', () => controller.latest?.operators[0]?.phase === 'Active');
});

test('cut off and restarted, the agent is ready, and turns an overloaded pod down by its stored orders', async () => {
  // So many cores that the test machine's own load plays no part.
  controller.orders = ordersFor([routes], { allocatableCores: 1000 });
  const agent = await startWithOrders();
  controller.refusing = true;
  await agent.stop('SIGKILL');
  await agent.start();
  let latest = report;
  await waitFor('a lower level', async () => {
    const { knobs } = await ordersIn(agent.post({ report: latest }, 'app'));
    latest = afterWork({ ...latest, ...knobs }, 0.25, 25, 0.0027 * knobs.quality);
    return (await metric(agent, 'headwater_qos_quality_level{namespace="default",app="app",operator="detect"}')) === 3;
  });
  expect(await metric(agent, 'headwater_agent_controller_connected')).toBe(0);
  controller.refusing = false;
  await waitFor('a report again', () => controller.latest?.operators[0]?.quality === 3);
  expect(await agent.stop()).toBe(0);
});

test('a runtime takes its knobs from the agent, keeps them for a while when that dies, and then returns to full', async () => {
  controller.orders = ordersFor([routes], { allocatableCores: 1000 });
  const agent = await startWithOrders();
  let latest = report;
  const { link, pod } = linkTo(agent.url, () => latest);
  const { meter } = pod;
  await waitFor('a lower level', async () => {
    await link.exchange();
    const { quality } = meter.knobs;
    latest = afterWork({ ...latest, quality }, 0.25, 25, 0.0027 * quality);
    return quality < 5;
  });

  expect(meter.knobs.qualityLevels).toBe(5);

  await agent.stop('SIGKILL');
  await link.exchange();
  expect(meter.knobs.quality).toBeLessThan(5);
  const [seconds] = process.hrtime();
  jest.spyOn(process, 'hrtime').mockReturnValue([seconds + KNOBS_EXPIRY_SECONDS + 1, 0]);
  await link.exchange();
  expect(meter.knobs.quality).toBe(5);
});

test('the agent measures its node, and the link to each peer that answers', async () => {
  // The first peer is the agent itself, and nothing listens at the second.
  const peers = ['127.0.0.1', '127.0.0.2'].map((address) => ({ node: address, site: 'plant', address }));
  controller.orders = ordersFor([], { peers });
  await start();
  const measured = await waitFor('all figures', () => {
    const latest = controller.latest;
    return latest?.speed !== undefined && latest.links[0]?.bitsPerSecond !== undefined && latest;
  });
  expect(measured.links[0]?.roundTripSeconds).toBeGreaterThan(0);
  expect(measured.links[1]).toEqual({ peer: '127.0.0.2' });
});
