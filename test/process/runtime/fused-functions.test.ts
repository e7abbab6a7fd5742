// Functions that share a thread: each is given the same events by one source.
import { afterAll, expect, test } from '@jest/globals';
import { LocalPipeline } from '../../../lab/pipeline/pipeline.ts';
import { expectCounting, until, useLoopback } from '../../support/pipeline.ts';

const local = useLoopback(afterAll);

const EVENTS = 30;

const COUNT = `export default async ({ data }, { state }) => {
  await new Promise((resolve) => setTimeout(resolve, 1));
  const count = state.get('count') ?? 0;
  state.set('count', count + 1);
  return { seq: data.seq, count };
};`;

/** Resolves once each function has dealt with every event. */
async function runFused(functions) {
  const out = await local.collector();
  const names = Object.keys(functions);
  const operators = [
    { name: 'in', source: { generator: { rate: 100, count: EVENTS } } },
    ...names.map((name) => ({ name, function: { retries: 0, ...functions[name] } })),
    { name: 'out', sink: out.sink },
  ];
  const streams = names.flatMap((name) => [
    { from: 'in', to: name },
    { from: name, to: 'out' },
  ]);
  const pipeline = new LocalPipeline({ operators, streams });
  local.defer(() => pipeline.stop());
  pipeline.layout = { serial: 1, shape: { fused: [['in', ...names, 'out']], replicas: {} } };
  await pipeline.start();
  const pod = pipeline.pod(pipeline.hosts[0].id);
  const report = (name) => pod.report.fused.find(({ instance }) => instance.startsWith(`${name}@`));
  await until('every event', () => names.every((name) => report(name).counters.received === EVENTS));
  await out.untilEvents(names.reduce((sum, name) => sum + EVENTS - report(name).counters.failed, 0));
  const data = (name) => out.events.filter(({ id }) => id.endsWith(`/${name}`)).map((event) => event.data);
  return { pod, report, data };
}

function expectUntouched({ report, data, pod }, name) {
  expectCounting(
    data(name).map(({ seq }) => seq),
    EVENTS,
  );
  expectCounting(
    data(name).map(({ count }) => count),
    EVENTS,
  );
  expect(report(name).lastError).toBeUndefined();
  expect(pod.crashes).toBe(0);
}

test.concurrent('functions with the same code share a thread, but no variable, state, event or error', async () => {
  const code = `import { threadId } from 'node:worker_threads';
  let calls = 0;
  export default ({ data }, { state }) => {
    data.marks = (data.marks ?? 0) + 1;
    state.set('count', (state.get('count') ?? -1) + 1);
    return { threadId, calls: calls++, count: state.get('count'), marks: data.marks };
  };`;
  const stray = `export default ({ data }) => {
    if (data.seq === 3) setTimeout(() => { throw new Error('astray'); });
    return data;
  };`;
  const { data, report } = await runFused({ a: { code }, b: { code }, c: { code: stray } });
  const { threadId } = data('a')[0];
  const expected = Array.from({ length: EVENTS }, (_, count) => ({ threadId, calls: count, count, marks: 1 }));
  expect([data('a'), data('b')]).toEqual([expected, expected]);
  expect(['a', 'b', 'c'].map((name) => report(name).lastError)).toMatchObject([
    undefined,
    undefined,
    { message: 'Error: astray', line: 2 },
  ]);
});

test.concurrent.each([
  ['spins after an await', 'for (;;);', { message: expect.stringContaining('did not return within 1s'), line: 3 }],
  ['never settles', 'await new Promise(() => {});', { message: expect.stringContaining('did not return within 1s') }],
  ['exits', 'process.exit(3);', { message: expect.stringContaining('process.exit(3)') }],
])('a function that %s fails its own event, and the one beside it loses nothing', async (_, fault, lastError) => {
  const code = `export default async ({ data }) => {
    await new Promise((resolve) => setTimeout(resolve, 1));
    if (data.seq === 5) { ${fault} }
    return data;
  };`;
  const run = await runFused({ good: { code: COUNT, timeout: '1s' }, bad: { code, timeout: '1s' } });
  expectUntouched(run, 'good');
  expect(run.report('bad')).toMatchObject({ counters: { failed: 1 }, lastError });
  expect(run.data('bad')).toHaveLength(EVENTS - 1);
});

test.concurrent("a call that takes longer than another function's timeout does not time that one out", async () => {
  const code = `export default ({ data }) => {
    if (data.seq === 5) Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2500);
    return data;
  };`;
  const run = await runFused({ slow: { code }, good: { code: COUNT, timeout: '1s' } });
  expectUntouched(run, 'good');
  expect(run.data('slow')).toHaveLength(EVENTS);
});
