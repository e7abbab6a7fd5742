import { expect, test } from '@jest/globals';
import type { AppRoutes } from '../../../src/protocol/routes.ts';
import { chain, COUNTER, expectCounting, until, useLoopback } from '../../support/pipeline.ts';

const local = useLoopback();
const generator = { generator: { rate: 200 } };

/** The counter, which also says which version of the code ran, and where the event came from. */
const counter = (version: string) => ({
  code: COUNTER.replace('{ state }', '{ state, from }').replace('count };', `count, from, version: '${version}' };`),
});

const counting = (source, sink, version = 'old') => ({
  operators: [
    { name: 'in', source },
    { name: 'count', function: counter(version) },
    { name: 'out', sink },
  ],
  streams: chain('in', 'count', 'out'),
});

const amendOperators = (changes: Record<string, object>) => (routes: AppRoutes) => ({
  ...routes,
  operators: routes.operators.map((route) => ({ ...route, ...changes[route.name] })),
});

test("when the old pod is deleted as its successor starts, the old template's replacement does not keep the state", async () => {
  const out = await local.collector();
  const pipeline = await local.pipeline(counting(generator, out.sink));
  const old = pipeline.pod('count');
  await out.untilEvents(20);

  pipeline.edit(counting(generator, out.sink, 'new'));
  const successor = pipeline.add('count');
  await successor.end('SIGKILL');
  pipeline.edit(counting(generator, out.sink));
  const replacement = pipeline.add('count');
  replacement.route.createdSeconds = successor.route.createdSeconds + 1;
  old.route.outdated = replacement.route.outdated = true;
  await pipeline.delete(old);
  successor.start();

  await until('the new code', () => out.data.at(-1).version === 'new');
  await out.untilEvents(out.events.length + 300);
  expect(replacement.output.match(/took over/g)).toHaveLength(1);

  // The edit is taken back, and the news reaches one pod before the other.
  pipeline.uninformed.add(successor);
  [successor.route.outdated, replacement.route.outdated] = [true, false];
  await until('a refusal', () => replacement.output.split('handed over')[1].includes('could not take over yet'));
  expect(out.data.at(-1).version).toBe('new');
  pipeline.uninformed.clear();
  await until('the old code', () => out.data.at(-1).version === 'old');
  await out.untilEvents(out.events.length + 300);

  expect([successor, replacement].map(({ output }) => output.match(/took over/g).length)).toEqual([1, 2]);
  expectCounting(out.data.map(({ count }) => count));
});

test('a renamed source and function keep their session, state and ids, and are known by their new names', async () => {
  const [broker, out] = [await local.broker(), await local.collector()];
  const source = { mqtt: { url: broker.url, topic: 'in' } };
  const pipeline = await local.pipeline(counting(source, out.sink));
  const client = await broker.client();
  await until('the subscription', () => pipeline.pod('in').output.includes('subscribed'));
  let sent = 0;
  const timer = setInterval(() => client.publish('in', JSON.stringify({ seq: sent++ }), { qos: 1 }), 5);
  local.defer(() => clearInterval(timer));
  await out.untilEvents(20);

  pipeline.amendRoutes = amendOperators({ in: { operator: 'readings' }, count: { operator: 'hourly' } });
  await Promise.all([pipeline.move('in', { renamedTo: 'readings' }), pipeline.move('count', { renamedTo: 'hourly' })]);
  await out.untilEvents(out.events.length + 50);
  clearInterval(timer);
  await until('the last message', () => out.data.at(-1).seq === sent - 1);

  expectCounting(
    out.data.map(({ seq }) => seq),
    sent,
  );
  expectCounting(
    out.data.map(({ count }) => count),
    sent,
  );
  const [first, last] = [out.events[0], out.events.at(-1)];
  expect(first).toMatchObject({ source: '/sites/local/default/app/in', data: { from: 'in' } });
  expect(last).toMatchObject({ source: '/sites/local/default/app/readings', data: { from: 'readings' } });
  expect(last.id).toMatch(new RegExp(`^${first.id.split('.')[0]}\\..*/count$`));
  expect([...(await pipeline.pod('in').metrics()).keys()].join()).toContain('{to="hourly",');
});

test('a paused source holds its requests, and echoes the pause with what its spool still has to send', async () => {
  const out = await local.collector();
  const pipeline = await local.pipeline(counting({ http: {} }, out.sink));
  const [source, count] = [pipeline.pod('in'), pipeline.pod('count')];
  const post = async (seq: number) => {
    const headers = { 'content-type': 'application/json' };
    return (await fetch(source.url('ingest'), { method: 'POST', headers, body: JSON.stringify({ seq }) })).status;
  };
  pipeline.amendRoutes = amendOperators({ count: { pausedFor: 2 } });
  await until('the function to pause', () => count.report.pausedFor === 2);
  for (const seq of [0, 1, 2]) expect(await post(seq)).toBe(202);

  pipeline.amendRoutes = amendOperators({ in: { pausedFor: 2 }, count: { pausedFor: 2 } });
  await until('the source to pause', () => source.report.pausedFor === 2);
  const held = post(3);
  expect(source.report.outputs).toMatchObject([{ spooledEvents: 3 }]);
  expect(count.report.counters.received).toBe(0);

  pipeline.amendRoutes = amendOperators({ in: { pausedFor: 2 } });
  await until('the spool to empty', () => source.report.outputs[0].spooledBytes === 0);
  expect(source.report).toMatchObject({ pausedFor: 2, counters: { received: 3 } });

  pipeline.amendRoutes = (routes) => routes;
  expect(await held).toBe(202);
  await out.untilEvents(4);
  expectCounting(
    out.data.map(({ seq }) => seq),
    4,
  );
});

test('the pods of an operator that is not yet in force only load their bodies, and one starts once it is', async () => {
  const out = await local.collector();
  const before = {
    operators: [
      { name: 'in', source: generator },
      { name: 'out', sink: out.sink },
    ],
    streams: chain('in', 'out'),
  };
  const pipeline = await local.pipeline(before);
  const { operators, streams } = pipeline.routes;
  pipeline.amendRoutes = (routes) => ({ ...routes, operators, streams });

  const edited = counting(generator, out.sink, "'); throw new Error('");
  pipeline.edit(edited);
  const broken = pipeline.add('count');
  pipeline.edit(counting(generator, out.sink, 'fixed'));
  const fixed = pipeline.add('count');
  await until(
    'both to load',
    () => broken.report?.lastError && fixed.report?.bodyReady && fixed.report.phase === 'Drained',
  );
  await out.untilEvents(out.events.length + 250);
  expect(broken.report).toMatchObject({ bodyReady: false, epoch: 0 });
  expect(fixed.report).toMatchObject({ epoch: 0, counters: { received: 0 } });

  pipeline.amendRoutes = (routes) => routes;
  await until('its output', () => out.data.at(-1).version === 'fixed');
  await out.untilEvents(out.events.length + 100);
  const seqs = out.data.map(({ seq }) => seq);
  expectCounting(seqs.toSorted((a, b) => a - b));
});
