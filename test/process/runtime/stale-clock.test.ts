// Nodes that boot in the past. A preload fakes each process's boot id and wall clock, so three hours off take no time.
import { afterAll, expect, jest, test } from '@jest/globals';
import { mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { reshape } from '../../../lab/pipeline/reshape.ts';
import { until, useLoopback } from '../../support/pipeline.ts';

jest.setTimeout(180_000);

const local = useLoopback(afterAll);
const PRELOAD = fileURLToPath(new URL('wrong-clock.cjs', import.meta.url));
const HOUR = 3_600_000;

const CODE = `export default ({ data: { name, ms } }, { state, timers }) => {
  if (ms === undefined) return { keys: state.keys().sort() };
  state.set(name, 1, { ttl: ms });
  timers.set(name, ms);
  return { set: name };
};
export const onTimer = (name) => ({ fired: name });`;

function fakeNode(boot: string, aheadMs: number) {
  const folder = mkdtempSync(join(tmpdir(), 'headwater-clock-'));
  local.defer(() => rmSync(folder, { recursive: true }));
  const file = join(folder, 'clock.json');
  const set = (change) => {
    ({ boot, aheadMs } = { boot, aheadMs, ...change });
    writeFileSync(`${file}.new`, JSON.stringify({ boot, aheadMs }));
    renameSync(`${file}.new`, file);
  };
  set({});
  return { set, options: { env: { WRONG_CLOCK: file }, nodeFlags: [`--require=${PRELOAD}`] } };
}

async function start() {
  const [out, node] = [await local.collector(), fakeNode('first', 0)];
  const operators = [
    { name: 'in', source: { http: {} } },
    { name: 'f', partitionBy: 'data.device', function: { code: CODE } },
    { name: 'out', sink: out.sink },
  ];
  const streams = [
    { from: 'in', to: 'f' },
    { from: 'f', to: 'out', buffer: { maxAge: '1h' } },
  ];
  const pipeline = await local.pipeline({ operators, streams }, { f: node.options });
  const post = async (data) => {
    const request = {
      method: 'POST',
      headers: { 'content-type': 'application/json' },
      body: JSON.stringify({ device: 'press', ...data }),
    };
    expect((await fetch(pipeline.pod('in').url('ingest'), request)).status).toBe(202);
  };
  const restart = async (change = {}) => {
    const pod = pipeline.pod('f');
    await pod.end('SIGKILL');
    node.set(change);
    pod.start();
    await pipeline.untilActive(pod);
  };
  const keys = async () => {
    const from = out.data.length;
    await post({});
    return (await until('the keys', () => out.data.slice(from).find(({ keys }) => keys))).keys;
  };
  const fired = () => out.data.flatMap(({ fired }) => fired ?? []);
  return { out, pipeline, post, restart, keys, fired };
}

test.concurrent('time off counts once, after a restart and a move, and only for what waited through it', async () => {
  const { out, pipeline, post, restart, keys, fired } = await start();
  const spool = async (name: string, ms: number, events: number) => {
    await post({ name, ms });
    await until(name, async () => (await spooled()) === events);
  };
  const spooled = async () =>
    [...(await pipeline.pod('f').metrics())].find(([name]) => name.startsWith('headwater_stream_spooled_events'))[1];
  await pipeline.pod('out').end('SIGKILL');
  await spool('old', HOUR, 1);
  await spool('long', 4 * HOUR, 2);

  await restart({ boot: 'second', aheadMs: -HOUR / 2 });
  await spool('new', HOUR, 3);
  await restart();
  const neighbour = fakeNode('other', -HOUR / 3);
  const pod = await pipeline.move('f', neighbour.options);
  neighbour.set({ aheadMs: Date.parse('2099-01-01') - Date.now() });
  await until('the wild step', () => pod.output.includes('clock has been set'));
  expect(await spooled()).toBe(3);

  neighbour.set({ aheadMs: 3 * HOUR });
  await until('the loss', () => pod.report.losses.length > 0);
  expect(pod.report.losses).toEqual([{ unit: 'events', cause: 'expired', to: 'out', count: 2 }]);
  pipeline.pod('out').start();
  await until('the timer', () => fired().length > 0);
  neighbour.set({ aheadMs: 9 * HOUR });
  await restart();

  expect(await keys()).toEqual(['long', 'new']);
  expect(fired()).toEqual(['old']);
  expect(out.data.flatMap(({ set }) => set ?? [])).toEqual(['new']);
});

test.concurrent("an heir counts its donor's time off", async () => {
  const { out, pipeline, post, restart, keys, fired } = await start();
  await post({ name: 'old', ms: HOUR });
  await post({ name: 'long', ms: 4 * HOUR });
  await out.untilEvents(2);
  await restart({ boot: 'second', aheadMs: -Date.now() + 60_000 });
  await post({ name: 'new', ms: HOUR });
  expect(await keys()).toEqual(['long', 'new', 'old']);

  await reshape(pipeline, { replicas: { f: 2 } }, () => fakeNode('other', 3 * HOUR).options);
  await until('the timer', () => fired().length > 0);

  expect(await keys()).toEqual(['long', 'new']);
  expect(fired()).toEqual(['old']);
});
