// The demo's app on the lab, with readings flowing, for the benchmark to move about.
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import { APP_FILE } from '../../../lab/demo/result.ts';
import type { Workspace } from '../../../lab/workspace.ts';
import { StreamApp } from '../../../src/api/streamapp.ts';
import type { Placement } from '../../../src/model/problem.ts';

/** After a move, new pods are still compiling their hot code. */
const WARM_UP_SECONDS = 5;

export async function demoApp(): Promise<StreamApp> {
  return StreamApp.parse(parse(await readFile(APP_FILE, 'utf8')));
}

/** Statements for a function, that compute for the milliseconds of CPU time that an expression gives, on any machine. */
export function burn(ms: string): string {
  const usedMs = '(({ user, system }) => (user + system) / 1000)(process.cpuUsage(start))';
  return `for (const start = process.cpuUsage(); ${usedMs} < ${ms}; ) for (let step = 0; step < 1e4; step++);`;
}

/** Applies the app with each operator of `placement` held to its node, and returns once it runs there and is warm. */
export async function runAt(space: Workspace, app: StreamApp, placement: Placement): Promise<void> {
  const operators = app.spec.operators.map((operator) => {
    const node = placement.get(operator.name);
    return node === undefined ? operator : { ...operator, placement: { node } };
  });
  await space.apply({ ...app, spec: { ...app.spec, operators, placement: { ...app.spec.placement, mode: 'Hold' } } });
  await space.untilAppReady(app.metadata.name);
  await sleep(WARM_UP_SECONDS * 1000);
}
