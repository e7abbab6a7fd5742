import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { chain, expectCounting } from '../../support/pipeline.ts';
import { functionOf, Recorder, sourceOf, useWorld } from '../../support/world.ts';

const EVENTS = 600;

/** To search further, raise HEADWATER_PROPERTY_RUNS. */
const numRuns = Number(process.env.HEADWATER_PROPERTY_RUNS ?? 15);

const createWorld = useWorld();

/** Counts in its state, and holds each event for a timer, so that both must move. */
const counter = functionOf({
  onEvent({ data }: { data: { seq: number } }, { state, timers }) {
    const count = Number(state.get('count') ?? 0);
    state.set('count', count + 1);
    state.set(String(data.seq).padStart(6, '0'), { seq: data.seq, count });
    timers.set(String(data.seq).padStart(6, '0'), 200);
  },
  onTimer(key, { state }) {
    const held = state.get(key);
    state.delete(key);
    return held;
  },
});

const fault = fc.record({
  kind: fc.constantFrom('move', 'move', 'move', 'delete', 'roll back', 'crash', 'crash', 'reset', 'cut', 'stall'),
  instance: fc.constantFrom('in', 'count', 'count', 'count', 'out'),
  pod: fc.nat(2),
  afterMs: fc.nat(600),
  forMs: fc.nat(8000),
});

test('through moves, rollbacks, crashes, resets and cuts, each event is counted once, by one pod at a time', async () => {
  const faults = fc.array(fault, { minLength: 20, maxLength: 40 });
  const property = fc.asyncProperty(fc.nat(), faults, async (seed, script) => {
    const out = new Recorder();
    const world = await createWorld(
      seed,
      { in: sourceOf(60, EVENTS), count: counter, out: out.body },
      chain('in', 'count', 'out'),
    );
    const watch = () => {
      world.reconcile();
      const twice = world.operators.find((instance) => world.working(instance).length > 1);
      if (twice) throw new Error(`two pods of ${twice} are at work`);
    };

    for (const { kind, instance, pod: index, afterMs, forMs } of script) {
      await world.run(afterMs, watch);
      const pods = world.podsOf(instance);
      const pod = pods[index % pods.length];
      if (kind === 'move') world.add(instance);
      if (kind === 'delete' && pod) world.delete(pod);
      if (kind === 'roll back' && pod) world.delete(pods.at(-1));
      if (kind === 'crash' && pod) world.crash(pod, forMs / 4);
      if (kind === 'reset' && pod) world.reset(pod);
      if (kind === 'cut' && pod) world.cut(pod, forMs);
      if (kind === 'stall') out.isStuck = !out.isStuck;
    }
    out.isStuck = false;
    await world.until(
      'the last event',
      () => (watch(), out.data.at(-1)?.seq === EVENTS - 1 && world.pods.length === 3),
    );

    expectCounting(
      out.data.map(({ seq }) => seq),
      EVENTS,
    );
    expectCounting(
      out.data.map(({ count }) => count),
      EVENTS,
    );
  });
  await fc.assert(property, { seed: 1, numRuns, endOnFailure: true });
}, 600_000);

test('at whatever instant of a hand-over either pod crashes, the count stays exact', async () => {
  const out = new Recorder();
  const world = await createWorld(1, { in: sourceOf(20), count: counter, out: out.body }, chain('in', 'count', 'out'));
  world.maxRouteLagMs = 0;
  world.maxDelayMs = 30;
  const rolesAtCrash = new Set<string>();
  await world.until('events', () => out.data.length > 0);

  for (let instant = 0; instant < 48; instant++) {
    const pods = [world.podsOf('count')[0], world.add('count')];
    await world.until('the copy to begin', () => pods[1].process.operator.replica.log.isBegun);
    if (instant < 44) await world.run(10 * (instant >> 1));
    else await world.until('the commit', () => pods[1].process.operator.isReady);
    rolesAtCrash.add(pods.map(({ process }) => process.operator.replica.role.kind).join(' to '));
    world.crash(pods[instant % 2], 100);
    await world.until('the move to end', () => (world.reconcile(), world.podsOf('count').length === 1));
  }

  const seen = out.data.length;
  await world.until('more events', () => out.data.length > seen + 10);
  expectCounting(out.data.map(({ count }) => count));
  expect([...rolesAtCrash].sort()).toEqual([
    'Active to Empty',
    'Active to Prepared',
    'Retired to Active',
    'Retired to Prepared',
  ]);
});

