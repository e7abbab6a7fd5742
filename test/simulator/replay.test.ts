import { describe, expect, test } from '@jest/globals';
import { StreamAppSpec } from '../../src/api/spec.ts';
import { evaluate } from '../../src/model/evaluate.ts';
import { problemOf } from '../../src/model/problem.ts';
import { loadVariationOf } from '../../src/policy/estimate/hysteresis.ts';
import { type ReplayOptions, replay } from '../../src/simulator/replay.ts';
import { Script, scriptProblems } from '../../src/simulator/script.ts';
import { clusterWith, loop, Scenario } from '../support/scenario.ts';

const options = (more: Partial<ReplayOptions>): ReplayOptions => ({
  durationSeconds: 600,
  curve: [],
  script: [],
  eventBudget: Infinity,
  periods: 2,
  ...more,
});

test("with a fork, a join, a filter and a busy link, each sink's mean is within 5% of the model's", () => {
  const work = (profile: object) => ({ function: { code: 'export default () => 1' }, profile });
  const spec = StreamAppSpec.parse({
    placement: { mode: 'Hold', interval: '5m' },
    operators: [
      { name: 'a', source: { generator: { rate: 30, eventBytes: 1000 } }, placement: { site: 'plant' } },
      { name: 'b', source: { generator: { rate: 20, eventBytes: 1000 } }, placement: { site: 'plant' } },
      { name: 'join', ...work({ cpuPerEvent: '2ms' }) },
      { name: 'filter', ...work({ cpuPerEvent: '3ms', selectivity: 0.5, sizeRatio: 2 }) },
      { name: 'near', sink: { log: {} }, placement: { site: 'plant' } },
      { name: 'far', sink: { log: {} }, placement: { tier: 'cloud' }, profile: { cpuPerEvent: '20ms' } },
    ],
    streams: [
      { from: 'a', to: 'join' },
      { from: 'b', to: 'join' },
      { from: 'join', to: 'near' },
      { from: 'join', to: 'filter', profile: { probability: 0.7 } },
      { from: 'filter', to: 'far' },
    ],
  });
  const status = { placement: { a: 'pi-1', b: 'pi-2', join: 'pi-1', filter: 'pi-2', near: 'pi-1', far: 'cloud-1' } };
  const { nodes, links } = clusterWith();
  const cluster = { nodes, links: links.map((link) => ({ ...link, bitsPerSecond: 8e5 })), hopOverheadSeconds: 5e-4 };
  const predicted = evaluate(problemOf({ spec, status }, cluster)).sinks;
  const { sinks } = replay({ spec, status, cluster }, options({ durationSeconds: 1000 }));
  expect(sinks).toHaveLength(2);
  for (const [index, { meanSeconds = NaN }] of sinks.entries()) {
    expect(Math.abs(meanSeconds / predicted[index].seconds - 1)).toBeLessThan(0.05);
  }
});

test('the load follows the curve, and the same seed gives the same run', () => {
  const curve = [
    { seconds: 0, load: 0.5 },
    { seconds: 100, load: 1.5 },
  ];
  const run = () => replay({ spec: loop(), cluster: clusterWith() }, options({ durationSeconds: 200, curve }));
  const result = run();
  expect(result.timeline.map(({ load }) => load)).toEqual([0.5, 1.5]);
  expect(result.sent / 2000).toBeCloseTo(1, 1);
  expect(run()).toEqual(result);
});

test('a scripted change of a link shows in the latency', () => {
  const script = Script.parse([{ at: '50s', link: { between: ['cloud', 'plant'], latency: '100ms' } }]);
  const { timeline } = replay(
    { spec: loop({ mode: 'Hold' }), cluster: clusterWith() },
    options({ durationSeconds: 100, script }),
  );
  expect(timeline.map(({ meanSeconds }) => meanSeconds[0])).toEqual([expect.closeTo(0.08, 2), expect.closeTo(0.2, 2)]);
});

test('a cut delays events and loses none', () => {
  const script = Script.parse([
    { at: '20s', cutSite: 'plant' },
    { at: '120s', restoreSite: 'plant' },
  ]);
  const curve = [
    { seconds: 0, load: 1 },
    { seconds: 150, load: 0 },
  ];
  const { sent, sinks } = replay(
    { spec: loop({ mode: 'Hold' }), cluster: clusterWith() },
    options({ durationSeconds: 160, script, curve }),
  );
  expect(sinks[0].events).toBe(sent);
  expect(sinks[0].p99Seconds).toBeGreaterThan(90);
});

