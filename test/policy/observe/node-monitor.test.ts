import { describe, expect, test } from '@jest/globals';
import { Plant } from '../../support/outage.ts';

const plant = () => new Plant().wait(60);
const secondsOf = (time: string) => Date.parse(time) / 1000;

describe('a two-node site that is cut off for 75 s loses no node', () => {
  test("when one node's agent is heard before anything else of it", () => {
    const run = plant();
    run.machines['pi-2'].agentDelaySeconds = 5;
    expect(run.setCut(true).wait(75).setCut(false).wait(900).givenUpSeconds).toBeUndefined();
    expect(run.decision.degraded.map(({ reason }) => reason)).not.toContain('NodeNotReady');
  });

  test('when the first node back has a clock that is 10 minutes behind', () => {
    const run = plant();
    Object.assign(run.machines['pi-1'], { clockErrorSeconds: -600, kubeletDelaySeconds: 0, agentDelaySeconds: 5 });
    run.machines['pi-2'].agentDelaySeconds = 5;
    expect(run.setCut(true).wait(75).setCut(false).wait(900).givenUpSeconds).toBeUndefined();
  });
});

test.each([80, 595])('a node that is off for %d s keeps its operators', (seconds) => {
  expect(plant().setOn('pi-2', false).wait(seconds).setOn('pi-2', true).wait(900).givenUpSeconds).toBeUndefined();
});

test('a reboot of 35 s loses nothing when the WAN drops 30 s into it', () => {
  const run = plant().setOn('pi-2', false).wait(30).setCut(true).wait(5).setOn('pi-2', true);
  expect(run.wait(120).setCut(false).wait(900).givenUpSeconds).toBeUndefined();
});

test('a node that stays off is given up at the time that the status has named', () => {
  const run = plant().setOn('pi-2', false).wait(100);
  const [{ failoverTime, ...wait }] = run.decision.status.progress.waitingFor;
  expect(wait).toEqual({ node: 'pi-2', reason: 'NodeNotReady', operators: ['clean', 'detect'] });
  expect(run.decision.degraded).toEqual([{ reason: 'NodeNotReady', message: expect.stringContaining(failoverTime) }]);
  const namedSeconds = secondsOf(failoverTime) - (run.clockSeconds - run.nowSeconds);
  expect(namedSeconds).toBe(55 + 45 + 600);
  expect(run.wait(900).givenUpSeconds).toBe(namedSeconds);
});

test.each([
  ['a new controller', (run: Plant) => run.restartController()],
  ['a heal of its site', (run: Plant) => run.setCut(true).wait(30).setCut(false)],
  ["a step forwards in the controller's clock", (run: Plant) => (run.controllerClockErrorSeconds = 3600)],
  ["a step back in the controller's clock", (run: Plant) => (run.controllerClockErrorSeconds = -3600)],
])('a silent node gets its full time again after %s', (_, disturb) => {
  const run = plant().setOn('pi-2', false).wait(500);
  disturb(run);
  const { nowSeconds } = run;
  expect(run.wait(900).givenUpSeconds - nowSeconds).toBe(40 + 600);
});

test('no wait runs while the kubelets of a site cannot reach the API server, though an agent there is heard', () => {
  const run = plant().setOn('pi-2', false);
  run.machines['pi-1'].kubeletDelaySeconds = Infinity;
  expect(run.setCut(true).setCut(false).wait(1000).givenUpSeconds).toBeUndefined();
  expect(run.decision.degraded[0].message).toContain('for as long as no node of its site is Ready');
});

test('a node is given up even if the only other node of its site has no agent', () => {
  const run = plant();
  run.machines['pi-1'].agentDelaySeconds = Infinity;
  expect(run.setCut(true).setCut(false).setOn('pi-2', false).wait(900).givenUpSeconds).toBe(55 + 45 + 60 + 600);
});
