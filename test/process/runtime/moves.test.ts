import { execFileSync } from 'node:child_process';
import { open, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { chain, COUNTER, expectCounting, until, useLoopback } from '../../support/pipeline.ts';

const local = useLoopback();

function counting(source, sink, body = {}) {
  return {
    operators: [
      { name: 'in', source },
      { name: 'count', function: { code: COUNTER, ...body } },
      { name: 'out', sink },
    ],
    streams: chain('in', 'count', 'out'),
  };
}

const generator = { generator: { rate: 500 } };

test('MQTT to MQTT, all three operators move at once and no message is lost or repeated', async () => {
  const broker = await local.broker();
  const { url } = broker;
  const pipeline = await local.pipeline(counting({ mqtt: { url, topic: 'in/+' } }, { mqtt: { url, topic: 'out' } }));
  const client = await broker.client();
  const received = [];
  client.on('message', (_, payload) => received.push(JSON.parse(payload.toString())));
  await client.subscribeAsync('out', { qos: 1 });
  await until('the subscription', () => pipeline.pod('in').output.includes('subscribed'));
  let sent = 0;
  const timer = setInterval(() => client.publish('in/a', JSON.stringify({ seq: sent++ }), { qos: 1 }), 2);
  local.defer(() => clearInterval(timer));

  for (let round = 0; round < 2; round++) await Promise.all(['in', 'count', 'out'].map((name) => pipeline.move(name)));
  clearInterval(timer);

  await until('the last message', () => received.at(-1)?.seq === sent - 1);
  expectCounting(
    received.map(({ seq }) => seq),
    sent,
  );
  expectCounting(
    received.map(({ count }) => count),
    sent,
  );
  expect(pipeline.pod('count').report.origin).toBe('HandOver');
});

test('each operator is killed in turn with its agent away, and the count stays exact', async () => {
  const out = await local.collector();
  const pipeline = await local.pipeline(counting(generator, out.sink));
  await out.untilEvents(100);
  pipeline.stopAgent();

  for (const name of ['in', 'count', 'out']) {
    await pipeline.pod(name).end('SIGKILL');
    pipeline.pod(name).start();
    await until(`${name} to be ready`, () => pipeline.pod(name).isReady());
    await out.untilEvents(out.events.length + 200);
  }

  const distinct = [...new Map(out.events.map(({ id, data }) => [id, data])).values()];
  expectCounting(distinct.map(({ seq }) => seq));
  expectCounting(distinct.map(({ count }) => count));
});

test('a pod that is deleted while it starts again hands its state over, and then exits', async () => {
  const out = await local.collector();
  const pipeline = await local.pipeline(counting(generator, out.sink));
  await out.untilEvents(100);
  const old = pipeline.pod('count');
  await old.end('SIGKILL');
  // A pipe in place of a file that it reads early holds the start until the signal has come.
  const file = join(old.data, 'addresses.json');
  execFileSync('mkfifo', [file]);
  old.start();
  const pipe = await open(file, 'w');

  const deleted = pipeline.delete(old);
  await Promise.all([rm(file), pipe.close()]);
  const replacement = pipeline.add('count');
  await deleted;

  await pipeline.untilActive(replacement);
  expect(replacement.report.origin).toBe('HandOver');
  await out.untilEvents(out.events.length + 200);
  expectCounting([...new Map(out.events.map(({ id, data }) => [id, data.count])).values()]);
});

test('code that does not load never takes over, new code keeps the state, and a new stateVersion clears it', async () => {
  const out = await local.collector();
  const pipeline = await local.pipeline(counting(generator, out.sink));

  pipeline.edit(counting(generator, out.sink, { code: `const limit = 1;\nlimit.of.nothing;\n${COUNTER}` }));
  const broken = pipeline.add('count');
  await until('the error', () => broken.report?.lastError);
  await out.untilEvents(out.events.length + 500);
  expect(broken.report).toMatchObject({
    phase: 'Starting',
    lastError: { message: expect.stringContaining('does not load'), line: 2 },
  });
  expect(await broken.isReady()).toBe(false);
  await pipeline.delete(broken);

  pipeline.edit(counting(generator, out.sink, { code: COUNTER.replace('count };', 'count, next: true };') }));
  await pipeline.move('count');
  await until('output of the new code', () => out.data.at(-1).next);
  expectCounting(out.data.map(({ count }) => count));

  pipeline.edit(counting(generator, out.sink, { stateVersion: 1 }));
  await pipeline.move('count');
  await until('a new count', () => out.data.some(({ seq, count }) => count === 0 && seq > 0));
  expectCounting(out.data.map(({ seq }) => seq));
});

test('a pod that is given up for lost is refused even by a receiver that has yet to hear so, and then stops', async () => {
  const out = await local.collector();
  const pipeline = await local.pipeline(counting(generator, out.sink));
  await out.untilEvents(100);
  // Until the first acknowledgement, a replacement would be sent every event from the very first.
  const isAcknowledged = ({ spooledBytes, bytes }) => spooledBytes < bytes;
  await until('an acknowledgement', () => pipeline.pod('in').report.outputs.some(isAcknowledged));
  const [lost, receiver] = [pipeline.pod('count'), pipeline.pod('out')];
  pipeline.uninformed.add(lost).add(receiver);
  process.kill(lost.pid, 'SIGSTOP');
  pipeline.unlist(lost);
  await until('a later second', () => Date.now() / 1e3 >= lost.route.createdSeconds + 1);
  const replacement = pipeline.add('count');
  await until('a new count', () => out.data.some(({ seq, count }) => count === 0 && seq > 0));

  process.kill(lost.pid, 'SIGCONT');
  await until('the refusal', () => receiver.output.includes('refused a stream'));
  pipeline.uninformed.clear();
  await until('the lost pod to stop', () => lost.report.phase === 'Retired');
  await out.untilEvents(out.events.length + 200);

  expect(replacement.report.origin).toBe('Fresh');
  expect(await lost.isReady()).toBe(false);
  expectCounting(out.data.slice(out.data.findLastIndex(({ count }) => count === 0)).map(({ count }) => count));
});

test('an HTTP source answers through its old pod and its new one while it moves', async () => {
  const out = await local.collector();
  const pipeline = await local.pipeline(counting({ http: {} }, out.sink));
  const pods = [pipeline.pod('in'), pipeline.add('in')];
  await until('the new pod to listen', () => pods[1].report);
  let sent = 0;
  for (let after = 0; after < 50; sent++) {
    const { status } = await fetch(pods[sent % 2].url('ingest'), {
      method: 'POST',
      body: Buffer.from(`{"seq":${sent}}`),
    });
    expect(status).toBe(202);
    if (pods[0].report.phase === 'Retired') after++;
  }
  await out.untilEvents(sent);
  expectCounting(
    out.data.map(({ seq }) => seq),
    sent,
  );
});

test('latency at the sink is right though every pod has another clock, also after a move', async () => {
  const skewed = (seconds) => {
    const shift = `const { now } = Date, { hrtime } = process;
      Date.now = () => now() + ${seconds}e3;
      process.hrtime = Object.assign(() => { const [s, ns] = hrtime(); return [s + ${7 * seconds}, ns]; }, hrtime);`;
    return { nodeFlags: [`--import=data:text/javascript,${encodeURIComponent(shift)}`], delayMs: 50 };
  };
  const out = await local.collector();
  const spec = counting({ generator: { rate: 20 } }, out.sink);
  const pipeline = await local.pipeline(spec, { in: skewed(30), count: skewed(-10), out: skewed(60) });
  const meanLatencySeconds = async () => {
    await out.untilEvents(out.events.length + 20);
    const before = pipeline.pod('out').report.counters;
    await until('20 more events', () => pipeline.pod('out').report.counters.latencyEvents >= before.latencyEvents + 20);
    const after = pipeline.pod('out').report.counters;
    return (after.latencySeconds - before.latencySeconds) / (after.latencyEvents - before.latencyEvents);
  };

  await pipeline.move('count', skewed(100));
  const seconds = await meanLatencySeconds();

  expect(seconds).toBeGreaterThan(0.07);
  expect(seconds).toBeLessThan(3);
});
