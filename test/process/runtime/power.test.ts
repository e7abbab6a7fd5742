// Power cuts in the simulated world, where any unsynced sector or name may be lost. real-disk.test.ts has them on ext4.
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { chain, expectCounting } from '../../support/pipeline.ts';
import { functionOf, Recorder, sourceOf, useWorld, type World } from '../../support/world.ts';

const EVENTS = 1500;
const numRuns = Number(process.env.HEADWATER_PROPERTY_RUNS ?? 6);
const createWorld = useWorld();

const counter = functionOf({
  onEvent({ data }: { data: { seq: number } }, { state }) {
    const count = Number(state.get('count') ?? 0);
    state.set('count', count + 1);
    return { ...data, count };
  },
});

const cuts = fc.array(
  fc.record({ instances: fc.subarray(['in', 'count', 'out'], { minLength: 1 }), afterMs: fc.nat(1200) }),
  { minLength: 12, maxLength: 12 },
);

const lossesOf = (world: World) => world.meters.flatMap(({ losses }) => losses);

/** Runs a source, a counter and a sink through power cuts, and returns what reached the sink. */
async function throughCuts(sync: World['sync'], seed: number, script: { instances: string[]; afterMs: number }[]) {
  const out = new Recorder();
  const bodies = { in: sourceOf(200, EVENTS, 300), count: counter, out: out.body };
  const world = await createWorld(seed, bodies, chain('in', 'count', 'out'));
  world.sync = sync;
  world.route(world.streams);
  world.disk.maxSyncMs = 150;
  await world.run(2000);
  for (const { instances, afterMs } of script) {
    await world.run(afterMs);
    for (const instance of instances) world.cutPower(world.podsOf(instance)[0], 100);
  }
  await world.until('the last event', () => out.data.at(-1)?.seq === EVENTS - 1);
  await world.run(3000);
  return { out, losses: lossesOf(world) };
}

test('by default power cuts lose nothing, and what is made again has the same ids', async () => {
  const property = fc.asyncProperty(fc.nat(), cuts, async (seed, script) => {
    const { out, losses } = await throughCuts(undefined, seed, script);
    expectCounting([...new Set(out.data.map(({ seq }) => seq))], EVENTS);
    expect(new Set(out.ids).size).toBe(EVENTS);
    expect(losses).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns, endOnFailure: true });
}, 600_000);

test('under BeforeSend power cuts leave the count exact, and no id comes with two contents', async () => {
  const property = fc.asyncProperty(fc.nat(), cuts, async (seed, script) => {
    const { out, losses } = await throughCuts('BeforeSend', seed, script);
    expectCounting([...new Set(out.data.map(({ count }) => count))], EVENTS);
    expect(out.data.filter(({ seq, count }) => seq !== count)).toEqual([]);
    expect(new Set(out.ids).size).toBe(EVENTS);
    expect(losses).toEqual([]);
  });
  await fc.assert(property, { seed: 1, numRuns, endOnFailure: true });
}, 600_000);

test('under EverySecond a sender counts the events that its receiver acknowledged and then lost', async () => {
  const out = new Recorder();
  const world = await createWorld(1, { in: sourceOf(50), count: counter, out: out.body }, chain('in', 'count', 'out'));
  world.sync = 'EverySecond';
  world.route(world.streams);
  await world.until('events', () => out.data.length > 100);
  const [[receiver], [sender]] = [world.podsOf('count'), world.podsOf('in')];
  world.disk.maxSyncMs = 1e9;
  world.disk.keepsUnsynced = false;
  world.crash(world.podsOf('out')[0], 5000);
  await world.run(2000);
  world.disk.maxSyncMs = 20;
  world.cutPower(receiver, 100);
  await world.until('later events', () => out.data.length > 400);

  const missing = out.data.at(-1).seq + 1 - new Set(out.data.map(({ seq }) => seq)).size;
  expect(missing).toBeGreaterThan(0);
  expect(sender.process.meter.losses).toMatchObject([{ unit: 'events', cause: 'rolledBack', to: 'count' }]);
  expect(sender.process.meter.losses[0].count).toBeGreaterThanOrEqual(missing);
});

test('a trickle takes one sync a second in each pod, and an idle pod takes none', async () => {
  const out = new Recorder();
  const world = await createWorld(2, { in: sourceOf(10, 150), out: out.body }, chain('in', 'out'));
  const syncsIn = async (ms: number) => -world.disk.syncs + (await world.run(ms), world.disk.syncs);
  await world.until('events', () => out.data.length > 10);
  const busy = await syncsIn(5000);
  await world.until('the last event', () => out.data.length === 150);
  await world.run(3000);

  expect(busy).toBeGreaterThanOrEqual(8);
  expect(busy).toBeLessThanOrEqual(14);
  expect(await syncsIn(5000)).toBe(0);
});

test('by default an event does not wait for the disk, and under BeforeSend it does', async () => {
  const out = new Recorder();
  const world = await createWorld(3, { in: sourceOf(10), count: counter, out: out.body }, chain('in', 'count', 'out'));
  const deliveredIn = async (ms: number) => -out.data.length + (await world.run(ms), out.data.length);
  await world.until('events', () => out.data.length > 10);
  world.disk.maxSyncMs = 1e9;
  expect(await deliveredIn(3000)).toBeGreaterThanOrEqual(28);

  world.sync = 'BeforeSend';
  world.route(world.streams);
  await world.run(2000);
  expect(await deliveredIn(3000)).toBe(0);
});
