import { expect, test } from '@jest/globals';
import { MEMORY_PRESSURE } from '../../../src/simulator/script.ts';
import { clusterWith, loop, node, Scenario } from '../../support/scenario.ts';

function underPressure(cluster = clusterWith([node('cloud-1', 'cloud'), node('pi-1', 'plant')])) {
  const run = new Scenario(loop({ initial: 'Planned', interval: '30s' }), { cluster, sampledShare: 0.2 }).wait(60);
  for (const { name, tier } of cluster.nodes) run.world.setTainted(name, MEMORY_PRESSURE, tier === 'edge');
  return run;
}

test("a kubelet's five minutes of memory pressure move nothing, and are no fault", () => {
  const run = underPressure();
  expect(run.wait(330).decision).toMatchObject({ degraded: [], holding: { reason: 'Optimal' } });
  run.world.setTainted('pi-1', MEMORY_PRESSURE, false);
  run.wait(30).world.setTainted('pi-1', MEMORY_PRESSURE, true);
  expect(run.wait(330).moves).toEqual([]);
});

test('pressure that lasts ten minutes drains the node', () => {
  const run = underPressure().wait(640);
  expect(run.nodes()).toEqual(['cloud-1', 'cloud-1']);
  expect(run.moves[0].seconds).toBe(660);
});

test('nothing is sent to a node under pressure, even from another', () => {
  const run = underPressure(clusterWith());
  run.world.setCordoned('pi-1', true);
  expect(run.wait(30).nodes()).toEqual(['cloud-1', 'cloud-1']);
});

test('an operator that has been evicted, and cannot start again, leaves at once', () => {
  const run = underPressure();
  run.world.canStart = (operator, name) => operator !== 'detect' || name !== 'pi-1';
  run.world.evictPods('pi-1');
  expect(run.wait(20).nodes()).toEqual(['pi-1', 'cloud-1']);
});
