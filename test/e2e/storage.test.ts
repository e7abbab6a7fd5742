// Logs on claims outlive their pods. The tests of a group strike different nodes, so they run at the same time.
import { describe, expect, test } from '@jest/globals';
import { waitFor } from '../../lab/system/wait.ts';
import { conditionOf } from '../support/controller.ts';
import { useLab } from '../support/lab.ts';
import { countingApp, expectWhole, noticesOf, receiver, untilNotice, untilStatus } from '../support/tally.ts';

const space = useLab('file');
const TIMEOUT_MS = 420_000;
const storage = { className: 'local-path' };

const until = (what, probe) => waitFor(what, probe, { timeoutSeconds: 180, intervalSeconds: 0.5 });
const podsOf = (name) => space().pods(`headwater.dev/app=${name}`);
const untilCondition = (name, type, reason) =>
  untilStatus(space(), name, (status) => conditionOf(status, type).reason === reason);

/** Starts an app on one node, and lets a backlog build up in it. `expectKept` checks it once that has been delivered. */
async function withBacklog(name, node) {
  const alarm = await receiver(space(), space().lab.node(node).node.site.name);
  const options = { ends: { node }, sink: alarm.sink, count: { placement: { node } }, storage };
  await space().apply(countingApp(name, options));
  await space().untilAppReady(name, 180);
  await alarm.untilMore();
  await alarm.close();
  const { life } = alarm.events[0];
  return {
    edit: (more) => space().apply(countingApp(name, { ...options, ...more })),
    async expectKept() {
      await space().untilAppReady(name, 240);
      alarm.open();
      await until('events of the new pod', () => alarm.events.at(-1).life !== life);
      await alarm.untilMore();
      expectWhole(alarm.events);
      expect(await noticesOf(space(), name, 'StateLost')).toEqual([]);
    },
  };
}

describe('state and a backlog survive', () => {
  test.concurrent(
    "a forced deletion, and a suspension in which a shop's only node is drained",
    async () => {
      const app = await withBacklog('shop', 'plant-b-1');
      const pods = '--selector=headwater.dev/app=shop';
      await space().kubectl('delete', 'pods', pods, '--force', '--grace-period=0');
      await until('new pods', async () => (await podsOf('shop')).filter(isReady).length === 3);

      await app.edit({ suspend: true });
      await untilCondition('shop', 'Ready', 'Suspended');
      // A pod that has ended is listed until its kubelet has cleaned up after it.
      const phases = (await podsOf('shop')).map(({ status }) => status.phase);
      expect(phases.filter((phase) => phase !== 'Succeeded')).toEqual([]);
      const { lab } = space();
      space().defer(() => lab.kubectl('uncordon', 'plant-b-1'));
      await space().kubectl('drain', 'plant-b-1', '--ignore-daemonsets', '--timeout=60s');
      await space().kubectl('uncordon', 'plant-b-1');

      await app.edit({ suspend: false });
      await app.expectKept();
    },
    TIMEOUT_MS,
  );

  test.concurrent(
    'a graceful shutdown of the node',
    async () => {
      const app = await withBacklog('halt', 'plant-a-1');
      const machine = space().lab.node('plant-a-1');
      await machine.shutDown();
      await machine.start();
      await app.expectKept();
    },
    TIMEOUT_MS,
  );

  test.concurrent(
    'a disk that fills: the app blocks and says so, and then the kubelet evicts it',
    async () => {
      const app = await withBacklog('full', 'plant-a-2');
      const machine = space().lab.node('plant-a-2');
      const uids = (await podsOf('full')).map(({ metadata }) => metadata.uid);
      const running = async () =>
        (await podsOf('full')).filter(
          ({ metadata, status }) => uids.includes(metadata.uid) && status.phase === 'Running',
        );

      await machine.leaveDiskFree(8);
      await untilStatus(space(), 'full', (status) => conditionOf(status, 'Degraded').reason === 'DiskLow');
      expect(await running()).toHaveLength(3);

      await machine.leaveDiskFree(3);
      await until('the evictions', async () => (await running()).length === 0);
      await machine.leaveDiskFree(100);
      await app.expectKept();
    },
    TIMEOUT_MS,
  );
});

test(
  'a node that returns after a failover delivers the events that it held',
  async () => {
    const alarm = await receiver(space(), 'plant-b');
    const options = { ends: { site: 'plant-b' }, sink: alarm.sink, count: { placement: { site: 'plant-a' } } };
    await space().apply(countingApp('late', { ...options, storage, failover: { after: '20s' } }));
    const { placement } = await space().untilAppReady('late', 180);
    await alarm.untilMore();
    await alarm.close();

    const machine = space().lab.node(placement.count);
    await machine.cutPower();
    // The sink has the backlog in its memory, and would deliver it from there.
    await space().kill((await space().operatorPods('late', 'alarm'))[0]);
    expect(await untilNotice(space(), 'late', 'StateLost')).toContain('its unsent events wait on its claim');
    alarm.open();
    const [{ life }] = alarm.events;
    await until('events of the new pod', () => alarm.events.at(-1).life !== life);
    const missing = () => {
      const seen = new Set(alarm.events.map(({ seq }) => seq));
      return Math.max(...seen) + 1 - seen.size;
    };
    expect(missing()).toBeGreaterThan(0);
    await untilStatus(space(), 'late', (status) => conditionOf(status, 'Degraded').message.includes('returns'));

    await machine.start();
    expect(await untilNotice(space(), 'late', 'Salvaged')).toContain(`"count" had left on node ${machine.name}`);
    expect(missing()).toBe(0);
    const claims = async () => (await space().get('pvc', '--selector=headwater.dev/app=late')).items;
    await until('the emptied claim to go', async () => (await claims()).length === 3);
  },
  TIMEOUT_MS,
);

function isReady({ status }) {
  return status.conditions?.some(({ type, status }) => type === 'Ready' && status === 'True');
}
