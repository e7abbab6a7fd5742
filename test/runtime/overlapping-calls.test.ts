import { expect, test } from '@jest/globals';
import { setImmediate, setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { decodeBatch, encodeBatch } from '../../src/runtime/events/batch.ts';
import { valueOf } from '../../src/runtime/events/payload.ts';
import { parseKey, storedKey } from '../../src/runtime/functions/keys.ts';
import { Runner } from '../../src/runtime/functions/runner.ts';
import { State } from '../../src/runtime/functions/state.ts';

const outlets = [{ streams: ['output'], carries: 'Output' as const, types: undefined }];
const settings = { operator: 'f', outlets, quality: 1, qualityLevels: 1, throughputPercent: 100, clockOffsetMs: 0 };

/** Returns a function that starts a job for one event, or with no data for the timers, at a given time. */
function operator(module, policy) {
  const runner = new Runner(module, new State([], 1e6), { retries: 1, ...policy });
  return async (data?: unknown, frozenMs = 1000) => {
    const payload = { format: 'Json' as const, data: JSON.stringify(data) };
    const event = { id: 'e', source: '/s', type: 't', time: '2025-01-31T12:00:00Z', rank: 0, bornMs: 0, payload };
    const slices = data === undefined ? [] : [{ bytes: encodeBatch([event], 0), emittedMs: 0, skip: 0, count: 1 }];
    const { effects } = await runner.run({ from: 'up', slices, settings, frozenMs });
    const outputs = effects.batches.flatMap(({ bytes }) => decodeBatch(bytes, 0));
    return { ...effects, data: outputs.map((output) => valueOf(output.payload)) };
  };
}

const BY_ID = { partitionBy: 'data.id', concurrency: 64 };

test('no two partitions or keys are stored under one key', () => {
  const text = fc.string({ unit: fc.constantFrom('1', ':', 'v', 'T', '😀') });
  const key = fc.record({
    kind: fc.constantFrom('Value', 'Timer'),
    partition: fc.option(text, { nil: undefined }),
    key: text,
  });
  const property = fc.property(key, (one) => {
    expect(parseKey(storedKey(one.kind, one.partition, one.key))).toEqual(one);
  });
  fc.assert(property, { seed: 1 });
});

test.each([1, 4])('at a concurrency of %i, each key has its own state and timers', async (concurrency) => {
  const run = operator(
    {
      onEvent({ data }, { state, timers }) {
        if (data.drop) state.delete(data.drop);
        else state.set(data.name, data.id);
        timers.set('flush', 10);
        return state.keys();
      },
      onTimer: (timer, { state, partition }) => [timer, partition, state.get('x')],
    },
    { ...BY_ID, concurrency },
  );
  const inputs = [
    { id: 1, name: 'x' },
    { id: 'b', name: 'x' },
    { id: 1, name: 'y' },
    { id: 'b', drop: 'x' },
  ];
  const results = [];
  for (const input of inputs) results.push(...(await run(input)).data);
  for (let round = 0; round < 3; round++) results.push(...(await run(undefined, 2000)).data);
  expect(results).toEqual([['x'], ['x'], ['x', 'y'], [], ['flush', '1', 1], ['flush', 'b', null]]);
});

test('jobs that overlap give the outputs and changes that they would give one at a time', async () => {
  const step = fc.record({ id: fc.nat(2), turns: fc.nat(4), fails: fc.nat(2), timer: fc.constantFrom('set', 'clear') });
  const property = fc.asyncProperty(fc.array(step, { maxLength: 30 }), async (steps) => {
    const start = () => {
      const attempts = new Map();
      async function onEvent({ data }, { state, timers }) {
        const before = state.get('seen') ?? [];
        timers[data.timer]('later', 10);
        for (let turn = 0; turn < data.turns; turn++) await setImmediate();
        state.set('seen', [...before, data.index]);
        attempts.set(data.index, (attempts.get(data.index) ?? 0) + 1);
        if (attempts.get(data.index) <= data.fails) throw new Error('not now');
        return before;
      }
      const run = operator({ onEvent }, BY_ID);
      return async (each, index) => (({ data, changes }) => ({ data, changes }))(await run({ ...each, index }));
    };
    const [inTurn, expected] = [start(), []];
    for (const [index, each] of steps.entries()) expected.push(await inTurn(each, index));
    expect(await Promise.all(steps.map(start()))).toEqual(expected);
  });
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

test("a timer that is due waits for its key's call, and does not fire if that clears it", async () => {
  const order = [];
  const run = operator(
    {
      async onEvent({ data }, { timers }) {
        await setImmediate();
        timers[data.action]('t', 10);
        order.push(`${data.action} ${data.id}`);
      },
      onTimer: (_, { partition }) => void order.push(`fire ${partition}`),
    },
    BY_ID,
  );
  for (const id of 'ab') await run({ id, action: 'set' });
  await Promise.all([run({ id: 'a', action: 'clear' }), run(undefined, 2000), run(undefined, 2000)]);
  expect(order).toEqual(['set a', 'set b', 'fire b', 'clear a']);
});

test.each([
  ['data.id', 'the data has no such field'],
  ['data.nested', 'it is an object or an array'],
  ['subject', 'the event has no subject'],
  ['tenant', 'the event has no tenant'],
])('an event with no key for %s fails, and the function is not called', async (partitionBy, cause) => {
  const { data, tally, failure } = await operator({ onEvent: () => 1 }, { partitionBy })({ nested: {} });
  expect([data, tally.failed, failure.message]).toEqual([[], 1, expect.stringContaining(cause)]);
});

test('calls that overlap with no key are told that they have no state, if they ask', async () => {
  const onEvent = ({ data }, { state, timers, emit }) =>
    data === 'state' ? state.get('x') : data === 'timers' ? timers.set('x', 1) : emit(data);
  const run = operator({ onEvent }, { concurrency: 2 });
  expect((await run('neither')).data).toEqual(['neither']);
  for (const asked of ['state', 'timers']) expect((await run(asked)).failure.message).toContain('partitionBy');
});

test('computing is never counted as waiting, and calls that wait together each count', async () => {
  const spin = async () => {
    await null;
    for (const end = performance.now() + 20; performance.now() < end;);
  };
  expect((await operator({ onEvent: spin }, {})(1)).waitSeconds).toBe(0);

  const run = operator({ onEvent: () => sleep(200) }, { concurrency: 4 });
  const startMs = performance.now();
  const results = await Promise.all([1, 2, 3, 4].map((data) => run(data)));
  const waitSeconds = results.reduce((sum, each) => sum + each.waitSeconds, 0);
  expect(waitSeconds).toBeGreaterThan(0.55);
  expect(waitSeconds).toBeLessThanOrEqual((4 * (performance.now() - startMs)) / 1e3);
});
