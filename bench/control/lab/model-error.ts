// Each placement's latency is predicted before the app goes there, from what was measured at the one before.
import { setTimeout as sleep } from 'node:timers/promises';
import { APP } from '../../../lab/demo/result.ts';
import { SYSTEM_NAMESPACE } from '../../../lab/release.ts';
import type { Workspace } from '../../../lab/workspace.ts';
import { loadKubeconfig } from '../../../src/cli/kubeconfig.ts';
import { formatTable } from '../../../src/cli/table.ts';
import { evaluate } from '../../../src/model/evaluate.ts';
import type { Placement } from '../../../src/model/problem.ts';
import { Reader } from '../../../src/ui/cluster/reader.ts';
import { type LiveFacts, problemOfFacts } from '../../../src/ui/explain/facts.ts';
import { quantile, round } from '../../support/statistics.ts';
import { type Findings, tell } from '../part.ts';
import { demoApp, runAt } from './plant.ts';

const SINK = 'alarm';
const MEASURE_SECONDS = 12;
const NEGLIGIBLE_SECONDS = 0.002;
const [CLOUD, A1, A2, B1] = ['cloud-1', 'plant-a-1', 'plant-a-2', 'plant-b-1'];

/** The nodes of convert, smooth and detect. The first placement only gives the first measurements. */
const TOUR = [
  [CLOUD, CLOUD, CLOUD],
  [A1, CLOUD, CLOUD],
  [A1, A1, CLOUD],
  [A1, A1, A1],
  [A1, A2, A1],
  [A1, A2, A2],
  [A2, A2, A2],
  [A2, A2, B1],
  [CLOUD, A2, B1],
  [CLOUD, B1, B1],
  [CLOUD, CLOUD, CLOUD],
];

export async function modelError(space: Workspace): Promise<Findings> {
  const app = await demoApp();
  const reader = new Reader(loadKubeconfig(space.kubeconfig, undefined), space.namespace, SYSTEM_NAMESPACE);
  space.defer(() => reader.close());
  const look = async (): Promise<LiveFacts> => reader.liveFacts((await reader.stored(APP)).metadata);
  const results = [];
  let known: LiveFacts | undefined;
  for (const nodes of TOUR) {
    const placement = placementOf(nodes);
    await runAt(space, app, placement);
    const start = await look();
    await sleep(MEASURE_SECONDS * 1000);
    const end = await look();
    if (known) {
      const [predicted, measured] = [predict(known, placement), meanBetween(start, end)];
      const error = Math.abs(predicted - measured);
      results.push({ nodes, predicted, measured, percent: error < NEGLIGIBLE_SECONDS ? 0 : (100 * error) / measured });
      tell(`model: ${nodes.join(', ')}: predicted ${ms(predicted)}, measured ${ms(measured)}`);
    }
    known = end;
  }
  const rows = results.map((one) => [
    one.nodes.join(', '),
    ms(one.predicted),
    ms(one.measured),
    `${round(one.percent)}%`,
  ]);
  return {
    text: formatTable(['Nodes of the three functions', 'Predicted', 'Measured', 'Error'], rows, 'markdown'),
    figures: {
      modelErrorPercent: round(
        quantile(
          results.map(({ percent }) => percent),
          0.5,
        ),
      ),
    },
  };
}

function placementOf([convert = '', smooth = '', detect = '']: string[]): Placement {
  return new Map(Object.entries({ sensor: A1, convert, smooth, detect, alarm: A1, archive: CLOUD }));
}

function predict(facts: LiveFacts, placement: Placement): number {
  const { sinks } = evaluate(problemOfFacts(facts, facts.topology), placement);
  return sinks.find(({ name }) => name === SINK)?.seconds ?? NaN;
}

function meanBetween(...looks: [LiveFacts, LiveFacts]): number {
  const [start, end] = looks.map(({ operators }) => operators.find(({ name }) => name === SINK)?.latencyTotal);
  if (!start || end?.boot !== start.boot || end.events === start.events) {
    throw new Error(`"${SINK}" restarted or got no events while it was measured`);
  }
  return (end.seconds - start.seconds) / (end.events - start.events);
}

function ms(seconds: number): string {
  return `${round(1000 * seconds)} ms`;
}
