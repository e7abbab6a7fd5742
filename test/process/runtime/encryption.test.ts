// TLS between pods: what a host on the path can do, and that an upgrade and a rotation lose nothing.
import { afterAll, expect, test } from '@jest/globals';
import { once } from 'node:events';
import { connect } from 'node:net';
import { join } from 'node:path';
import { connect as connectTls, createServer as createTlsServer } from 'node:tls';
import { LocalPipeline } from '../../../lab/pipeline/pipeline.ts';
import { buildReleased } from '../../../lab/released-tree.ts';
import { portOf } from '../../../lab/system/ports.ts';
import { issueCertificate } from '../../../src/controller/keys/certificate.ts';
import { RUNTIME_PORTS } from '../../../src/protocol/operator.ts';
import { pskClientOptions, SCOPES } from '../../../src/protocol/tls.ts';
import { encodeFrame, FrameReader } from '../../../src/runtime/log/frame.ts';
import { Channel } from '../../../src/runtime/transport/channel.ts';
import { chain, expectCounting, until, useLoopback } from '../../support/pipeline.ts';
import { Wiretap } from '../../support/wiretap.ts';

const local = useLoopback(afterAll);
const NAMES = ['in', 'f', 'out'];

const CODE = `export default ({ data }, { state }) => {
  const count = state.get('count') ?? 0;
  state.set('count', count + 1);
  if (count === 0) state.set('recipe', 'secret-state'.repeat(4000));
  return { seq: data.seq, count, word: 'secret-event', pad: 'x'.repeat(2000) };
};`;

async function prepare(source = { generator: { rate: 50 } }) {
  const out = await local.collector();
  const operators = [
    { name: 'in', source },
    { name: 'f', function: { code: CODE } },
    { name: 'out', sink: out.sink },
  ];
  const pipeline = new LocalPipeline({ operators, streams: chain(...NAMES) });
  local.defer(() => pipeline.stop());
  return { out, pipeline, flows: () => out.untilEvents(out.events.length + 20) };
}

function expectExact({ data }) {
  expectCounting(data.map(({ seq }) => seq));
  expectCounting(data.map(({ count }) => count));
  expect(new Set(data.map(({ word, pad }) => word + pad))).toEqual(new Set([`secret-event${'x'.repeat(2000)}`]));
}

/** Options that put a wiretap before a pod's port for streams. */
function wiretapped(taps) {
  const relay = (host, port, address) => {
    const tap = new Wiretap({ host, port });
    if (port === RUNTIME_PORTS.streams) taps.push(tap);
    void tap.listen(port, address);
    return tap;
  };
  return { relay };
}

/** Whether a pod answers a newcomer who holds `key`. */
async function answers(pod, key, { isTls = true, scope = SCOPES.streams(pod.route.address) } = {}) {
  const target = { host: pod.route.address, port: RUNTIME_PORTS.streams };
  const socket = isTls ? connectTls({ ...target, ...pskClientOptions(key, scope) }) : connect(target);
  const channel = new Channel(socket, { key, side: 'dialer', listenerAddress: pod.route.address });
  channel.send({ type: 'ask', pod: { ...pod.route, name: 'newcomer', createdSeconds: 2 ** 40 } });
  const answer = await channel.next().catch(() => undefined);
  channel.close();
  return answer !== undefined;
}

/** Changes a word in each whole frame and mends its checksum, which is all that the plain wire asks of it. */
function forge(chunk) {
  if (!chunk.includes('secret-event')) return chunk;
  try {
    const frames = [...new FrameReader(2 ** 30).read(chunk)];
    const swapped = (body) => Buffer.from(body.toString('latin1').replaceAll('secret-event', 'forged-event'), 'latin1');
    const forged = Buffer.concat(frames.map(({ head, body }) => encodeFrame(head, [swapped(body)])));
    return forged.length === chunk.length ? forged : chunk;
  } catch {
    return chunk;
  }
}

test.concurrent('without TLS, a relay reads events and state, and forges events', async () => {
  const { out, pipeline, flows } = await prepare();
  const taps = [];
  const options = { plain: true, ...wiretapped(taps) };
  await pipeline.start({ in: { plain: true }, f: options, out: options });
  await flows();
  await pipeline.move('f', { plain: true });
  expect(taps[0].seen).toContain('secret-state');
  taps[1].rewrite = forge;
  await until('a forged event', () => out.data.some(({ word }) => word === 'forged-event'));
  await pipeline.stop();
});

test.concurrent('a relay between pods reads no event and no state, and what it alters is sent again', async () => {
  const { out, pipeline, flows } = await prepare();
  const taps = [];
  await pipeline.start({ f: wiretapped(taps), out: wiretapped(taps) });
  await flows();
  const [beforeFunction, beforeSink] = taps;
  const { connections } = beforeSink;
  beforeSink.tampering = { chunks: 1, leastBytes: 2000 };
  await until('a new connection', () => beforeSink.tampering.chunks === 0 && beforeSink.connections > connections);
  await flows();

  // Only the hand-over sends so much at once.
  beforeFunction.tampering = { chunks: 1, leastBytes: 10_000 };
  await pipeline.move('f');
  expect(beforeFunction.tampering.chunks).toBe(0);
  await flows();

  expectExact(out);
  expect(beforeSink.seen.length).toBeGreaterThan(40 * 2000);
  for (const { seen } of taps) expect(seen).not.toMatch(/secret-|xxxxxxxx|"type"/);
  await pipeline.stop();
});

