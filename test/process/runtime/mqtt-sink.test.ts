import { expect } from '@jest/globals';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventOf, PUBLISH, testMqtt } from '../../support/mqtt.ts';
import { expectCounting, until } from '../../support/pipeline.ts';

const numbered = (count) => Array.from({ length: count }, (_, seq) => eventOf(seq));
const large = (bytes) => eventOf('x'.repeat(bytes));
const distinct = (received) => [...new Set(received.map(({ data }) => data))];
const untilCount = (received, count) => until(`${count} messages`, () => distinct(received).length >= count);

/** As AWS IoT does: publishes over a rate are discarded, and the connection is kept. */
function rateLimit(perSecond) {
  const limit = { discarded: 0, passedMs: [] };
  limit.judge = ({ type }) => {
    if (type !== PUBLISH) return true;
    const isOver = performance.now() - (limit.passedMs.at(-perSecond) ?? -Infinity) < 1000;
    if (isOver) limit.discarded++;
    else limit.passedMs.push(performance.now());
    return !isOver;
  };
  return limit;
}

testMqtt(
  'a broker that hangs up on every message blocks the sink with a cause, is asked less and less, and fails none',
  async (rig) => {
    await rig.start();
    const received = await rig.subscriber();
    const hangUpsMs = [];
    let isBroken = true;
    const url = await rig.proxy(
      ({ type, hangUp }) => type !== PUBLISH || !isBroken || (hangUpsMs.push(performance.now()), hangUp()),
    );
    const sink = rig.sink({ url });
    const sent = sink.send(numbered(10));

    expect(await until('the sink to be blocked', () => sink.meter.blockedBy)).toMatch(
      /hung up with no reason.*broker's log/,
    );
    isBroken = false;
    expect(hangUpsMs.length).toBeLessThan(10);
    expect(hangUpsMs.at(-1) - hangUpsMs.at(-2)).toBeGreaterThan(2500);
    expect((await sent).tally).toMatchObject({ passed: 10, failed: 0 });
    await untilCount(received, 10);
    expectCounting(distinct(received));
  },
  ['3.1.1'],
);

testMqtt(
  'a burst that a broker partly discards times out, is sent again more slowly, and arrives whole',
  async (rig) => {
    await rig.start();
    const received = await rig.subscriber();
    const sink = rig.sink({ url: await rig.proxy(rateLimit(100).judge), timeout: '1s' });

    expect((await sink.send(numbered(250))).tally).toMatchObject({ passed: 250, failed: 0 });
    await untilCount(received, 250);
    expect(sink.errors[0]).toMatch(/no acknowledgement within the timeout of 1s.*set maxRate/);
    expect(sink.meter.connections.failed).toBeLessThanOrEqual(2);
  },
);

testMqtt("under maxRate, a broker's limit is never met", async (rig) => {
  await rig.start();
  const [received, limit] = [await rig.subscriber(), rateLimit(100)];
  const sink = rig.sink({ url: await rig.proxy(limit.judge), maxRate: 70 });

  await sink.send(numbered(141));
  await untilCount(received, 141);
  expectCounting(received.map(({ data }) => data));
  expect([limit.discarded, sink.errors]).toEqual([0, []]);
});

testMqtt('no more than maxInFlight messages await an acknowledgement', async (rig) => {
  await rig.start();
  let publishes = 0;
  const url = await rig.proxy(({ type }) => type !== PUBLISH || void publishes++);
  const sink = rig.sink({ url, maxInFlight: 3, timeout: '200ms' });
  let atTimeout;
  const block = sink.meter.block.bind(sink.meter);
  sink.meter.block = (cause) => ((atTimeout ??= publishes), block(cause));

  void sink.send(numbered(50));
  expect(await until('the timeout', () => atTimeout)).toBe(3);
});

testMqtt(
  'a message that is never acknowledged fails once others have been',
  async (rig) => {
    await rig.start();
    const url = await rig.proxy(({ packet }) => !packet.includes('ignored'));
    const sink = rig.sink({ url, topic: '{subject}', timeout: '200ms', maxInFlight: 1 });

    const { tally, failure } = await sink.send([eventOf(0, { subject: 'ignored' }), eventOf(1, { subject: 'fine' })]);
    expect(tally).toMatchObject({ passed: 1, failed: 1 });
    expect(failure.message).toMatch(/takes other messages, but .*no acknowledgement.* to ignored/);
  },
  ['3.1.1'],
);

testMqtt('messages over max_packet_size fail with their size, and the rest arrive in order', async (rig) => {
  await rig.start(['max_packet_size 500']);
  const received = await rig.subscriber();
  const sink = rig.sink();

  const { tally, failure } = await sink.send([
    eventOf(0),
    large(1000),
    large(2000),
    eventOf(1),
    eventOf(2),
    large(1000),
    eventOf(3),
  ]);
  expect(tally).toMatchObject({ passed: 4, failed: 3 });
  expect(failure.message).toMatch(/a message of 101\d bytes/);
  await untilCount(received, 4);
  expectCounting(distinct(received));
});

testMqtt(
  'a message that just fits max_packet_size is sent, with its properties',
  async (rig) => {
    await rig.start(['max_packet_size 500']);
    const sink = rig.sink({ userProperties: { a: 'b' } });
    // 3 bytes of fixed header, 5 of topic, 2 of id, 8 of properties, and 2 quotes.
    expect((await sink.send([large(480), large(481)])).tally).toMatchObject({ passed: 1, failed: 1 });
    expect(sink.meter.connections.failed).toBe(0);
  },
  [5],
);

