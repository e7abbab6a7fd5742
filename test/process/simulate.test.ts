import { join } from 'node:path';
import { expect, test } from '@jest/globals';
import { ROOT } from '../../scripts/paths.ts';
import { headwater } from '../support/cli.ts';

const example = (name: string) => join(ROOT, 'examples/plan', `${name}.yaml`);

function simulate(flags: string[], input = '') {
  return headwater(['simulate', example('app'), '--topology', example('topology'), '--events=100000', ...flags], input);
}

test('a scripted node loss moves its operators, once the node has been waited for', async () => {
  const { status, stdout } = await simulate(['--script', example('incidents'), '--duration=32m', '-o', 'json']);
  const { placement, log, stateResets } = JSON.parse(stdout);
  expect(status).toBe(0);
  expect(log).toContainEqual(expect.objectContaining({ reason: 'NodeLost', seconds: 20 * 60 + 45 + 600 }));
  expect(placement.detect).toBe('plant-a-1');
  expect(stateResets).toBeGreaterThan(0);
});

test('a load curve sets the length of the run and the load of each period', async () => {
  const { stdout } = await simulate(
    ['--load=-', '--speed-up=12'],
    'Zeit;Wert\r\n13.07.2024 12:00;0,5\r\n13.07.2024 13:00;1,5\r\n',
  );
  expect(stdout).toMatch(/^00:00:00 +0\.50 .*^00:05:00 +1\.50 .*Simulated 10m\./ms);
});

test('a fault in a script is bad input, with its line', async () => {
  const { status, stderr } = await simulate(
    ['--script=-'],
    '- {at: 1m, cordon: cloud-1}\n- {at: 2m, stopNode: plant-a1}\n',
  );
  expect(status).toBe(2);
  expect(stderr).toMatch(/<stdin>:2: .*no node named "plant-a1".*"plant-a-1"/);
});

test('an empty script is warned of', async () => {
  const { status, stderr } = await simulate(['--script=-', '--duration=1m']);
  expect([status, stderr]).toEqual([0, expect.stringContaining('<stdin>: holds no incidents')]);
});
