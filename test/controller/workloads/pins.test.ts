import { describe, expect, test } from '@jest/globals';
import { splitAffinity, withPin } from '../../../src/controller/workloads/affinity.ts';
import { allows, neighbourRule, obstacleOf } from '../../../src/controller/workloads/constraints.ts';
import { Workload } from '../../../src/controller/workloads/objects.ts';
import { backOffEndsSeconds, nextReverts } from '../../../src/controller/workloads/revert-backoff.ts';
import { pinStateOf } from '../../../src/controller/workloads/pin-state.ts';
import { pinTo, workload } from '../../support/workloads.ts';

const having = (key, operator, ...values) => ({ matchExpressions: [{ key, operator, values }] });
const ARM = having('arch', 'In', 'arm64');
const recordOf = (fields) => ({ node: 'pi-1', terms: [], template: 'same', writtenSeconds: 0, reverts: 0, ...fields });

function parsed(options) {
  const { metadata, ...rest } = workload(options);
  const stored = { namespace: 'plant', uid: '1', resourceVersion: '1', creationTimestamp: '2026-01-01T00:00:00Z' };
  return Workload.parse({ ...rest, metadata: { ...metadata, ...stored } });
}

describe('the pin', () => {
  test.each([[[]], [[ARM, { matchFields: [pinTo('pi-1')] }]], [[{}, ARM]]])(
    "is told apart from the owner's %j",
    (terms) => {
      const record = recordOf({ terms });
      expect(splitAffinity(withPin(terms, 'pi-1'), record)).toMatchObject({ terms, pin: 'pi-1' });
      expect(splitAffinity(terms, record)).toEqual({ terms, pin: undefined, isInAnyTerm: false });
    },
  );

  test('leaves an empty term matching no node', () => {
    expect(withPin([{}, ARM], 'pi-1')).toEqual([{}, { ...ARM, matchFields: [pinTo('pi-1')] }]);
  });

  test('does not hide an edit that the owner made around it', () => {
    const [pinned] = withPin([ARM], 'pi-1');
    const added = having('disk', 'Exists');
    expect(splitAffinity([pinned], recordOf())).toMatchObject({ terms: [ARM], pin: 'pi-1' });
    expect(splitAffinity([pinned, added], recordOf())).toEqual({
      terms: [ARM, added],
      pin: undefined,
      isInAnyTerm: true,
    });
  });
});

describe('reverts', () => {
  test('are put back at once twice, and then after waits that double, up to six hours', () => {
    const waits = [0, 1, 2, 3, 4, 30].map((reverts) => backOffEndsSeconds(recordOf({ reverts }), 'same', 1));
    expect(waits).toEqual([undefined, undefined, 300, 600, 1200, 21600]);
  });

  test('go on being counted after a wait, but not after a new release or a quiet hour', () => {
    const next = (template, seconds) => nextReverts(recordOf({ reverts: 2 }), { template, isReverted: true }, seconds);
    expect([next('same', 400), next('new', 400), next('same', 4000)]).toEqual([3, 0, 1]);
    expect(backOffEndsSeconds(recordOf({ reverts: 2 }), 'new', 1)).toBeUndefined();
  });
});

describe('a workload', () => {
  const on = (node) => [{ pod: { node, isReady: true, metadata: {} }, isOutOfTouch: false }];
  const stateOf = ({ isRolledOut = true, pin = undefined, ...situation }) => {
    const usual = { pods: on('pi-1'), placed: 'pi-1', isMoving: false, allows: () => true };
    const live = { workload: { template: 'same', isRolledOut }, affinity: { pin } };
    const { needsPatch, rollout, pin: held } = pinStateOf({ ...usual, ...live, ...situation }, 1);
    return [held, needsPatch, rollout.state];
  };
  const reverted = { record: recordOf(), isRolledOut: false };
  const fought = { record: recordOf({ reverts: 2 }), isMoving: true };

  test.each([
    ['was never pinned is left to the scheduler', { pods: on('cloud-1') }, [undefined, false, 'Settled']],
    ['was never pinned and has no pod is waited for', { pods: [] }, [undefined, false, 'Rolling']],
    ['is moved is patched', { placed: 'pi-2', isMoving: true }, ['pi-2', true, 'Rolling']],
    ['has just lost its pin gets it back', reverted, ['pi-1', true, 'Rolling']],
    ['lost its pin but came to rest there is left', { record: recordOf() }, [undefined, false, 'Settled']],
    [
      'lost its pin to terms that rule it out is left',
      { ...reverted, allows: () => false },
      [undefined, false, 'Rolling'],
    ],
    ['is fought over fails its move', { ...fought, pods: on('cloud-1') }, ['pi-1', false, 'Failing']],
    ['is fought over can still be rolled back', fought, ['pi-1', false, 'Settled']],
    [
      'is pinned where it may no longer run fails',
      { ...reverted, pin: 'pi-1', allows: () => false },
      ['pi-1', false, 'Failing'],
    ],
  ])('that %s', (_, situation, expected) => {
    expect(stateOf(situation)).toEqual(expected);
  });
});

