// What a new leader makes of a cluster that was in trouble before it began.
import { expect, test } from '@jest/globals';
import { waitFor } from '../../lab/system/wait.ts';
import { pipeline } from '../support/apps.ts';
import { conditionOf, node, pinOf, useController } from '../support/controller.ts';
import { startPod } from '../support/pods.ts';

const world = useController();

const patchStatus = (client, object, status) =>
  client.kubectl('patch', object, '--subresource=status', `--patch=${JSON.stringify({ status })}`);

async function exhaust(space, resource) {
  await space.kubectl('create', 'quota', 'full', `--hard=${resource}=1`);
  await patchStatus(space, 'resourcequota/full', { hard: { [resource]: '1' }, used: { [resource]: '1' } });
}

test('a node that has long been NotReady gets time to be heard, and a full quota does not then keep its operator', async () => {
  await world.cluster().apply(node('till-1', 'edge', 'shop'), node('till-2', 'edge', 'shop'));
  const space = await world.space();
  const app = (placement) =>
    pipeline('press', (spec) => {
      spec.operators[0].placement = spec.operators[2].placement = { node: 'till-2' };
      spec.operators[1].placement = placement;
      spec.failover = { after: '1s' };
    });
  await space.run(app({ node: 'till-1' }));
  await startPod(space, 'press-smooth');
  await space.run(app({ site: 'shop' }));
  await exhaust(space, 'pods');

  await world.controller.stop();
  const silent = { type: 'Ready', status: 'Unknown', lastTransitionTime: '2020-01-01T00:00:00Z' };
  await patchStatus(world.cluster(), 'node/till-1', { conditions: [silent] });
  await world.restart();

  const doubtful = await space.status('press', (status) => conditionOf(status, 'Degraded').reason === 'NodeNotReady');
  expect(doubtful.placement.smooth).toBe('till-1');
  // With no agent to vouch for the site, the wait starts a minute late.
  const hasMoved = async () => (await space.status('press')).placement.smooth === 'till-2';
  await waitFor('the failover', hasMoved, { timeoutSeconds: 90, intervalSeconds: 1 });
  await waitFor('the lost pod to be given up', async () => (await space.get('pods')).items.length === 0);
});

test('a quota with no room for another Secret does not stop a running app from being moved', async () => {
  const space = await world.space();
  const on = (name) => pipeline('press', (spec) => (spec.operators[1].placement = { node: name }));
  await space.run(on('cloud-1'));
  await startPod(space, 'press-sensors');
  await exhaust(space, 'secrets');
  await world.restart();

  expect(conditionOf(await space.run(on('pi-1')), 'Stalled').status).toBe('False');
  await waitFor('the move', async () => pinOf(await space.get('deployment', 'press-smooth')) === 'pi-1');
});
