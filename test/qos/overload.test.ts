import { expect, test } from '@jest/globals';
import { demandOf } from '../../src/qos/overload.ts';

const work = { coreSecondsPerEvent: 0.1, busySecondsPerEvent: 0.1, quality: 1 };
const demand = (queueing, slots, spread) =>
  demandOf(
    { level: 1, throughput: 1, eventsPerSecond: 10, cores: 1, busyShare: 1, work, queueing },
    { perSecond: 8, spread, backlogSeconds: 0.5 },
    { slots, targetPercent: 15 },
  );

test('a core that is full for five slots is overloaded under an even input, and not under a random one', () => {
  expect(demand(undefined, 5, 0).perSecond).toBe(15);
  expect(demand(undefined, 5, 0.3).perSecond).toBe(10);
  expect(demand(undefined, 40, 0.3).perSecond).toBe(15);
});

test('a wait that grows by half a second a second shows twice the input', () => {
  expect(demand({ seconds: 2, growth: 0.5 }, 4, 0.3)).toEqual({ perSecond: 20, backlogSeconds: 2 });
});

test("the age of an outage's spool is not taken for work to be done at once", () => {
  for (const growth of [600, -2])
    expect(demand({ seconds: 600, growth }, 1, 0.3)).toEqual({ perSecond: 15, backlogSeconds: 0 });
});
