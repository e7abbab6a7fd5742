import { expect, test } from '@jest/globals';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { WINDOW_BYTES } from '../../../src/runtime/log/spool.ts';
import { chain, expectCounting } from '../../support/pipeline.ts';
import { functionOf, Recorder, sourceOf, useWorld, type World } from '../../support/world.ts';

const createWorld = useWorld();
const relay = functionOf({ onEvent: ({ data }: { data: unknown }) => data });
const seqs = ({ data }: Recorder) => data.map(({ seq }) => seq);
const streamOf = (world: World, from: string, to: string) =>
  world.podsOf(from)[0].process.meter.output({ from, to, carries: 'Output' });

function expectBalanced({ events, adopted, delivered, dropped, handedOver, backlog }: ReturnType<typeof streamOf>) {
  const drops = Object.values(dropped).reduce((sum, count) => sum + count);
  expect(events + adopted).toBe(delivered + drops + handedOver + backlog.events);
}

test('a full stream that blocks holds up its source, and then delivers everything', async () => {
  const out = new Recorder();
  out.isStuck = true;
  const world = await createWorld(1, { in: sourceOf(200, 1500), out: out.body }, [
    { from: 'in', to: 'out', maxBytes: 20_000 },
  ]);
  await world.run(6000);
  const stream = streamOf(world, 'in', 'out');

  expect(stream.backlog.bytes).toBeGreaterThanOrEqual(20_000);
  expect(stream.backlog.bytes).toBeLessThan(21_000);
  out.isStuck = false;
  await world.until('every event', () => out.data.length === 1500);
  expectCounting(seqs(out));
  expectBalanced(stream);
});

test('behind a stuck receiver, DropOldest keeps the newest, counts the rest exactly, and spares its sibling', async () => {
  const [near, far] = [new Recorder(), new Recorder()];
  far.isStuck = true;
  const world = await createWorld(2, { in: sourceOf(100, 600, 5000), near: near.body, far: far.body }, [
    { from: 'in', to: 'near' },
    { from: 'in', to: 'far', maxBytes: 100_000, whenFull: 'DropOldest' },
  ]);
  await world.until('the sibling to get every event', () => near.data.length === 600);
  const stream = streamOf(world, 'in', 'far');
  expectBalanced(stream);
  expect(stream.backlog.bytes).toBeLessThanOrEqual(100_000);

  far.isStuck = false;
  await world.until('the stream to empty', () => stream.backlog.events === 0);
  expect(far.data.length * 5000).toBeLessThan(WINDOW_BYTES + 200_000);
  expect(stream.dropped.full).toBe(600 - far.data.length);
  expect(seqs(far).slice(-10)).toEqual(seqs(near).slice(-10));
  expect(seqs(far)).toEqual(seqs(far).toSorted((a, b) => a - b));
  expectBalanced(stream);
});

test('events that wait past maxAge are dropped and counted', async () => {
  const out = new Recorder();
  const world = await createWorld(3, { in: sourceOf(50, 400), out: out.body }, [
    { from: 'in', to: 'out', maxAgeSeconds: 2 },
  ]);
  world.crash(world.podsOf('out')[0], 6000);
  await world.until('the last event', () => out.data.at(-1)?.seq === 399);

  expect(out.data[0].seq).toBeGreaterThan(100);
  expect(streamOf(world, 'in', 'out').dropped.expired).toBe(400 - out.data.length);
});

test('after an outage the backlog drains in order, at a pace, and is marked as draining until it is gone', async () => {
  const out = new Recorder();
  const world = await createWorld(4, { in: sourceOf(20, undefined, 20_000), out: out.body }, chain('in', 'out'));
  world.maxDelayMs = 5;
  world.crash(world.podsOf('out')[0], 15_000);
  await world.until('the first event', () => out.data.length > 0);
  const stream = streamOf(world, 'in', 'out');

  await world.run(2000);
  expect(stream.backlog.draining).toBe(true);
  expect(out.data.length).toBeGreaterThan(2 * 2 * 20);
  expect(out.data.length).toBeLessThan(2 * 4 * 20);
  await world.until('the drain to end', () => !stream.backlog.draining);
  expect(stream.backlog.events).toBeLessThan(20);
  expectCounting(seqs(out));
});

