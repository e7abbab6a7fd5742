import { expect, test } from '@jest/globals';
import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:https';
import { connect } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pipeline as pipe } from 'node:stream';
import { createWebSocketStream, WebSocketServer } from 'ws';
import { freePort, portOf } from '../../../lab/system/ports.ts';
import { run } from '../../../lab/system/run.ts';
import { tool } from '../../../lab/tools/toolchain.ts';
import { BATCH, chain, expectCounting, outcomes, until, useLoopback } from '../../support/pipeline.ts';

const local = useLoopback();

async function certificate() {
  const folder = mkdtempSync(join(tmpdir(), 'headwater-tls-'));
  local.defer(() => rmSync(folder, { recursive: true }));
  const [cert, key] = [join(folder, 'cert'), join(folder, 'key')];
  const request = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=localhost'.split(' ');
  await run([
    await tool('openssl'),
    ...request,
    '-addext',
    'subjectAltName=DNS:localhost',
    '-out',
    cert,
    '-keyout',
    key,
  ]);
  const [certText, keyText] = [cert, key].map((file) => readFileSync(file, 'utf8'));
  return { folder, cert, key, secret: { 'ca.crt': certText, 'tls.crt': certText, 'tls.key': keyText } };
}

test('an MQTT sink that is refused for a while holds back what follows, and then sends all of it in order', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'headwater-rules-'));
  local.defer(() => rmSync(folder, { recursive: true }));
  const rules = join(folder, 'rules');
  writeFileSync(rules, 'topic read out\n');
  const broker = await local.broker([`acl_file ${rules}`]);
  const client = await broker.client();
  const received = [];
  client.on('message', (_, payload) => received.push(JSON.parse(String(payload)).seq));
  await client.subscribeAsync('out', { qos: 1 });
  const pipeline = await local.pipeline({
    operators: [
      { name: 'in', source: { generator: { rate: 5 } } },
      { name: 'out', sink: { mqtt: { url: broker.url, topic: 'out', protocolVersion: 5 } } },
    ],
    streams: chain('in', 'out'),
  });
  await until('the refusal', () => pipeline.pod('out').report.lastError?.message.includes('Not authorized'));

  writeFileSync(rules, 'topic readwrite out\n');
  broker.reload();
  await until('the messages', () => received.length >= 15);
  expectCounting(received);
});

