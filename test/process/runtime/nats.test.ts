import { expect, test } from '@jest/globals';
import { headers, jwtAuthenticator } from '@nats-io/transport-node';
import { cpSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { run } from '../../../lab/system/run.ts';
import { ROOT } from '../../../scripts/paths.ts';
import { NatsSink, NatsSource } from '../../../src/api/connectors/nats.ts';
import * as connector from '../../../src/runtime/connectors/nats.connector.ts';
import { startNats } from '../../support/nats.ts';
import { chain, expectCounting, until } from '../../support/pipeline.ts';
import {
  certificateIn,
  environmentOf,
  jsonEvent,
  listen,
  range,
  Scope,
  untilError,
  write,
} from '../../support/servers.ts';

function read(scope: Scope, url: string, fields = {}, { state = undefined, secret = {} } = {}) {
  const environment = environmentOf(secret);
  const source = connector.source(NatsSource.parse({ url, stream: 'in', ...fields }), environment);
  return Object.assign(listen(scope, source, state), { losses: environment.losses });
}

function publisher(scope: Scope, url: string, fields = {}, secret = {}) {
  const sink = connector.sink(NatsSink.parse({ url, subject: 'in.a', ...fields }), environmentOf(secret));
  scope.defer(() => sink.close());
  return (...events) => write(sink, events);
}

/** Each test has a server of its own, with the stream `in`. */
function testNats(name: string, body, stream = {}) {
  test.concurrent(name, () =>
    Scope.of(async (scope) => {
      const nats = await startNats(scope);
      await nats.addStream('in', stream);
      await body(scope, nats);
    })(),
  );
}

const numbered = (numbers: number[]) => numbers.map((number) => jsonEvent(`${number}`, `${number}`));
const untilAcknowledged = (nats) =>
  until('every acknowledgement', async () => {
    const [{ num_ack_pending: unacknowledged, num_pending: unread }] = await nats.consumers('in');
    return unacknowledged + unread === 0;
  });

testNats('events cross a stream once each and in order, through a restart, moves and kills', async (scope, nats) => {
  const collector = await scope.collector();
  const pipeline = await scope.pipeline({
    operators: [
      { name: 'make', source: { generator: { rate: 100 } } },
      { name: 'put', sink: { nats: { url: nats.url, subject: 'in.{subject}' } } },
      { name: 'get', source: { nats: { url: nats.url, stream: 'in' } } },
      { name: 'out', sink: collector.sink },
    ],
    streams: [...chain('make', 'put'), ...chain('get', 'out')],
  });
  const untilMore = () => collector.untilEvents(collector.events.length + 100);
  await untilMore();

  await nats.halt();
  for (const name of ['put', 'get']) await untilError(pipeline.pod(name), /refused.*that the server is up/);
  await nats.resume();
  await untilMore();
  await Promise.all([pipeline.move('put'), pipeline.move('get', { renamedTo: 'fetch' })]);
  await untilMore();
  for (const name of ['put', 'get']) {
    await pipeline.pod(name).end('SIGKILL');
    pipeline.pod(name).start();
  }
  await collector.untilEvents((await nats.api('STREAM.INFO.in')).state.messages + 100);

  expectCounting(collector.data.map(({ seq }) => seq));
  expect(await nats.consumers('in')).toHaveLength(1);
  expect(
    pipeline.allPods.flatMap(({ crashes, report }) => [...(crashes ? ['crash'] : []), ...(report?.losses ?? [])]),
  ).toEqual([]);
});

testNats(
  'a blocked source holds a bounded number, acknowledges none, and is sent nothing twice',
  async (scope, nats) => {
    const source = read(scope, nats.url);
    source.setRoom(false);
    await nats.publish('in.a', range(0, 2500));
    const { config } = await until('deliveries', async () =>
      (await nats.consumers('in')).find((one) => one.num_ack_pending > 0),
    );
    // The server removes this idle consumer some time after `ack_wait` has passed.
    await nats.api('CONSUMER.DURABLE.CREATE.in.clock', {
      stream_name: 'in',
      config: { durable_name: 'clock', ack_policy: 'explicit', inactive_threshold: config.ack_wait * 1.3 },
    });
    await until('ack_wait to pass', async () => (await nats.consumers('in')).length === 1);

    const [blocked] = await nats.consumers('in');
    expect(blocked).toMatchObject({ ack_floor: { consumer_seq: 0 }, num_redelivered: 0 });
    expect(blocked.delivered.consumer_seq).toBeLessThanOrEqual(1000);
    source.setRoom(true);
    await untilAcknowledged(nats);
    expectCounting(source.data(), 2500);
  },
);

testNats('what was under way to a dead pod is taken before what came later', async (scope, nats) => {
  await nats.publish('in.a', range(0, 10));
  const first = read(scope, nats.url, { consumer: 'c' });
  await first.untilTaken(10);
  await first.close();
  await nats.publish('in.a', range(10, 30));
  for (let count = 0; count < 5; count++)
    await nats.client.request('$JS.API.CONSUMER.MSG.NEXT.in.c', '1', { timeout: 20_000, noMux: true });

  const second = read(scope, nats.url, { consumer: 'c' }, first);
  await untilAcknowledged(nats);
  expect(second.data()).toEqual(range(10, 30));
});

testNats('a link that drops everything for a while costs nothing', async (scope, nats) => {
  const link = await scope.link(nats.port);
  const url = `nats://127.0.0.1:${link.port}`;
  const [source, publish] = [read(scope, url), publisher(scope, url, { timeout: '1s' })];
  await until('the write', () => publish(...numbered([0])));
  await source.untilTaken(1);

  link.isCut = true;
  await nats.publish('in.a', range(1, 10));
  await expect(publish(...numbered([10]))).rejects.toThrow(/timeout.*network/);
  link.isCut = false;
  await until('the write', () => publish(...numbered([10])));
  await source.untilTaken(11);
  expectCounting(source.data(), 11);
});

for (const [subject, cause] of [
  [undefined, 'retention'],
  ['in.a', 'retentionUnfiltered'],
]) {
  testNats(
    `messages that were removed unread are counted as ${cause}`,
    async (scope, nats) => {
      await nats.publish('in.a', range(0, 20));
      const first = read(scope, nats.url, { subject });
      await first.untilTaken(10);
      await first.close();
      await nats.publish('in.a', range(20, 45));

      const second = read(scope, nats.url, { subject }, first);
      await second.untilTaken(10);
      expect([first.losses, second.losses]).toEqual([[], [{ unit: 'messages', cause, count: 15 }]]);
      expect(second.data()).toEqual(range(35, 45));
    },
    { max_msgs: 10 },
  );
}

testNats('a stream that is made anew is read from its start, under new ids', async (scope, nats) => {
  await nats.publish('in.a', range(0, 3));
  const source = read(scope, nats.url);
  await source.untilTaken(3);
  await nats.api('STREAM.DELETE.in');
  await source.untilCause(/no such stream; create it/);
  await nats.addStream('in');
  await nats.publish('in.a', range(3, 8));

  await source.untilTaken(8);
  expectCounting(source.data(), 8);
  expect(new Set(source.taken.map(({ id }) => id)).size).toBe(8);
  expect(source.losses).toEqual([{ unit: 'sessions', cause: 'logReset', count: 1 }]);
});

testNats('after the server has lost its last writes, new messages under old numbers are taken', async (scope, nats) => {
  const [data, backup] = [join(nats.folder, 'data'), join(nats.folder, 'backup')];
  await nats.publish('in.a', range(0, 3));
  await nats.halt();
  cpSync(data, backup, { recursive: true });
  await nats.resume();
  await nats.publish('in.a', range(3, 6));
  const first = read(scope, nats.url);
  await first.untilTaken(6);
  await first.close();
  await nats.halt();
  rmSync(data, { recursive: true });
  cpSync(backup, data, { recursive: true });
  await nats.resume();
  await nats.publish('in.a', range(6, 12));

  const second = read(scope, nats.url, {}, first);
  await second.untilTaken(6);
  expect(second.data()).toEqual(range(6, 12));
});

testNats(
  'Latest skips only what came before the first start; a deleted consumer and an edited subject keep the place',
  async (scope, nats) => {
    await nats.publish('in.a', ['old']);
    const fields = { consumer: 'c', startFrom: 'Latest', subject: 'in.a' };
    const first = read(scope, nats.url, fields);
    await first.untilConnected();
    await first.close();
    await nats.api('CONSUMER.DELETE.in.c');
    await nats.publish('in.b', ['other']);
    await nats.publish('in.a', [0]);
    const second = read(scope, nats.url, fields, first);
    await second.untilTaken(1);
    await second.close();

    const third = read(scope, nats.url, { ...fields, subject: 'in.*' }, first);
    await third.untilConnected();
    await nats.publish('in.b', [1]);
    await third.untilTaken(1);
    expect([...second.data(), ...third.data()]).toEqual([0, 1]);
  },
);

testNats("another's consumer is used as it is, unless it could lose messages", async (scope, nats) => {
  const add = (name, fields) =>
    nats.api(`CONSUMER.DURABLE.CREATE.in.${name}`, {
      stream_name: 'in',
      config: { durable_name: name, ack_policy: 'explicit', ...fields },
    });
  await Promise.all([add('fit', { filter_subject: 'in.a' }), add('hasty', { max_deliver: 3 })]);
  for (const [number, subject] of ['in.a', 'in.b', 'in.a'].entries()) await nats.publish(subject, [number]);

  await read(scope, nats.url, { consumer: 'hasty' }).untilCause(/no max_deliver; delete it/);
  await read(scope, nats.url, { consumer: 'fit', subject: 'in.b' }).untilCause(/does not have the filter in.b/);
  const source = read(scope, nats.url, { consumer: 'fit' });
  await source.untilTaken(2);
  expect([source.data(), source.losses]).toEqual([[0, 2], []]);
});

test.concurrent.each(['$JS.API.CONSUMER.MSG.NEXT.>', '$JS.ACK.>'])('a source that may not use %s says so', (denied) =>
  Scope.of(async (scope) => {
    const user = `{ user: press, password: sesame, permissions: { publish: { deny: "${denied}" } } }`;
    const config = `authorization { users: [${user}, { user: test, password: test }] }`;
    const nats = await startNats(scope, async () => ({ config, options: { user: 'test', pass: 'test' } }));
    await nats.addStream('in');
    await nats.publish('in.a', [0]);

    const source = read(scope, nats.url, {}, { secret: { username: 'press', password: 'sesame' } });
    await source.untilCause(/Permissions Violation.*allow the user that subject/);
    expect(source.isConnected).toBe(false);
  })(),
);

testNats(
  'a work queue is emptied',
  async (scope, nats) => {
    await nats.publish('in.a', range(0, 5));
    const source = read(scope, nats.url);

    await until('an empty stream', async () => (await nats.api('STREAM.INFO.in')).state.messages === 0);
    expect([source.data(), source.losses]).toEqual([range(0, 5), []]);
  },
  { retention: 'workqueue' },
);

testNats('an event comes back whole in either mode, and bare data gets what the server knows', async (scope, nats) => {
  const attributes = { datacontenttype: 'application/json', line: '3' };
  const event = jsonEvent('ü 1', '{"n":12345678901234567890}', { subject: 'a\r\nb: 100%', attributes });
  for (const mode of ['Binary', 'Structured', 'Data'])
    await publisher(scope, nats.url, { mode, subject: `in.${mode}` })(event);
  const broken = headers();
  broken.set('Content-Type', 'application/json');
  await nats.request('in.broken', '{', { headers: broken });
  await nats.request('in.text', 'warm');

  const source = read(scope, nats.url);
  await source.untilTaken(4);
  const whole = { ...event, payload: expect.objectContaining(event.payload) };
  expect(source.taken.slice(0, 2)).toEqual([whole, whole]);
  expect(source.taken.slice(2)).toMatchObject([
    { id: expect.stringMatching(/^in-3-\d{13}$/), subject: 'in.Data', payload: event.payload },
    { subject: 'in.text', payload: { format: 'Text', data: 'warm' } },
  ]);
  expect(source.refused).toMatchObject([{ subject: 'in.broken', why: expect.stringMatching(/not JSON/) }]);
});

testNats(
  'a message that is too large or has no subject fails alone, and a repeat is dropped',
  async (scope, nats) => {
    const publish = publisher(scope, nats.url, { subject: '{data.to}' });
    const to = (id, subject, bytes = 0) => jsonEvent(id, JSON.stringify({ to: subject, pad: 'x'.repeat(bytes) }));
    const bad = [
      to('stream', 'in.a', 5000),
      to('server', 'in.a', 2 ** 20 - 30),
      to('space', 'in.a b'),
      to('star', 'in.*'),
      to('api', '$SYS.x'),
      to('none'),
    ];
    const events = [to('first', 'in.a'), ...bad, to('last', 'in.b')];

    expect(Object.keys(await publish(...events))).toEqual(bad.map(({ id }) => id));
    await publish(...events);
    expect((await nats.api('STREAM.INFO.in')).state.messages).toBe(2);
    await expect(publish(to('lost', 'out.a'))).rejects.toThrow(/no stream takes the subject out.a; create one/);
  },
  { max_msg_size: 4096 },
);

testNats(
  'a full stream is waited for',
  async (scope, nats) => {
    const [publish, events] = [publisher(scope, nats.url), numbered(range(0, 5))];

    await expect(publish(...events)).rejects.toThrow(/maximum messages exceeded.*limits/);
    await nats.api('STREAM.UPDATE.in', { name: 'in', subjects: ['in.>'] });
    expect(await publish(...events)).toEqual({});
    const source = read(scope, nats.url);
    await source.untilTaken(5);
    expectCounting(source.data(), 5);
  },
  { max_msgs: 2, discard: 'new' },
);

test.concurrent('a message over the limit of an event fails alone at the source', () =>
  Scope.of(async (scope) => {
    const nats = await startNats(scope, async () => ({ config: 'max_payload: 4MB', options: {} }));
    await nats.addStream('in');
    await nats.publish('in.a', [0, 'x'.repeat(3 * 2 ** 20), 1]);

    const source = read(scope, nats.url);
    await source.untilTaken(2);
    expect(source.refused).toMatchObject([
      { id: expect.stringMatching(/^in-2-/), why: expect.stringMatching(/over the limit/) },
    ]);
  })(),
);

const newKeys = async () => JSON.parse(await run([process.execPath, join(ROOT, 'test/support/nats-keys.js')]));

const LOGINS = {
  password: () => ({
    config: 'authorization { user: press, password: sesame }',
    options: { user: 'press', pass: 'sesame' },
    secret: { username: 'press', password: 'sesame' },
  }),
  token: () => ({
    config: 'authorization { token: sesame }',
    options: { token: 'sesame' },
    secret: { token: 'sesame' },
  }),
  async nkey() {
    const { publicKey, seed } = await newKeys();
    const config = `authorization { users: [{ nkey: ${publicKey} }, { user: test, password: test }] }`;
    return { config, options: { user: 'test', pass: 'test' }, secret: { nkey: `${seed}\n` } };
  },
  async creds() {
    const { config, bearer, creds } = await newKeys();
    return { config, options: { authenticator: jwtAuthenticator(bearer) }, secret: { creds } };
  },
  async certificate(folder) {
    const { cert, key, secret } = await certificateIn(folder);
    const tls = { ca: secret['ca.crt'], cert: secret['tls.crt'], key: secret['tls.key'], servername: 'localhost' };
    return {
      config: `tls { cert_file: "${cert}", key_file: "${key}", ca_file: "${cert}", verify: true }`,
      options: { tls },
      secret,
    };
  },
};

test.concurrent.each(Object.keys(LOGINS))('both ends log in by a %s, and wait without it', (kind) =>
  Scope.of(async (scope) => {
    let secret;
    const nats = await startNats(scope, async (folder) => ({ secret } = await LOGINS[kind](folder)));
    await nats.addStream('in');
    const down = await startNats(scope);
    await down.halt();
    const url = `nats://127.0.0.1:${down.port}, nats://localhost:${nats.port}`;

    await expect(publisher(scope, url)(...numbered([0]))).rejects.toThrow(/check the Secret's|start url with tls/);
    if (kind === 'certificate')
      await expect(publisher(scope, nats.url, {}, secret)(...numbered([0]))).rejects.toThrow(/altnames/);
    await nats.publish('in.asked', [1]);
    const operators = [
      { name: 'get', source: { nats: { url, stream: 'in', subject: 'in.asked' } } },
      { name: 'put', sink: { nats: { url, subject: 'in.answered' } } },
    ];
    const options = { credentials: secret };
    await scope.pipeline({ operators, streams: chain('get', 'put') }, { get: options, put: options });
    const { message } = await until('the answer', () => nats.api('STREAM.MSG.GET.in', { seq: 2 }));
    expect([message.subject, atob(message.data)]).toEqual(['in.answered', '1']);
  })(),
);
