import { afterEach, describe, expect, jest, test } from '@jest/globals';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { Lab } from '../../lab/lab.ts';
import { KEEPER, readState, sweep } from '../../lab/state.ts';
import { waitFor } from '../../lab/system/wait.ts';
import { ROOT } from '../../scripts/paths.ts';

const OWNER = `
const { startLab } = await import('./lab/start.ts');
const { Layout } = await import('./lab/layout.ts');
await startLab(process.env.HEADWATER_LAB, Layout.parse({ sites: [{ name: 'a', tier: 'cloud', nodes: [{ name: 'a' }] }] }));
setInterval(() => {}, 1000);`;

// Other labs may be starting too, and their nodes have the first claim on the CPU.
const START_SECONDS = 180;
jest.setTimeout(2 * START_SECONDS * 1000);

const owners = [];
afterEach(() => owners.splice(0).forEach((owner) => owner.kill('SIGKILL')));

/** Everything that a lab starts inherits its name. */
function processesOf(name: string): string[] {
  return readdirSync('/proc').filter((pid) => {
    try {
      return readFileSync(`/proc/${pid}/environ`, 'utf8').includes(`HEADWATER_LAB=${name}\0`);
    } catch {
      return false;
    }
  });
}

/** Starts a second, small lab and returns while it is still coming up, with its node just booted. */
async function startOwnedLab(name: string) {
  const env = { ...process.env, HEADWATER_LAB: name };
  const owner = spawn(process.execPath, ['--import=tsx', '--input-type=module', '--eval', OWNER], { cwd: ROOT, env });
  owners.push(owner);
  const hasBooted = () => existsSync(`${readState(name).folder}/nodes/a/containerd.log`);
  await waitFor('the node', hasBooted, { timeoutSeconds: START_SECONDS });
  const { folder, cgroups, daemons } = readState(name);
  // Left to itself, this kubectl would run for ever.
  const socket = `${folder}/proxy.sock`;
  let client = ['kubectl proxy'];
  new Lab(name).kubectl('proxy', `--unix-socket=${socket}`).catch(() => (client = []));
  await waitFor('the client', () => existsSync(socket), { intervalSeconds: 0.05 });
  const paths = [folder, ...cgroups.map(({ path }) => path)];
  const running = () => [...client, ...processesOf(name)];
  const leftovers = () => [...running(), ...paths.filter(existsSync)];
  expect(leftovers().length).toBeGreaterThan(10);
  return { owner, keeperPid: daemons.pid(KEEPER), running, leftovers };
}

function untilNone(list: () => string[], timeoutSeconds = 30) {
  const probe = () => {
    expect(list()).toEqual([]);
    return true;
  };
  return waitFor('the last of the lab to go', probe, { timeoutSeconds });
}

describe('a lab leaves no process, cgroup or file behind', () => {
  test('after Ctrl-C', async () => {
    const { owner, leftovers } = await startOwnedLab(`interrupted-${process.pid}`);
    owner.kill('SIGINT');
    expect(await once(owner, 'exit')).toEqual([130, null]);
    await untilNone(leftovers, 10);
  });

  test('after its owner is killed', async () => {
    const { owner, leftovers } = await startOwnedLab(`orphaned-${process.pid}`);
    owner.kill('SIGKILL');
    await untilNone(leftovers);
  });

  test('once the next start has swept up, if its keeper is killed too', async () => {
    const { owner, keeperPid, running, leftovers } = await startOwnedLab(`crashed-${process.pid}`);
    owner.kill('SIGSTOP');
    process.kill(keeperPid, 'SIGKILL');
    owner.kill('SIGKILL');
    await untilNone(running);
    sweep();
    expect(leftovers()).toEqual([]);
  });
});