test("a trickle on a stuck stream does not keep its sibling's traffic on the disk", async () => {
  const [bulk, rare] = [new Recorder(), new Recorder()];
  const split = functionOf({
    onEvent({ data }: { data: { seq: number } }, context) {
      context.emit(data, { type: 'bulk' });
      if (data.seq % 10 === 0) context.emit({ seq: data.seq / 10 }, { type: 'rare' });
    },
  });
  const world = await createWorld(5, { in: sourceOf(100, 400, 2000), split, bulk: bulk.body, rare: rare.body }, [
    { from: 'in', to: 'split' },
    { from: 'split', to: 'bulk', types: ['bulk'] },
    { from: 'split', to: 'rare', types: ['rare'] },
  ]);
  world.crash(world.podsOf('rare')[0], 30_000);
  const folder = join(world.podsOf('split')[0].folder, 'log');
  const diskBytes = () => readdirSync(folder).reduce((sum, name) => sum + statSync(join(folder, name)).size, 0);

  await world.until('the disk to be freed', () => bulk.data.length === 400 && diskBytes() < 50_000);
  expect(rare.data).toEqual([]);
  world.crash(world.podsOf('split')[0], 0);
  await world.until('the trickle', () => rare.data.length >= 40);
  expectCounting(seqs(rare), 40);
});

test('a removed operator passes on all that was sent to it before it reports that it has drained', async () => {
  const out = new Recorder();
  out.isStuck = true;
  const world = await createWorld(6, { in: sourceOf(100, 800), relay, out: out.body }, [
    { from: 'in', to: 'relay' },
    { from: 'relay', to: 'out', maxBytes: 2000 },
  ]);
  await world.run(4000);
  const { operator } = world.podsOf('relay')[0].process;
  world.route(chain('in', 'out'), ['in', 'out']);
  await world.run(6000);
  expect(operator.phase).toBe('Active');

  out.isStuck = false;
  await world.until('it to drain', () => operator.phase === 'Drained');
  world.crash(world.podsOf('relay')[0], 1e9);
  await world.until('every event', () => out.data.length >= 800);
  expectCounting(
    seqs(out).sort((a, b) => a - b),
    800,
  );
});

test('when the app is deleted, its pods drain from the source down and exit', async () => {
  const out = new Recorder();
  const world = await createWorld(7, { in: sourceOf(100), relay, out: out.body }, chain('in', 'relay', 'out'));
  await world.until('events', () => out.data.length > 50);
  const { tally } = world.podsOf('in')[0].process.meter;

  world.route([], []);
  for (const pod of world.pods) world.delete(pod);
  await world.until('every pod to exit', () => world.pods.length === 0);

  expectCounting(seqs(out), tally.emitted);
});

test('what waits for a receiver that is removed and gone is dropped and counted', async () => {
  const world = await createWorld(8, { in: sourceOf(100, 50), out: new Recorder().body }, chain('in', 'out'));
  const [receiver] = world.podsOf('out');
  world.crash(receiver, 1e9);
  await world.run(3000);
  world.route([], ['in']);
  world.giveUp(receiver);
  await world.run(8000);
  expect(streamOf(world, 'in', 'out').backlog.events).toBe(50);
  await world.run(5000);

  expect(streamOf(world, 'in', 'out')).toMatchObject({ dropped: { removed: 50 }, backlog: { events: 0 } });
});

test('shedding takes the same share of each subject, and does not compound along a path', async () => {
  const out = new Recorder();
  const world = await createWorld(9, { in: sourceOf(1000, 3000), relay, out: out.body }, chain('in', 'relay', 'out'));
  for (const [instance, throughputPercent] of [
    ['in', 60],
    ['relay', 50],
    ['out', 70],
  ] as const) {
    world.podsOf(instance)[0].process.meter.knobs.throughputPercent = throughputPercent;
  }
  await world.run(7000);

  for (const subject of [0, 1, 2]) {
    expect(Math.abs(seqs(out).filter((seq) => seq % 3 === subject).length - 500)).toBeLessThanOrEqual(3);
  }
  expect(world.pods.reduce((sum, { process }) => sum + process.meter.tally.shed, 0)).toBe(3000 - out.data.length);
});
