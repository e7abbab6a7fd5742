import { beforeAll, describe, expect, test } from '@jest/globals';
import { waitFor } from '../../lab/system/wait.ts';
import type { Workspace } from '../../lab/workspace.ts';
import { HEADROOM_ANNOTATION } from '../../src/api/names.ts';
import { APP, CAMERAS, Cameras, type Stretch } from '../support/cameras.ts';
import { useLab } from '../support/lab.ts';

/** 0.6 of a core, and 1.5 cores. */
const [SMALL, LARGE] = ['plant-a-1', 'plant-b-1'];
const TIMEOUT_MS = 420_000;

const SETTLE_SECONDS = 60;
const HOLD_SECONDS = 11;

/** Waits until the last four seconds on `node` pass `check`. */
function untilStretch(cameras: Cameras, node: string, what: string, check: (stretch: Stretch) => void) {
  const stretches = cameras.stretches(node, 4);
  const probe = async () => {
    const { value: stretch } = await stretches.next();
    check(stretch);
    return stretch;
  };
  return waitFor(what, probe, { timeoutSeconds: SETTLE_SECONDS, intervalSeconds: 0 });
}

const median = (values: number[]) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

/** The scheduler's band is 5 points either side. A level that does not quite fit leaves up to 5 more. */
function expectNear(headroomPercent: number, targetPercent: number) {
  expect(headroomPercent).toBeGreaterThanOrEqual(targetPercent - 5);
  expect(headroomPercent).toBeLessThanOrEqual(targetPercent + 10);
}

/**
 * The small node settles near the target, and then holds it, in one of the tries that 90 s allow.
 * A busy machine changes what an event costs, and may spoil a hold. How often one is kept is for `bench qos` to say.
 */
function expectHeadroomHeld(cameras: Cameras, targetPercent: number, check?: (stretch: Stretch) => void) {
  const probe = () => settleAndHold(cameras, targetPercent, check);
  return waitFor('the headroom to hold', probe, { timeoutSeconds: 90, intervalSeconds: 0 });
}

async function settleAndHold(cameras: Cameras, targetPercent: number, check?: (stretch: Stretch) => void) {
  await untilStretch(cameras, SMALL, `${targetPercent}% of headroom`, (stretch) => {
    for (const percent of stretch.headroomPercents.slice(1)) expectNear(percent, targetPercent);
    // It sheds, so it is not merely between two backlogs, and it keeps to its floor of a half.
    expect(stretch.results.length / stretch.sent).toBeLessThan(0.95);
    expect(stretch.results.length / stretch.sent).toBeGreaterThan(0.45);
    check?.(stretch);
  });
  const held = await cameras.watch(SMALL, HOLD_SECONDS);
  expectNear(median(held.headroomPercents), targetPercent);
  expect(held.results.length / held.sent).toBeGreaterThan(0.45);
  return held;
}

const expectLowerLevel = ({ levels }: Stretch) => expect(levels).not.toContain(5);

function expectFull({ levels, sent, results }: Stretch) {
  expect(levels).toEqual([5]);
  expect(results.length / sent).toBeCloseTo(1, 1);
}

/** The message of the condition `Degraded`, while that holds. */
async function degradation(space: Workspace) {
  const { conditions } = await space.status(APP);
  return conditions?.find(({ type, status }) => type === 'Degraded' && status === 'True')?.message;
}

const resetHeadroom = (space: Workspace) => space.kubectl('annotate', 'node', SMALL, `${HEADROOM_ANNOTATION}-`);

async function setHeadroom(space: Workspace, percent: number) {
  space.defer(() => resetHeadroom(space));
  await space.kubectl('annotate', 'node', SMALL, `${HEADROOM_ANNOTATION}=${percent}`, '--overwrite');
}

const podsOf = async (space: Workspace) =>
  (await space.operatorPods(APP, 'detect')).map(({ metadata, status }) => [
    metadata?.name,
    status?.containerStatuses?.[0]?.restartCount,
  ]);

