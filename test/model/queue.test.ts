import { describe, expect, test } from '@jest/globals';
import { quantile } from '../../src/model/estimators.ts';
import { evaluate } from '../../src/model/evaluate.ts';
import { gammaSurvival } from '../../src/model/gamma.ts';
import { Random } from '../../src/model/random.ts';
import { ladder, link, node, problemFrom } from '../support/placement.ts';

const CODE = 'export default (event) => event.data;';

/** One operator on one node, between a source and a sink that take no time. */
function alone(rate, work, host = {}, sink = {}) {
  return evaluate(
    problemFrom({
      operators: { in: { profile: { rate } }, work: { function: { code: CODE }, ...work }, out: sink },
      streams: 'in>work work>out',
      topology: { nodes: [node('plant-1', { cpu: 4, ...host })] },
      start: { in: 'plant-1', work: 'plant-1', out: 'plant-1' },
    }),
  );
}

/** The sojourn times of a simulated first-come, first-served queue with Poisson arrivals. */
function simulate(rate, servers, drawService, random) {
  const freeAt = new Array(servers).fill(0);
  let now = 0;
  return Array.from({ length: 200_000 }, () => {
    now += random.exponential(1 / rate);
    const server = freeAt.indexOf(Math.min(...freeAt));
    freeAt[server] = Math.max(now, freeAt[server]) + drawService();
    return freeAt[server] - now;
  });
}

const mean = (values) => values.reduce((a, b) => a + b) / values.length;

describe('waiting', () => {
  const profile = { cpuPerEvent: '1.4ms', waitPerEvent: '30ms' };

  test('a function that awaits 30 ms for each of 60 events a second cannot keep up, and is told what would', () => {
    const { feasible, violations, nodes, operators } = alone(60, { profile });
    expect(feasible).toBe(false);
    expect(violations.map(({ message }) => message)).toEqual([
      '"work" cannot keep up on plant-1: each event waits 30ms, so it needs a concurrency of 2, not 1',
    ]);
    expect([nodes[0].cores, operators[1].utilization]).toEqual([expect.closeTo(0.084), expect.closeTo(1.884)]);
  });

  test('it takes as long on a fast node as on a slow one', () => {
    const seconds = (speed) => alone(10, { profile: { waitPerEvent: '30ms' } }, { speed }).sinks[0].seconds;
    expect([seconds(0.1), seconds(4)]).toEqual([1, 1].map(() => expect.closeTo(1 / (1 / 0.03 - 10), 12)));
  });

  test('with concurrency it is an M/M/c queue, in its mean and within 10% in its 99th percentile', () => {
    const random = new Random(1);
    const times = simulate(60, 3, () => random.exponential(0.0314), random);
    const [sink] = alone(
      60,
      { function: { code: CODE, concurrency: 3 }, profile },
      {},
      { latencyPercentile: 99 },
    ).sinks;
    expect(Math.abs(sink.seconds / mean(times) - 1)).toBeLessThan(0.02);
    expect(Math.abs(sink.percentileSeconds / quantile(times, 0.99) - 1)).toBeLessThan(0.1);
  });

  test('concurrency gives a function that computes no second core', () => {
    const work = { function: { code: CODE, concurrency: 8 }, profile: { cpuPerEvent: '5ms' } };
    expect(alone(100, work).sinks[0].seconds).toBeCloseTo(1 / (200 - 100), 12);
    expect(alone(200, work).violations[0].message).toContain('the one core that it can use');
  });
});

describe('CPU limits', () => {
  const limited = (cpuPerEvent) => ({ resources: { limits: { cpu: '250m' } }, profile: { cpuPerEvent } });

  test('an operator has no more than its limit, and is told when that is why it cannot keep up', () => {
    expect(alone(100, limited('2ms')).sinks[0].seconds).toBeCloseTo(1 / (125 - 100), 12);
    expect(alone(250, limited('2ms')).violations[0].message).toContain('it needs 2 times its limits.cpu');
  });

  test('a quota slows no short burst, but slows a long one and caps the rate', () => {
    const quota = { cpuQuotaPeriod: '100ms' };
    expect(alone(20, limited('1ms'), quota).sinks[0].seconds).toBeCloseTo(1 / (1000 - 20), 8);
    expect(alone(0.01, limited('1s'), quota).sinks[0].seconds).toBeCloseTo(4.09, 1);
    expect([240, 260].map((rate) => alone(rate, limited('1ms'), quota).feasible)).toEqual([true, false]);
  });
});

/** The mean latency of Poisson arrivals of equal work, under a quota that is refilled every 100 ms as Linux does it. */
function underQuota(rate, cpuSeconds, cores) {
  const random = new Random(4);
  let [arrival, now, period, quota] = [0, 0, -1, 0];
  const times = Array.from({ length: 50_000 }, () => {
    now = Math.max(now, (arrival += random.exponential(1 / rate)));
    for (let work = cpuSeconds; work > 1e-9;) {
      if (Math.floor(now * 10 + 1e-6) > period) [period, quota] = [Math.floor(now * 10 + 1e-6), cores / 10];
      const run = Math.min(work, quota, (period + 1) / 10 - now);
      [now, work, quota] = [now + run, work - run, quota - run];
      if (work > 1e-9 && quota < 1e-9) now = (period + 1) / 10;
    }
    return now - arrival;
  });
  return mean(times);
}

