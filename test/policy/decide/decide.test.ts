import { expect, test } from '@jest/globals';
import { parseSeconds } from '../../../src/api/units.ts';
import { Random } from '../../../src/model/random.ts';
import { plan } from '../../../src/placement/plan.ts';
import { clusterWith, loop, MiB, node, Scenario } from '../../support/scenario.ts';

const CLOUD = ['cloud-1', 'cloud-1'];
const EDGE = ['pi-1', 'pi-1'];
/** On a Pi, 10 events a second of this fill a quarter of a core. */
const HEAVY = { detect: { profile: { cpuPerEvent: '5ms' } } };

test('a cloud-only loop moves to its site together, is verified, and stays', () => {
  const run = new Scenario().wait(30);
  expect(run.nodes()).toEqual(CLOUD);
  expect(run.decision?.holding?.reason).toBe('Confirming');
  run.wait(300);
  expect(run.nodes()).toEqual(EDGE);
  expect(run.moves.map(({ seconds }) => seconds)).toEqual([40, 40]);
  expect(run.reasons).toEqual(['Placed', 'LatencyGain', 'Migrated', 'Verified']);
  expect(parseSeconds(run.decision?.status.measuredLatency ?? '')).toBeLessThan(0.004);
});

test('operators do not ride along to a twin node that measures a little faster', () => {
  const end = { placement: { site: 'plant' }, profile: { cpuPerEvent: '200us' } };
  const cluster = { ...clusterWith(), hopOverheadSeconds: 0.005 };
  const status = { placement: { sensor: 'pi-1', clean: 'cloud-1', detect: 'cloud-1', alarm: 'pi-1' } };
  const run = new Scenario(loop({}, { sensor: end, alarm: end }), { cluster, status, planner: undefined });
  run.world.setNode('pi-2', { speed: 0.22 });
  expect(run.wait(30).decision?.state.history.best?.migrations).toHaveLength(4);
  expect(run.wait(30).moves.map(({ operator, to }) => [operator, to])).toEqual([
    ['clean', 'pi-1'],
    ['detect', 'pi-1'],
  ]);
});

test('the same spec under a heavier load stays in the cloud', () => {
  const run = new Scenario(loop({}, HEAVY));
  run.load = 5;
  expect(run.wait(200).nodes('detect')).toEqual(['cloud-1']);
  expect(run.decision?.status.operators?.[0].profile?.rate).toBeCloseTo(50, -1);
});

test('a gain that does not last moves nothing', () => {
  const run = new Scenario(loop({}, HEAVY));
  run.load = 5;
  const moves = run.wait(200).moves.length;
  run.load = 1;
  run.wait(20).load = 5;
  expect(run.wait(100).moves).toHaveLength(moves);
});

test('a gain under minGainPercent moves nothing', () => {
  const run = new Scenario(loop({ minGainPercent: 99 })).wait(100);
  expect(run.moves).toEqual([]);
  expect(run.decision?.holding?.reason).toBe('GainTooSmall');
});

test('a missed latency target moves operators whatever minGainPercent says, and is reported meanwhile', () => {
  const run = new Scenario(loop({ minGainPercent: 99 }, { alarm: { latencyTarget: '20ms' } })).wait(30);
  expect(run.decision?.degraded).toEqual([{ reason: 'LatencyTargetMissed', message: expect.stringContaining('20ms') }]);
  expect(run.wait(60).nodes()).toEqual(EDGE);
  expect(run.decision?.degraded).toEqual([]);
});

test('a gain that would not repay the copying of state moves nothing', () => {
  const run = new Scenario();
  run.seeOperator('detect', ({ counters }) => ({ counters: counters && { ...counters, stateBytes: 500 * MiB } }));
  expect(run.wait(100).moves).toEqual([]);
  expect(run.decision?.holding?.reason).toBe('MoveTooCostly');
});