testMqtt(
  'a message over message_size_limit fails, though Mosquitto refuses it with a malformed answer',
  async (rig) => {
    await rig.start(['message_size_limit 500']);
    const sink = rig.sink({ maxInFlight: 1 });

    const { tally, failure } = await sink.send([large(1000), eventOf(0)]);
    expect(tally).toMatchObject({ passed: 1, failed: 1 });
    expect(failure.message).toMatch(/a message of 101\d bytes to out; .*limits on size/);
  },
  [5],
);

testMqtt('a message over memory_limit is named while it waits, and fails once a later one is taken', async (rig) => {
  await rig.start(['memory_limit 500000']);
  const sink = rig.sink();

  const first = sink.send([large(900_000)]);
  await sink.untilError(/on a message of 9000\d\d bytes to out; .*The event fails once/);
  expect((await sink.send([eventOf(0)])).tally.passed).toBe(1);
  expect((await first).tally.failed).toBe(1);
});

testMqtt('a topic with more levels than Mosquitto allows fails alone', async (rig) => {
  await rig.start();
  const sink = rig.sink({ topic: '{subject}' });

  const { tally } = await sink.send([eventOf(0, { subject: `${'a/'.repeat(250)}a` }), eventOf(1, { subject: 'a' })]);
  expect(tally).toMatchObject({ passed: 1, failed: 1 });
});

for (const [setting, fields, wayOut] of [
  ['max_qos 0', {}, /only QoS 0.*set qos to 0/],
  ['retain_available false', { retain: true }, /retains no messages.*set retain to false/],
]) {
  testMqtt(`under ${setting} the sink names the way out, and sends all once the broker allows it`, async (rig) => {
    const broker = await rig.start([setting]);
    const sink = rig.sink(fields);
    const sent = sink.send(numbered(5));
    await sink.untilError(rig.isVersion5 ? wayOut : /hung up.*limits on size, topics, qos and retain/);

    await broker.halt();
    writeFileSync(join(broker.folder, 'mosquitto.conf'), `listener ${broker.port} 127.0.0.1\nallow_anonymous true\n`);
    await broker.resume();
    expect((await sent).tally).toMatchObject({ passed: 5, failed: 0 });
  });
}

testMqtt('max_inflight_messages and max_inflight_bytes cost no message and no connection', async (rig) => {
  await rig.start(['max_inflight_messages 1', 'max_inflight_bytes 100']);
  const received = await rig.subscriber();
  const sink = rig.sink();

  await sink.send(numbered(100));
  await untilCount(received, 100);
  expectCounting(received.map(({ data }) => data));
  expect(sink.errors).toEqual([]);
});

testMqtt('a keepAlive over max_keepalive is lowered, or named as the way out', async (rig) => {
  await rig.start(['max_keepalive 5']);
  if (!rig.isVersion5) await rig.sink({ clientId: 'other' }).untilError(/Identifier rejected; .*keepAlive/);
  const sink = rig.sink(rig.isVersion5 ? {} : { keepAlive: '5s' });
  expect((await sink.send(numbered(1))).tally.passed).toBe(1);
});

testMqtt('a broker at max_connections is named, and used once it has room', async (rig) => {
  const broker = await rig.start(['max_connections 1']);
  const other = await until('room', () => broker.client({ reconnectPeriod: 0 }));
  const sink = rig.sink();
  const sent = sink.send(numbered(1));

  await sink.untilError(/limit on connections/);
  await other.endAsync();
  expect((await sent).tally.passed).toBe(1);
});

testMqtt('a refused client is told to check its credentials', async (rig) => {
  await rig.start(['allow_anonymous false']);
  expect(await rig.sink().untilError(/Not authorized/)).toContain('secretRef');
});

testMqtt('placeholders are filled, and no value but the subject adds a level or a wildcard', async (rig) => {
  await rig.start();
  const received = await rig.subscriber();
  const sink = rig.sink({ topic: '{data.site}/{type}/{subject}' });

  const { tally, failure } = await sink.send([
    eventOf({ site: 'Küche' }, { subject: 'a/b' }),
    eventOf({ site: '$SYS/+/#\n%' }, { subject: 'a', type: 'x/y' }),
    eventOf({}, { subject: 'a' }),
  ]);
  await until('the messages', () => received.length === 2);
  expect(received.map(({ topic }) => topic)).toEqual(['Küche/reading/a/b', '%24SYS%2F%2B%2F%23%0A%25/x%2Fy/a']);
  expect([tally.failed, failure.message]).toEqual([1, '{data.site} cannot be filled: the data has no such field']);
});

testMqtt(
  'extension attributes and userProperties go out as user properties',
  async (rig) => {
    await rig.start();
    const received = await rig.subscriber();
    const sink = rig.sink({ userProperties: { 'Event-Id': '{id}', site: '{data.site}' } });

    await sink.send([
      eventOf({ site: 'a/b\n' }, { attributes: { line: 7, site: 'old', datacontenttype: 'text/json' } }),
    ]);
    await untilCount(received, 1);
    expect({ ...received[0].properties }).toEqual({ line: '7', 'Event-Id': 'id', site: 'a/b%0A' });
  },
  [5],
);
