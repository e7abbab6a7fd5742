// Edits of running apps. Each test has an app of its own, so they run at the same time.
import { expect, test } from '@jest/globals';
import { setTimeout as sleep } from 'node:timers/promises';
import { waitFor } from '../../lab/system/wait.ts';
import { conditionOf } from '../support/controller.ts';
import { useLab } from '../support/lab.ts';
import { COUNT, countingApp, expectExact, noticesOf, receiver, untilNotice, untilStatus } from '../support/tally.ts';

const space = useLab('file');
const TIMEOUT_MS = 420_000;

const until = (what, probe) => waitFor(what, probe, { timeoutSeconds: 180, intervalSeconds: 0.5 });

/** An app that leads events through these operators in turn, all on one node. */
function chain(name, node, ...operators) {
  const streams = operators.slice(1).map((to, index) => ({ from: operators[index].name, to: to.name }));
  const spec = { operators: operators.map((operator) => ({ ...operator, placement: { node } })), streams };
  return { apiVersion: 'headwater.dev/v1alpha1', kind: 'StreamApp', metadata: { name }, spec };
}

async function roll(app) {
  await space().apply(app);
  await space().untilAppReady(app.metadata.name, 180);
}

/** Sends numbered events, each once the last has been acknowledged, until it is stopped. */
function feed(send) {
  let [sent, isStopped] = [0, false];
  const feeding = (async () => {
    for (; !isStopped; sent++) await Promise.all([send({ seq: sent }), sleep(100)]);
  })();
  feeding.catch(() => undefined);
  const stop = async () => {
    isStopped = true;
    await feeding;
    return sent;
  };
  space().defer(() => void (isStopped = true));
  return stop;
}

test.concurrent(
  'a function that cannot load is inserted and taken back: the old graph runs on, and nothing is dropped',
  async () => {
    const { events, sink, untilMore } = await receiver(space(), 'plant-a');
    const head = [
      { name: 'sensors', source: { generator: { rate: 10 } } },
      { name: 'count', function: { code: COUNT } },
    ];
    const broken = { name: 'broken', function: { code: `throw new Error('no calibration');\n${COUNT}` } };
    await roll(chain('insert', 'plant-a-1', ...head, { name: 'alarm', sink }));
    await untilMore();

    await space().apply(chain('insert', 'plant-a-1', ...head, broken, { name: 'alarm', sink }));
    const stalled = await untilStatus(space(), 'insert', (status) => conditionOf(status, 'Stalled').status === 'True');
    await roll(chain('insert', 'plant-a-1', ...head, { name: 'alarm', sink }));
    await untilMore();

    expectExact(events);
    expect(conditionOf(stalled, 'Stalled')).toMatchObject({
      reason: 'RolloutFailed',
      message: expect.stringMatching(/"broken" cannot start.*no calibration.*generation 1 keeps running/),
    });
    await until('its pod to go', async () => (await space().operatorPods('insert', 'broken')).length === 0);
  },
  TIMEOUT_MS,
);

test.concurrent(
  'two neighbours are swapped with a backlog between them: each event passes each of them once',
  async () => {
    const { events, sink, untilMore } = await receiver(space(), 'plant-a');
    // Whichever is second is slow for the first events, so the edit finds them waiting.
    const stamp = (name) => `export default async ({ data: { seq, path = '' } }) => {
      if (path && seq < 40) await new Promise((resolve) => setTimeout(resolve, 400));
      return { seq, path: path + '${name}' };
    };`;
    const [a, b] = ['a', 'b'].map((name) => ({ name, function: { code: stamp(name) } }));
    const line = (...middle) =>
      chain('swap', 'plant-a-2', { name: 'door', source: { http: {} } }, ...middle, { name: 'alarm', sink });
    await roll(line(a, b));
    const url = await space().url('plant-a', 'swap-door');
    const post = (data) =>
      fetch(url, { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(data) });
    const stop = feed((data) => until('the source to take an event', async () => (await post(data)).ok));
    await untilMore(8);

    await roll(line(b, a));
    await until('the new order', () => events.at(-1).path === 'ba');
    const sent = await stop();
    await until('the last event', () => events.some(({ seq }) => seq === sent - 1));

    expect(new Set(events.map(({ path }) => path))).toEqual(new Set(['ab', 'ba']));
    expect(events.map(({ seq }) => seq).sort((x, y) => x - y)).toEqual([...Array(sent).keys()]);
  },
  TIMEOUT_MS,
);

test.concurrent(
  'the old pod is deleted while its successor starts: the new code takes over, with the state',
  async () => {
    const { events, sink, untilMore } = await receiver(space(), 'cloud');
    const ends = { node: 'cloud-1' };
    const app = (count) => countingApp('race', { ends, sink, count: { placement: ends, ...count } });
    await roll(app());
    await untilMore();
    const [old] = await space().operatorPods('race', 'count');

    const slow = `await new Promise((resolve) => setTimeout(resolve, 8000));${COUNT.replace('life }', 'isNew: true }')}`;
    await space().apply(app({ function: { code: slow } }));
    await until('the successor', async () => (await space().operatorPods('race', 'count')).length === 2);
    await space().kubectl('delete', 'pod', old.metadata.name, '--wait=false');

    await until('the new code', () => events.at(-1).isNew);
    await space().untilAppReady('race', 180);
    expectExact(events);
  },
  TIMEOUT_MS,
);

test.concurrent(
  'renamedFrom keeps state and session, and a rename without it says what was discarded',
  async () => {
    const { events, sink, untilMore } = await receiver(space(), 'plant-b');
    const source = { mqtt: { url: await space().startBroker('plant-b'), topic: 'press/1' } };
    const line = (reader, counter) =>
      chain(
        'rename',
        'plant-b-1',
        { ...reader, source },
        { ...counter, function: { code: COUNT } },
        { name: 'alarm', sink },
      );
    await roll(line({ name: 'presses' }, { name: 'count' }));
    const client = await space().mqttClient('plant-b');
    const stop = feed((data) => client.publishAsync('press/1', JSON.stringify(data), { qos: 1 }));
    await untilMore();

    const reader = { name: 'readings', renamedFrom: 'presses' };
    await roll(line(reader, { name: 'tally', renamedFrom: 'count' }));
    await untilMore();
    const sent = await stop();
    await until('the last event', () => events.at(-1).seq === sent - 1);
    expectExact(events);
    expect(await noticesOf(space(), 'rename', 'StateDiscarded')).toEqual([]);

    await space().apply(line(reader, { name: 'total' }));
    expect(await untilNotice(space(), 'rename', 'StateDiscarded')).toContain(
      '"tally" was removed, and its 1 key of state',
    );
  },
  TIMEOUT_MS,
);
