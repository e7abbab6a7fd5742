import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { mkdirSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Claim } from '../../../src/runtime/claim/claim.ts';
import { readRole, writeRole } from '../../../src/runtime/handover/role-file.ts';

const ACTIVE = { kind: 'Active', line: 'old', epoch: 5, origin: 'Fresh' };

let root;
beforeEach(() => void (root = mkdtempSync(join(tmpdir(), 'headwater-claim-'))));
afterEach(() => rmSync(root, { recursive: true }));

/** As a process that has died leaves it. */
function leaveFolder(name, role) {
  mkdirSync(join(root, name));
  writeRole(join(root, name), 'old', role);
}

test("a pod's next process gets its folder back, and another pod a new one", async () => {
  leaveFolder('1@old@dead', ACTIVE);
  const other = await Claim.open(root, 'new');
  const restarted = await Claim.open(root, 'old');

  expect(readRole(other.path, 'new')).toEqual({ kind: 'Empty' });
  expect(readRole(restarted.path, 'old')).toEqual(ACTIVE);
  expect(await other.scan()).toMatchObject([{ pod: 'old', isAlive: true }]);
});

test('of two pods that have seen a dead folder, only one adopts it, and the other cannot delete it', async () => {
  leaveFolder('1@old@dead', ACTIVE);
  const [first, second] = [await Claim.open(root, 'first'), await Claim.open(root, 'second')];
  const folder = (await second.scan()).find(({ isAlive }) => !isAlive);

  expect([first.adopt(folder), second.adopt(folder)]).toEqual([true, false]);
  second.discard(folder);

  expect(readRole(first.path, 'first')).toMatchObject({ kind: 'Active', epoch: 5 });
});

test('a folder whose deletion was cut short counts as empty, and what else is on the claim is ignored', async () => {
  leaveFolder('1@@dead', ACTIVE);
  mkdirSync(join(root, 'lost+found'));
  const claim = await Claim.open(root, 'old');

  expect(await claim.scan()).toMatchObject([{ name: '1@@dead', role: { kind: 'Empty' } }]);
  expect(readdirSync(claim.path)).toEqual([]);
});
