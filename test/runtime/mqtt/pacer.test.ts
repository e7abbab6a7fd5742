import { expect, test } from '@jest/globals';
import { Pacer } from '../../../src/runtime/bodies/mqtt/pacer.ts';

/** How many go out in a second from `fromMs`, by a timer that is always a millisecond late. */
function sentInASecond(pacer, fromMs) {
  let sent = 0;
  for (let nowMs = fromMs; nowMs < fromMs + 1000 && sent < 1e5;) {
    const waitMs = pacer.take(nowMs);
    if (waitMs === 0) sent++;
    else nowMs += Math.ceil(waitMs) + 1;
  }
  return sent;
}

test.each([1, 100, 20_000])('a maxRate of %d is met within a percent and one message, also after a rest', (rate) => {
  const pacer = new Pacer(rate);
  for (const fromMs of [0, 60_000])
    expect(Math.abs(sentInASecond(pacer, fromMs) - rate)).toBeLessThanOrEqual(rate / 100 + 1);
});

test('after a discard it stays under what was acknowledged, halves that at the next, and lets go after a minute', () => {
  const pacer = new Pacer();
  const discardAfter = (acknowledged, atMs) => {
    for (let count = 0; count < acknowledged; count++) pacer.onAcknowledged(atMs - 10_000);
    pacer.onDiscarded(atMs);
  };
  discardAfter(100, 10_000);
  expect(sentInASecond(pacer, 10_000)).toBe(81);
  discardAfter(50, 30_000);
  expect(sentInASecond(pacer, 30_000)).toBe(41);
  expect(sentInASecond(pacer, 90_000)).toBe(1e5);
});