test('a gain waits for the cooldown, and is published meanwhile', () => {
  const run = new Scenario(loop({ cooldown: '5m' }, HEAVY)).wait(100);
  run.world.setNode('pi-2', { speed: 2 });
  run.wait(100);
  expect(run.decision?.holding?.reason).toBe('Cooldown');
  expect(run.decision?.status.recommendation?.migrations).toContainEqual({
    operator: 'detect',
    from: 'pi-1',
    to: 'pi-2',
  });
  expect(run.wait(200).nodes('detect')).toEqual(['pi-2']);
  expect(run.decision?.status.recommendation).toBeUndefined();
});

test('overload skips the cooldown, and the operator returns when the load has gone', () => {
  const run = new Scenario(loop({ cooldown: '5m' }, HEAVY)).wait(100);
  run.load = 6;
  expect(run.wait(50).nodes('detect')).toEqual(['cloud-1']);
  expect(run.reasons).toContain('Overload');
  run.load = 1;
  expect(run.wait(400).nodes()).toEqual(EDGE);
});

test('an overload that no placement relieves is reported, and nothing churns', () => {
  const run = new Scenario(loop({}, { detect: { profile: { cpuPerEvent: '150ms' } } })).wait(300);
  expect(run.moves).toEqual([]);
  expect(run.decision?.degraded).toEqual([{ reason: 'Overloaded', message: expect.stringContaining('detect') }]);
});

test('noise of 20% on a load at which edge and cloud break even causes no return, and few writes', () => {
  const run = new Scenario(loop({}, { detect: { profile: { cpuPerEvent: '9ms' } } }));
  const random = new Random(1);
  for (let interval = 0; interval < 300; interval++) {
    run.load = random.uniform(0.65, 1.35);
    run.wait(10);
  }
  expect(run.moves.filter(({ to }) => to === 'cloud-1')).toEqual([]);
  expect(run.statuses.length).toBeLessThan(30);
});

test('Recommend publishes the plan once and moves nothing', () => {
  const run = new Scenario(loop({ mode: 'Recommend' })).wait(300);
  expect(run.moves).toEqual([]);
  expect(run.reasons).toEqual(['Placed', 'Recommended']);
  expect(run.decision?.status.recommendation).toMatchObject({ migrations: [{ to: 'pi-1' }, { to: 'pi-1' }] });
  expect(run.decision?.status.recommendation?.gainPercent).toBeGreaterThan(90);
  run.spec = loop({ mode: 'Migrate' });
  expect(run.wait(20).nodes()).toEqual(EDGE);
});

test('Hold measures, and searches no more after the first placement', () => {
  let searches = 0;
  const planner = (problem, options) => (searches++, plan(problem, options));
  const run = new Scenario(loop({ mode: 'Hold' }), { planner }).wait(100);
  expect([run.decision?.holding?.reason, searches]).toEqual(['Hold', 1]);
  expect(run.decision?.status.measuredLatency).toBeDefined();
});

test('stale measurements hold the decision and say so', () => {
  const run = new Scenario().wait(20);
  run.seeOperator('clean', () => ({ counters: undefined }));
  expect(run.wait(100).moves).toEqual([]);
  expect(run.decision?.degraded).toEqual([{ reason: 'StaleData', message: expect.stringContaining('"clean"') }]);
  run.seeOperator('clean', () => ({}));
  expect(run.wait(60).nodes()).toEqual(EDGE);
});

test('a link that is only guessed holds the decision and says so', () => {
  const run = new Scenario();
  run.distort = (seen) => ({ ...seen, cluster: { ...seen.cluster, unmeasuredLinks: [['plant', 'cloud']] } });
  expect(run.wait(100).moves).toEqual([]);
  expect(run.decision?.holding?.message).toContain('the link between cloud and plant');
});

