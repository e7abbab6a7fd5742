import { afterAll, expect, test } from '@jest/globals';
import { connectAsync } from 'mqtt';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildReleased } from '../../../lab/released-tree.ts';
import { clearDeadLetters, replayDeadLetters } from '../../../src/cli/debug/requests.ts';
import { lossesSince } from '../../../src/controller/agents/losses.ts';
import { exported, imported, lettersOf, targetOf } from '../../support/debug.ts';
import { BATCH, chain, expectCounting, until, useLoopback } from '../../support/pipeline.ts';

const local = useLoopback(afterAll);

const BROKEN = `export default ({ data }) => {
  throw new Error('no unit in reading ' + (data.seq % 2));
};`;

/** Slow enough that a replay can be interrupted. */
const MENDED = `export default async ({ data: { seq } }, { state, from }) => {
  await new Promise((resolve) => setTimeout(resolve, 5));
  if (seq === 7) throw new Error('still bad');
  const count = state.get('count') ?? 0;
  state.set('count', count + 1);
  return { seq, count, from };
};`;

async function start(count: number, operator = {}, generator = {}, pods = {}) {
  const out = await local.collector();
  const specWith = (body) => ({
    operators: [
      { name: 'in', source: { generator: { rate: 5000, count, ...generator } } },
      { name: 'f', function: body, ...operator },
      { name: 'out', sink: out.sink },
    ],
    streams: chain('in', 'f', 'out'),
  });
  const pipeline = await local.pipeline(specWith({ code: BROKEN, retries: 1 }), pods);
  await until('the failures', () => pipeline.pod('f').report.counters.failed === count);
  return { out, pipeline, specWith, target: targetOf(pipeline, 'f') };
}

const noticesOf = ({ report }) =>
  lossesSince(undefined, report, { nameOf: String, hasErrorStream: false }).map(
    ({ reason, count, detail }) => `${reason} ${count} ${detail}`,
  );

test.concurrent(
  'failed events outlast a kill, an edit and a new stateVersion, and a replay outlasts a kill and a move',
  async () => {
    const { out, pipeline, specWith, target } = await start(1000);
    expect(noticesOf(pipeline.pod('f'))).toEqual(['EventsFailed 1000 at "f", which keeps them as dead letters']);
    const letters = await lettersOf(target);
    expectCounting(
      letters.map(({ event }) => event.data.seq),
      1000,
    );
    expect(letters[3].error).toEqual({
      operator: 'f',
      message: expect.stringContaining('no unit in reading 1'),
      line: 2,
      attempts: 2,
      from: 'in',
      time: expect.stringMatching(/^\d{4}-.*Z$/),
    });

    await pipeline.pod('f').end('SIGKILL');
    pipeline.pod('f').start();
    pipeline.edit(specWith({ code: MENDED, stateVersion: 1 }));
    await pipeline.move('f');
    expect(await lettersOf(target)).toEqual(letters);

    const replay = replayDeadLetters(target);
    await out.untilEvents(20);
    await pipeline.pod('f').end('SIGKILL');
    pipeline.pod('f').start();
    await out.untilEvents(out.events.length + 50);
    await expect(replayDeadLetters(target)).rejects.toThrow('another replay of this operator is running');
    await pipeline.move('f');
    expect(await replay).toEqual({ total: 1000, passed: 999, failed: 1, late: 0 });

    await out.untilEvents(999);
    const passed = letters.filter(({ event }) => event.data.seq !== 7);
    expect(out.events).toMatchObject(
      passed.map(({ event: { id, time, data } }, count) => ({
        id: `${id}/f`,
        time,
        data: { seq: data.seq, count, from: 'in' },
      })),
    );
    expect(await lettersOf(target)).toMatchObject([
      { event: letters[7].event, error: { message: expect.stringContaining('still bad'), from: 'in' } },
    ]);
    expect(await clearDeadLetters(target)).toBe(1);
    expect(await lettersOf(target)).toEqual([]);
    expect(pipeline.pod('f').report.losses).toEqual([]);
  },
);

test.concurrent(
  'past maxBytes the oldest are dropped and counted, and a replay that fails again drops none',
  async () => {
    const { pipeline, target } = await start(3000, { deadLetters: { maxBytes: '128Ki' } });
    const { report } = pipeline.pod('f');
    const { events, bytes } = report.deadLetters;
    expect(bytes).toBeLessThanOrEqual(128 * 1024);
    expect(bytes).toBeGreaterThan(100 * 1024);
    expect(noticesOf({ report })).toContainEqual(
      expect.stringMatching(`^EventsDropped ${3000 - events} at "f": .* raise deadLetters.maxBytes`),
    );
    expect(await replayDeadLetters(target)).toEqual({ total: events, passed: 0, failed: events, late: 0 });
    expectCounting(
      (await lettersOf(target)).map(({ event }) => event.data.seq - (3000 - events)),
      events,
    );
    const metrics = await pipeline.pod('f').metrics();
    expect(metrics.get('headwater_operator_dead_letters')).toBe(events);
    expect(metrics.get('headwater_operator_replayed_events_total')).toBe(events);
    expect(metrics.get('headwater_operator_losses_total{unit="events",cause="deadLettersFull"}')).toBe(3000 - events);
  },
);

test.concurrent('with a maxBytes of 0 none are kept, and the Event says so', async () => {
  const { pipeline, target } = await start(3, { deadLetters: { maxBytes: 0 } });
  expect(await lettersOf(target)).toEqual([]);
  expect(noticesOf(pipeline.pod('f'))).toEqual([expect.stringMatching(/^EventsFailed 3 .* has not kept them$/)]);
});

