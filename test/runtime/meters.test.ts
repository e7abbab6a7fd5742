import { expect, test } from '@jest/globals';
import { combine, LatencyCounter, percentileOf } from '../../src/model/latency-histogram.ts';
import { Random } from '../../src/model/random.ts';
import { privateBytes } from '../../src/runtime/private-memory.ts';
import { VariabilityMeter } from '../../src/runtime/variability.ts';

function variabilityOf(drawGapMs, drawSeconds, together = 1) {
  const meter = new VariabilityMeter();
  for (let index = 0, atMs = 0; index < 3000; index++) {
    meter.arrive(together, (atMs += drawGapMs(index)));
    meter.work(together, together * drawSeconds());
  }
  return meter.value;
}

test('variability is 0 for a clock and equal work, a half if one is random, and more for bursts', () => {
  const random = new Random(1);
  const [regular, poisson] = [() => 50, () => random.exponential(50)];
  expect(variabilityOf(regular, regular)).toBeCloseTo(0, 6);
  expect(Math.abs(variabilityOf(poisson, regular) - 0.5)).toBeLessThan(0.15);
  expect(Math.abs(variabilityOf(poisson, poisson) - 1)).toBeLessThan(0.2);
  expect(variabilityOf(regular, regular, 11)).toBeCloseTo(5, 6);
});

test('a night with no events is not taken for unevenness', () => {
  expect(
    variabilityOf(
      (index) => (index === 2990 ? 8 * 3600_000 : 50),
      () => 1,
    ),
  ).toBeCloseTo(0, 6);
});

test('a percentile between two reports is within 3% of the true one, whatever came before them', () => {
  const [counter, random] = [new LatencyCounter(), new Random(2)];
  for (const seconds of [0, 1e9, 30, 30]) counter.add(seconds);
  const before = counter.histogram;
  expect(percentileOf(combine(before, 1, before, -1), 99)).toBeUndefined();
  for (let index = 0; index < 100_000; index++) counter.add(0.04 + random.exponential(0.01));
  const sample = combine(counter.histogram, 1, before, -1);
  for (const percentile of [50, 99, 99.9]) {
    expect(
      Math.abs(percentileOf(sample, percentile) / (0.04 - 0.01 * Math.log(1 - percentile / 100)) - 1),
    ).toBeLessThan(0.03);
  }
});

test("private memory counts what a process has filled, and not Node's own pages", () => {
  const filled = Buffer.alloc(64 * 2 ** 20, 1);
  expect(privateBytes()).toBeGreaterThan(filled.length);
  expect(process.memoryUsage.rss() - privateBytes()).toBeGreaterThan(10 * 2 ** 20);
});
