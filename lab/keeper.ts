// The process behind a lab. It builds the lab, then holds its sandbox and its API tunnel open, keeps the nodes'
// `/proc/stat` current and provisions volumes. If its owner goes away without having released it, it takes the lab down.
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../src/system/errors.ts';
import { assemble } from './assemble.ts';
import { provisionVolumes } from './cluster/local-path.ts';
import { Lab } from './lab.ts';
import { currentLabName, destroy } from './state.ts';

const LOAD_INTERVAL_MS = 50;

const name = currentLabName();

function quit(): void {
  destroy(name);
  process.exit();
}

process.on('disconnect', quit).on('SIGTERM', quit);
process.on('message', () => {
  process.off('disconnect', quit).disconnect();
});
if (!process.connected) quit();

/** A daemon that ends while the lab comes up is a better and a sooner reason than the wait that then runs out. */
function assembleOrFail(lab: Lab): Promise<void> {
  let isOver = false;
  const watch = async (): Promise<void> => {
    while (!isOver) {
      lab.state.daemons.expectAllRunning();
      await sleep(250);
    }
  };
  return Promise.race([assemble(lab), watch()]).finally(() => (isOver = true));
}

try {
  const lab = new Lab(name);
  await assembleOrFail(lab);
  setInterval(() => lab.machines.forEach((machine) => machine.publishLoad()), LOAD_INTERVAL_MS);
  void provisionVolumes(lab);
  process.send?.('');
} catch (error) {
  process.send?.(messageOf(error));
}
