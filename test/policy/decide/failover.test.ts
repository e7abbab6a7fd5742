import { describe, expect, test } from '@jest/globals';
import { StreamAppSpec } from '../../../src/api/spec.ts';
import { NOT_READY_AFTER_SECONDS } from '../../../src/simulator/heartbeats.ts';
import { clusterWith, loop, node, Scenario } from '../../support/scenario.ts';

const AT_PLANT = { placement: { site: 'plant' } };
const CLAIMS = { storage: { className: 'local-path' } };
const ALL_ON_PI_1 = { sensor: 'pi-1', clean: 'pi-1', detect: 'pi-1', alarm: 'pi-1' };

function running(more = {}, placement = ALL_ON_PI_1, policy = {}) {
  const rules = { initial: 'Planned', locality: 'PreferSite', minGainPercent: 100, interval: '1m', ...policy };
  const spec = { ...loop(rules, { sensor: AT_PLANT, alarm: AT_PLANT }), ...more };
  return new Scenario(spec, { status: { placement }, sampledShare: 0.1 }).wait(10);
}
const everyNode = (run: Scenario) => [...new Set(run.placement.values())];
const moved = (run: Scenario) => run.moves.map(({ operator, seconds }) => [operator, seconds]);
const waits = (run: Scenario) => run.decision?.status.progress?.waitingFor;

test.each([
  [undefined, 600],
  [{ after: '20s' }, 20],
])(
  "with failover %j, a dead node's operators move %d s after it turns NotReady, and the loss is told",
  (failover, seconds) => {
    const run = running({ failover }, ALL_ON_PI_1, { interval: '5m' });
    run.world.setStopped('pi-1', true);
    expect(everyNode(run.wait(NOT_READY_AFTER_SECONDS + seconds + 10))).toEqual(['pi-2']);
    expect(run.moves[0].seconds).toBe(10 + NOT_READY_AFTER_SECONDS + seconds);
    expect(run.records.find(({ reason }) => reason === 'NodeLost')?.message).toContain('are lost');
    expect(waits(run)).toBeUndefined();
  },
);

test('a shorter failover.after ends a wait that is under way', () => {
  const run = running();
  run.world.setStopped('pi-1', true);
  run.wait(200).spec = { ...run.spec, failover: { after: '1m' } };
  expect(everyNode(run.wait(5))).toEqual(['pi-2']);
});

test('a deleted node is dead at once', () => {
  const run = running();
  run.world.cluster = clusterWith([node('cloud-1', 'cloud'), node('pi-2', 'plant')]);
  expect(everyNode(run.wait(5))).toEqual(['pi-2']);
});

test('a NotReady node whose agent still reports keeps its operators', () => {
  const run = running();
  run.world.setDaemonStopped('pi-1', 'kubelet', true);
  expect(run.wait(900).moves).toEqual([]);
  expect(run.decision?.degraded).toEqual([
    { reason: 'NodeNotReady', message: expect.stringContaining('its agent reports') },
  ]);
});

test('a silent site is left running, though its nodes fall silent and return at different times', () => {
  const run = running({ failover: { after: '20s' } });
  run.world.setStopped('pi-1', true);
  run.wait(15).world.setCutOff('plant', true);
  expect(run.wait(900).decision?.degraded).toEqual([
    { reason: 'SiteCutOff', message: expect.stringContaining('plant') },
  ]);
  expect(waits(run)).toEqual([{ node: 'pi-1', reason: 'SiteCutOff', operators: Object.keys(ALL_ON_PI_1) }]);
  run.world.setCutOff('plant', false);
  run.wait(55).world.setStopped('pi-1', false);
  expect(run.wait(200).moves).toEqual([]);
  expect(run.decision?.degraded).toEqual([]);
});

test('a node that does not return with its site gets its full time from the heal', () => {
  const run = running();
  run.world.setCutOff('plant', true);
  run.wait(1000).world.setStopped('pi-1', true);
  run.world.setCutOff('plant', false);
  expect(everyNode(run.wait(650))).toEqual(['pi-2']);
  expect(run.moves[0].seconds).toBe(1010 + 40 + 600);
});

describe('an operator with nothing to lose', () => {
  test('does not wait if it is a sink whose sender is up, while a function beside it does', () => {
    const run = running({}, { sensor: 'pi-2', clean: 'pi-1', detect: 'pi-2', alarm: 'pi-1' });
    run.world.setStopped('pi-1', true);
    expect(moved(run.wait(300))).toEqual([['alarm', 10 + NOT_READY_AFTER_SECONDS + 20]]);
    expect(run.nodes('alarm')).toEqual(['pi-2']);
    expect(run.records.find(({ reason }) => reason === 'NodeLost')?.message).not.toContain('lost');
    expect(waits(run)).toMatchObject([{ node: 'pi-1', operators: ['clean'] }]);
  });

  test.each([
    ['dead letters', (run) => run.seeOperator('alarm', () => ({ deadLetters: 3 }))],
    [
      'code of its own',
      (run) => {
        const sink = { function: { code: 'export default () => {};' } };
        const operators = run.spec.operators.map((one) => (one.name === 'alarm' ? { ...one, sink } : one));
        run.spec = StreamAppSpec.parse({ ...run.spec, operators });
      },
    ],
  ])('is no sink with %s', (_, change) => {
    const run = running({}, { sensor: 'pi-2', clean: 'pi-2', detect: 'pi-2', alarm: 'pi-1' });
    change(run);
    run.world.setStopped('pi-1', true);
    expect(moved(run.wait(700))).toEqual([['alarm', 10 + NOT_READY_AFTER_SECONDS + 600]]);
    expect(run.records.find(({ reason }) => reason === 'NodeLost')?.message).toContain('are lost');
  });

  test('does not wait if its pod, and so its emptyDir, is gone', () => {
    const run = running();
    run.world.evictPods('pi-1');
    run.world.setStopped('pi-1', true);
    expect(everyNode(run.wait(NOT_READY_AFTER_SECONDS + 30))).toEqual(['pi-2']);
  });

  test('waits for the destination of a move if it may have handed over already', () => {
    const run = running();
    run.world.setCordoned('pi-1', true);
    run.wait(1).world.setStopped('pi-2', true);
    run.seeOperator('detect', () => ({ activeNode: undefined, counters: undefined, podNodes: ['pi-2'] }));
    expect(run.wait(300).decision?.pins.get('detect')).toBe('pi-2');
    expect(run.decision?.pins.get('clean')).toBe('cloud-1');
  });
});

