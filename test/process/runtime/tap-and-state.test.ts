import { afterAll, expect, test } from '@jest/globals';
import { exportState, tap } from '../../../src/cli/debug/requests.ts';
import { exported, imported, parseLines, tapped, targetOf } from '../../support/debug.ts';
import { chain, COUNTER, expectCounting, until, useLoopback } from '../../support/pipeline.ts';

const local = useLoopback(afterAll);

async function start(generator, operator) {
  const out = await local.collector();
  const pipeline = await local.pipeline({
    operators: [
      { name: 'in', source: { generator } },
      { name: 'f', ...operator },
      { name: 'out', sink: out.sink },
    ],
    streams: chain('in', 'f', 'out'),
  });
  return { out, pipeline, target: targetOf(pipeline, 'f') };
}

test.concurrent('a tap shows either side, follows a move, and takes the key and the loopback', async () => {
  const { out, pipeline, target } = await start({ rate: 50 }, { function: { code: COUNTER } });
  const inputs = await tapped(target, 'Input', 10);
  expectCounting(
    inputs.map(({ data }) => data.seq - inputs[0].data.seq),
    10,
  );
  expect(inputs[0]).toMatchObject({ specversion: '1.0', data: { pad: expect.any(String) } });
  const delivered = await tapped(targetOf(pipeline, 'out'), 'Output', 3);
  expect(out.events).toEqual(expect.arrayContaining(delivered));
  expect(delivered).toHaveLength(3);

  const [seen, enough] = [[], new Error('enough')];
  let lastSeq = Infinity;
  const tapping = tap(target, 'Output', Infinity, async (lines) => {
    seen.push(...parseLines(lines));
    if (seen.at(-1).data.seq > lastSeq) throw enough;
  }).catch((error) => error);
  await until('the first event', () => seen.length > 0);
  const next = await pipeline.move('f');
  lastSeq = out.data.at(-1).seq + 10;
  expect(await tapping).toBe(enough);
  expect(target.notes).toContain(`tapping the output of pod ${next.route.name}`);

  for (const lacking of [{ key: 'the key of another app' }, { from: '127.0.0.2' }]) {
    const outsider = { ...targetOf(pipeline, 'f', lacking), waitSeconds: 0 };
    await expect(exported(outsider)).rejects.toThrow('no pod of the operator is at work');
  }
});

test.concurrent('a reader that takes nothing holds up no event, and is told what it has missed', async () => {
  const { out, target } = await start(
    { rate: 500, eventBytes: 5000 },
    { function: { code: 'export default (e) => e.data' } },
  );
  let [bytes, resume] = [0, undefined];
  const stalled = new Promise((resolve) => (resume = resolve));
  const enough = new Error('enough');
  const tapping = tap(target, 'Output', Infinity, async (lines) => {
    bytes += lines.length;
    await stalled;
    if (target.notes.some((note) => /^skipped \d{3,} events$/.test(note))) throw enough;
  }).catch((error) => error);
  await until('the first event', () => bytes > 0);
  await out.untilEvents(out.events.length + 1000);
  resume();
  expect(await tapping).toBe(enough);
  expect(bytes).toBeLessThan(3e6);
  expectCounting(out.data.map(({ seq }) => seq));
});

/** Each event adds 1 to its own key and to the total, so a snapshot is consistent only if the keys add up to that. */
const LEDGER = `export default ({ data: { seq } }, { state, timers }) => {
  if (state.get('total') === undefined) {
    for (let key = 0; key < 20000; key++) state.set('k' + key, 0);
    timers.set('report', '1h');
  }
  const key = 'k' + ((seq * 7919) % 20000);
  state.set(key, state.get(key) + 1);
  state.set('total', (state.get('total') ?? 0) + 1);
  return { seq, total: state.get('total'), serial: state.get('serial') };
};
export const onTimer = (key) => ({ timer: key });`;

