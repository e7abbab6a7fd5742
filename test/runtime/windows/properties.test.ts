import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { parseKey, storedKey } from '../../../src/runtime/functions/keys.ts';
import { windowEntryFault } from '../../../src/runtime/functions/windows/import.ts';
import { bruteForce, inOrder, WindowedFunction } from '../../support/windows.ts';

const NOW = Date.parse('2025-03-03T08:00:00Z');
const RUNS = { numRuns: 80, seed: 1 };

/** A few milliseconds stand for hours, so that events often fall on the very edge of a window. */
const length = fc.integer({ min: 1, max: 12 });
const shape = fc.oneof(
  fc.record({ size: length }),
  fc.tuple(length, length).map(([a, b]) => ({ size: Math.max(a, b), slide: Math.min(a, b) })),
  fc.record({ gap: length }),
);
const scenario = fc
  .record({
    shape,
    outOfOrder: fc.nat(20),
    origin: fc.constantFrom(NOW, -40),
    drafts: fc.array(
      fc.record({
        key: fc.constantFrom('a', 'b', undefined),
        step: fc.nat(7),
        delay: fc.double({ min: 0, max: 1, noNaN: true }),
      }),
      { maxLength: 50, size: 'max' },
    ),
  })
  .map(({ shape, outOfOrder, origin, drafts }) => {
    let ms = origin;
    const sorted = drafts.map(({ key, step, delay }, n) => ({ key, n, ms: (ms += step), delay }));
    const delayed = (most) => sorted.toSorted((a, b) => a.ms + a.delay * most - (b.ms + b.delay * most));
    const window = Object.fromEntries(Object.entries({ ...shape, outOfOrder }).map(([name, ms]) => [name, `${ms}ms`]));
    return { shape, window, outOfOrder, sorted, shuffled: delayed(outOfOrder), scrambled: delayed(60) };
  });

const rows = (f) => f.streams.Output.map(({ id, subject, time, data }) => ({ id, subject, time, ...data }));

test('events shuffled within the bound give the windows and the ids of the sorted ones, and none is late', async () => {
  const property = fc.asyncProperty(scenario, async ({ shape, window, sorted, shuffled }) => {
    const [a, b] = [
      await new WindowedFunction(window).feed(...sorted),
      await new WindowedFunction(window).feed(...shuffled),
    ];
    await Promise.all([a.end(), b.end()]);
    expect(inOrder(b.data)).toEqual(bruteForce(sorted, shape));
    expect(inOrder(rows(b))).toEqual(inOrder(rows(a)));
    expect(new Set(rows(b).map(({ id }) => id)).size).toBe(b.data.length);
    expect(b.tally).toMatchObject({ received: sorted.length, late: 0, failed: 0, timersFailed: 0 });
    expect([...b.committed.keys()].filter((key) => !key.endsWith('watermark'))).toEqual([]);
  });
  await fc.assert(property, RUNS);
});

test('a window is closed once its own key is past its end by the bound, and no sooner', async () => {
  const property = fc.asyncProperty(scenario, async ({ shape, window, outOfOrder, shuffled }) => {
    const f = await new WindowedFunction(window).feed(...shuffled);
    const watermark = (key) => {
      const times = shuffled.filter((each) => each.key === key).map(({ ms }) => ms);
      return times.length < 2 ? -Infinity : Math.max(...times) - outOfOrder;
    };
    const closed = bruteForce(shuffled, shape).filter(({ key, end }) => Date.parse(end) <= watermark(key));
    expect(inOrder(f.data)).toEqual(closed);
  });
  await fc.assert(property, RUNS);
});

test('a spool that drains after a long cut and a restart gives what the unbroken stream gives, late events too', async () => {
  const property = fc.asyncProperty(scenario, fc.nat(50), async ({ window, scrambled }, cutAt) => {
    const unbroken = await new WindowedFunction(window).feed(...scrambled);
    const cut = await new WindowedFunction(window).feed(...scrambled.slice(0, cutAt));
    await cut.wait(30 * 86_400_000);
    for (const [stored, json] of cut.committed.values()) {
      const { kind, partition, key } = parseKey(stored);
      expect([kind, storedKey(kind, partition, key)]).toEqual(['Window', stored]);
      expect(windowEntryFault(window, { key, json })).toBeUndefined();
    }
    cut.restart();
    await cut.drain(scrambled.slice(cutAt));
    expect(inOrder(rows(cut))).toEqual(inOrder(rows(unbroken)));
    expect(cut.late).toEqual(unbroken.late);
  });
  await fc.assert(property, RUNS);
});

test('in any order and through any idle spell, each event is in a window or late, and no window closes twice', async () => {
  const property = fc.asyncProperty(scenario, fc.nat(50), async ({ shape, window, scrambled }, idleAt) => {
    const f = await new WindowedFunction({ ...window, idle: '1m' }).feed(...scrambled.slice(0, idleAt));
    await f.wait(60_000);
    await (await f.feed(...scrambled.slice(idleAt))).end();
    const onTime = scrambled.filter(({ n }) => !f.late.includes(n));
    expect(new Set(f.data.flatMap(({ all }) => all))).toEqual(new Set(onTime.map(({ n }) => n)));
    expect(new Set(f.data.map(({ key, start }) => `${key} ${start}`)).size).toBe(f.data.length);
    // An event can miss some of its sliding windows, and still be in time for the rest.
    if (!shape.slide) expect(inOrder(f.data)).toEqual(bruteForce(onTime, shape));
  });
  await fc.assert(property, RUNS);
});

test('one reading from 2099 anywhere, or from 1970 as the first of its key, changes no other window and is not lost', async () => {
  const property = fc.asyncProperty(
    scenario,
    fc.nat(50),
    fc.boolean(),
    async ({ shape, window, shuffled }, at, isAhead) => {
      fc.pre(shuffled.every(({ ms }) => ms >= NOW));
      const stray = { key: 'a', n: 99, ms: Date.parse(isAhead ? '2099-01-01T00:00:00Z' : '1970-01-01T00:00:05Z') };
      const readings = shuffled.toSpliced(isAhead ? at : 0, 0, stray);
      const f = await (await new WindowedFunction(window).feed(...readings)).end();
      expect(inOrder(f.data)).toEqual(bruteForce(readings, shape));
      expect(f.late).toEqual([]);
    },
  );
  await fc.assert(property, RUNS);
});
