import { expect, test } from '@jest/globals';
import { App } from '../../src/controller/app.ts';
import { PlannerWorker } from '../../src/controller/planner.ts';
import { isUrgent } from '../../src/controller/priority.ts';
import { WorkQueue } from '../../src/kube/queue.ts';

const world = {
  map: { nodes: new Map(Object.entries({ up: { object: { isReady: true } }, down: { object: { isReady: false } } })) },
};
const appOn = (node) => new App({ metadata: {}, status: { placement: { detect: node } } }, undefined);

test.each(['down', 'deleted'])(
  'an app on a node that is %s is decided before 100 that were queued first',
  async (node) => {
    const apps = new Map([
      ...Array.from({ length: 100 }, (_, index) => [`${index}`, appOn('up')]),
      ['hit', appOn(node)],
    ]);
    const urgent = (uid) => isUrgent(world, apps.get(uid), 0);
    const planner = new PlannerWorker();
    const decided = [];
    let [searching, mostAtOnce] = [0, 0];
    await new Promise((done, onError) => {
      const search = async (uid) => {
        mostAtOnce = Math.max(mostAtOnce, ++searching);
        await new Promise(setImmediate);
        searching--;
        if (decided.push(uid) === apps.size) done(undefined);
      };
      const work = (uid) =>
        planner.exclusively(
          () => search(uid),
          () => urgent(uid),
        );
      const queue = new WorkQueue({ concurrency: 8, spacingMs: 0, work, isUrgent: urgent, onError });
      for (const uid of apps.keys()) queue.add(uid);
    });
    expect([decided.slice(0, 4), mostAtOnce]).toEqual([['0', '1', 'hit', '2'], 1]);
  },
);

test('a turn that fails does not hold up the next', async () => {
  const planner = new PlannerWorker();
  const turns = [planner.exclusively(() => Promise.reject(new Error('no'))), planner.exclusively(async () => 'next')];
  expect(await Promise.allSettled(turns)).toMatchObject([{ status: 'rejected' }, { value: 'next' }]);
});

test('an app is not urgent just after its last step, or while its site is cut off', () => {
  const [stepped, cutOff] = [appOn('down'), appOn('down')];
  stepped.update({ policy: { ...stepped.state.policy, lastStepSeconds: 100 } });
  cutOff.update({ decision: { status: { progress: { waitingFor: [{ node: 'down', reason: 'SiteCutOff' }] } } } });
  expect([100.5, 102].map((now) => isUrgent(world, stepped, now))).toEqual([false, true]);
  expect(isUrgent(world, cutOff, 102)).toBe(false);
});