describe('with claims', () => {
  test('a node that has shut down, and lost its pods, is waited for', () => {
    const run = running(CLAIMS);
    run.world.evictPods('pi-1');
    run.world.setStopped('pi-1', true);
    run.wait(590).world.setStopped('pi-1', false);
    expect([run.wait(100).moves, run.stateResets, run.decision?.degraded]).toEqual([[], [], []]);
  });

  test('a node that returns after a failover delivers the events that it held', () => {
    const run = running(CLAIMS, { ...ALL_ON_PI_1, detect: 'cloud-1' });
    run.world.setCutOff('plant', true);
    run.wait(100).world.setStopped('pi-1', true);
    run.world.setCutOff('plant', false);
    expect(run.wait(700).network.lost).toBeGreaterThan(50);
    run.world.setStopped('pi-1', false);
    expect(run.wait(10).network.lost).toBe(0);
  });

  test('an operator that is evicted from a cordoned node starts there again, and hands over', () => {
    const run = running(CLAIMS);
    run.world.evictPods('pi-1');
    run.world.setCordoned('pi-1', true);
    expect(everyNode(run.wait(20))).toEqual(['pi-2']);
    expect(run.stateResets).toEqual([]);
  });

  test('one that cannot start there is waited for, by each controller in turn, and the loss is then told', () => {
    const run = running(CLAIMS);
    run.world.canStart = (operator, name) => operator !== 'detect' || name !== 'pi-1';
    run.world.evictPods('pi-1');
    run.world.setCordoned('pi-1', true);
    run.wait(300).restart().wait(590);
    const failoverTime = '1970-01-01T00:15:10Z';
    expect(waits(run)).toEqual([{ node: 'pi-1', reason: 'WaitingForClaim', operators: ['detect'], failoverTime }]);
    expect(run.decision?.degraded).toEqual([
      { reason: 'WaitingForClaim', message: expect.stringContaining(failoverTime) },
    ]);
    expect(run.wait(20).stateResets).toMatchObject([{ operator: 'detect', node: 'pi-1' }]);
    expect(run.reasons.filter((reason) => reason === 'ClaimGivenUp')).toHaveLength(1);
    expect(run.nodes('detect')).toEqual(['pi-2']);
  });
});

describe('a suspended app', () => {
  test('claims no room, is neither drained nor failed over, and resumes with its state', () => {
    const run = running(CLAIMS);
    run.spec = { ...run.spec, suspend: true };
    run.wait(10).world.setCordoned('pi-1', true);
    run.wait(100).world.setStopped('pi-1', true);
    expect(run.wait(2000).decision).toMatchObject({ holding: { reason: 'Suspended' }, degraded: [], lost: [] });
    expect(run.decision?.claims.nodes.size).toBe(0);
    run.world.setStopped('pi-1', false);
    run.world.setCordoned('pi-1', false);
    run.wait(10).spec = { ...run.spec, suspend: false };
    expect([run.wait(100).moves, run.stateResets]).toEqual([[], []]);
    expect(run.world.observePod('detect').activeNode).toBe('pi-1');
  });

  test('lets a move in flight end, and drops those still to come', () => {
    const run = running(CLAIMS);
    run.distort = (seen) => ({ ...seen, moveAllowance: run.state.progress.plan ? 0 : 1 });
    run.world.setCordoned('pi-1', true);
    run.wait(1).spec = { ...run.spec, suspend: true };
    expect(run.wait(100).moves).toHaveLength(1);
    expect([run.decision?.status.progress?.plan, run.stateResets]).toEqual([undefined, []]);
  });
});

test("the decisions record a site's return, and a node's", () => {
  const run = running();
  const reasons = () => run.records.map(({ reason }) => reason).filter((reason) => /CutOff|Returned/.test(reason));
  run.world.setCutOff('plant', true);
  run.wait(200).world.setCutOff('plant', false);
  run.wait(200);
  expect(reasons().slice(0, 2)).toEqual(['SiteCutOff', 'SiteReturned']);
  run.records.length = 0;
  run.world.setStopped('pi-1', true);
  run.wait(200).world.setStopped('pi-1', false);
  run.wait(200);
  expect(reasons()).toEqual(['NodeReturned']);
});

test('an app of which nothing is known has no prediction, and not one of 0s', () => {
  const at = { placement: { node: 'pi-1' } };
  const operators = [
    { name: 'in', source: { http: {} }, profile: { rate: 0 }, ...at },
    { name: 'out', sink: { log: {} }, ...at },
  ];
  const run = new Scenario(StreamAppSpec.parse({ operators, streams: [{ from: 'in', to: 'out' }] })).wait(120);
  expect(run.decision?.evaluation?.sinks[0].predictedSeconds).toBe(0);
  expect(JSON.stringify(run.decision?.status)).not.toContain('predictedLatency');
});
