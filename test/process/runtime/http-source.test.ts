import { expect, test } from '@jest/globals';
import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { brotliCompressSync, deflateSync, gzipSync } from 'node:zlib';
import { CloudEvent, emitterFor, HTTP, httpTransport, Mode } from 'cloudevents';
import { tool } from '../../../lab/tools/toolchain.ts';
import { BATCH, chain, until, useLoopback } from '../../support/pipeline.ts';

const local = useLoopback();
const MIB = 2 ** 20;
const NDJSON = { 'content-type': 'application/x-ndjson' };

/** A source and a sink, with a function between them if there is `code`, on the Node that pods run. */
async function start({ http = {}, mode = 'Structured', code = '', credentials = {} } = {}) {
  const out = await local.collector();
  const operators = [
    { name: 'in', source: { http } },
    ...(code ? [{ name: 'f', function: { code } }] : []),
    { name: 'out', sink: { http: { url: out.url, mode } } },
  ];
  const streams = chain(...operators.map(({ name }) => name));
  const pipeline = await local.pipeline({ operators, streams }, { in: { credentials } }, await tool('node24'));
  const pod = pipeline.pod('in');
  const send = async (body, headers = {}, { path = '/', method = 'POST' } = {}) => {
    const answer = await fetch(pod.url('ingest', path), { method, headers, body });
    return { status: answer.status, text: await answer.text(), headers: Object.fromEntries(answer.headers) };
  };
  const open = (headers) => {
    const upload = request(pod.url('ingest'), { method: 'POST', headers, agent: false }).on('error', () => undefined);
    local.defer(() => upload.destroy());
    return upload;
  };
  return { out, pipeline, pod, send, open };
}

const ATTRIBUTES = { source: '/plant', type: 'reading', subject: 'Küche 100%', time: '2025-01-31T12:00:00.123Z' };
const SDK_EVENTS = [
  { datacontenttype: 'application/json', data: { unit: '°C' }, dataschema: 'https://example.org/a', room: 'Büro' },
  { datacontenttype: 'text/plain', data: '20 °C' },
  { datacontenttype: 'image/png', data: Buffer.of(0, 255, 1) },
].map((fields, id) => new CloudEvent({ ...ATTRIBUTES, id: String(id), ...fields }));

test("the CloudEvents SDK's events arrive as it made them, in every mode, and it reads them back", async () => {
  const { out, pod, send } = await start();
  for (const event of SDK_EVENTS) {
    const { body, headers } = HTTP.binary(event);
    await send(body, headers);
  }
  for (const mode of [Mode.BINARY, Mode.STRUCTURED]) {
    for (const event of SDK_EVENTS) await emitterFor(httpTransport(pod.url('ingest')), { mode })(event);
  }
  await send(JSON.stringify(SDK_EVENTS), BATCH);
  await out.untilEvents(12);

  const sent = JSON.parse(JSON.stringify(SDK_EVENTS));
  expect(out.events).toEqual([...sent, ...sent, ...sent, ...sent]);
  const [{ headers, body }] = out.requests;
  expect(HTTP.toEvent({ headers, body: String(body) })).toMatchObject(sent[0]);
});

test('a function passes long numbers on, and a payload that only looks like JSON is warned of', async () => {
  const { out, pipeline, pod, send } = await start({ code: 'export default ({ data }) => ({ ...data, ok: true })' });
  await send(Buffer.from('{"origin":1700000000123456789}'));
  await send(Buffer.from('{"celsius":20}\0'));
  await out.untilEvents(2);

  expect(String(out.requests[0].body)).toContain('"data":{"origin":1700000000123456789,"ok":true}');
  expect((await until('a warning', () => pod.report.lastError)).message).toMatch(/looks like JSON.*a string.*NUL/);
  expect((await pod.metrics()).get('headwater_operator_warnings_total{kind="NotJson"}')).toBe(1);
  expect((await until('a warning', () => pipeline.pod('f').report.lastError)).message).toMatch(/spread its data/);
});

test('a payload from MQTT that only looks like JSON is warned of, with its topic', async () => {
  const [broker, out] = [await local.broker(), await local.collector()];
  const operators = [
    { name: 'in', source: { mqtt: { url: broker.url, topic: 'oven/+' } } },
    { name: 'out', sink: out.sink },
  ];
  const pod = (await local.pipeline({ operators, streams: chain('in', 'out') })).pod('in');
  await until('the subscription', () => pod.output.includes('subscribed'));
  await (await broker.client()).publishAsync('oven/1', Buffer.from('{"unit":"°C"}', 'latin1'), { qos: 1 });
  await out.untilEvents(1);

  await until('the warning', () =>
    /on oven\/1 looks like JSON.*a Buffer.*not UTF-8/.test(pod.report.lastError?.message),
  );
  expect(out.events).toMatchObject([{ data_base64: btoa('{"unit":"°C"}') }]);
});

