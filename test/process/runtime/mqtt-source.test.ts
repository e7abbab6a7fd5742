import { expect } from '@jest/globals';
import { eventOf, SUBSCRIBE, testMqtt } from '../../support/mqtt.ts';
import { expectCounting, until } from '../../support/pipeline.ts';

const PINGREQ = 12;

async function publish(client, topic, numbers, options = {}) {
  for (const number of numbers) await client.publishAsync(topic, String(number), { qos: 1, ...options });
}

const range = (from, to) => Array.from({ length: to - from }, (_, index) => from + index);

testMqtt(
  'a broker that hangs up cleanly, again and again, blocks the source with a cause',
  async (rig) => {
    await rig.start();
    const url = await rig.proxy(({ type, hangUp }) => type !== SUBSCRIBE || hangUp());
    const { meter } = rig.source({ url, topic: 'in' });

    expect(await until('the source to be blocked', () => meter.blockedBy)).toMatch(
      /hung up with no reason; .*another client has the clientId headwater.plant.press.in$/,
    );
    expect(meter.connections.failed).toBeLessThan(10);
  },
  ['3.1.1'],
);

testMqtt('a source and a sink with one clientId tell of it, and of the session that it costs', async (rig) => {
  await rig.start();
  const source = rig.source({ topic: 'in', clientId: 'same' });
  await source.subscribed();
  const sink = rig.sink({ clientId: 'same' });

  for (const one of [source, sink])
    await one.untilError(rig.isVersion5 ? /taken over; .*own clientId/ : /another client has the clientId same/);
  await source.untilError(/has lost the session/);
});

testMqtt(
  'apps of one name in two clusters each get their own messages, and find them when applied again',
  async (rig) => {
    const client = await (await rig.start()).client();
    const start = () => ['a', 'b'].map((name) => rig.source({ topic: `${name}/#` }, { clusterId: name }));
    for (const source of start()) await source.subscribed().then(source.close);
    await publish(client, 'a/x', range(0, 50));
    await publish(client, 'b/x', range(0, 30));

    const [a, b] = start();
    await Promise.all([a.untilTaken(50), b.untilTaken(30)]);
    expectCounting(a.data(), 50);
    expectCounting(b.data(), 30);
    expect([...a.errors, ...b.errors]).toEqual([]);
  },
);

testMqtt("an earlier app's subscriptions are acknowledged, counted and reported, and not taken", async (rig) => {
  const broker = await rig.start();
  const earlier = await broker.client({ clientId: 'headwater.plant.press.in', clean: false });
  await earlier.subscribeAsync({ 'old/#': { qos: 1 }, exact: { qos: 2 } });
  await earlier.endAsync();
  const client = await broker.client();
  // More than the broker lets be in flight, so the last arrives only if these are acknowledged.
  await publish(client, 'old/x', range(0, 30));
  await publish(client, 'exact', range(0, 30), { qos: 2 });

  const source = rig.source({ topic: 'new/#' });
  await source.subscribed();
  await publish(client, 'new/x', [0]);
  await source.untilTaken(1);
  await until('the count', () => source.meter.losses[0]?.count === 60);
  expect(source.meter.losses).toEqual([{ unit: 'messages', cause: 'staleSubscription', count: 60 }]);
  expect(source.taken.map(({ subject }) => subject)).toEqual(['new/x']);
  expect(source.errors[0]).toMatch(/a message on old\/x was not taken.*set another clientId/);
});

testMqtt('a session that the broker has lost is counted once, and made again', async (rig) => {
  const broker = await rig.start();
  const source = rig.source({ topic: 'in' });
  await source.subscribed();
  expect(source.meter.losses).toEqual([]);

  await broker.halt();
  await broker.resume();
  await source.subscribed(2);
  await publish(await broker.client(), 'in', [0]);
  await source.untilTaken(1);
  expect(source.meter.losses).toEqual([{ unit: 'sessions', cause: 'brokerForgot', count: 1 }]);
  expect(source.meter.lastError.message).toMatch(/has lost the session.*persistence/);
});

testMqtt(
  'a session that outlives a restart, or is reached by another name, is no loss; one left for another clientId is',
  async (rig) => {
    const broker = await rig.start(['persistence true']);
    const first = rig.source({ topic: 'in' });
    await first.subscribed();
    await broker.halt();
    await broker.resume();
    await first.subscribed(2).then(first.close);
    const second = rig.source({ topic: 'in', url: `mqtt://localhost:${broker.port}` }, first);
    await second.subscribed().then(second.close);
    const third = rig.source({ topic: 'in', clientId: 'other' }, first);
    await third.subscribed();

    expect([first, second, third].map(({ meter }) => meter.losses.map(({ cause }) => cause))).toEqual([
      [],
      [],
      ['clientChanged'],
    ]);
  },
);

testMqtt('a blocked source keeps its connection, and blames nothing', async (rig) => {
  const client = await (await rig.start()).client();
  let pings = 0;
  const url = await rig.proxy(({ type }) => ((pings += Number(type === PINGREQ)), true));
  const source = rig.source({ url, topic: 'in', keepAlive: '2s' });
  await source.subscribed();

  source.setRoom(false);
  await publish(client, 'in', range(0, 50));
  await until('two keep-alive periods', () => pings >= 9 || source.errors.length > 0);
  expect(source.taken).toEqual([]);
  source.setRoom(true);
  await source.untilTaken(50);
  expectCounting(source.data(), 50);
  expect(source.errors).toEqual([]);
});