test.concurrent(
  'an export under load is one snapshot, and another app goes on from it, also after a kill',
  async () => {
    const ledger = { function: { code: LEDGER } };
    const [first, second] = await Promise.all([start({ rate: 300 }, ledger), start({ rate: 50 }, ledger)]);
    await Promise.all([first.out.untilEvents(300), second.out.untilEvents(1)]);
    const lines = parseLines(await exported(first.target));
    const { value: total } = lines.find(({ key }) => key === 'total');
    expect(lines.filter(({ key }) => key.startsWith('k')).reduce((sum, { value }) => sum + value, 0)).toBe(total);
    expect(lines.find(({ kind }) => kind === 'Timer').remainingMs).toBeLessThanOrEqual(3_600_000);

    const serial = '{"kind":"Value","key":"serial","value":12345678901234567891}\n';
    const edited = lines.map((line) => ({
      ...line,
      ...{ total: { value: 1e6 }, report: { remainingMs: 0 } }[line.key],
    }));
    const text = edited.map((line) => `${JSON.stringify(line)}\n`).join('');
    await expect(imported(second.target, `${text}\n{"kind":"Value","key":"a"`)).rejects.toThrow(
      /^state.jsonl:20004: is not one JSON object.*nothing was changed/,
    );
    await expect(imported(second.target, '')).rejects.toThrow('add --allow-empty');
    expect(await exported(second.target, { key: 'serial' })).toBe('');

    expect(await imported(second.target, text + serial)).toBe(20_003);
    await until(
      'the timer, and an event',
      () => second.out.data.some(({ timer }) => timer) && second.out.data.at(-1).total > 1e6,
    );
    await second.pipeline.pod('f').end('SIGKILL');
    second.pipeline.pod('f').start();
    expect(await exported(second.target, { key: 'serial' })).toBe(serial);
    await second.out.untilEvents(second.out.events.length + 10);
    const events = second.out.data.filter(({ timer }) => !timer);
    expectCounting(events.map(({ seq }) => seq));
    expectCounting(events.filter(({ total }) => total > 1e6).map(({ total }) => total - 1e6 - 1));
    expect(second.out.requests.at(-1).body.toString()).toContain('"serial":12345678901234567891');

    // The pod dies when a part of the export has come, and none is left to start again with.
    const { endpoints } = first.target;
    const dying = async () =>
      (await endpoints()).map((endpoint) => ({
        ...endpoint,
        async connect() {
          const socket = await endpoint.connect();
          return socket.on('data', () => socket.bytesRead > 100_000 && void first.pipeline.pod('f').end('SIGKILL'));
        },
      }));
    let printed = '';
    const exporting = exportState(
      { ...first.target, endpoints: dying, waitSeconds: 0 },
      {},
      async (part) => void (printed += part),
    );
    await expect(exporting).rejects.toThrow('no pod of the operator is at work');
    expect([printed, first.target.notes]).toEqual(['', [expect.stringContaining('starting again')]]);
  },
);

test.concurrent('a running source starts again from the state that is imported', async () => {
  const out = await local.collector();
  const code = `export default async ({ emit, state, signal }) => {
    while (!signal.aborted) {
      const page = state.get('page') ?? 0;
      state.set('page', page + 1);
      await emit({ page });
      await new Promise((resolve) => setTimeout(resolve, 20));
    }
  };`;
  const pipeline = await local.pipeline({
    operators: [
      { name: 'in', source: { function: { code } } },
      { name: 'out', sink: out.sink },
    ],
    streams: chain('in', 'out'),
  });
  const target = targetOf(pipeline, 'in');
  await out.untilEvents(2);
  expect(parseLines(await exported(target))).toEqual([{ kind: 'Value', key: 'page', value: expect.any(Number) }]);
  await imported(target, '{"kind":"Value","key":"page","value":50000}');
  await until('the imported page', () => out.data.at(-1).page > 50_002);
  expectCounting(out.data.filter(({ page }) => page >= 50_000).map(({ page }) => page - 50_000));
});