describe('a small edge node', () => {
  const space = useLab('file');
  let cameras: Cameras;

  beforeAll(async () => {
    cameras = new Cameras(space());
    cameras.app.spec.qos.prefer = 'Quality';
    cameras.detect.placement = { node: SMALL };
    await cameras.start('plant-a', 'plant-a-2');
  }, TIMEOUT_MS);

  test(
    'gets its headroom back when the rate rises, and again when an event costs more',
    async () => {
      const pods = await podsOf(space());
      cameras.offer(10, 0.17);
      await untilStretch(cameras, SMALL, 'full quality', expectFull);

      cameras.offer(40, 0.68);
      const { results } = await expectHeadroomHeld(cameras, 15);
      const counts = CAMERAS.map((name) => results.filter(({ camera }) => camera === name).length);
      expect(Math.min(...counts) / Math.max(...counts)).toBeGreaterThan(0.7);

      cameras.offer(40, 1.25);
      await expectHeadroomHeld(cameras, 15, expectLowerLevel);
      expect(cameras.results.filter(({ quality }) => quality < cameras.detect.quality.min)).toEqual([]);
      expect(await podsOf(space())).toEqual(pods);

      await waitFor('the knobs in the status', async () => {
        const { quality = 5, throughputPercent = 100 } = (await space().status(APP)).operators!.find(
          ({ name }) => name === 'detect',
        )!;
        return quality < 5 && throughputPercent < 100;
      });
      await waitFor('an Event', () =>
        space().kubectl('get', 'events', '--field-selector=reason=DriftDetected', '--output=name').then(Boolean),
      );
    },
    TIMEOUT_MS,
  );

  test(
    'follows a changed headroom annotation',
    async () => {
      cameras.offer(40, 0.42);
      await untilStretch(cameras, SMALL, 'the default headroom', (stretch) =>
        expect(median(stretch.headroomPercents)).toBeLessThan(40),
      );
      await setHeadroom(space(), 55);
      await expectHeadroomHeld(cameras, 55);
      await resetHeadroom(space());
    },
    TIMEOUT_MS,
  );

  test(
    'turns its operator down, and up again, with the WAN cut',
    async () => {
      cameras.offer(10, 0.17);
      await untilStretch(cameras, SMALL, 'full quality', expectFull);
      await Promise.all(
        space()
          .lab.links('plant-a')
          .map((link) => link.cut()),
      );
      cameras.offer(40, 1.25);
      await expectHeadroomHeld(cameras, 15, expectLowerLevel);
      cameras.offer(10, 0.17);
      await untilStretch(cameras, SMALL, 'full quality again', expectFull);
    },
    TIMEOUT_MS,
  );
});

describe('a larger node', () => {
  const space = useLab();

  test(
    'with one core full sheds nothing by default and says so, and frees that core once it may',
    async () => {
      const cameras = new Cameras(space());
      const { quality } = cameras.detect;
      delete cameras.app.spec.qos;
      // It may give up nothing. Without `quality` the function would be told level 1, its cheapest.
      cameras.detect.quality = { levels: 5, min: 5 };
      cameras.detect.placement = { node: LARGE };
      await cameras.start('plant-b', LARGE);

      cameras.offer(20, 1.2);
      await waitFor('the status to say so', async () =>
        (await degradation(space()))?.includes('short of CPU headroom'),
      );
      expect((await cameras.watch(LARGE, 2)).levels).toEqual([5]);

      cameras.detect.quality = quality;
      await cameras.apply();
      await untilStretch(cameras, LARGE, 'room on its core', ({ busyCores, levels, sent, results }) => {
        expect(busyCores).toBeLessThan(0.95);
        expect(levels).not.toContain(5);
        expect(results.length / sent).toBeCloseTo(1, 1);
      });
      cameras.offer(0, 0);
      await waitFor('a result for every frame', () => cameras.results.length === cameras.sent);
    },
    TIMEOUT_MS,
  );

  test(
    'takes over an operator that a small one had to turn down, and quality returns',
    async () => {
      const cameras = new Cameras(space());
      cameras.app.spec.placement = { mode: 'Hold', locality: 'Anywhere', interval: '5s' };
      cameras.detect.placement = { node: SMALL };
      const { lab } = space();
      space().defer(() => lab.kubectl('uncordon', 'plant-a-2'));
      await space().kubectl('cordon', 'plant-a-2');
      await cameras.start('plant-a', SMALL);
      // A wide headroom makes a light load too much, so that the test needs little of the machine.
      await setHeadroom(space(), 45);
      cameras.offer(10, 0.33);
      await untilStretch(cameras, SMALL, 'a lower level', ({ levels }) => expect(levels[0]).toBeLessThan(5));

      delete cameras.detect.placement;
      cameras.app.spec.placement.mode = 'Migrate';
      await space().apply(cameras.app);
      const node = await waitFor(
        'the move',
        async () => {
          const placed = (await space().status(APP)).placement?.detect;
          return placed !== SMALL && placed;
        },
        { timeoutSeconds: 120 },
      );
      expect(['cloud-1', LARGE]).toContain(node);
      await untilStretch(cameras, node, 'full quality', expectFull);
      await waitFor('the status to be clear', async () => (await degradation(space())) === undefined);
      expect((await space().status(APP)).placement?.detect).toBe(node);
    },
    TIMEOUT_MS,
  );
});