testMqtt(
  'a link that has gone silent is still found out',
  async (rig) => {
    await rig.start();
    const source = rig.source({
      url: await rig.proxy(({ type, mute }) => type !== PINGREQ || mute()),
      topic: 'in',
      keepAlive: '1s',
    });
    expect(await source.untilError(/./)).toMatch(/stopped answering pings/);
  },
  ['3.1.1'],
);

for (const setting of ['max_queued_messages 10', 'max_queued_bytes 30']) {
  testMqtt(`what Mosquitto drops over ${setting} is counted exactly`, async (rig) => {
    const client = await (await rig.start([setting])).client();
    const first = rig.source({ topic: 'in' });
    await first.subscribed();
    await publish(client, 'in', range(0, 5));
    await first.untilTaken(5).then(first.close);
    await publish(client, 'in', range(5, 100));

    const second = rig.source({ topic: 'in' }, first);
    await second.subscribed();
    await second.untilTaken(10);
    await publish(client, 'in', [100]);
    await until('the last message', () => second.data().includes(100));
    expect(second.meter.losses).toEqual([
      { unit: 'messages', cause: 'brokerDropped', count: 96 - second.taken.length },
    ]);
    expect(second.errors[0]).toContain('max_queued_messages');
  });
}

testMqtt('a broker that grants only QoS 0 is reported', async (rig) => {
  await rig.start(['max_qos 0']);
  expect(await rig.source({ topic: 'in' }).untilError(/./)).toMatch(/grants only QoS 0 for in.*set qos to 0/);
});

testMqtt(
  'a filter that is refused is named, and asked for again, while the others are read',
  async (rig) => {
    const client = await (await rig.start()).client();
    let isRefusing = true;
    const url = await rig.proxy(
      ({ packet, answer }) => !isRefusing || !packet.includes('secret') || answer(0x90, 3, packet[2], packet[3], 0x80),
    );
    const source = rig.source({ url, topics: ['open', 'secret'] });
    await source.untilError(/cannot subscribe to secret .*let the client headwater.plant.press.in read it/);
    isRefusing = false;
    await until('the other filter', () => publish(client, 'open', [0]).then(() => source.taken.length > 0));

    await source.subscribed();
    await publish(client, 'secret', [1]);
    await until('the message', () => source.data().includes(1));
  },
  ['3.1.1'],
);

testMqtt(
  'a request to subscribe that gets no answer is reported',
  async (rig) => {
    await rig.start();
    const source = rig.source({ url: await rig.proxy(({ type }) => type !== SUBSCRIBE), topic: 'in' });
    expect(await source.untilError(/./)).toContain('has not answered the request for in');
  },
  ['3.1.1'],
);

testMqtt(
  'several topics are taken once each, and an edit keeps what is queued and repeats no retained message',
  async (rig) => {
    const client = await (await rig.start()).client();
    await publish(client, 'press/1/temp', [0], { retain: true });
    const first = rig.source({ topics: ['press/+/temp', 'oven/#', 'oven/1'], retained: true });
    await first.subscribed();
    await publish(client, 'oven/1', [1]);
    await first.untilTaken(2).then(first.close);
    await publish(client, 'oven/2', [2]);

    const second = rig.source({ topics: ['press/+/temp', '$share/group/kiln/#'], retained: true }, first);
    await second.subscribed();
    await publish(client, 'oven/2', [-1]);
    await publish(client, 'kiln', [3]);
    await publish(client, 'press/2/temp', [4]);
    await until('the last message', () => second.data().includes(4));
    expectCounting([...first.data(), ...second.data()], 5);
    expect([...first.errors, ...second.errors]).toEqual([]);
  },
);

testMqtt("the first release's memory of a session is taken up", async (rig) => {
  const broker = await rig.start();
  const released = await broker.client({ clientId: 'headwater.plant.press.in', clean: false });
  await released.subscribeAsync('old', { qos: 1 });
  await released.endAsync();
  const client = await broker.client();
  await publish(client, 'old', [0]);

  const source = rig.source(
    { topic: 'new' },
    { memory: new Map(Object.entries({ topic: 'old', qos: '1', ids: 'name 0 0' })) },
  );
  await source.subscribed();
  await publish(client, 'old', [-1]);
  await publish(client, 'new', [1]);
  await source.untilTaken(2);
  expect([source.data(), source.errors]).toEqual([[0, 1], []]);
  expect(source.taken[0].id).toMatch(/^name\.0\.1\./);
});

testMqtt(
  'user properties become attributes, and leave a sink exactly as they came',
  async (rig) => {
    const client = await (await rig.start()).client({ protocolVersion: 5 });
    const [received, source] = [await rig.subscriber('out'), rig.source({ topic: 'in' })];
    await source.subscribed();
    const sent = [{ line: '7' }, { 'Device-ID': 'Küche', tag: ['a', 'b'], type: 'raw', 温度: '20' }];
    for (const userProperties of [...sent, { long: 'x'.repeat(5000) }])
      await publish(client, 'in', [0], { properties: { userProperties } });
    await source.untilTaken(3);

    expect(source.taken.map(({ attributes }) => attributes)).toEqual([
      { line: '7' },
      { deviceid: 'Küche', tag: 'a,b', mqttuserproperties: JSON.stringify(sent[1]) },
      undefined,
    ]);
    expect(source.errors).toEqual([expect.stringContaining('was taken with its data alone')]);
    await rig.sink().send(source.taken.map(({ attributes }) => eventOf(0, { attributes })));
    await until('the messages', () => received.length === 3);
    expect(JSON.stringify(received.map(({ properties }) => properties))).toBe(JSON.stringify([...sent, undefined]));
  },
  [5],
);
