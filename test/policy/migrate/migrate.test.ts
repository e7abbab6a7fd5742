import { expect, test } from '@jest/globals';
import { clusterWith, loop, MiB, node, Scenario } from '../../support/scenario.ts';

const CLOUD = ['cloud-1', 'cloud-1'];
const EDGE = ['pi-1', 'pi-1'];
const onePi = () => clusterWith([node('cloud-1', 'cloud'), node('pi-1', 'plant')]);

test('a pod that never gets Ready is given up, and its neighbour goes back with it', () => {
  const run = new Scenario(loop(), { cluster: onePi() });
  run.world.canStart = (operator, name) => operator !== 'detect' || name === 'cloud-1';
  expect(run.wait(50).nodes()).toEqual(['pi-1', 'cloud-1']);
  expect(run.wait(400).nodes()).toEqual(CLOUD);
  expect(run.moves).toHaveLength(4);
  expect(run.records.find(({ type }) => type === 'Warning')).toMatchObject({
    reason: 'RolledBack',
    message: expect.stringContaining('its container does not start'),
  });
  expect(run.network.lost).toBe(0);
});

test('a move to a node that dies on the way is taken back', () => {
  const run = new Scenario(loop({}, { detect: { profile: { cpuPerEvent: '5ms' } } }));
  run.world.setNode('pi-2', { speed: 2 });
  run.wait(41).world.setStopped('pi-2', true);
  expect(run.decision?.pins.get('detect')).toBe('pi-2');
  expect(run.wait(70).decision?.pins.get('detect')).toBe('cloud-1');
  expect(run.wait(300).nodes()).toEqual(EDGE);
});

test('a controller that takes over in mid-move finishes and verifies the plan', () => {
  const run = new Scenario().wait(41);
  expect(run.decision?.moving).toHaveLength(2);
  expect(run.restart().wait(100).nodes()).toEqual(EDGE);
  expect(run.reasons).toEqual(['Placed', 'LatencyGain', 'Migrated', 'Verified']);
});

test('a controller that stopped between the status and the pins has its moves started by the next', () => {
  const run = new Scenario().wait(40);
  for (const operator of ['clean', 'detect']) run.world.pin(operator, 'cloud-1', run.nowSeconds);
  expect(run.restart().wait(10).nodes()).toEqual(EDGE);
});

test('a restart at rest changes neither a pin nor the status', () => {
  const run = new Scenario(loop({}, { sensor: { source: { generator: { rate: 100 } } } })).wait(150);
  const [moves, writes] = [run.moves.length, run.statuses.length];
  run.restart().wait(60);
  expect([run.moves.length, run.statuses.length]).toEqual([moves, writes]);
});

test('moves wait for the cluster-wide limit, and go one at a time under a limit of one', () => {
  const run = new Scenario();
  let limit = 0;
  run.distort = (seen) => ({ ...seen, moveAllowance: limit - (run.state.progress.plan?.moving.length ?? 0) });
  expect(run.wait(100).decision?.holding?.reason).toBe('MoveLimit');
  limit = 1;
  expect(run.wait(40).nodes()).toEqual(EDGE);
  expect(run.moves[1].seconds - run.moves[0].seconds).toBeGreaterThanOrEqual(4);
});

test('the rest of a plan is dropped when its destination is cordoned', () => {
  const run = new Scenario(loop({}, { detect: { profile: { cpuPerEvent: '5ms' } } }));
  run.world.setNode('pi-2', { speed: 2 });
  run.distort = (seen) => ({ ...seen, moveAllowance: run.state.progress.plan ? 0 : 1 });
  run.wait(45).world.setCordoned('pi-2', true);
  run.wait(5);
  expect(run.reasons).toContain('PlanAbandoned');
  expect(run.nodes('detect')).toEqual(['cloud-1']);
});

test('the latency of the old placement leaves the status as a move begins', () => {
  const run = new Scenario().wait(35);
  expect(run.decision?.status.measuredLatency).toBeDefined();
  expect(run.wait(6).reasons).toContain('LatencyGain');
  expect(run.decision?.status.measuredLatency).toBeUndefined();
});

test('an operator in mid-move claims room on both nodes', () => {
  const run = new Scenario(loop({}, { detect: { profile: { cpuPerEvent: '1ms', memory: '100Mi' } } })).wait(41);
  const claimed = () =>
    ['cloud-1', 'pi-1'].map((name) => (run.decision?.claims.nodes.get(name)?.memoryBytes ?? 0) / MiB);
  expect(claimed()).toEqual([100, 100]);
  expect(run.wait(10) && claimed()).toEqual([0, 100]);
  expect(run.decision?.claims.nodes.get('pi-1')?.cpuCores).toBeCloseTo((10 * 1.2e-3) / 0.2, 1.7);
});

function swap(nodes: ReturnType<typeof node>[]): Scenario {
  const on = (clean: string, detect: string) =>
    loop(
      {},
      {
        clean: { placement: { nodeSelector: { side: clean } }, profile: { memory: '600Mi' } },
        detect: { placement: { nodeSelector: { side: detect } }, profile: { memory: '600Mi' } },
      },
    );
  const run = new Scenario(on('left', 'right'), { cluster: clusterWith(nodes) }).wait(10);
  run.spec = on('right', 'left');
  return run.wait(30);
}

const LEFT = node('pi-1', 'plant', { labels: { side: 'left' } });
const RIGHT = node('pi-2', 'plant', { labels: { side: 'right' } });

test('a swap between two full nodes with nowhere to stand aside says that there is no room', () => {
  const run = swap([LEFT, RIGHT]);
  expect(run.moves).toEqual([]);
  expect(run.decision?.degraded[0].message).toContain('has room');
});

test('a swap goes in the order that has room', () => {
  const run = swap([{ ...LEFT, memoryBytes: 2048 * MiB }, RIGHT]);
  expect(run.moves.map(({ operator, seconds }) => [operator, seconds])).toEqual([
    ['detect', 10],
    ['clean', 14],
  ]);
});

test('a swap between two full nodes goes by way of a third', () => {
  const spec = loop(
    {},
    { clean: { profile: { cpuPerEvent: '10ms', memory: '600Mi' } }, detect: { profile: { memory: '600Mi' } } },
  );
  const cluster = clusterWith([node('cloud-1', 'cloud'), node('pi-1', 'plant'), node('pi-2', 'plant', { speed: 2 })]);
  const status = { placement: { sensor: 'pi-1', clean: 'pi-1', detect: 'pi-2', alarm: 'pi-1' } };
  const run = new Scenario(spec, { cluster, status }).wait(100);
  expect(run.nodes()).toEqual(['pi-2', 'pi-1']);
  expect(run.moves.map(({ to }) => to)).toEqual(['cloud-1', 'pi-1', 'pi-2']);
});
