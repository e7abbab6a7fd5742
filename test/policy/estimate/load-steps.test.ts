// Steps in the load, at the default interval and cooldown.
import { expect, test } from '@jest/globals';
import { Random } from '../../../src/model/random.ts';
import { loop, Scenario } from '../../support/scenario.ts';

/** "detect" starts on a Pi, where it can take 40 events a second. 10 come. */
function atThePlant(policy = {}, seed = 1) {
  const defaults = { initial: 'Planned', interval: '30s', cooldown: '5m', ...policy };
  return new Scenario(loop(defaults, { detect: { profile: { cpuPerEvent: '5ms' } } }), { seed });
}
const rateOf = (run) => run.decision.status.operators[0].profile.rate;

test.each([60, 71, 89, 1207])('a queue that starts to grow at %d s is acted on within 15 s', (startSeconds) => {
  const run = atThePlant().wait(startSeconds);
  run.load = 10;
  run.wait(15);
  expect(run.records.at(-1)).toMatchObject({ reason: expect.stringMatching(/Overload|Migrated/) });
  expect(run.moves).toContainEqual(expect.objectContaining({ operator: 'detect', to: 'cloud-1' }));
});

test('so is one that grows by only a quarter of the input', () => {
  const run = atThePlant().wait(300);
  run.load = 5.3;
  expect(run.wait(15).moves).toContainEqual(expect.objectContaining({ operator: 'detect', to: 'cloud-1' }));
});

test('a queue that a short stall leaves moves nothing', () => {
  const run = atThePlant().wait(300);
  run.world.setNode('pi-1', { speed: 0.01 });
  run.distort = (seen) => ({ ...seen, cluster: { ...seen.cluster, topology: healthy } });
  const healthy = atThePlant().world.cluster;
  run.wait(3).world.setNode('pi-1', { speed: 0.2 });
  expect(run.wait(200).moves).toEqual([]);
});

test('noise that now and then makes a queue grow moves nothing', () => {
  const run = atThePlant({ locality: 'PreferSite' });
  const random = new Random(3);
  let [watches, peak] = [0, 0];
  for (let interval = 0; interval < 200; interval++) {
    // Each 40th interval is 3 standard deviations up.
    run.load = 2.2 * (interval % 40 === 39 ? 1.6 : 1 + 0.2 * Math.max(-2, Math.min(2, random.normal())));
    for (let part = 0; part < 6; part++) watches += Number(run.wait(5).state.queueWatch !== undefined);
    peak = Math.max(peak, run.load);
  }
  expect(watches).toBeGreaterThan(0);
  expect(run.moves).toEqual([]);
});

test.each([60, 1200])(
  'after a burst of 3 minutes at %d s, the rate is right in a minute and the operator home in two',
  (startSeconds) => {
    const run = atThePlant({ cooldown: '1m' }).wait(startSeconds);
    run.load = 10;
    expect(rateOf(run.wait(180))).toBeGreaterThan(85);
    run.load = 1;
    expect(rateOf(run.wait(60))).toBeLessThan(13);
    expect(run.wait(60).nodes('detect')).toEqual(['pi-1']);
  },
);
