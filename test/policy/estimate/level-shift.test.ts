import { expect, test } from '@jest/globals';
import { valueOf } from '../../../src/model/estimators.ts';
import { Random } from '../../../src/model/random.ts';
import { hasJustShifted, track } from '../../../src/policy/estimate/level-shift.ts';

/** The estimate after each level, given one an interval with normal noise. */
function follow(levels, noise, seed = 1) {
  const random = new Random(seed);
  let known;
  return levels.map((level, index) => {
    const deviation = typeof noise === 'number' ? noise : noise(index);
    const sample = { sum: level * Math.max(0.1, 1 + deviation * random.normal()), weight: 1 };
    return (known = track(known, sample, Math.exp(-1 / 2)));
  });
}
const steps = (...parts) => parts.flatMap(([count, level]) => Array(count).fill(level));
const ratio = (estimate, level) => Math.max(valueOf(estimate.steady) / level, level / valueOf(estimate.steady));

test.each([
  [0.05, 2, 1],
  [0.05, 100, 1],
  [0.2, 100, 2],
])(
  'with noise of %d, after %d intervals, a tenfold rise and the fall back each take %d',
  (noise, before, intervals) => {
    for (let seed = 1; seed <= 20; seed++) {
      const estimates = follow(steps([before, 10], [6, 100], [6, 10]), noise, seed);
      expect(ratio(estimates[before + intervals - 1], 100)).toBeLessThan(1 + 4 * noise);
      expect(ratio(estimates[before + 6 + intervals - 1], 10)).toBeLessThan(1 + 4 * noise);
    }
  },
);

test('a change of level is not taken for noise', () => {
  expect(valueOf(follow(steps([3, 10], [6, 100], [6, 10]), 0.05).at(-1).noise)).toBeLessThan(0.08);
});

test('in ten days of 20% noise, the estimate is never a quarter out for three intervals in a row', () => {
  const isOut = follow(steps([28_800, 10]), 0.2)
    .slice(20)
    .map((estimate) => Number(ratio(estimate, 10) > 1.25));
  expect(isOut.join('')).not.toContain('111');
});

test('a blip of one interval gives the long average back', () => {
  const estimates = follow(steps([100, 10], [1, 100], [1, 10]), 0.05);
  expect(estimates.at(-1).steady).toEqual(estimates[99].steady);
});

test('a signal that becomes noisier soon stops counting as shifts', () => {
  const estimates = follow(steps([1000, 10]), (index) => (index < 400 ? 0.01 : 0.3));
  expect(estimates.slice(500).filter(hasJustShifted).length).toBeLessThanOrEqual(2);
  expect(ratio(estimates.at(-1), 10)).toBeLessThan(1.15);
});

test('a level of zero is left and returned to', () => {
  const estimates = follow(steps([10, 0], [3, 5], [3, 0]), 0);
  expect([9, 10, 13].map((index) => valueOf(estimates[index].steady))).toEqual([0, 5, 0]);
});