describe('a script', () => {
  const placement = { sensor: 'pi-1', clean: 'pi-2', detect: 'pi-2', alarm: 'pi-1' };
  const claims = { storage: { className: 'local-path' } };
  const play = (script: object[], more = {}) => {
    const spec = { ...loop({ initial: 'Planned', minGainPercent: 100, interval: '5m' }), ...more };
    const setup = { spec, status: { placement }, cluster: clusterWith() };
    return replay(setup, options({ durationSeconds: 1200, eventBudget: 2000, script: Script.parse(script) }));
  };

  test.each([
    ['startAgent', 'startKubelet', 'behind'],
    ['startKubelet', 'startAgent', 'behind'],
    ['startAgent', 'startKubelet', 'ahead'],
    ['startKubelet', 'startAgent', 'ahead'],
  ])('that heals a site by %s and then %s, with a clock 10 minutes %s, loses no node', (first, second, error) => {
    const { stateResets, log } = play([
      { at: '1m', cutSite: 'plant' },
      { at: '1m', clock: { node: 'pi-1', [error]: '10m' } },
      ...['pi-1', 'pi-2'].flatMap((node) => [
        { at: '1m', stopAgent: node },
        { at: '1m', stopKubelet: node },
      ]),
      { at: '135s', restoreSite: 'plant' },
      { at: '140s', [first]: 'pi-1' },
      { at: '150s', [second]: 'pi-1' },
      { at: '5m', [first]: 'pi-2' },
      { at: '6m', [second]: 'pi-2' },
    ]);
    expect(log).toContainEqual(expect.objectContaining({ message: expect.stringContaining('pi-2 is not Ready') }));
    expect(stateResets).toBe(0);
  });

  const during = (start: object, end: object) => [
    { at: '1m', ...start },
    { at: '6m', ...end },
  ];
  const [stop, shutDown, start] = [{ stopNode: 'pi-2' }, { shutDownNode: 'pi-2' }, { startNode: 'pi-2' }];

  test.each([
    ['a power cut of 5 minutes', 0, {}, during(stop, start)],
    ['the same, past failover.after', 2, { failover: { after: '1m' } }, during(stop, start)],
    ['a graceful shutdown', 2, {}, during(shutDown, start)],
    ['the same, with claims', 0, claims, during(shutDown, start)],
    ['a suspension', 0, {}, during({ suspend: true }, { suspend: false })],
    ['the same, with claims', 0, claims, during({ suspend: true }, { suspend: false })],
  ])('of %s resets %d states', (_, resets, more, script) => {
    expect(play(script, more).stateResets).toBe(resets);
  });

  test('that ends during a wait gives the wait, which a new controller has started again', () => {
    const { waitingFor } = play([
      { at: '5m', ...stop },
      { at: '15m', restartController: true },
    ]);
    expect(waitingFor).toMatchObject([{ node: 'pi-2', failoverTime: '00:25:40' }]);
  });

  test('that makes the controller name a time has it counted from the start, and not from 1970', () => {
    const { log } = play([{ at: '1m', ...stop }]);
    expect(log).toContainEqual(expect.objectContaining({ message: expect.stringContaining('until 00:11:45') }));
    expect(JSON.stringify(log)).not.toContain('1970');
  });
});

test('past the budget of events, a share of the time is simulated', () => {
  const result = replay({ spec: loop(), cluster: clusterWith() }, options({ durationSeconds: 200, eventBudget: 4000 }));
  expect(result.sampledPercent).toBe(50);
  expect(result.sent / 1000).toBeCloseTo(1, 1);
});

test('a script that names what the cluster lacks is refused, with a suggestion', () => {
  const script = Script.parse([
    { at: '1m', stopNode: 'pi-3' },
    { at: '1m', link: { between: ['cloud', 'plant'] } },
  ]);
  expect(scriptProblems(script, clusterWith())).toEqual([
    { path: [0, 'stopNode'], message: expect.stringContaining('did you mean') },
    { path: [1, 'link'], message: expect.stringContaining('changes nothing') },
  ]);
});

test('a sampled run shows the controller the noise of the whole stream, and not of the sample', () => {
  const spec = loop({ mode: 'Hold' }, { sensor: { source: { generator: { rate: 100 } } } });
  const { measurements } = new Scenario(spec, { sampledShare: 0.02 }).wait(1000).state;
  // A Poisson count of 1,000 has a standard deviation of 3.2%, and one of 20 has 22%.
  expect(loadVariationOf(measurements.get('sensor')).relativeDeviation).toBeCloseTo(0.032, 1.8);
});
