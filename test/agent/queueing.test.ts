import { expect, test } from '@jest/globals';
import { queueingAlong, QueueMeter } from '../../src/agent/qos/queueing.ts';

test("the network's part of a transit is no queue", () => {
  const meter = new QueueMeter();
  meter.add(0.25, 1);
  expect(meter.last).toBeUndefined();
  meter.add(0.75, 3);
  expect(meter.last).toEqual({ seconds: 0.5, growth: 0.25 });
  meter.add(undefined, 4);
  expect(meter.last).toBeUndefined();
});

test('an operator inherits the queueing of its slowest local sender', () => {
  const streams = ['source a', 'a join', 'b join'].map((pair) => ({
    from: pair.split(' ')[0]!,
    to: pair.split(' ')[1]!,
  }));
  const own = new Map([
    ['join', { seconds: 1, growth: 0 }],
    ['source', undefined],
    ['a', { seconds: 2, growth: 0.5 }],
    ['b', { seconds: 0.5, growth: -1 }],
  ]);
  expect(Object.fromEntries(queueingAlong(streams, own))).toEqual({
    a: own.get('a'),
    b: own.get('b'),
    join: { seconds: 3, growth: 0.5 },
  });
});
