// Headwater's placement beside the default scheduler's, with and without a nodeSelector for the plant. The app is held
// to the nodes that the scheduler chose, so that all are measured with the same runtime.
import { setTimeout as sleep } from 'node:timers/promises';
import { type Presses, READINGS_PER_SECOND } from '../../../lab/demo/presses.ts';
import { APP } from '../../../lab/demo/result.ts';
import { waitFor } from '../../../lab/system/wait.ts';
import type { Workspace } from '../../../lab/workspace.ts';
import type { StreamApp } from '../../../src/api/streamapp.ts';
import { formatTable } from '../../../src/cli/table.ts';
import { mean, quantile, round } from '../../support/statistics.ts';
import { type Findings, tell } from '../part.ts';
import type { Schedules } from './default-scheduler.ts';
import { burn, demoApp, runAt } from './plant.ts';

const MEASURE_SECONDS = 8;
/** Each reading then takes 40 ms to judge: 0.8 of a core, where a node of the plant has 0.6. */
const HEAVY = { extra: { workMs: 40 }, seconds: 60 };

interface Trial {
  row: string[];
  medianMs: number;
}

/** The demo's app, in which `detect` computes for as long as each reading's `workMs` says. */
export async function loadableApp(): Promise<StreamApp> {
  const app = await demoApp();
  const codes = new Map([
    ['convert', 'export default ({ data }) => ({ ...data, celsius: (data.fahrenheit - 32) / 1.8 });'],
    [
      'detect',
      `export default ({ data }) => { if (data.workMs) ${burn('data.workMs')} return { id: data.id, overheated: data.mean > 90 }; };`,
    ],
  ]);
  const operators = app.spec.operators.map((operator) => {
    const code = codes.get(operator.name);
    return operator.function && code ? { ...operator, function: { ...operator.function, code } } : operator;
  });
  return { ...app, spec: { ...app.spec, operators } };
}

/** The app of `loadableApp` must be running, and have yet to move. */
export async function againstSchedulers(space: Workspace, presses: Presses, schedules: Schedules): Promise<Findings> {
  const app = await loadableApp();
  const isVerified = async (): Promise<boolean> =>
    (await space.status(APP)).decisions?.some(({ reason }) => reason === 'Verified') ?? false;
  await waitFor('Headwater to move the app', isVerified, { timeoutSeconds: 180, intervalSeconds: 2 });
  const ours = await measure(space, presses, 'Headwater', 'light');
  const oursHeavy = await measure(space, presses, 'Headwater', 'heavy');
  const unconstrained: Trial[] = [];
  for (const [index, placement] of schedules.unconstrained.entries()) {
    await runAt(space, app, placement);
    unconstrained.push(await measure(space, presses, `Default scheduler, ${index + 1}`, 'light'));
  }
  await runAt(space, app, schedules.atPlant);
  const selected = await measure(space, presses, 'nodeSelector', 'light');
  const selectedHeavy = await measure(space, presses, 'nodeSelector', 'heavy');

  const rows = [ours, selected, ...unconstrained, oursHeavy, selectedHeavy].map(({ row }) => row);
  return {
    text: formatTable(['Load', 'Placed by', 'Nodes of the three functions', 'Median', 'Worst'], rows, 'markdown'),
    figures: {
      defaultSchedulerRatio: round(mean(unconstrained.map(({ medianMs }) => medianMs)) / ours.medianMs),
      nodeSelectorRatio: round(selected.medianMs / ours.medianMs),
      nodeSelectorHeavyRatio: round(selectedHeavy.medianMs / oursHeavy.medianMs),
    },
  };
}

/** The median is over the load's last seconds, and the worst over all of it. Both wait for every answer. */
async function measure(space: Workspace, presses: Presses, label: string, load: 'light' | 'heavy'): Promise<Trial> {
  const first = presses.sent;
  presses.extra = load === 'heavy' ? HEAVY.extra : {};
  await sleep(1000 * (load === 'heavy' ? HEAVY.seconds : MEASURE_SECONDS));
  const last = presses.sent;
  presses.extra = {};
  const { placement = {} } = await space.status(APP);
  const isAnswered = (): boolean => presses.latenciesMs(first, last).length === last - first;
  await waitFor('every answer', isAnswered, { timeoutSeconds: 180 });
  const medianMs = presses.medianMs(Math.max(first, last - MEASURE_SECONDS * READINGS_PER_SECOND), last) ?? NaN;
  const worstMs = quantile(presses.latenciesMs(first, last), 1);
  const nodes = ['convert', 'smooth', 'detect'].map((name) => placement[name]).join(', ');
  const row = [load, label, nodes, `${round(medianMs)} ms`, `${round(worstMs)} ms`];
  tell(`scheduler: ${row.join(': ')}`);
  return { row, medianMs };
}