test('MQTT 5 over TLS with a password and a client certificate carries JSON, text and binary, also to HTTPS', async () => {
  const { folder, cert, key, secret } = await certificate();
  await run([await tool('mosquitto_passwd'), '-c', '-b', join(folder, 'users'), 'press', 'sesame']);
  const rules = ['topic write in/#', 'topic read out/#', 'user press', 'topic read in/#', 'topic write out/#'];
  writeFileSync(join(folder, 'rules'), `${rules.join('\n')}\n`);
  const port = await freePort();
  const broker = await local.broker([
    ...[`password_file ${join(folder, 'users')}`, `acl_file ${join(folder, 'rules')}`],
    ...[`listener ${port} 127.0.0.1`, 'require_certificate true'],
    ...[`cafile ${cert}`, `certfile ${cert}`, `keyfile ${key}`],
  ]);
  const posted = [];
  const tls = { ca: secret['ca.crt'], cert: secret['tls.crt'], key: secret['tls.key'], requestCert: true };
  const server = createServer(tls, ({ headers }, response) => (posted.push(headers), response.end()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  local.defer(() => server.close().closeAllConnections());
  const client = await broker.client();
  const received = [];
  client.on('message', (topic, payload) => received.push([topic, payload]));
  await client.subscribeAsync('out/#', { qos: 1 });
  await client.publishAsync('in/old/x', 'retained', { qos: 1, retain: true });
  const connection = { url: `mqtts://localhost:${port}`, protocolVersion: 5 as const };
  const options = { credentials: { ...secret, username: 'press', password: 'sesame\r\n' } };
  const pipeline = await local.pipeline(
    {
      operators: [
        { name: 'in', source: { mqtt: { ...connection, topic: 'in/+/#' } } },
        { name: 'out', sink: { mqtt: { ...connection, topic: 'out/{subject}' } } },
        { name: 'web', sink: { http: { url: `https://localhost:${portOf(server)}` } } },
      ],
      streams: [...chain('in', 'out'), ...chain('in', 'web')],
    },
    { in: options, out: options, web: options },
  );
  await until('the subscription', () => pipeline.pod('in').output.includes('subscribed'));
  const payloads = [Buffer.from('{"id": 12345678901234567890}'), Buffer.from('Grüße'), Buffer.of(255, 0)];

  await client.publishAsync('in/big/x', Buffer.alloc(2 ** 20 + 1), { qos: 1 });
  for (const payload of payloads) await client.publishAsync('in/$&/b', payload, { qos: 1 });
  await until('the messages', () => received.length === 3 && posted.length === 3);

  expect(received).toEqual(payloads.map((payload) => ['out/in/$&/b', payload]));
  expect(posted.map((headers) => headers['content-type'])).toEqual([
    'application/json',
    'text/plain; charset=utf-8',
    'application/octet-stream',
  ]);
  expect(posted[0]).toMatchObject({ 'ce-subject': 'in/$&/b', authorization: `Basic ${btoa('press:sesame')}` });
  expect(outcomes(await pipeline.pod('in').metrics())).toEqual([3, 0, 0, 1]);
});

test('MQTT over WebSockets loses no message, though the source is killed', async () => {
  const broker = await local.broker();
  // The packaged Mosquitto has no WebSockets of its own.
  const gateway = new WebSocketServer({ host: '127.0.0.1', port: 0, path: '/mqtt' }).on('connection', (socket) => {
    const stream = createWebSocketStream(socket);
    pipe(stream, connect(broker.port, '127.0.0.1'), stream, () => socket.terminate());
  });
  await once(gateway, 'listening');
  local.defer(() => gateway.close());
  const url = `ws://127.0.0.1:${portOf(gateway)}/mqtt`;
  const pipeline = await local.pipeline({
    operators: [
      { name: 'in', source: { mqtt: { url, topic: 'in' } } },
      { name: 'out', sink: { mqtt: { url, topic: 'out' } } },
    ],
    streams: chain('in', 'out'),
  });
  const client = await broker.client();
  const received = new Set<number>();
  client.on('message', (_, payload) => received.add(Number(payload)));
  await client.subscribeAsync('out', { qos: 1 });
  await until('the subscription', () => pipeline.pod('in').output.includes('subscribed'));

  for (let seq = 0; seq < 3000; seq++) client.publish('in', String(seq), { qos: 1 });
  await until('the first messages', () => received.size > 0);
  await pipeline.pod('in').end('SIGKILL');
  pipeline.pod('in').start();
  await until('the last message', () => received.has(2999));

  expectCounting([...received], 3000);
  expect(pipeline.pod('in').output).not.toContain('lost');
});

test('an MQTT sink fails a subject that is no topic, and moves while its broker is away', async () => {
  const broker = await local.broker(['persistence true']);
  const pipeline = await local.pipeline({
    operators: [
      { name: 'in', source: { http: {} } },
      { name: 'out', sink: { mqtt: { url: broker.url, topic: 'out/{subject}' } } },
    ],
    streams: chain('in', 'out'),
  });
  const client = await broker.client({ clientId: 'checker', clean: false });
  const received = [];
  client.on('message', (_, payload) => received.push(Number(payload)));
  await client.subscribeAsync('out/#', { qos: 1 });
  await broker.halt();
  const body = JSON.stringify([
    { subject: 'a', data: 0 },
    { subject: '#', data: -1 },
    { data: -1 },
    { subject: 'a', data: 1 },
  ]);
  await fetch(pipeline.pod('in').url('ingest'), { method: 'POST', headers: BATCH, body });

  const moved = await pipeline.move('out');
  await broker.resume();
  await until('the messages', () => received.length >= 2);

  expectCounting(received, 2);
  await until('the failures to be counted', async () => outcomes(await moved.metrics())[3] === 2);
});

test('an MQTT source that is blocked leaves messages with the broker, moves, and follows a changed topic', async () => {
  const [broker, out] = [await local.broker(), await local.collector()];
  out.reply = () => ({ status: 503 });
  const spec = (topic: string) => ({
    operators: [
      { name: 'in', source: { mqtt: { url: broker.url, topic } } },
      { name: 'out', sink: out.sink },
    ],
    streams: [{ from: 'in', to: 'out', buffer: { maxBytes: 2000 } }],
  });
  const pipeline = await local.pipeline(spec('old'));
  const client = await broker.client();
  await until('the subscription', () => pipeline.pod('in').output.includes('subscribed'));
  // Padded, so that the spool holds about 40 however they are batched.
  for (let seq = 0; seq < 300; seq++) await client.publishAsync('old', `${seq}.`.padEnd(50, '0'), { qos: 1 });
  await until('a full spool', () => pipeline.pod('in').report.outputs[0].spooledBytes >= 2000);
  expect(pipeline.pod('in').report.counters.received).toBeLessThan(100);

  pipeline.edit(spec('new'));
  const moved = await pipeline.move('in');
  out.reply = () => ({ status: 204 });
  await until('the new subscription', () => moved.output.includes('subscribed'));
  await client.publishAsync('old', '-1', { qos: 1 });
  await client.publishAsync('new', '300', { qos: 1 });
  await until('the last message', () => out.data.at(-1) === 300);

  expectCounting(out.data, 301);
});

test("a source's topics and user properties reach a function, and its broker's state shows in the metrics", async () => {
  const broker = await local.broker();
  const connection = { url: broker.url, protocolVersion: 5 as const };
  const pipeline = await local.pipeline({
    operators: [
      { name: 'in', source: { mqtt: { ...connection, topics: ['press/+/temp', 'oven/#'] } } },
      { name: 'tag', function: { code: 'export default ({ subject, lineid }) => ({ subject, line: lineid });' } },
      {
        name: 'out',
        sink: {
          mqtt: { ...connection, topic: 'lines/{data.line}', userProperties: { from: '{data.subject}' }, maxRate: 2 },
        },
      },
    ],
    streams: chain('in', 'tag', 'out'),
  });
  const client = await broker.client({ protocolVersion: 5 });
  const received = [];
  client.on('message', (topic, _, { properties }) => received.push(`${topic} ${properties.userProperties.from}`));
  await client.subscribeAsync('lines/#', { qos: 1 });
  await until('the subscription', () => pipeline.pod('in').output.includes('subscribed'));
  const metric = async (name) => (await pipeline.pod('in').metrics()).get(`headwater_operator_${name}`);

  for (const [line, topic] of ['press/1/temp', 'oven/2'].entries())
    await client.publishAsync(topic, '1', { qos: 1, properties: { userProperties: { 'Line-ID': String(line) } } });
  await until('the messages', () => received.length === 2);
  expect(received).toEqual(['lines/0 press/1/temp', 'lines/1 oven/2']);
  expect([await metric('broker_connected'), await metric('broker_failures_total')]).toEqual([1, 0]);

  await broker.halt();
  await until('the failure', async () => (await metric('broker_failures_total')) > 0);
  expect(await metric('broker_connected')).toBe(0);
  await broker.resume();
  await until('the loss', async () => (await metric('losses_total{unit="sessions",cause="brokerForgot"}')) === 1);
});
