// The built agent and the built controller, with a real API server behind it.
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';
import { LoopbackAgent } from '../../lab/agent/loopback.ts';
import { agentToken, agentTrust } from '../../lab/cluster/controller.ts';
import { parseMetrics } from '../../lab/pipeline/pod.ts';
import { SYSTEM_NAMESPACE } from '../../lab/release.ts';
import { portOf } from '../../lab/system/ports.ts';
import { waitFor } from '../../lab/system/wait.ts';
import { issueCertificate } from '../../src/controller/keys/certificate.ts';
import { NODE_REPORT_PATH } from '../../src/protocol/node.ts';
import { pipeline } from '../support/apps.ts';
import { conditionOf, Space, useController } from '../support/controller.ts';
import { startPod } from '../support/pods.ts';
import { Wiretap } from '../support/wiretap.ts';

const world = useController();
const NOTHING = { links: [], operators: [] };
const stops = [];
let space, system, token, releasedToken, pod;

beforeAll(async () => {
  [space, system] = [await world.space(), new Space(world.cluster().kubeconfig, SYSTEM_NAMESPACE)];
  await space.run(pipeline());
  pod = await startPod(space, 'press-smooth');
  [token, releasedToken] = [await agentToken(world.cluster(), 'pi-1'), await agentToken(world.cluster(), 'pi-1')];
});

afterAll(() => Promise.all(stops.map((stop) => stop())));

async function startAgent(port, { ca } = world.controller.trust) {
  const agent = new LoopbackAgent(`https://127.0.0.1:${port}`);
  stops.push(() => agent.remove());
  writeFileSync(join(agent.directory, 'token'), token);
  agent.trust(ca);
  await agent.start();
  return agent;
}

/** An agent's pod on pi-1, as this release or the last makes it. */
async function agentPod(name, annotations) {
  const { metadata, spec } = (await system.get('daemonset', 'headwater-agent')).spec.template;
  const own = { name, labels: metadata.labels, annotations: annotations ?? metadata.annotations };
  await system.apply({ apiVersion: 'v1', kind: 'Pod', metadata: own, spec: { ...spec, nodeName: 'pi-1' } });
}

const remove = (from, name) => from.kubectl('delete', 'pod', name, '--force', '--grace-period=0');
const metric = async (answer, name) => parseMetrics(await (await answer).text()).get(name);
const isConnected = async (agent) =>
  (await metric(agent.get('/metrics'), 'headwater_agent_controller_connected')) === 1;
const previousKeys = () => metric(world.controller.fetch('/metrics'), 'headwater_controller_previous_keys');
const secrets = async () => (await space.get('secrets')).items.map(({ data }) => data);
const ordersIn = async (answer) => (await (await answer).json()).orders;
const keysOfNode = async () =>
  (await ordersIn(world.controller.report(token, NOTHING))).apps.flatMap(({ keys }) => keys);

function reportInTheClear() {
  const request = {
    method: 'POST',
    headers: { authorization: `Bearer ${releasedToken}` },
    body: JSON.stringify(NOTHING),
  };
  return fetch(`http://127.0.0.1:${world.controller.ports.agents}${NODE_REPORT_PATH}`, request);
}

test('a relay between an agent and the controller reads no token and no key, and what it alters is refused', async () => {
  const tap = new Wiretap({ host: '127.0.0.1', port: world.controller.ports.agents });
  stops.push(() => tap.close());
  const agent = await startAgent(await tap.listen());
  const key = atob((await secrets())[0].key);
  await waitFor('its orders', () => readFileSync(join(agent.directory, 'data/orders.json'), 'utf8').includes(key));

  const { connections } = tap;
  tap.tampering = { chunks: 1, leastBytes: token.length };
  await waitFor('a new connection', async () => tap.connections > connections && (await isConnected(agent)));
  expect(tap.tampering.chunks).toBe(0);
  for (const secret of [token.slice(-40), key, 'Bearer', 'press']) expect(tap.seen).not.toContain(secret);
  await agent.stop();
});

