import { describe, expect, test } from '@jest/globals';
import { StreamAppSpec } from '../../../src/api/spec.ts';
import type { Decision } from '../../../src/policy/decision.ts';
import { restore } from '../../../src/policy/state.ts';
import type { Observation, OperatorObservation } from '../../../src/policy/observe/observation.ts';
import { step } from '../../../src/policy/step.ts';
import { plan } from '../../../src/placement/plan.ts';
import { NOT_READY_AFTER_SECONDS } from '../../../src/simulator/heartbeats.ts';
import { clusterWith, loop, MiB, node, Scenario } from '../../support/scenario.ts';

const AT_PLANT = { placement: { site: 'plant' } };
const local = (policy = {}, changes = {}) =>
  loop({ initial: 'Planned', locality: 'PreferSite', ...policy }, { sensor: AT_PLANT, alarm: AT_PLANT, ...changes });
const ALL_ON_PI_1 = { status: { placement: { sensor: 'pi-1', clean: 'pi-1', detect: 'pi-1', alarm: 'pi-1' } } };
const everyNode = (run: Scenario) => [...new Set(run.placement.values())];

describe('with no pods or agents', () => {
  let searches = 0;
  const planner = (problem, options) => (searches++, plan(problem, options));

  function stepBare(
    last: Decision | undefined,
    spec: StreamAppSpec,
    topology = clusterWith(),
    more: OperatorObservation = {},
  ) {
    const rollout = { state: 'Rolling', sinceSeconds: 0 } as const;
    const unmeasuredNodes = new Set(topology.nodes.map(({ name }) => name));
    const observation: Observation = {
      spec,
      cluster: { topology, unmeasuredNodes, unmeasuredLinks: [], notReady: new Map(), siteReturnedSeconds: new Map() },
      operators: new Map(
        spec.operators.map(({ name }) => {
          const pinnedNode = last?.pins.get(name);
          return [name, pinnedNode ? { pinnedNode, rollout, ...more } : more];
        }),
      ),
      moveAllowance: 4,
    };
    const state = last?.state ?? restore();
    const copies = structuredClone([state, observation] as const);
    const decision = step(state, observation, 1000, planner);
    expect(structuredClone([state, observation])).toEqual(copies);
    return structuredClone(decision);
  }

  test('CloudOnly starts in the cloud and Planned at the best place, and both then hold', () => {
    searches = 0;
    expect(stepBare(undefined, loop()).pins.get('clean')).toBe('cloud-1');
    const first = stepBare(undefined, loop({ initial: 'Planned' }));
    expect(first.pins.get('clean')).toBe('pi-1');
    const second = stepBare(first, loop({ initial: 'Planned' }));
    expect(second).toMatchObject({ pins: first.pins, records: [], status: first.status });
    // One search for each first placement, and none after it.
    expect(searches).toBe(2);
  });

  test('an operator whose node is relabelled is placed again, and the others stay', () => {
    const spec = loop({}, { detect: { placement: { nodeSelector: { gpu: 'yes' } } } });
    const withGpu = (name: string) =>
      clusterWith(clusterWith().nodes.map((one) => (one.name === name ? { ...one, labels: { gpu: 'yes' } } : one)));
    const first = stepBare(undefined, spec, withGpu('pi-1'));
    const second = stepBare(first, spec, withGpu('pi-2'));
    expect(new Map(second.pins)).toEqual(new Map([...first.pins, ['detect', 'pi-2']]));
    expect(second.moving).toEqual([]);
  });

  test('a placement that no node satisfies stalls with the field and the cause', () => {
    const { stalled, pins } = stepBare(undefined, loop({}, { detect: { placement: { site: 'moon' } } }));
    expect(stalled?.message).toBe(
      'spec.operators[2].placement: no node suits "detect": its placement asks for site moon',
    );
    expect(pins.size).toBe(0);
  });

  test('an edit that cannot be met as a whole changes no pin', () => {
    const first = stepBare(undefined, loop());
    const second = stepBare(first, loop({}, { clean: AT_PLANT, detect: { placement: { site: 'moon' } } }));
    expect(second).toMatchObject({ pins: first.pins, stalled: { reason: 'NoSuitableNode' } });
  });

  test('an added operator is placed, and a removed one forgotten', () => {
    const { operators, streams, placement } = loop();
    const first = stepBare(undefined, loop());
    const archive = { name: 'constructor', sink: { log: {} }, placement: { tier: 'cloud' } };
    const edited = StreamAppSpec.parse({
      placement,
      operators: [...operators.slice(0, 3), archive],
      streams: [...streams.slice(0, 2), { from: 'detect', to: 'constructor' }],
    });
    expect([...stepBare(first, edited).pins.keys()]).toEqual(['sensor', 'clean', 'detect', 'constructor']);
  });

  test("pods are placed where their requests fit beside other pods'", () => {
    const topology = clusterWith([node('cloud-1', 'cloud'), node('pi-1', 'plant', { reservedCores: 1.5 })]);
    const { pins } = stepBare(undefined, loop({ initial: 'Planned' }), topology, {
      requests: { cpuCores: 1, memoryBytes: MiB },
    });
    expect([...pins.values()]).toEqual(['pi-1', 'cloud-1', 'cloud-1', 'pi-1']);
  });

  test('a workload starts from where it runs and claims its load there, and an external is where its placement says', () => {
    const spec = StreamAppSpec.parse({
      operators: [
        { name: 'broker', external: {}, placement: { site: 'plant' }, profile: { rate: 100 } },
        { name: 'engine', workload: { kind: 'Deployment', name: 'engine' }, profile: { cpuPerEvent: '1ms' } },
        { name: 'store', external: {}, placement: { tier: 'cloud' } },
      ],
      streams: [
        { from: 'broker', to: 'engine' },
        { from: 'engine', to: 'store' },
      ],
    });
    const { pins, claims } = stepBare(undefined, spec, clusterWith(), { activeNode: 'pi-2' });
    expect(Object.fromEntries(pins)).toEqual({ broker: 'pi-1', engine: 'pi-2', store: 'cloud-1' });
    expect(Object.fromEntries(claims.workloadCores)).toEqual({ 'pi-2': expect.closeTo((100 * 1e-3) / 0.2) });
  });
});