test('a successor connects to its receiver before the pause, and hangs up if the hand-over breaks off', async () => {
  const out = new Recorder();
  const world = await createWorld(4, { in: sourceOf(20), count: counter, out: out.body }, chain('in', 'count', 'out'));
  await world.until('events', () => out.data.length > 10);
  const { sockets } = world.podsOf('out')[0].process;
  const [old, next] = [world.podsOf('count')[0], world.add('count')];
  const { operator } = next.process;

  await world.until('the copy to begin', () => operator.replica.log.isBegun);
  expect(sockets.size).toBe(2);
  world.crash(old, 3000);
  await world.run(1000);
  expect(sockets.size).toBe(0);

  await world.until('the pause', () => operator.replica.role.kind === 'Prepared');
  const [atPause, seen] = [new Set(sockets), out.data.length];
  await world.until('more events', () => out.data.length > seen + 20);
  expect([operator.isReady, ...[...sockets].map((socket) => atPause.has(socket))]).toEqual([true, true]);
  expectCounting(out.data.map(({ count }) => count));
});

test('a pod whose successor is lost falls back on its own copy, and says that it is not a hand-over', async () => {
  const out = new Recorder();
  const world = await createWorld(2, { in: sourceOf(20), count: counter, out: out.body }, chain('in', 'count', 'out'));
  await world.until('events', () => out.data.length > 10);
  const [old, next] = [world.podsOf('count')[0], world.add('count')];
  await world.until('the hand-over', () => next.process.operator.isReady);
  await world.run(2000);

  world.crash(next, 1e9);
  world.giveUp(next);
  const seen = out.data.length;
  await world.until('more events', () => out.data.length > seen + 20);

  expect(old.process.operator.replica.role).toMatchObject({ kind: 'Active', origin: 'Fresh' });
  expect(out.data.at(-1).count).toBeGreaterThan(10);
});

test('a lost pod that comes back is stopped by its peers, before its own routes say so', async () => {
  const out = new Recorder();
  const world = await createWorld(3, { in: sourceOf(20), out: out.body }, chain('in', 'out'));
  await world.until('events', () => out.data.length > 10);
  const [lost] = world.podsOf('in');
  world.cut(lost, 8000);
  world.giveUp(lost);
  world.add('in');

  await world.until('the lost pod to stop', () => !lost.process.operator.replica.group);

  expect(lost.process.operator.phase).toBe('Retired');
  expectCounting(out.data.slice(out.data.findLastIndex(({ seq }) => seq === 0)).map(({ seq }) => seq));
});

test('a new line is heard though the clock that it started from was set back', async () => {
  const out = new Recorder();
  const world = await createWorld(4, { in: sourceOf(20), out: out.body }, chain('in', 'out'));
  await world.until('events', () => out.data.length > 10);
  const [lost] = world.podsOf('in');
  world.crash(lost, 1e9);
  world.giveUp(lost);
  world.add('in').route.createdSeconds -= 3600;

  await world.until('the new line', () => out.data.findLastIndex(({ seq }) => seq === 0) > 0);

  expect(world.working('in')).toHaveLength(1);
});

test('a lost pod and a replacement made in the same second do not take turns at a receiver with old routes', async () => {
  const out = new Recorder();
  const world = await createWorld(5, { in: sourceOf(20), out: out.body }, chain('in', 'out'));
  await world.until('events', () => out.data.length > 10);
  const [[lost], [receiver]] = [world.podsOf('in'), world.podsOf('out')];
  const { routes } = receiver;
  receiver.routes = { ...routes, generation: Infinity };
  world.giveUp(lost);
  world.add('in').route.createdSeconds = lost.route.createdSeconds;

  await world.run(5000);
  expect(world.working('in')).toHaveLength(1);
  expectCounting(out.data.map(({ seq }) => seq));

  receiver.routes = routes;
  world.route(chain('in', 'out'));
  await world.until('the new line', () => out.data.findLastIndex(({ seq }) => seq === 0) > 0);
});
