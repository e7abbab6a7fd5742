// Each placement's latency is predicted before the app goes there, from what was measured at the one before.
import { setTimeout as sleep } from 'node:timers/promises';
import type { MqttClient } from 'mqtt';
import type { Presses } from '../../../lab/demo/presses.ts';
import { SYSTEM_NAMESPACE } from '../../../lab/release.ts';
import { waitFor } from '../../../lab/system/wait.ts';
import type { Workspace } from '../../../lab/workspace.ts';
import { APP_LABEL } from '../../../src/api/names.ts';
import type { StreamApp } from '../../../src/api/streamapp.ts';
import { loadKubeconfig } from '../../../src/cli/kubeconfig.ts';
import { formatTable } from '../../../src/cli/table.ts';
import { evaluate } from '../../../src/model/evaluate.ts';
import type { Placement } from '../../../src/model/problem.ts';
import { Random } from '../../../src/model/random.ts';
import { Reader } from '../../../src/ui/cluster/reader.ts';
import { type LiveFacts, problemOfFacts } from '../../../src/ui/explain/facts.ts';
import { quantile, round } from '../../support/statistics.ts';
import { type Findings, tell } from '../part.ts';
import { A1, CLOUD, LOAD_TOPIC, type Tour, tours } from './model-apps.ts';
import { runAt } from './plant.ts';

const SINK = 'alarm';
/** Under a CPU quota, the mean of fewer Poisson arrivals than come in this time varies by more than the target. */
const MEASURE_SECONDS = 30;
/** The worst error is taken among those over this. The median leaves none out. */
const NOTABLE_SECONDS = 0.001;

interface Visit {
  app: string;
  nodes: string[];
  predicted: number;
  measured: number;
}

/** The demo's app must be running. Each app is alone on the lab while it is measured. */
export async function modelError(space: Workspace, presses: Presses): Promise<Findings> {
  const reader = new Reader(loadKubeconfig(space.kubeconfig, undefined), space.namespace, SYSTEM_NAMESPACE);
  space.defer(() => reader.close());
  const client = await space.mqttClient('plant-a');
  const visits: Visit[] = [];
  for (const tour of await tours()) {
    const { name } = tour.app.metadata;
    const stop = tour.eventsPerSecond ? publishAtRandom(client, tour.eventsPerSecond) : () => presses.stop();
    visits.push(...(await visitAll(space, reader, tour).finally(stop)));
    await space.kubectl('delete', 'streamapp', name, '--wait=false');
    await waitFor(`the pods of ${name} to go`, async () => (await space.pods(`${APP_LABEL}=${name}`)).length === 0);
  }

  const rows = visits.map((visit) => [
    `\`${visit.app}\``,
    visit.nodes.join(', '),
    ms(visit.predicted),
    ms(visit.measured),
    `${round(errorPercent(visit))}%`,
  ]);
  const notable = visits.filter(({ predicted, measured }) => Math.abs(predicted - measured) > NOTABLE_SECONDS);
  return {
    text: formatTable(['App', 'Nodes of its functions', 'Predicted', 'Measured', 'Error'], rows, 'markdown'),
    figures: {
      modelErrorPercent: round(quantile(visits.map(errorPercent), 0.5)),
      worstModelErrorPercent: round(Math.max(0, ...notable.map(errorPercent))),
    },
  };
}

async function visitAll(space: Workspace, reader: Reader, { app, stops }: Tour): Promise<Visit[]> {
  const { name } = app.metadata;
  const look = async (): Promise<LiveFacts> => reader.liveFacts((await reader.stored(name)).metadata);
  const visits: Visit[] = [];
  let known: LiveFacts | undefined;
  for (const nodes of stops) {
    const placement = placementOf(app, nodes);
    await runAt(space, app, placement);
    const start = await look();
    await sleep(MEASURE_SECONDS * 1000);
    const end = await look();
    if (known) {
      const [predicted, measured] = [predict(known, placement), meanBetween(start, end)];
      visits.push({ app: name, nodes, predicted, measured });
      tell(`model: ${name} on ${nodes.join(', ')}: predicted ${ms(predicted)}, measured ${ms(measured)}`);
    }
    known = end;
  }
  return visits;
}

/** Publishes Poisson arrivals, until the function that it returns is called. */
function publishAtRandom(client: MqttClient, eventsPerSecond: number): () => void {
  const random = new Random(1);
  let dueMs = performance.now();
  let timer: NodeJS.Timeout;
  const publishDue = (): void => {
    for (; dueMs <= performance.now(); dueMs += random.exponential(1000 / eventsPerSecond)) {
      client.publish(LOAD_TOPIC, JSON.stringify({ celsius: round(random.uniform(60, 100)) }), { qos: 1 });
    }
    timer = setTimeout(publishDue, dueMs - performance.now());
  };
  publishDue();
  return () => clearTimeout(timer);
}

/** The functions go to `nodes`. The other operators stay at the plant, but for one that asks for the cloud. */
function placementOf({ spec: { operators } }: StreamApp, nodes: string[]): Placement {
  const functions = operators.filter((operator) => operator.function);
  return new Map(
    operators.map((operator) => [
      operator.name,
      nodes[functions.indexOf(operator)] ?? (operator.placement?.tier === 'cloud' ? CLOUD : A1),
    ]),
  );
}

function errorPercent({ predicted, measured }: Visit): number {
  return (100 * Math.abs(predicted - measured)) / measured;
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