test('charsets, NDJSON and compression are read, with the limits applied after inflating', async () => {
  const { out, pod, send } = await start();
  const coded = (coding: string, body) => send(body, { ...NDJSON, 'content-encoding': coding });
  const taken = [
    await send(Buffer.of(0x80, 0xb0), { 'content-type': 'text/plain; charset=windows-1252' }),
    await coded('GZIP', Buffer.concat([gzipSync('1\n'), gzipSync('2\n')])),
    await coded('deflate, br', brotliCompressSync(deflateSync('3'))),
  ];
  const refused = [
    await coded('gzip', gzipSync(Buffer.alloc(16 * MIB + 1, '\n'))),
    await coded('gzip', gzipSync(`0\n"${'x'.repeat(MIB)}"`)),
    await coded('gzip', gzipSync('0\n0\n').subarray(0, -4)),
    await coded('zstd', '0'),
    await send('0', { 'content-type': 'text/plain; charset=klingon' }),
    await send('['.repeat(200_000) + ']'.repeat(200_000), { 'content-type': 'application/json' }),
  ];
  await send('4', NDJSON);
  await out.untilEvents(5);

  expect(taken.map(({ status }) => status)).toEqual([202, 202, 202]);
  expect(refused.map(({ status, text }) => `${status} ${text}`)).toEqual(
    [/^413 the inflated body/, /^413 line 2/, /^400 .*gzip/, /^415 .*zstd/, /^415 .*klingon/, /^400 .*512 levels/].map(
      (pattern) => expect.stringMatching(pattern),
    ),
  );
  expect(refused.map(({ headers }) => headers['accept-encoding']).filter(Boolean)).toEqual(['gzip, deflate, br']);
  expect(out.data).toEqual(['€°', 1, 2, 3, 4]);
  expect((await pod.metrics()).get('headwater_operator_warnings_total{kind="RequestRefused"}')).toBe(6);
});

test('a webhook shakes hands with no token, and sends it in the header or the query, to any pod', async () => {
  const credentials = { token: 'a+b/c=' };
  const { out, pipeline, send, open } = await start({
    http: { path: '/küche', secretRef: { name: 'hook' } },
    credentials,
  });
  const shake = (headers) => send(undefined, headers, { path: '/küche', method: 'OPTIONS' });
  const post = async (query: string) => (await send('1', NDJSON, { path: `/küche${query}` })).status;

  expect(await shake({ 'webhook-request-origin': 'events.example.org', 'webhook-request-rate': '120' })).toMatchObject({
    status: 200,
    headers: { allow: 'OPTIONS, POST', 'webhook-allowed-origin': 'events.example.org', 'webhook-allowed-rate': '*' },
  });
  expect((await shake({})).headers).not.toHaveProperty('webhook-allowed-origin');
  expect([await post(''), await post('?access_token=no'), await post('?p=q&access_token=a%2Bb/c=')]).toEqual([
    401, 401, 202,
  ]);

  const refused = open({ expect: '100-continue', 'content-length': 1 });
  expect(await Promise.race([once(refused, 'continue'), once(refused, 'response')])).toMatchObject([
    { statusCode: 404 },
  ]);

  const next = pipeline.add('in', { credentials });
  const body = gzipSync('2');
  const headers = { ...NDJSON, 'content-encoding': 'gzip' };
  const url = next.url('ingest', '/küche?access_token=a+b/c=');
  await until('the new pod to take it', async () => (await fetch(url, { method: 'POST', headers, body })).ok);
  await out.untilEvents(2);
  expect(out.data).toEqual([1, 2]);
});

test('stalled uploads, sized or chunked, give way to other senders, and a chunked body has the same limit', async () => {
  const { out, send, open } = await start();
  const statuses = [];
  for (const headers of [{}, {}, {}, ...Array(3).fill({ 'content-length': 12 * MIB })]) {
    const upload = open({ ...NDJSON, connection: 'keep-alive', ...headers });
    upload.on('response', ({ statusCode }) => statuses.push(statusCode));
    await new Promise((resolve) => upload.write(Buffer.alloc(12 * MIB - 1, ' '), resolve));
  }
  await until('all but two to be refused', () => statuses.length === 4);

  expect(statuses).toEqual([503, 503, 503, 503]);
  expect((await send('1', NDJSON)).status).toBe(202);
  expect((await send(`2${' '.repeat(12 * MIB)}`, NDJSON)).status).toBe(202);

  const endless = open({ ...NDJSON, connection: 'keep-alive' });
  endless.write(Buffer.alloc(16 * MIB + 1, ' '));
  const [answer] = await once(endless, 'response');
  expect([answer.statusCode, await text(answer)]).toEqual([413, 'the body is over the limit of 16777216 bytes\n']);
  await out.untilEvents(2);
  expect(out.data).toEqual([1, 2]);
});
