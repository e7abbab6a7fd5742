import { expect, test } from '@jest/globals';
import { clusterWith, loop, node, Scenario } from '../../support/scenario.ts';

const CLOUD = ['cloud-1', 'cloud-1'];
const EDGE = ['pi-1', 'pi-1'];
const onePi = () => clusterWith([node('cloud-1', 'cloud'), node('pi-1', 'plant')]);

/** Each event takes this much longer than the model can know, while "detect" is at the edge. */
function slowAtEdge(run: Scenario, seconds: (nowSeconds: number) => number): void {
  let [events, extraSeconds] = [0, 0];
  run.seeOperator('alarm', ({ counters }) => {
    const { latencyEvents = events, latencySeconds = 0 } = counters ?? {};
    if (run.placement.get('detect') !== 'cloud-1') extraSeconds += (latencyEvents - events) * seconds(run.nowSeconds);
    events = latencyEvents;
    return { counters: counters && { ...counters, latencySeconds: latencySeconds + extraSeconds } };
  });
}

test('a move that makes things worse is rolled back, and is tried again only after a wait that doubles', () => {
  const run = new Scenario(loop({ interval: '1m' }), { cluster: onePi(), sampledShare: 0.05 });
  slowAtEdge(run, () => 0.3);
  expect(run.wait(700).nodes()).toEqual(CLOUD);
  expect(run.reasons).toEqual(['Placed', 'LatencyGain', 'Migrated', 'RolledBack', 'Migrated']);
  expect(run.restart().wait(3400).moves).toHaveLength(4);
  expect(run.wait(900).moves).toHaveLength(8);
  expect(run.decision?.status.progress?.setbacks?.map(({ count }) => count)).toEqual([1, 2]);
});

test('one bad spell after a move does not roll it back', () => {
  const run = new Scenario();
  slowAtEdge(run, (nowSeconds) => (nowSeconds <= 70 ? 0.3 : 0));
  expect(run.wait(200).nodes()).toEqual(EDGE);
  expect(run.reasons.at(-1)).toBe('Verified');
});

test('latency that rises with the load is not held against a move', () => {
  const run = new Scenario().wait(45);
  slowAtEdge(run, () => 0.3);
  run.load = 3;
  expect(run.wait(100).nodes()).toEqual(EDGE);
  expect(run.reasons.at(-1)).toBe('Unverified');
});
