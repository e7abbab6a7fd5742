// Random orders of reboots, WAN cuts, wrong clocks and controller restarts, judged against what really happened.
import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { NodeHealth } from '../../../src/policy/observe/failover-timer.ts';
import { Plant, TICK_SECONDS } from '../../support/outage.ts';

const seconds = (least: number, most: number) =>
  fc.integer({ min: least / TICK_SECONDS, max: most / TICK_SECONDS }).map((ticks) => ticks * TICK_SECONDS);
const clockError = fc.constantFrom(-4e7, -600, -60, 0, 60, 600);

const machine = fc.record({
  agentDelaySeconds: seconds(0, 10),
  kubeletDelaySeconds: seconds(0, 10),
  agentBootSeconds: seconds(-20, 60),
  notReadyAfterSeconds: seconds(40, 55),
  clockErrorSeconds: clockError,
  isGraceful: fc.boolean(),
});

/** Spells of a fault, each with the calm before it. Their lengths gather where a mistake would show. */
function spells(afterSeconds: number, leastCalmSeconds: number, minLength = 0) {
  const length = (least: number) =>
    fc.oneof(seconds(least, 90), seconds(Math.max(least, afterSeconds - 30), afterSeconds + 90));
  return fc.array(fc.tuple(length(leastCalmSeconds), length(5)), { minLength, maxLength: 2 }).map((pairs) => {
    let end = 0;
    return pairs.map(([calm, lasting]) => ({ start: end + calm, end: (end += calm + lasting) }));
  });
}

// A node or a link that is up for less than its daemons take to reconnect cannot be told from one that stayed down.
const faultOrder = fc.constantFrom(30, 30, 30, 60, 60, 60, 120, 600).chain((afterSeconds) =>
  fc.record({
    afterSeconds: fc.constant(afterSeconds),
    machines: fc.tuple(machine, machine),
    offs: spells(afterSeconds, 45, 1),
    neighbourOffs: spells(afterSeconds, 45),
    cuts: spells(afterSeconds, 15),
    restarts: fc.array(seconds(0, 2 * afterSeconds + 100), { maxLength: 2 }),
    clockSteps: fc.array(fc.tuple(seconds(0, 2 * afterSeconds + 100), clockError), { maxLength: 1 }),
    staysOff: fc.boolean(),
  }),
);

/** From the last fault until the wait starts: a boot or a node's turning NotReady, and the margin for reconnecting. */
const MOST_NOTICE_SECONDS = 105;

function check(order, isGivenUp?): 'Kept' | 'GivenUp' {
  const { afterSeconds, machines, neighbourOffs, cuts, restarts, clockSteps, staysOff } = order;
  const offs = order.offs.map((off) => (staysOff && off === order.offs.at(-1) ? { ...off, end: Infinity } : off));
  const run = new Plant({ after: `${afterSeconds}s` }, isGivenUp);
  Object.assign(run.machines['pi-1'], machines[0]);
  Object.assign(run.machines['pi-2'], machines[1]);
  const during = (all, set) =>
    all.flatMap(({ start, end }) => [
      [start, () => set(true)],
      [end, () => set(false)],
    ]);
  const cues = [
    ...during(offs, (isOff) => run.setOn('pi-2', !isOff)),
    ...during(neighbourOffs, (isOff) => run.setOn('pi-1', !isOff)),
    ...during(cuts, (isCut) => run.setCut(isCut)),
    ...restarts.map((at) => [at, () => run.restartController()]),
    ...clockSteps.map(([at, error]) => [at, () => (run.controllerClockErrorSeconds = error)]),
  ];
  for (const [at, act] of cues.filter(([at]) => at < Infinity).sort(([a], [b]) => a - b)) {
    if (run.wait(at - run.nowSeconds).givenUpSeconds === undefined) act();
  }
  const { givenUpSeconds: at } = run.wait(MOST_NOTICE_SECONDS + (staysOff ? afterSeconds : 0));
  if (at === undefined) {
    if (staysOff) throw new Error('a dead node was not given up in time');
    return 'Kept';
  }

  // A cut takes up to 55 s to show, so the wait may have ended that long before.
  const unheard = [...cuts, ...neighbourOffs].filter(({ start, end }) => end - start >= 30);
  const isFullWait = (from: number, to: number) =>
    offs.some(({ start, end }) => start < from && to < end) &&
    !unheard.some(({ start, end }) => start < to && from < end) &&
    !restarts.some((time) => from < time && time <= at);
  const ends = Array.from({ length: 55 / TICK_SECONDS + 1 }, (_, ticks) => at - ticks * TICK_SECONDS);
  if (!ends.some((end) => isFullWait(end - afterSeconds, end))) throw new Error(`given up too soon, at ${at} s`);
  if (run.isHeard('pi-2')) throw new Error(`given up at ${at} s, though it was heard`);
  return 'GivenUp';
}

const byNodeHealth = (observation, nowSeconds) =>
  new NodeHealth(observation, nowSeconds).of('pi-2', 'detect') === 'Dead';

test.each([
  ['the failover rules', 2000, byNodeHealth],
  ['the whole of step', 30, undefined],
])('by %s, in %d fault orders, no node is given up before its time, and a dead one is in time', (_, numRuns, judge) => {
  const counts = { Kept: 0, GivenUp: 0 };
  fc.assert(
    fc.property(faultOrder, (order) => void counts[check(order, judge)]++),
    { seed: 10, numRuns },
  );
  expect(Math.min(counts.Kept, counts.GivenUp)).toBeGreaterThan(numRuns / 4);
});

test('the same check catches rules that give a node up a minute early', () => {
  const early = (observation, nowSeconds) => byNodeHealth(observation, nowSeconds + 60);
  const { errorInstance } = fc.check(
    fc.property(faultOrder, (order) => void check(order, early)),
    { seed: 10, numRuns: 200, endOnFailure: true },
  );
  expect(String(errorInstance)).toContain('given up too soon');
});
