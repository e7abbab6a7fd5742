import { expect, test } from '@jest/globals';
import { CounterDelta } from '../../src/model/counters.ts';

const earlier = { boot: 'a', uptimeSeconds: 10, events: 100, spooled: 50 };
const later = { boot: 'a', uptimeSeconds: 14, events: 120, spooled: 10, shed: 3 };

test("a rate is taken against the process's own clock, and may be negative", () => {
  const delta = CounterDelta.between(earlier, later);
  expect([delta.of(({ events }) => events), delta.rateOf(({ events }) => events)]).toEqual([20, 5]);
  expect(delta.rateOf(({ spooled }) => spooled)).toBe(-10);
});

test('a figure that one report lacks has no rate', () => {
  expect(CounterDelta.between(earlier, later).rateOf(({ shed }) => shed)).toBeUndefined();
});

test.each([
  ['a first report', undefined, later],
  ['a restart', earlier, { ...later, boot: 'b' }],
  ['a repeated report', later, later],
  ['reports out of order', later, earlier],
])('no difference is taken of %s', (_, first, second) => {
  expect(CounterDelta.between(first, second)).toBeUndefined();
});