test.each(['Migrate', 'Hold'])('in mode %s each edit of placement.node moves the operator at once', (mode) => {
  const on = (name: string) =>
    loop({ mode }, { clean: { placement: { tier: 'cloud' } }, detect: { placement: { node: name } } });
  const run = new Scenario(on('cloud-1')).wait(5);
  for (const name of Array.from({ length: 10 }, (_, index) => ['pi-1', 'pi-2', 'cloud-1'][index % 3])) {
    run.spec = on(name);
    expect(run.wait(5).nodes('detect')).toEqual([name]);
  }
  expect(run.moves).toHaveLength(10);
});

test('a pin is not changed in mid-move', () => {
  const on = (name: string) => loop({}, { detect: { placement: { node: name } } });
  const run = new Scenario(on('cloud-1')).wait(5);
  run.spec = on('pi-1');
  run.wait(1).spec = on('pi-2');
  expect(run.wait(10).moves.map(({ to, seconds }) => [to, seconds])).toEqual([
    ['pi-1', 5],
    ['pi-2', 9],
  ]);
});

test('an edit to a node where the pod cannot start leaves the old pod working, and can be corrected', () => {
  const on = (name: string) => loop({ mode: 'Hold' }, { detect: { placement: { node: name } } });
  const run = new Scenario(on('cloud-1')).wait(5);
  run.world.canStart = (_, name) => name !== 'pi-1';
  run.spec = on('pi-1');
  expect(run.wait(200).nodes('detect')).toEqual(['cloud-1']);
  expect(run.moves).toHaveLength(1);
  expect(run.reasons).toContain('MoveFailed');
  run.spec = on('pi-2');
  expect(run.wait(5).nodes('detect')).toEqual(['pi-2']);
});

test('a cordon moves everything off the node at once, with no loss', () => {
  const run = new Scenario(local(), ALL_ON_PI_1).wait(5);
  run.world.setCordoned('pi-1', true);
  expect(everyNode(run.wait(5))).toEqual(['pi-2']);
  expect(run.network.lost).toBe(0);
});

test('an operator with nowhere else to go says why it blocks the drain, and the others leave', () => {
  const run = new Scenario(local({}, { sensor: { placement: { node: 'pi-1' } } }), ALL_ON_PI_1).wait(5);
  run.world.setCordoned('pi-1', true);
  expect(run.wait(100).nodes('sensor', 'clean', 'alarm')).toEqual(['pi-1', 'pi-2', 'pi-2']);
  expect(run.decision?.degraded).toEqual([
    {
      reason: 'BlocksDrain',
      message: expect.stringMatching(/"sensor" blocks the drain of pi-1: its placement asks for node pi-1/),
    },
  ]);
  expect(run.decision?.stalled).toBeUndefined();
  expect(run.reasons.filter((reason) => reason === 'BlocksDrain')).toHaveLength(1);
});

