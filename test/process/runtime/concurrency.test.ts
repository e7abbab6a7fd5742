import { expect, jest, test } from '@jest/globals';
import { setTimeout as sleep } from 'node:timers/promises';
import { portOf } from '../../../lab/system/ports.ts';
import { chain, expectCounting, until, useLoopback } from '../../support/pipeline.ts';

jest.setTimeout(240_000);

const local = useLoopback();

async function start(generator, operator) {
  const out = await local.collector();
  const operators = [
    { name: 'in', source: { generator } },
    { name: 'f', ...operator },
    { name: 'out', sink: out.sink },
  ];
  return { out, pipeline: await local.pipeline({ operators, streams: chain('in', 'f', 'out') }) };
}

const SLEEP = `import { setTimeout as sleep } from 'node:timers/promises';`;

test.each([1, 8])(
  'at a concurrency of %i, a function that awaits 30 ms reports that as waiting',
  async (concurrency) => {
    const code = `${SLEEP}
    let calls = 0;
    export default async () => {
      const [start, inFlight] = [performance.now(), ++calls];
      await sleep(30);
      calls--;
      return { inFlight, ms: performance.now() - start };
    };`;
    const { out, pipeline } = await start({ rate: 1000, count: 120 }, { function: { code, concurrency } });
    const pod = pipeline.pod('f');
    await out.untilEvents(120);
    await until('the report', () => pod.report.counters.received === 120);

    const { waitSeconds, levels } = pod.report.counters;
    const callSeconds = out.data.reduce((sum, { ms }) => sum + ms / 1e3, 0);
    expect(Math.max(...out.data.map(({ inFlight }) => inFlight))).toBe(concurrency);
    expect(waitSeconds / 120).toBeGreaterThan(0.02);
    expect(waitSeconds).toBeLessThan(1.1 * callSeconds);
    expect(levels[0].serviceSeconds / 120).toBeLessThan(0.01);
    expect((await pod.metrics()).get('headwater_operator_wait_seconds_total')).toBeCloseTo(waitSeconds);
  },
);

test("overlapping calls keep their order, and each key's count and timers, through a kill and a move", async () => {
  const code = `${SLEEP}
    export default async ({ data: { seq } }, { state, timers }) => {
      const count = state.get('count') ?? 0;
      await sleep(Math.random() * 20);
      state.set('count', count + 1);
      timers.set(seq, 50);
      return { seq, count };
    };
    export async function onTimer(seq, { state, partition }) {
      const fired = state.get('fired') ?? 0;
      await sleep(Math.random() * 5);
      state.set('fired', fired + 1);
      return { timer: Number(seq), partition, fired };
    }`;
  const { out, pipeline } = await start(
    { rate: 100, subjects: 5 },
    { function: { code, concurrency: 16 }, partitionBy: 'subject' },
  );
  const flows = () => out.untilEvents(out.events.length + 200);
  await flows();
  await pipeline.pod('f').end('SIGKILL');
  pipeline.pod('f').start();
  await flows();
  await pipeline.move('f');
  await flows();
  const goal = out.data.filter((each) => 'seq' in each).length;
  const fired = () => out.data.filter(({ timer }) => timer < goal).map(({ timer }) => timer);
  await until('the timers', () => fired().length >= goal);

  const events = out.data.filter((each) => 'seq' in each);
  expectCounting(events.map(({ seq }) => seq));
  expect(events.filter(({ seq, count }) => count !== Math.floor(seq / 5))).toEqual([]);
  expectCounting(
    fired().sort((a, b) => a - b),
    goal,
  );
  expectCounting(out.data.filter(({ partition }) => partition === 'subject-3').map((each) => each.fired));
});

test('of calls that overlap, only those that hang or crash the thread fail, and no state is counted twice', async () => {
  const code = `${SLEEP}
    export default async ({ data: { seq } }, { state }) => {
      state.set('count', (state.get('count') ?? 0) + 1);
      await sleep(10);
      if (seq === 10) await new Promise(() => {});
      if (seq === 50) process.exit(1);
      if (seq === 90) for (;;);
      return { seq, count: state.get('count') };
    };`;
  const body = { code, concurrency: 8, retries: 0, timeout: '2s' };
  const { out, pipeline } = await start(
    { rate: 1000, count: 120, subjects: 4 },
    { function: body, partitionBy: 'subject' },
  );
  await until('the last event', () => out.data.at(-1)?.seq === 119);

  const passed = [...Array(120).keys()].filter((seq) => ![10, 50, 90].includes(seq));
  const countAt = (seq) => passed.filter((other) => other <= seq && other % 4 === seq % 4).length;
  expect(out.data).toEqual(passed.map((seq) => ({ seq, count: countAt(seq) })));
  await until('the report', () => pipeline.pod('f').report.counters.failed === 3);
});

test("a call's timeout does not run while it waits for its key's turn", async () => {
  const code = `${SLEEP} export default ({ data }) => sleep(400, data);`;
  const { out, pipeline } = await start(
    { rate: 1000, count: 12 },
    { function: { code, concurrency: 12, retries: 0, timeout: '2s' }, partitionBy: 'subject' },
  );
  await out.untilEvents(12);
  expect(pipeline.pod('f').report.lastError).toBeUndefined();
});

test('a container that says how long it computed has the rest of each call counted as waiting', async () => {
  const container = await local.collector();
  container.reply = () => sleep(30, { status: 204, headers: { 'headwater-cpu-seconds': '0.002' } });
  const port = portOf(container.server);
  const { pipeline } = await start({ rate: 1000, count: 20 }, { container: { image: 'any', port, concurrency: 2 } });
  const pod = pipeline.pod('f');
  await until('the report', () => pod.report.counters.received === 20);

  expect(pod.report.counters.levels[0].serviceSeconds / 20).toBeCloseTo(0.002, 6);
  expect(pod.report.counters.waitSeconds / 20).toBeGreaterThan(0.025);
});
