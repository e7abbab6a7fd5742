import { expect, test } from '@jest/globals';
import { Random } from '../../src/model/random.ts';
import { LevelCurve } from '../../src/qos/level-curve.ts';
import { DriftDetector } from '../../src/qos/drift.ts';
import { RateForecast } from '../../src/qos/forecast.ts';
import { SlidingWindow } from '../../src/qos/window.ts';

test('the window averages noise away, yet follows a jump in one slot', () => {
  const [window, random] = [new SlidingWindow(), new Random(1)];
  const errors = Array.from({ length: 500 }, () => {
    window.add(random.uniform(90, 110));
    return Math.abs(window.mean! - 100);
  });
  expect(errors.reduce((total, error) => total + error) / errors.length).toBeLessThan(2);
  window.add(200);
  expect(window.mean).toBeGreaterThan(195);
});

test('after an idle night the window smooths again within a minute', () => {
  const [window, random] = [new SlidingWindow(), new Random(1)];
  for (let slot = 0; slot < 30_000; slot++) window.add(slot < 100 ? random.uniform(90, 110) : 0);
  const errors = Array.from({ length: 160 }, () => {
    window.add(random.uniform(90, 110));
    return Math.abs(window.mean! - 100);
  }).slice(60);
  expect(errors.reduce((total, error) => total + error) / errors.length).toBeLessThan(2);
});

test('the forecast does not trail a ramp', () => {
  const forecast = new RateForecast();
  for (let slot = 0; slot < 100; slot++) forecast.add(100 + 2 * slot);
  expect(forecast.perSecond).toBeCloseTo(300, 0);
});

test('a curve reads unexplored levels off their neighbours, and carries a drift over to all levels', () => {
  const curve = new LevelCurve(5);
  for (const level of [5, 3]) for (let slot = 0; slot < 10; slot++) curve.add(level, 10 * level);
  expect([1, 4].map((level) => curve.at(level))).toEqual([expect.closeTo(10), expect.closeTo(40)]);
  for (let slot = 0; slot < 3; slot++) curve.add(3, 130);
  expect(curve.at(5)).toBeCloseTo(150);
});

test('either counter detects a drift, but only from what falls within its slots', () => {
  const detector = new DriftDetector({ adjustments: 4, unexplored: 2 }, 3);
  const feed = (adjustments: number, unexplored: number) => detector.add({ adjustments, unexplored });
  expect([feed(1, 0), feed(1, 0), feed(1, 0), feed(1, 0), feed(2, 0)]).toEqual([false, false, false, false, true]);
  expect([feed(0, 1), feed(0, 1)]).toEqual([false, true]);
});