test('an operator that fits nowhere else does not keep another on a dead node', () => {
  const nodes = [node('cloud-1', 'cloud'), node('pi-1', 'plant'), node('pi-2', 'plant')];
  const cluster = clusterWith([...nodes, node('large', 'plant', { memoryBytes: 4096 * MiB })]);
  const status = { placement: { sensor: 'pi-1', clean: 'pi-2', detect: 'large', alarm: 'pi-1' } };
  const run = new Scenario({ ...local({ minGainPercent: 100 }), failover: { after: '20s' } }, { cluster, status });
  run.seeOperator('detect', () => ({ requests: { cpuCores: 0, memoryBytes: 2048 * MiB } }));
  run.world.setCordoned('large', true);
  run.world.setStopped('pi-2', true);
  expect(run.wait(NOT_READY_AFTER_SECONDS + 30).nodes()).toEqual(['pi-1', 'large']);
  expect(run.decision?.degraded).toEqual([{ reason: 'BlocksDrain', message: expect.stringContaining('has room') }]);
});

test('while one operator blocks a drain, the others still move for a gain', () => {
  const run = new Scenario(loop());
  run.wait(1).world.setCordoned('pi-1', true);
  expect(run.wait(200).nodes('sensor', 'clean', 'detect', 'alarm')).toEqual(['pi-1', 'pi-2', 'pi-2', 'pi-1']);
  expect(run.reasons).toContain('LatencyGain');
});

test('an operator that cannot move says why it blocks the drain', () => {
  const run = new Scenario(local(), ALL_ON_PI_1);
  run.seeOperator('detect', () => ({ immovable: 'the quota has no room for a second pod' }));
  run.world.setCordoned('pi-1', true);
  expect(run.wait(10).decision?.degraded[0].message).toContain('the quota');
});

test('a drain tries another node when the pod cannot start on the first', () => {
  const run = new Scenario(local(), ALL_ON_PI_1);
  run.world.canStart = (operator, name) => operator !== 'detect' || name !== 'pi-2';
  run.world.setCordoned('pi-1', true);
  expect(run.wait(60).nodes('detect')).toEqual(['cloud-1']);
});

test('Recommend reports a drain and a dead node, and moves nothing', () => {
  const run = new Scenario(local({ mode: 'Recommend' }), ALL_ON_PI_1);
  run.world.setCordoned('pi-1', true);
  expect(run.wait(50).decision?.degraded[0].message).toContain('the mode is Recommend');
  run.world.setStopped('pi-1', true);
  expect(run.wait(700).decision?.degraded[0].reason).toBe('NodeLost');
  expect(run.moves).toEqual([]);
});

test('an edit waits for a site that is cut off, so that no operator is live twice', () => {
  const run = new Scenario(local(), ALL_ON_PI_1);
  run.world.setCutOff('plant', true);
  run.wait(100).spec = local({}, { detect: { placement: { tier: 'cloud' } } });
  expect(run.wait(100).moves).toEqual([]);
  run.world.setCutOff('plant', false);
  expect(run.wait(10).nodes('detect')).toEqual(['cloud-1']);
});

test('a source keeps its site, through a restart and the loss of its nodes, until its placement is edited', () => {
  const anyEdge = { placement: { tier: 'edge' } };
  const nodes = [node('cloud-1', 'cloud'), node('pi-1', 'plant'), node('till-1', 'shop', { speed: 1 })];
  const run = new Scenario(local({}, { sensor: anyEdge, alarm: anyEdge }), {
    ...ALL_ON_PI_1,
    cluster: clusterWith(nodes),
  });
  expect(run.wait(100).nodes('sensor')).toEqual(['pi-1']);
  run.restart().world.cluster = clusterWith([nodes[0], nodes[2]]);
  expect(run.wait(30).decision?.degraded[0].message).toContain('it stays at site plant');
  run.spec = local({}, { sensor: { placement: { site: 'shop' } }, alarm: { placement: { site: 'shop' } } });
  expect(everyNode(run.wait(200))).toEqual(['till-1']);
  expect(run.decision?.status.operators?.[0].homeSite).toBe('shop');
});

test('a source follows the renaming of its site', () => {
  const anyEdge = { placement: { tier: 'edge' } };
  const run = new Scenario(local({}, { sensor: anyEdge, alarm: anyEdge }), ALL_ON_PI_1).wait(10);
  run.world.cluster = clusterWith([node('cloud-1', 'cloud'), node('pi-1', 'works')]);
  expect(run.wait(30).moves).toEqual([]);
  expect(run.decision?.status.operators?.[0].homeSite).toBe('works');
});

test('a link that is missing elsewhere in the app does not hold up a repair', () => {
  const { nodes, links } = clusterWith();
  const cluster = { nodes, links: links.filter(({ between: [a, b] }) => a === b), hopOverheadSeconds: 0 };
  const status = { placement: { sensor: 'pi-1', clean: 'pi-2', detect: 'pi-2', alarm: 'cloud-1' } };
  const run = new Scenario(local({}, { detect: AT_PLANT, alarm: { placement: { tier: 'cloud' } } }), {
    cluster,
    status,
  });
  run.world.setCordoned('pi-2', true);
  expect(run.wait(5).nodes()).toEqual(['pi-1', 'pi-1']);
});
