import { expect, test } from '@jest/globals';
import { appRoutes, graphRoutes } from '../../src/controller/agents/routes.ts';
import { readiness } from '../../src/controller/status/readiness.ts';
import { specOf } from '../support/graphs.ts';
import { NOW, podOf } from '../support/reports.ts';

const accepted = { generation: 1, spec: specOf('in out') };

/** The readiness of an app whose sink has been rolling out to the template `t2`. */
function afterRolling(seconds, pods, { isNodeUp = true, claimNodes = [] } = {}) {
  const rollout = { state: 'Rolling', sinceSeconds: NOW - seconds, unsettledSeconds: NOW - seconds };
  const rollouts = new Map(Object.entries({ in: { state: 'Settled' }, out: rollout }));
  const instances = new Map([['out', { pin: 'pi-1', deployment: { template: 't2' }, pods, claimNodes }]]);
  return readiness(
    { accepted, instances, rollouts, moving: new Set(), isNodeReady: () => isNodeUp, hasBeenReady: true },
    NOW,
  );
}

const successor = (fields) =>
  podOf('out', { metadata: { name: 'out-2' }, template: 't2', report: { phase: 'Starting' }, ...fields });

test.each(
  [
    ['made no pod of the latest template', [podOf('out')]],
    ['see whether claim log has a volume', [successor({ node: undefined, hasStarted: false, claim: 'log' })]],
    ['pod out-2 has not started', [successor({ hasStarted: false })]],
    ['look at the agent on node pi-1', [successor({ report: null })]],
    ['has not been handed the state by out-1', [podOf('out'), successor()]],
    ['waits for the claim on node pi-2', [successor()], { claimNodes: ['pi-2'] }],
    ['node pi-1 is not Ready', [successor()], { isNodeUp: false }],
  ].map(([cause, pods, more = {}]) => [cause, pods, more]),
)('a rollout stalls after five minutes: %s', (cause, pods, more) => {
  expect(afterRolling(299, pods, more).stalled).toEqual([]);
  expect(afterRolling(300, pods, more).stalled).toEqual([
    { reason: 'RolloutStuck', message: expect.stringContaining(cause) },
  ]);
});

test('a pod of an old template is marked in the routes, so that it never takes the state from the new one', () => {
  const labels = { 'headwater.dev/operator': 'out' };
  const pod = (name, template) => podOf('out', { metadata: { name, labels }, template }).pod;
  const { pods } = appRoutes(graphRoutes({ uid: 'uid' }, accepted), {
    pods: [pod('new', 't2'), pod('replacement', 't1')],
    deployments: [{ metadata: { labels }, template: 't2' }],
    claims: [],
    siteOf: () => 'plant-a',
  });
  expect(pods.map(({ name, outdated }) => [name, outdated])).toEqual([
    ['new', undefined],
    ['replacement', true],
  ]);
});

test('an edit is not Ready while a site that is cut off has yet to hear of it', () => {
  const unready = (pod, hasBeenReady = false) => {
    const rollouts = new Map(['in', 'out'].map((name) => [name, { state: 'Settled' }]));
    const facts = { accepted: { ...accepted, generation: 2 }, rollouts, moving: new Set(), hasBeenReady };
    return readiness({ ...facts, instances: new Map([['out', { pods: [pod] }]]) }, NOW).unready;
  };
  const behind = [{ reason: 'Starting', message: 'the latest spec has not reached "out"' }];
  const neverHeard = { ...podOf('out', { report: null }), isOutOfTouch: true };
  expect([unready(podOf('out', { atSeconds: 0 })), unready(neverHeard)]).toEqual([behind, behind]);
  expect([unready(podOf('out', { report: { generation: 2 } })), unready(neverHeard, true)]).toEqual([[], []]);
});
