import { beforeAll, describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { canBeCrowded } from '../../src/model/crowding.ts';
import { evaluate } from '../../src/model/evaluate.ts';
import { objectiveValueOf } from '../../src/model/objective.ts';
import { plan } from '../../src/placement/plan.ts';
import { loadSolver } from '../../src/solver/highs.ts';
import { bruteForce, link, node, pricedProblems, problemFrom } from '../support/placement.ts';

let solver;
let solved;

beforeAll(async () => {
  solver = await loadSolver();
  solved = fc
    .sample(pricedProblems, { numRuns: 36, seed: 3 })
    .map((problem) => ({ problem, best: bruteForce(problem)[0] }))
    .filter(({ best }) => best.feasible);
});

/** A 12:1 reducer between a plant's sensor and a sink in the cloud, where it is 0.6 ms quicker. */
function reducer({ policy = {}, sink = {}, plant = {} } = {}) {
  return problemFrom({
    operators: {
      sensor: { placement: { node: 'plant-1' }, profile: { rate: 120, eventBytes: 200 } },
      reduce: { profile: { cpuPerEvent: '0.12ms', selectivity: 1 / 12 } },
      store: { placement: { node: 'cloud-1' }, ...sink },
    },
    streams: 'sensor>reduce reduce>store',
    topology: {
      nodes: [node('cloud-1'), node('plant-1', { speed: 0.18, ...plant })],
      links: [link('plant', 'cloud', '40ms', '100M')],
    },
    policy,
    start: { sensor: 'plant-1', reduce: 'cloud-1', store: 'cloud-1' },
  });
}

test('a month is 730 hours of busy cores and of gigabytes of 10^9 bytes, at the default prices', () => {
  const { costPerMonth, trafficCostPerMonth, watts } = evaluate(reducer());
  expect(trafficCostPerMonth).toBeCloseTo(((120 * 200 * 730 * 3600) / 1e9) * 0.12, 9);
  expect(costPerMonth - trafficCostPerMonth).toBeCloseTo(120 * 0.00012 * 730 * 0.03, 9);
  expect(watts).toBeCloseTo(120 * 0.00012 * 2.76, 9);
});

test("a link bills each event's overhead and each stream's keep-alives too, and that slows nothing", () => {
  const problem = reducer();
  const [bare, billed] = [
    problem,
    { ...problem, cluster: { ...problem.cluster, eventOverheadBytes: 400, keepAliveBytesPerSecond: 24_000 } },
  ].map((one) => evaluate(one));
  expect(billed.trafficCostPerMonth).toBeCloseTo(4 * bare.trafficCostPerMonth, 9);
  expect(billed.aggregateLatencySeconds).toBe(bare.aggregateLatencySeconds);
});

describe.each(['mcts', 'exact'])('%s', (algorithm) => {
  const nodeOfReducer = (options) => plan(reducer(options), { algorithm, solver }).placement.get('reduce');

  test('keeps a 12:1 reducer in the cloud for latency, and takes it to the plant for cost', () => {
    expect(nodeOfReducer()).toBe('cloud-1');
    const { placement, before, after } = plan(reducer({ policy: { objective: 'Cost' } }), { algorithm, solver });
    expect(placement.get('reduce')).toBe('plant-1');
    expect(after.costPerMonth).toBeCloseTo(before.trafficCostPerMonth / 12, 9);
    expect(after.aggregateLatencySeconds - before.aggregateLatencySeconds).toBeCloseTo(0.0006, 4);
  });

  test('pays to meet a target, and a percentile may need it where the mean does not', () => {
    const policy = { objective: 'Cost' };
    expect(nodeOfReducer({ policy, sink: { latencyTarget: '40.5ms' } })).toBe('cloud-1');
    expect(nodeOfReducer({ policy, sink: { latencyTarget: '42ms' } })).toBe('plant-1');
    expect(nodeOfReducer({ policy, sink: { latencyTarget: '42ms', latencyPercentile: 99 } })).toBe('cloud-1');
  });

  test('for energy, weighs what a core draws against how long it takes', () => {
    const policy = { objective: 'Energy' };
    expect(nodeOfReducer({ policy })).toBe('cloud-1');
    expect(nodeOfReducer({ policy, plant: { wattsPerCore: 0.4 } })).toBe('plant-1');
  });

  test('takes the quickest of the placements that cost nothing', () => {
    const problem = problemFrom({
      operators: {
        in: { placement: { node: 'plant-1' }, profile: { rate: 10 } },
        work: { profile: { cpuPerEvent: '5ms' } },
        out: { placement: { node: 'plant-1' } },
      },
      streams: 'in>work work>out',
      topology: {
        nodes: [node('cloud-1', { speed: 9 }), node('plant-1', { speed: 0.1 }), node('plant-2', { speed: 0.5 })],
        links: [link('plant', 'plant', '0.5ms'), link('plant', 'cloud', '1ms')],
      },
      policy: { objective: 'Cost' },
      start: { in: 'plant-1', work: 'cloud-1', out: 'plant-1' },
    });
    const { placement, after } = plan(problem, { algorithm, solver });
    expect([placement.get('work'), after.costPerMonth]).toEqual(['plant-2', 0]);
  });

  test('spreads a chain that would crowd one small node, though that takes a hop over the LAN', () => {
    const step = { profile: { cpuPerEvent: '8ms' } };
    const small = (name) => node(name, { cpu: 0.6, cpuQuotaPeriod: '100ms' });
    const problem = problemFrom({
      operators: {
        in: { placement: { node: 'plant-1' }, profile: { rate: 20 } },
        a: step,
        b: step,
        c: step,
        out: { placement: { node: 'plant-1' } },
      },
      streams: 'in>a a>b b>c c>out',
      topology: { nodes: [small('plant-1'), small('plant-2')], links: [link('plant', 'plant', '0.5ms')] },
      start: Object.fromEntries(['in', 'a', 'b', 'c', 'out'].map((name) => [name, 'plant-1'])),
    });
    const { placement, before, after, proven } = plan(problem, { algorithm, solver });
    expect([new Set(placement.values()).size, proven]).toEqual([2, false]);
    expect(after.aggregateLatencySeconds).toBeLessThan(before.aggregateLatencySeconds / 2);
  });

  test('finds what brute force finds, under each objective and for percentiles', () => {
    const kinds = solved.map(({ best }) => `${best.objective} ${best.sinks[0].percentile ? 'percentile' : 'mean'}`);
    expect(kinds).toEqual(
      expect.arrayContaining(['Cost percentile', 'Cost mean', 'Energy percentile', 'Latency percentile']),
    );
    for (const { problem, best } of solved) {
      const { after, proven } = plan(problem, { algorithm, solver });
      const { displaced, lateness } = best.standing;
      expect([after.feasible, after.standing.displaced]).toEqual([true, displaced]);
      if (!problem.cluster.nodes.some(canBeCrowded)) expect(proven).toBe(algorithm === 'exact');
      expect(after.standing.lateness).toBeLessThanOrEqual(lateness && lateness + 0.001 * (1 + lateness));
      expect(objectiveValueOf(after)).toBeLessThanOrEqual(objectiveValueOf(best) * 1.001);
    }
  });
});
