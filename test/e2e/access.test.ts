// A neighbour on the pod network, who holds the key of an app of their own, tries each door of another app.
import { afterEach, beforeAll, expect, test } from '@jest/globals';
import { createServer } from 'node:http';
import { connect } from 'node:net';
import { json } from 'node:stream/consumers';
import { connect as connectTls } from 'node:tls';
import { chainRoutes } from '../../lab/agent/messages.ts';
import { SYSTEM_NAMESPACE } from '../../lab/release.ts';
import { fetchOverTls } from '../../lab/system/fetch.ts';
import { waitFor } from '../../lab/system/wait.ts';
import { AGENT_PORTS } from '../../src/protocol/node.ts';
import { OPERATOR_REPORT_PATH, RUNTIME_ENV, RUNTIME_PORTS } from '../../src/protocol/operator.ts';
import {
  OPERATOR_REQUEST_PURPOSE,
  operatorOrdersPurpose,
  sign,
  SIGNATURE_HEADER,
} from '../../src/protocol/signature.ts';
import { pskClientOptions, SCOPES } from '../../src/protocol/tls.ts';
import { encodeFrame } from '../../src/runtime/log/frame.ts';
import { LOG_VERSION } from '../../src/runtime/log/segment.ts';
import { Channel } from '../../src/runtime/transport/channel.ts';
import { useLab } from '../support/lab.ts';
import { operatorReport } from '../support/pods.ts';
import { countingApp, expectExact, receiver } from '../support/tally.ts';

const space = useLab('file');
const SITE = 'plant-b';
const REFUSED = /handshake failure|closed the connection|ECONNRESET|EPIPE/;
const keys = {};
let alarm;
let pod;

beforeAll(async () => {
  alarm = await receiver(space(), SITE);
  const ends = { site: SITE };
  await space().apply(
    countingApp('line', { ends, sink: alarm.sink }),
    countingApp('neighbour', { ends, sink: { log: {} } }),
  );
  for (const app of ['line', 'neighbour']) {
    await space().untilAppReady(app);
    const [secret] = (await space().get('secrets', `--selector=headwater.dev/app=${app}`)).items;
    keys[app] = atob(secret.data.key);
  }
  [pod] = await space().operatorPods('line', 'count');
}, 240_000);

afterEach(async () => {
  await alarm.untilMore();
  expectExact(alarm.events);
  expect(new Set(alarm.events.map(({ life }) => life)).size).toBe(1);
});

/** A route that the app has not heard of yet, as a new pod's would be. */
const newcomer = (instance) => ({
  instance,
  name: 'newcomer',
  node: pod.spec.nodeName,
  site: SITE,
  createdSeconds: Math.ceil(Date.now() / 1e3) + 60,
  terminating: false,
});

/** The type of the pod's answer to a message, or why the connection ended without one. */
async function say(key, message, { isTls = true } = {}) {
  const target = await space().reach(SITE, pod, RUNTIME_PORTS.streams);
  const socket = isTls
    ? connectTls({ ...target, ...pskClientOptions(key, SCOPES.streams(pod.status.podIP)) })
    : connect(target);
  const channel = new Channel(socket, { key, side: 'dialer', listenerAddress: pod.status.podIP });
  // It follows the proof at once, since an intruder would not first check the pod's.
  socket.once('data', () => socket.write(encodeFrame(message)));
  const answer = await channel.next().then(([{ type }]) => type, String);
  channel.close();
  return answer;
}

test("a pod answers one who holds its app's key, but not in the clear", async () => {
  expect(await say(keys.line, { type: 'ask', pod: newcomer('count') }, { isTls: false })).toMatch(REFUSED);
  expect(await say(keys.line, { type: 'ask', pod: newcomer('count') })).toBe('standing');
});

test('an outsider cannot inject into a stream', async () => {
  const open = { type: 'open', pod: newcomer('sensors'), from: 'sensors', to: 'count', carries: 'Output' };
  expect(await say(keys.neighbour, { ...open, line: 'newcomer', epoch: 2 ** 52 })).toMatch(REFUSED);
});

test("an outsider cannot ask after an operator's state, or take it", async () => {
  expect(await say(keys.neighbour, { type: 'ask', pod: newcomer('count') })).toMatch(REFUSED);
  expect(await say(keys.neighbour, { type: 'take', pod: newcomer('count'), logVersion: LOG_VERSION })).toMatch(REFUSED);
});

test('an outsider cannot report measurements for an app, or get its routes', async () => {
  const agents = await space().lab.get(
    'pods',
    `--namespace=${SYSTEM_NAMESPACE}`,
    '--selector=app.kubernetes.io/component=agent',
    `--field-selector=spec.nodeName=${pod.spec.nodeName}`,
  );
  const url = await space().url(SITE, agents.items[0], AGENT_PORTS.operators);
  const body = JSON.stringify({ report: operatorReport(pod, { pod: 'newcomer' }) });
  const signed = (key) => ({ [SIGNATURE_HEADER]: sign(key, OPERATOR_REQUEST_PURPOSE, body) });
  const statusWith = async (app) => {
    const { uid } = (await space().get('streamapp', app)).metadata;
    const options = { headers: signed(keys[app]), agent: false, ...pskClientOptions(keys[app], SCOPES.agent(uid)) };
    return (await fetchOverTls(url.replace('http', 'https') + OPERATOR_REPORT_PATH, body, options)).status;
  };
  const plain = await fetch(url + OPERATOR_REPORT_PATH, { method: 'POST', headers: signed(keys.line), body });
  expect([await statusWith('neighbour'), await statusWith('line'), plain.status]).toEqual([401, 200, 403]);
});

/** Starts a copy of the operator's pod, which takes `server` for its node's agent. */
async function startCopyReportingTo(server) {
  const spec = structuredClone(pod.spec);
  const [runtime] = spec.containers;
  runtime.env.find(({ name }) => name === RUNTIME_ENV.agentUrl).value = await space().serve(SITE, server);
  delete runtime.resources;
  await space().apply({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'misled' }, spec });
}

test("an outsider in the agent's place cannot set an operator's knobs, or replay the agent's", async () => {
  const routes = chainRoutes('line', [{ name: 'count', qualityLevels: 5 }]);
  const orders = JSON.stringify({ knobs: { quality: 3, throughputPercent: 100 }, routesDigest: 'one', routes });
  const levels = [];
  let signatureFor = () => '';
  const impostor = createServer((request, response) => {
    json(request).then(
      ({ report }) => {
        levels.push(report.quality);
        response.writeHead(200, { [SIGNATURE_HEADER]: signatureFor(request.headers[SIGNATURE_HEADER]) }).end(orders);
      },
      () => response.destroy(),
    );
  });
  await startCopyReportingTo(impostor);

  for (signatureFor of [
    (request) => sign(keys.neighbour, operatorOrdersPurpose(request), orders),
    () => sign(keys.line, operatorOrdersPurpose('an earlier request'), orders),
  ]) {
    const wanted = levels.length + 3;
    await waitFor('three more reports', () => levels.length >= wanted, { timeoutSeconds: 120 });
  }
  // A pod with no routes yet has one level.
  expect(new Set(levels)).toEqual(new Set([1]));

  signatureFor = (request) => sign(keys.line, operatorOrdersPurpose(request), orders);
  await waitFor('orders with the right signature to be obeyed', () => levels.includes(3));
});
