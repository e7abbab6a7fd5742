import { expect, jest, test } from '@jest/globals';
import { join } from 'node:path';
import { canMakeCgroups } from '../../../lab/node/cgroups.ts';
import { buildReleased } from '../../../lab/released-tree.ts';
import { memoryLimits } from '../../support/memory-limit.ts';
import { chain, expectCounting, until, useLoopback } from '../../support/pipeline.ts';

jest.setTimeout(240_000);

const KEYS = 130_000;
const local = useLoopback();
const limitedTest = canMakeCgroups() ? test : test.skip;

/** The first events fill the state. Each later one reads a key back, and counts itself. */
const MANY_KEYS = `export default ({ data: { seq } }, { state }) => {
  for (let key = seq * 1000; key < Math.min((seq + 1) * 1000, ${KEYS}); key++) state.set('device-' + key, { last: key });
  const count = state.get('count') ?? 0;
  state.set('count', count + 1);
  const key = (seq * 997) % Math.min((seq + 1) * 1000, ${KEYS});
  return { seq, count, isKept: state.get('device-' + key)?.last === key };
};`;

async function start(body, mebibytes: number, options = {}) {
  const { node, limit } = await memoryLimits(local.defer);
  const out = await local.collector();
  const operators = [
    { name: 'in', source: { generator: { rate: 100 } } },
    { name: 'f', function: body },
    { name: 'out', sink: out.sink },
  ];
  const spec = { operators, streams: chain('in', 'f', 'out') };
  const pipeline = await local.pipeline(spec, { f: { ...limit(mebibytes), ...options } }, node);
  const flows = () => out.untilEvents(out.events.length + 100);
  return { out, pipeline, limit, flows };
}

function expectExact({ data }) {
  expectCounting(data.map(({ count }) => count));
  expect(data.filter(({ seq, count, isKept }) => seq !== count || !isKept)).toEqual([]);
}

limitedTest('130,000 small keys are handed over, and recovered after a kill, within 128Mi', async () => {
  const { out, pipeline, limit, flows } = await start({ code: MANY_KEYS }, 128);
  await out.untilEvents(KEYS / 1000 + 10);

  for (let round = 0; round < 2; round++) {
    const old = pipeline.pod('f');
    const next = pipeline.add('f', limit(128));
    await until('the hand-over to end', () => next.report?.phase === 'Active' || !old.isRunning || !next.isRunning);
    expect([old.isRunning, next.isRunning]).toEqual([true, true]);
    await pipeline.delete(old);
    await flows();
  }
  await pipeline.pod('f').end('SIGKILL');
  pipeline.pod('f').start();
  await flows();

  expectExact(out);
  expect(pipeline.pod('f').report).toMatchObject({ origin: 'HandOver', stateKeys: KEYS + 1, losses: [] });
});

limitedTest('a released pod hands a large state to a new one within 128Mi, and takes it back', async () => {
  const released = { dist: join(await buildReleased(), 'dist') };
  const { out, pipeline, limit, flows } = await start({ code: MANY_KEYS }, 512, released);
  await out.untilEvents(KEYS / 1000 + 10);

  pipeline.templates.push({});
  await pipeline.move('f', limit(128));
  await flows();
  const back = await pipeline.move('f', released);
  await flows();
  await back.end('SIGKILL');
  back.start();
  await flows();

  expectExact(out);
});

limitedTest('a function that leaks Buffers is started afresh, and no event fails', async () => {
  const code = `const kept = [];
    export default ({ data: { seq } }, { state }) => {
      kept.push(Buffer.alloc(2 ** 19, 1));
      state.set('count', (state.get('count') ?? -1) + 1);
      return { seq, count: state.get('count'), isKept: true };
    };`;
  const { out, pipeline } = await start({ code, retries: 0 }, 128);
  const pod = pipeline.pod('f');

  await until('250 MiB to have leaked', () => out.data.length >= 500 || !pod.isRunning);

  expect(pod.isRunning).toBe(true);
  expectExact(out);
  expect(pod.report.lastError.message).toMatch(/its Buffers have grown by \d+ MiB.* limit of 128 MiB/);
});

limitedTest('a call that takes memory without end fails its event alone', async () => {
  const code = `export default async ({ data }) => {
    for (const kept = []; data.seq === 5; await new Promise(setTimeout)) kept.push(Buffer.alloc(2 ** 18, 1));
    return data;
  };`;
  const { out, pipeline } = await start({ code, retries: 1 }, 128);
  const pod = pipeline.pod('f');

  await until('later events', () => (out.data.length >= 10 && pod.report.counters.failed > 0) || !pod.isRunning);

  expect(out.data.slice(0, 7).map(({ seq }) => seq)).toEqual([0, 1, 2, 3, 4, 6, 7]);
  expect(pod.report.lastError.message).toContain('one call took');
});

limitedTest('a function whose Buffers are garbage is left running', async () => {
  const code = `let calls = 0;
    export default ({ data: { seq } }) => ({ seq, count: calls++, isKept: Buffer.alloc(2 ** 21, 1).length > 0 });`;
  const { out, pipeline } = await start({ code }, 96);

  await out.untilEvents(300);

  expectExact(out);
  expect(pipeline.pod('f').report.lastError).toBeUndefined();
});
