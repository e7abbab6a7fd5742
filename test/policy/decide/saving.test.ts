import { expect, test } from '@jest/globals';
import { clusterWith, loop, MiB, node, Scenario } from '../../support/scenario.ts';

const IN_CLOUD = { sensor: 'pi-1', clean: 'cloud-1', detect: 'cloud-1', alarm: 'cloud-1' };

/** Readings from the plant, reduced 12 to 1 by "clean", for a sink in the cloud. On a Pi the reducer is 0.6 ms slower. */
function reducer(policy, changes = {}, cluster = clusterWith()) {
  const spec = loop(policy, {
    sensor: { source: { generator: { rate: 20, eventBytes: 300 } } },
    clean: { profile: { cpuPerEvent: '150us', selectivity: 1 / 12 } },
    alarm: { placement: { node: 'cloud-1' } },
    ...changes,
  });
  return new Scenario(spec, { cluster, status: { placement: IN_CLOUD } });
}
const messageOf = (run, reason) => run.records.find((record) => record.reason === reason)?.message;

test('under Cost a 12:1 reducer goes to its source, is verified though it is slower there, and stays', () => {
  const run = reducer({ objective: 'Cost' }).wait(600);
  expect(run.nodes('clean')).toEqual(['pi-1']);
  expect(run.reasons).toEqual(['CostSaving', 'Migrated', 'Verified']);
  const [from, to] = [...messageOf(run, 'CostSaving').matchAll(/\$([\d.]+)/g)].map(([, amount]) => Number(amount));
  expect(from / to).toBeGreaterThan(8);
});

test('Recommend gives the gain in money', () => {
  const run = reducer({ objective: 'Cost', mode: 'Recommend' }).wait(100);
  expect(run.decision.status.recommendation.gainPercent).toBeGreaterThan(85);
});

test('under Energy work goes where it takes less power', () => {
  const cluster = clusterWith([node('cloud-1', 'cloud'), node('pi-1', 'plant', { wattsPerCore: 0.1 })]);
  const run = reducer({ objective: 'Energy' }, { clean: { profile: { cpuPerEvent: '2ms' } } }, cluster).wait(100);
  expect([run.nodes('clean'), run.reasons[0]]).toEqual([['pi-1'], 'EnergySaving']);
});

test('a saving of a few cents moves nothing', () => {
  const run = reducer({ objective: 'Cost' }, { sensor: { source: { generator: { rate: 2, eventBytes: 20 } } } });
  expect(run.wait(200).moves).toEqual([]);
});

test('a saving that would not pay for copying the state moves nothing', () => {
  const run = reducer({ objective: 'Cost' });
  run.seeOperator('clean', ({ counters }) => ({ counters: counters && { ...counters, stateBytes: 500 * MiB } }));
  expect([run.wait(100).moves, run.decision.holding.reason]).toEqual([[], 'MoveTooCostly']);
});

test.each([
  ['54ms', 'cloud-1'],
  ['70ms', 'pi-1'],
])('with a target of %s, a reducer that would make it about 53 ms ends on %s', (latencyTarget, expected) => {
  const run = reducer(
    { objective: 'Cost' },
    {
      clean: { profile: { cpuPerEvent: '2ms', selectivity: 1 / 12 } },
      alarm: { placement: { node: 'cloud-1' }, latencyTarget },
    },
  );
  expect(run.wait(300).nodes('clean')).toEqual([expected]);
});

test('a saving that breaks a target, against the prediction, is taken back', () => {
  const run = reducer({ objective: 'Cost' }, { alarm: { placement: { node: 'cloud-1' }, latencyTarget: '48ms' } });
  let [events, extra] = [0, 0];
  run.seeOperator('alarm', ({ counters }) => {
    if (!counters) return {};
    extra += run.placement.get('clean') === 'pi-1' ? 0.009 * (counters.latencyEvents - events) : 0;
    events = counters.latencyEvents;
    return { counters: { ...counters, latencySeconds: counters.latencySeconds + extra } };
  });
  expect(run.wait(150).reasons).toContain('RolledBack');
});

test('between placements that cost the same, latency decides', () => {
  const cluster = clusterWith([node('pi-1', 'plant'), node('box', 'plant', { speed: 1 })]);
  const spec = loop({ objective: 'Cost' }, { detect: { profile: { cpuPerEvent: '5ms' } } });
  const status = { placement: { sensor: 'pi-1', clean: 'pi-1', detect: 'pi-1', alarm: 'pi-1' } };
  const run = new Scenario(spec, { cluster, status }).wait(100);
  expect([run.nodes('detect'), run.reasons[0]]).toEqual([['box'], 'LatencyGain']);
});