test.concurrent(
  'a released pod carries the dead letters along, and asks for an upgrade to show them',
  async () => {
    const released = { dist: join(await buildReleased(), 'dist') };
    const { pipeline, target } = await start(200, {}, { eventBytes: 30_000 }, { in: released });
    const letters = await lettersOf(target);
    expect(letters).toHaveLength(200);
    await pipeline.move('f', released);
    await expect(lettersOf(target)).rejects.toThrow(/runs a release of Headwater from before this command; upgrade/);
    await pipeline.move('f');
    expect(await lettersOf(target)).toEqual(letters);
  },
  600_000,
);

test.concurrent(
  "a source's refused messages are read again under its new format, and a sink's are sent again",
  async () => {
    const [out, broker] = [await local.collector(), await local.broker()];
    const specWith = (format) => ({
      operators: [
        { name: 'in', source: { mqtt: { url: broker.url, topic: 'press/#', format } } },
        { name: 'out', sink: out.sink },
      ],
      streams: chain('in', 'out'),
    });
    const pipeline = await local.pipeline(specWith('Json'));
    const [source, sink] = [targetOf(pipeline, 'in'), targetOf(pipeline, 'out')];
    const client = await connectAsync(broker.url);
    local.defer(() => client.endAsync(true));
    await until('the subscription', async () => {
      await client.publishAsync('press/ready', '1', { qos: 1 });
      return out.events.length > 0;
    });
    await client.publishAsync('press/1', 'T=21;', { qos: 1 });
    const [letter] = await until('the refusal', async () => (await lettersOf(source)).length > 0 && lettersOf(source));
    expect(letter).toMatchObject({
      event: { subject: 'press/1', data: 'T=21;' },
      error: { message: expect.stringContaining('not JSON') },
    });
    expect(await replayDeadLetters(source)).toMatchObject({ passed: 0, failed: 1 });

    pipeline.edit(specWith('Auto'));
    await pipeline.move('in');
    out.reply = ({ body }) => ({ status: body.includes('T=21;') ? 422 : 204 });
    expect(await replayDeadLetters(source)).toMatchObject({ passed: 1, failed: 0 });
    await until('the sink to keep it', () => pipeline.pod('out').report.deadLetters.events === 1);
    out.reply = () => ({ status: 204 });
    expect(await replayDeadLetters(sink)).toMatchObject({ passed: 1, failed: 0 });
    expect(out.events.filter(({ subject }) => subject === 'press/1')).toEqual([letter.event]);
  },
);

test.concurrent(
  'a window whose close failed is closed by a replay, and an event that is late by then stays kept',
  async () => {
    const out = await local.collector();
    const specWith = (isBroken: boolean) => {
      const code = `export const reduce = (sum, { data }) => {
      if (${isBroken} && data === 4) throw new Error('bad reading');
      return (sum ?? 0) + data;
    };
    export const close = (sum, { key, start }) => {
      if (${isBroken}) throw new Error('bad close');
      return { key, start, sum };
    };`;
      const operators = [
        { name: 'in', source: { http: {} } },
        { name: 'f', function: { code, window: { size: '1h' } } },
        { name: 'out', sink: out.sink },
      ];
      return { operators, streams: chain('in', 'f', 'out') };
    };
    const pipeline = await local.pipeline(specWith(true));
    const events = ['10:00', '10:10', '10:20', '11:10', '11:20'].map((time, index) => ({
      ...{ specversion: '1.0', id: time, source: '/press', type: 'reading', subject: 'press-1' },
      ...{ time: `2025-01-31T${time}:00Z`, data: 2 ** index },
    }));
    await fetch(pipeline.pod('in').url('ingest'), { method: 'POST', headers: BATCH, body: JSON.stringify(events) });
    await until('the event and the window', () => pipeline.pod('f').report.deadLetters.events === 2);
    expect(noticesOf(pipeline.pod('f'))).toEqual(
      Array(2).fill('EventsFailed 1 at "f", which keeps them as dead letters'),
    );

    pipeline.edit(specWith(false));
    await pipeline.move('f');
    const target = targetOf(pipeline, 'f');
    const windows = await exported(target);
    expect(await imported(target, windows)).toBe(2);
    expect(await exported(target)).toBe(windows);
    expect(await replayDeadLetters(target)).toEqual({ total: 2, passed: 1, failed: 1, late: 0 });
    await out.untilEvents(1);
    expect(out.data).toEqual([{ key: 'press-1', start: '2025-01-31T10:00:00.000Z', sum: 3 }]);
    expect(await lettersOf(target)).toMatchObject([
      { event: { id: '10:20' }, error: { message: expect.stringContaining('its window has closed') } },
    ]);
  },
);

test.concurrent('a damaged dead letter is counted by a replay, and holds up no other', async () => {
  const { pipeline, target } = await start(12, {}, { eventBytes: 10_000, rate: 20 });
  const pod = pipeline.pod('f');
  await pod.end('SIGKILL');
  const file = join(
    pod.data,
    'log',
    readdirSync(join(pod.data, 'log')).find((name) => name.endsWith('.log')),
  );
  writeFileSync(file, readFileSync(file, 'latin1').replace('{"seq":0,', '{"seq":?,'), 'latin1');
  pod.start();
  const { length } = await lettersOf(target);
  expect(length).toBeLessThan(12);
  expect(await replayDeadLetters(target)).toEqual({ total: 12, passed: 0, failed: length, late: 0 });
  await until('the count', () => pod.report.losses.some(({ cause }) => cause === 'deadLettersDamaged'));
  expect(pod.report.losses).toContainEqual({ unit: 'events', cause: 'deadLettersDamaged', count: 12 - length });
});
