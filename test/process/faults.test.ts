// Two short rounds of the fault benchmark, with a ScratchDisk for each node.
import { beforeAll, expect, test } from '@jest/globals';
import { loopbackRound } from '../../bench/faults/loopback/loopback.ts';
import { tool } from '../../lab/tools/toolchain.ts';

const ROUND = { part: 'loopback', seed: 2, sync: 'BeforeSend', source: 'http', onClaim: true };

beforeAll(() => tool('node24'));

test('overlapping faults lose no event and no state', async () => {
  const { strikes, acknowledged, violations, hang, crashes } = await loopbackRound({ ...ROUND, faults: 8 });

  expect({ violations, hang, crashes }).toEqual({ violations: [], hang: undefined, crashes: 0 });
  expect(strikes.length).toBeGreaterThanOrEqual(8);
  expect(acknowledged).toBeGreaterThan(0);
});

test('the checker catches a runtime that does not sync its log', async () => {
  const { violations } = await loopbackRound({ ...ROUND, faults: 5, control: 'mutant' });

  expect(violations).toContainEqual(expect.objectContaining({ kind: 'stateResets', during: ['powerCut'] }));
});