test('a false controller gets no token, with a certificate of its own or in the clear', async () => {
  const heard = [];
  let attempts = 0;
  const record = (socket) => socket.on('error', String).on('data', (data) => heard.push(data.toString('latin1')));
  const secure = createTlsServer(await issueCertificate('another master key'), record);
  const plain = createServer((socket) => record(socket).end('HTTP/1.1 426 Speak plainly\r\n\r\n'));
  for (const server of [secure, plain]) {
    await once(server.on('connection', () => attempts++).listen(0, '127.0.0.1'), 'listening');
    stops.push(() => server.close());
    const [agent, before] = [await startAgent(portOf(server)), attempts];
    await waitFor('more attempts', () => attempts >= before + 2);
    await agent.stop();
  }
  expect(heard.join()).not.toMatch(/Bearer|POST/);
  expect(heard.join()).not.toContain(token.slice(-40));
});

test('a node is heard in the clear only while it has a released agent, which gets no key of a pod with TLS', async () => {
  expect((await reportInTheClear()).status).toBe(403);
  await agentPod('released', {});
  await waitFor('it to be heard', async () => (await reportInTheClear()).ok);
  expect((await ordersIn(reportInTheClear())).apps).toEqual([]);
  await remove(system, 'released');
  await waitFor('it to be refused', async () => (await reportInTheClear()).status === 403);
  expect((await world.controller.report(releasedToken, NOTHING)).status).toBe(401);
});

test('deleting the master key rotates it, and the old one is kept until its last pod and agent have gone', async () => {
  await agentPod('agent');
  const [{ key: old }] = await secrets();
  const oldTrust = world.controller.trust;
  const full = await world.space();
  await full.run(pipeline('full'));
  const fullPod = await startPod(full, 'full-smooth', { node: 'pi-2' });
  await full.apply({
    apiVersion: 'v1',
    kind: 'ResourceQuota',
    metadata: { name: 'one' },
    spec: { hard: { secrets: '1' } },
  });
  const usage = JSON.stringify({ status: { hard: { secrets: '1' }, used: { secrets: '1' } } });
  await full.kubectl('patch', 'resourcequota', 'one', '--subresource=status', '--type=merge', `--patch=${usage}`);
  await system.kubectl('delete', 'secret', 'headwater-master-key');
  const next = await waitFor('a new Secret', async () => (await secrets()).find(({ key }) => key !== old));
  expect(next.previous).toBe(old);
  expect(await previousKeys()).toBe(1);

  // An app whose new Secret is refused says so, and its pods are still made, with the key that it has.
  await full.status('full', (status) => conditionOf(status, 'Stalled').reason === 'ChildRefused');
  await full.kubectl('delete', 'deployment', 'full-smooth');
  const { spec } = await waitFor('its Deployment', () => full.get('deployment', 'full-smooth'));
  const keyVolume = ({ volumes }) => volumes.find(({ name }) => name === 'key');
  expect(keyVolume(spec.template.spec)).toEqual(keyVolume(fullPod.spec));
  await full.kubectl('delete', 'streamapp', 'full', '--wait=false');
  await remove(full, fullPod.metadata.name);

  // A new leader knows of the rotation, and an agent that has not heard of it is still served.
  await world.restart();
  const newTrust = await agentTrust(world.cluster());
  expect(newTrust.ca).not.toBe(oldTrust.ca);
  world.controller.trust = oldTrust;
  await waitFor('the old key alone', async () => `${await keysOfNode()}` === atob(old));

  // An app that is made now has only the new key, and the old one's pod leaves with its app.
  await space.run(pipeline('later'));
  await startPod(space, 'later-smooth');
  await space.kubectl('delete', 'streamapp', 'press', '--wait=false');
  await remove(space, pod.metadata.name);
  await waitFor('the new key alone', async () => !(await keysOfNode()).includes(atob(old)));
  expect(await previousKeys()).toBe(1);

  world.controller.trust = newTrust;
  await world.controller.report(token, NOTHING);
  await waitFor('the old key to be forgotten', async () => (await previousKeys()) === 0);
  const stale = await startAgent(world.controller.ports.agents, oldTrust);
  expect(await isConnected(stale)).toBe(false);
  stale.trust(newTrust.ca);
  await waitFor('the agent to follow its trust file', () => isConnected(stale));
}, 120_000);
