import { expect, test } from '@jest/globals';
import { type Measurement, measure } from '../../../src/policy/estimate/measurement.ts';
import type { Counters } from '../../../src/policy/observe/observation.ts';
import { valueOf } from '../../../src/model/estimators.ts';
import { Random } from '../../../src/model/random.ts';
import { loop } from '../../support/scenario.ts';

const OPERATOR = { ...loop().operators[1], quality: { levels: 4, min: 1 } };

/** Takes reports that come 10 s apart. */
function after(...reports: Partial<Counters>[]): Measurement | undefined {
  let known: Measurement | undefined;
  for (const [index, report] of reports.entries()) {
    const counters = { boot: 'first', uptimeSeconds: 10 * index, ageSeconds: 0, ...report };
    const context = { nowSeconds: 10 * index, memorySeconds: 20, speed: 0.5, calmSinceSeconds: 0 };
    known = measure(known, OPERATOR, counters, context);
  }
  return known;
}

function rateAfter(rates: number[]): number | undefined {
  let received = 0;
  return valueOf(after({ received }, ...rates.map((rate) => ({ received: (received += 10 * rate) })))?.rate?.steady);
}

test.each([
  ['a new boot', 'second'],
  ['a total that falls', 'first'],
])('%s is a restart, and not a change of load', (_, boot) => {
  const known = after({ received: 5000 }, { received: 6000 }, { boot, received: 30 }, { boot, received: 1030 });
  expect(valueOf(known?.rate?.steady)).toBeCloseTo(100);
});

test('a report that is seen again adds no sample', () => {
  expect(after({ received: 0 }, { received: 1000 }, { received: 1000, uptimeSeconds: 10 })?.samples).toBe(1);
});

test('a step in the load is followed within two samples', () => {
  expect(rateAfter([...Array(20).fill(100), 200, 300])).toBeCloseTo(300);
});

test('noise of 20% is averaged to a few percent', () => {
  const random = new Random(1);
  const rate = rateAfter(Array.from({ length: 100 }, () => random.uniform(65, 135))) ?? NaN;
  expect(Math.abs(rate - 100)).toBeLessThan(8);
});

test('shed events count as offered, and not against the selectivity', () => {
  const known = after({ received: 0, shed: 0, emitted: 0 }, { received: 1000, shed: 600, emitted: 200 });
  expect([valueOf(known?.rate?.steady), valueOf(known?.selectivity?.steady)]).toEqual([100, 0.5]);
});

test('the cost at full quality is followed through a lower level, on a core of speed 1', () => {
  const full = { level: 4, events: 100, serviceSeconds: 1 };
  const low = (events: number, serviceSeconds: number) => ({ levels: [full, { level: 1, events, serviceSeconds }] });
  // Level 1 is seen to cost 80% of the best. Then the input changes, and every level costs three times as much.
  const known = after({ levels: [] }, low(100, 0.8), low(200, 1.6), low(300, 4), low(400, 6.4));
  expect(valueOf(known?.cpuPerEvent?.steady)).toBeCloseTo(0.5 * 0.03, 4);
});

test('a source that catches up while its spool drains does not raise the load', () => {
  const report = (received: number, spooledBytes: number) => ({
    received,
    outputs: [{ to: 'detect', carries: 'Output' as const, events: received, spooledBytes }],
  });
  const known = after(report(0, 9e6), report(1000, 9e6), report(4000, 6e6), report(7000, 3e6));
  expect(known?.backlog).toBe('Draining');
  expect(valueOf(known?.rate?.steady)).toBe(100);
});

test("a workload's CPU time stands in for its service time", () => {
  const known = after({ received: 0, cpuSeconds: 5 }, { received: 1000, cpuSeconds: 7 });
  expect(valueOf(known?.cpuPerEvent?.steady)).toBeCloseTo(0.001);
});
