import { expect, test } from '@jest/globals';
import { StreamAppSpec } from '../../src/api/spec.ts';
import { evaluate } from '../../src/model/evaluate.ts';
import { problemOf } from '../../src/model/problem.ts';
import { type ReplayOptions, replay } from '../../src/simulator/replay.ts';
import { Script, scriptProblems } from '../../src/simulator/script.ts';
import { clusterWith, loop } from '../support/scenario.ts';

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
