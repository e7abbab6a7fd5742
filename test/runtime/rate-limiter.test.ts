import { expect, test } from '@jest/globals';
import { RateLimiter } from '../../src/runtime/transport/rate-limiter.ts';

/** How many of the uses, which come `gapMs` apart and cost 2 ms each, need no wait. */
function allowedAtOnce(uses: number, gapMs: number, limiter = new RateLimiter(16)) {
  return Array.from({ length: uses }, (_, index) => index * gapMs).filter((nowMs) => {
    if (limiter.waitMs(nowMs) > 0) return false;
    limiter.spend(nowMs, 2);
    return true;
  }).length;
}

test('use within the rate never waits, nor does a short burst', () => {
  expect(allowedAtOnce(1000, 2)).toBe(1000);
  expect(allowedAtOnce(8, 0)).toBe(8);
});

test('of 4,000 uses in a second, about 500 are allowed', () => {
  expect(allowedAtOnce(4000, 0.25)).toBe(508);
});

test('a limiter that has just started has no burst saved up', () => {
  expect(allowedAtOnce(8, 0, new RateLimiter(16, 0))).toBe(1);
});