test.each([1, 3, 5, 7])(
  'a chain of three steps of %d ms on 0.6 of a core is within 20%% of a simulated quota',
  (ms) => {
    const step = { profile: { cpuPerEvent: `${ms}ms`, variability: 0.5 } };
    const { sinks } = evaluate(
      problemFrom({
        operators: { in: { profile: { rate: 20 } }, a: step, b: step, c: step },
        streams: 'in>a a>b b>c',
        topology: { nodes: [node('plant-1', { cpu: 0.6, cpuQuotaPeriod: '100ms' })] },
        start: { in: 'plant-1', a: 'plant-1', b: 'plant-1', c: 'plant-1' },
      }),
    );
    expect(Math.abs(sinks[0].seconds / underQuota(20, (3 * ms) / 1000, 0.6) - 1)).toBeLessThan(0.2);
  },
);

test('random arrivals of equal work queue half as long as those of random work', () => {
  const times = simulate(70, 1, () => 0.01, new Random(2));
  const { seconds } = alone(70, { profile: { cpuPerEvent: '10ms', variability: 0.5 } }).sinks[0];
  expect(Math.abs(seconds / mean(times) - 1)).toBeLessThan(0.02);
});

describe('percentiles', () => {
  test.each([
    [1, 0.3, Math.exp(-0.3)],
    [1, 9, Math.exp(-9)],
    [3, 2, 5 * Math.exp(-2)],
    [3, 10, 61 * Math.exp(-10)],
    [1e6, 1e6, 0.4933],
  ])('a gamma variable of shape %d exceeds %d as its closed form says', (shape, x, chance) => {
    expect(gammaSurvival(shape, x) / chance).toBeCloseTo(1, shape > 3 ? 2 : 9);
  });

  test.each([50, 99, 99.9])('the %dth of one M/M/1 queue is that of an exponential', (latencyPercentile) => {
    const [sink] = alone(100, { profile: { cpuPerEvent: '5ms' } }, {}, { latencyPercentile }).sinks;
    expect(sink.percentileSeconds).toBeCloseTo(-0.01 * Math.log(1 - latencyPercentile / 100), 9);
  });

  test.each([50, 90, 97, 99.9])(
    'the %dth of two unlike paths is within 3% of a sample of them',
    (latencyPercentile) => {
      const { sinks } = evaluate(
        problemFrom({
          operators: {
            near: { profile: { rate: 95, cpuPerEvent: '1ms' } },
            far: { profile: { rate: 5, cpuPerEvent: '20ms', eventBytes: 0 } },
            join: { profile: { cpuPerEvent: '3ms' } },
            out: { profile: { cpuPerEvent: '0.5ms' }, latencyPercentile },
          },
          streams: 'near>join far>join join>out',
          topology: { nodes: [node('plant-1'), node('cloud-1')], links: [link('plant', 'cloud', '40ms')] },
          start: { near: 'plant-1', far: 'cloud-1', join: 'plant-1', out: 'plant-1' },
        }),
      );
      const random = new Random(3);
      const stage = (capacity, rate) => random.exponential(1 / (capacity - rate));
      const times = Array.from(
        { length: 200_000 },
        () => (random.next() < 0.05 ? 0.04 + stage(50, 5) : stage(1000, 95)) + stage(1000 / 3, 100) + stage(2000, 100),
      );
      expect(Math.abs(sinks[0].percentileSeconds / quantile(times, latencyPercentile / 100) - 1)).toBeLessThan(0.03);
    },
  );

  test('2^40 paths take no longer than a few, and constant delays are their own percentile', () => {
    const { operators, streams } = ladder(40);
    operators.j40.latencyPercentile = 99;
    const start = Object.fromEntries(Object.keys(operators).map((name) => [name, 'plant-1']));
    const at = (hopOverhead) =>
      evaluate(problemFrom({ operators, streams, start, topology: { nodes: [node('plant-1')], hopOverhead } }))
        .sinks[0];
    expect(at('0s').percentileSeconds).toBe(0);
    expect(at('1ms').percentileSeconds / at('1ms').seconds).toBeCloseTo(1.14, 1);
  });

  test('a sink behind an unstable queue has no finite percentile', () => {
    expect(
      alone(300, { profile: { cpuPerEvent: '5ms' } }, {}, { latencyPercentile: 99 }).sinks[0].percentileSeconds,
    ).toBe(Infinity);
  });
});

test('each direction of a link has its own bandwidth', () => {
  const uneven = { ...link('plant', 'cloud', '0s', '1M'), reverseBandwidth: '9M' };
  const { streams, links } = evaluate(
    problemFrom({
      operators: { a: { profile: { rate: 100, eventBytes: 1000 } }, b: {}, c: {} },
      streams: 'a>b b>c',
      topology: { nodes: [node('plant-1'), node('cloud-1')], links: [uneven] },
      start: { a: 'plant-1', b: 'cloud-1', c: 'plant-1' },
    }),
  );
  expect(streams.map(({ seconds }) => seconds)).toEqual([expect.closeTo(1 / 25, 9), expect.closeTo(1 / 1025, 9)]);
  expect(links.map((one) => one.capacityBitsPerSecond)).toEqual([1e6, 9e6]);
});