test.concurrent('a request that one pod of an http source passes to another is encrypted too', async () => {
  const { out, pipeline } = await prepare({ http: {} });
  const taps = [];
  await pipeline.start({ in: wiretapped(taps) });
  const old = pipeline.pod('in');
  const next = pipeline.add('in', wiretapped(taps));
  await pipeline.untilActive(next);
  const request = { method: 'POST', headers: { 'content-type': 'application/json' }, body: '{"seq":"secret-request"}' };
  expect((await fetch(old.url('ingest'), request)).status).toBe(202);
  await out.untilEvents(1);
  expect([old.report.counters.emitted, taps[1].seen.includes('secret-request')]).toEqual([0, false]);
  expect(taps[1].seen).toContain(SCOPES.ingest(next.route.address));
  await pipeline.stop();
});

test.concurrent('a pod takes no certificate in place of the key, even one that it would trust', async () => {
  expect(pskClientOptions('key', 'any').rejectUnauthorized).toBe(true);
  const identity = await issueCertificate('impostor');
  const heard = [];
  const server = createTlsServer(identity, (socket) =>
    socket.on('error', String).on('data', (data) => heard.push(data)),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  local.defer(() => server.close());
  for (const [trust, refusal] of [
    [{}, /self-signed/],
    [{ secureContext: undefined, ca: identity.cert }, /does not hold this app's key/],
  ]) {
    const socket = connectTls({ host: '127.0.0.1', port: portOf(server), ...pskClientOptions('key', 'any'), ...trust });
    socket.write('secret');
    expect((await once(socket, 'error'))[0].message).toMatch(refusal);
  }
  expect(heard).toEqual([]);
});

test.concurrent(
  'a site that is cut off through an upgrade and two rotations catches up, and old keys then open nothing',
  async () => {
    const released = { dist: join(await buildReleased(), 'dist') };
    const { out, pipeline, flows } = await prepare();
    const [shop, cloud] = ['shop', 'cloud'].map((site) => ({ on: pipeline.addNode(site, { site }), delayMs: 0 }));
    const places = { in: shop, f: cloud, out: cloud };
    await pipeline.start(Object.fromEntries(NAMES.map((name) => [name, { ...places[name], ...released }])));
    await flows();

    const heal = pipeline.cut('shop');
    const keys = [pipeline.key];
    for (const name of ['f', 'out']) await pipeline.move(name, cloud);
    for (const name of ['f', 'out']) {
      pipeline.rotateKey();
      keys.push(pipeline.key);
      await pipeline.move(name, cloud);
    }
    const before = out.events.length;
    await until('a backlog at the shop', () => pipeline.pod('in').report.outputs[0].spooledBytes > 2000);
    expect(out.events).toHaveLength(before);
    heal();
    await flows();
    const [first, second, third] = keys;
    const sink = pipeline.pod('out');
    const opens = (pod) =>
      Promise.all([answers(pod, first, { isTls: false }), ...keys.map((key) => answers(pod, key))]);
    await until('the keys of the pods that are left', async () => `${await opens(sink)}` === 'true,false,true,true');

    for (const name of ['in', 'f']) await pipeline.move(name, places[name]);
    await flows();
    await until('one key', async () => `${await opens(sink)}` === 'false,false,false,true');
    expect(await answers(sink, third, { scope: SCOPES.streams(pipeline.pod('f').route.address) })).toBe(false);
    expect(await answers(sink, second, { isTls: false })).toBe(false);

    // For good: whatever later routes say, and after a restart with no agent.
    pipeline.templates.push({}, { keyId: pipeline.allPods[5].route.keyId });
    await until('those routes', () => answers(sink, second));
    expect(await answers(sink, first, { isTls: false })).toBe(false);
    expectExact(out);
    pipeline.stopAgent();
    await sink.end('SIGKILL');
    sink.start();
    await until('its restart', () => answers(sink, third));
    expect(await answers(sink, first, { isTls: false })).toBe(false);
    await pipeline.stop();
  },
  600_000,
);

test.concurrent('a connection under a key ends when the key is withdrawn', async () => {
  const { out, pipeline, flows } = await prepare();
  await pipeline.start();
  const old = pipeline.key;
  pipeline.templates.push({ keyId: pipeline.pod('in').route.keyId });
  pipeline.rotateKey();
  for (const name of NAMES) await pipeline.move(name);
  const { address } = pipeline.pod('f').route;
  const options = { host: address, port: RUNTIME_PORTS.streams, ...pskClientOptions(old, SCOPES.streams(address)) };
  const socket = connectTls(options);
  const channel = new Channel(socket, { key: old, side: 'dialer', listenerAddress: address });
  await once(socket, 'secureConnect');
  await flows();
  expect(channel.isOpen).toBe(true);

  pipeline.templates.pop();
  await channel.closed;
  await flows();
  expectExact(out);
  await pipeline.stop();
});