describe('constraints', () => {
  const NODES = [
    { name: 'pi-1', labels: { arch: 'arm64', cores: '4', zone: 'a' } },
    { name: 'pi-2', labels: { arch: 'arm64', cores: '2', zone: 'b' } },
    { name: 'cloud-1', labels: { arch: 'amd64' } },
  ];
  const names = (test) => NODES.filter(test).map(({ name }) => name);

  test.each([
    [[having('cores', 'Gt', '2')], ['pi-1']],
    [
      [having('cores', 'Lt', '4'), having('cores', 'DoesNotExist')],
      ['pi-2', 'cloud-1'],
    ],
    [[having('zone', 'NotIn', 'a')], ['pi-2', 'cloud-1']],
    [[{ ...ARM, matchFields: [{ ...pinTo('pi-1'), operator: 'NotIn' }] }], ['pi-2']],
    [[{}, having('constructor', 'Exists')], []],
  ])('the terms %j allow %j', (terms, expected) => {
    expect(names((node) => allows(parsed(), terms, new Map(), node))).toEqual(expected);
  });

  test.each([
    ['podAffinity', ['pi-1']],
    ['podAntiAffinity', ['pi-2', 'cloud-1']],
  ])("required %s counts the pods of the workload's namespace", (field, expected) => {
    const term = { labelSelector: { matchLabels: { app: 'cache' } }, topologyKey: 'zone' };
    const pod = { affinity: { [field]: { requiredDuringSchedulingIgnoredDuringExecution: [term] } } };
    const cache = (namespace, node) => ({ pod: { metadata: { namespace, labels: { app: 'cache' } } }, node });
    expect(names(neighbourRule(parsed({ pod }), () => [cache('plant', NODES[0]), cache('other', NODES[1])]))).toEqual(
      expected,
    );
  });

  const claiming = { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] };
  const volumes = new Map([['data', { terms: [], isShareable: false }]]);

  test.each([
    [{ pod: { nodeName: 'pi-1' } }, 'nodeName'],
    [{ spec: { paused: true } }, 'paused'],
    [{ kind: 'StatefulSet', spec: { updateStrategy: { type: 'OnDelete' } } }, 'updateStrategy'],
    [{ kind: 'StatefulSet', spec: { updateStrategy: { rollingUpdate: { partition: 1 } } } }, 'partition'],
    [{ pod: { volumes: [{ name: 'serial', hostPath: { path: '/dev/ttyUSB0' } }] } }, 'serial is a hostPath'],
    [{ pod: claiming, spec: { strategy: { rollingUpdate: { maxUnavailable: '25%' } } } }, 'use the Recreate strategy'],
  ])('%j cannot move', (options, cause) => {
    expect(obstacleOf(parsed(options), options.kind ?? 'Deployment', volumes)).toContain(cause);
  });

  test('a workload that stops before it starts can take its volume along', () => {
    const recreated = parsed({ pod: claiming, spec: { strategy: { type: 'Recreate' } } });
    expect(obstacleOf(recreated, 'Deployment', volumes)).toBeUndefined();
    expect(obstacleOf(parsed({ kind: 'StatefulSet', pod: claiming }), 'StatefulSet', volumes)).toBeUndefined();
  });
});
