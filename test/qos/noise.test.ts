// One operator behind a queue, with Poisson arrivals, run by the agent's governor from its reports.
import { expect, test } from '@jest/globals';
import { afterWork, chainRoutes, idleReport, ordersFor } from '../../lab/agent/messages.ts';
import { Governor } from '../../src/agent/qos/governor.ts';
import { Random } from '../../src/model/random.ts';

// Jest's sandbox makes each look-up of a global slow.
const { log, max } = Math;

const ROUTES = chainRoutes('app', [{ name: 'detect', qualityLevels: 5 }]);
const ORDERS = ordersFor([ROUTES]);
const WAN_SECONDS = 0.2;

/** At `rate`, the best level takes `cores`. Returns each second's level and longest wait, and the drifts that were declared. */
function play(rate: number, cores: number, rateAt: (second: number) => number, seconds: number, seed: number) {
  const [governor, random] = [new Governor(), new Random(seed)];
  const input = { from: 'camera', carries: 'Output' as const, transitSeconds: 0, transitEvents: 0 };
  let report = idleReport('app', 'detect');
  let [arrival, freeAt] = [0, 0];
  const slots = Array.from({ length: seconds }, (_, second) => {
    const knobs = governor.knobsFor(ROUTES, report);
    const cost = (cores * knobs.quality) / 5 / rate;
    let [events, waitSeconds] = [0, 0];
    for (let start; (start = max(arrival, freeAt)) < second + 1; events++) {
      waitSeconds = max(waitSeconds, start - arrival);
      input.transitSeconds += WAN_SECONDS + start - arrival;
      input.transitEvents++;
      freeAt = start + cost;
      arrival -= log(1 - random.next()) / rateAt(arrival);
    }
    report = { ...afterWork({ ...report, ...knobs }, 1, events, cost), inputs: [{ ...input }] };
    governor.endSlot(ORDERS, [report], Math.min(1, events * cost));
    return { level: knobs.quality, waitSeconds };
  });
  return { slots, drifts: governor.report!.drifts };
}

const [RATES, SEEDS] = [
  [10, 100, 1000],
  [1, 2],
];

test.each(RATES)('a steady 150 percent of a core at %d events a second keeps its level', (rate) => {
  for (const seed of SEEDS) {
    const { slots, drifts } = play(rate, 1.5, () => rate, 360, seed);
    const levels = slots.slice(60).map(({ level }) => level);
    const changes = levels.filter((level, second) => second > 0 && level !== levels[second - 1]).length;
    expect(changes / 5).toBeLessThanOrEqual(2);
    // Level 2 takes 60% of the core, and level 3 takes 90%.
    expect(levels.filter((level) => level === 2 || level === 3).length / levels.length).toBeGreaterThan(0.95);
    expect(drifts).toBeLessThanOrEqual(1);
  }
});

test.each(RATES)(
  'at %d events a second, a tripled rate is met within 4 s, and the level returns afterwards',
  (rate) => {
    for (const seed of SEEDS) {
      const { slots } = play(rate, 0.6, (second) => (second >= 100 && second < 200 ? 3 * rate : rate), 230, seed);
      expect(slots[99]!.level).toBe(5);
      expect(Math.min(...slots.slice(100, 105).map(({ level }) => level))).toBeLessThanOrEqual(2);
      expect(Math.max(...slots.slice(110, 200).map(({ waitSeconds }) => waitSeconds))).toBeLessThan(1.5);
      expect(slots.at(-1)!.level).toBe(5);
    }
  },
);