test('a node whose speed is only guessed is passed over', () => {
  const run = new Scenario(loop({}, HEAVY));
  run.world.setNode('pi-2', { speed: 1 });
  run.distort = (seen) => ({ ...seen, cluster: { ...seen.cluster, unmeasuredNodes: new Set(['pi-2']) } });
  expect(run.wait(100).nodes()).toEqual(EDGE);
});

test('the overhead of a hop is learnt from transit times', () => {
  const run = new Scenario(loop({ initial: 'Planned' }), { cluster: { ...clusterWith(), hopOverheadSeconds: 0.003 } });
  run.distort = (seen) => ({ ...seen, cluster: { ...seen.cluster, topology: clusterWith() } });
  expect(run.wait(100).decision?.state.hopOverheadSeconds).toBeCloseTo(0.003, 4);
});

test('PreferSite keeps a loop at its site, says when it has had to leave, and brings it back', () => {
  const cluster = clusterWith([node('cloud-1', 'cloud'), node('pi-1', 'plant')]);
  const run = new Scenario(loop({ initial: 'Planned', locality: 'PreferSite' }, HEAVY), { cluster }).wait(50);
  expect(run.nodes()).toEqual(EDGE);
  run.load = 6;
  expect(run.wait(100).nodes()).toEqual(['pi-1', 'cloud-1']);
  expect(run.decision?.degraded).toEqual([{ reason: 'LeftSite', message: expect.stringContaining('"detect"') }]);
  run.load = 1;
  expect(run.wait(200).nodes()).toEqual(EDGE);
});

/** While "detect" is on a Pi, its node scheduler runs it at level 2 of 4, where an event costs half. */
function turnDown(run: Scenario, isTurnedDown: () => boolean): void {
  const low = { level: 2, events: 0, serviceSeconds: 0 };
  const full = { level: 4, events: 0, serviceSeconds: 0 };
  let last = { events: 0, serviceSeconds: 0 };
  run.seeOperator('detect', ({ counters, activeNode }) => {
    const [latest = last] = counters?.levels ?? [];
    const level = activeNode?.startsWith('pi') && isTurnedDown() ? low : full;
    level.events += latest.events - last.events;
    level.serviceSeconds += ((latest.serviceSeconds - last.serviceSeconds) * level.level) / 4;
    last = latest;
    return { counters: counters && { ...counters, levels: [{ ...low }, { ...full }] } };
  });
}

test('sustained degradation that the model cannot explain leads to a move, and no return follows', () => {
  const run = new Scenario(loop({ initial: 'Planned' }, { detect: { ...HEAVY.detect, quality: { levels: 4 } } }));
  turnDown(run, () => run.nowSeconds > 50);
  expect(run.wait(400).nodes('detect')).toEqual(['cloud-1']);
  const moves = run.moves.length;
  expect(run.wait(400).moves).toHaveLength(moves);
  expect(run.reasons).toContain('Strain');
  expect(parseSeconds(run.decision?.status.operators?.[2].profile?.cpuPerEvent ?? '')).toBeCloseTo(0.005, 2.7);
});

test('a brief degradation moves nothing', () => {
  const run = new Scenario(loop({ initial: 'Planned' }, { detect: { ...HEAVY.detect, quality: { levels: 4 } } }));
  turnDown(run, () => run.nowSeconds > 50 && run.nowSeconds <= 70);
  expect(run.wait(300).moves).toEqual([]);
});

test('the reason for a move names an overload that it mends, and not a worse one that it cannot', () => {
  const work = (cpuPerEvent, placement?) => ({ profile: { cpuPerEvent }, placement });
  const spec = loop({}, { clean: work('45ms', { node: 'pi-1' }), detect: work('35ms') });
  const status = { placement: { sensor: 'pi-1', clean: 'pi-1', detect: 'pi-2', alarm: 'pi-1' } };
  const { message } = new Scenario(spec, { status }).wait(60).records.find(({ reason }) => reason === 'Overload');
  expect(message).toMatch(/to cloud-1: "detect" cannot keep up on pi-2/);
});
