// The apps that the model is tried on, and the placements that each visits.
import { API_VERSION } from '../../../src/api/names.ts';
import { StreamApp } from '../../../src/api/streamapp.ts';
import { burn, demoApp } from './plant.ts';

export const [CLOUD, A1, A2, B1] = ['cloud-1', 'plant-a-1', 'plant-a-2', 'plant-b-1'];
export const LOAD_TOPIC = 'load/reading';

export interface Tour {
  app: StreamApp;
  /** The mean rate of its Poisson arrivals. Absent, it takes the demo's regular readings. */
  eventsPerSecond?: number;
  /** The node of each function. The first placement only gives the first measurements. */
  stops: string[][];
}

export async function tours(): Promise<Tour[]> {
  const computing = (ms: number): object => ({
    code: `export default ({ data }) => { ${burn(String(ms))} return data; };`,
  });
  const waiting = {
    concurrency: 3,
    code: 'export default ({ data }) => new Promise((resolve) => setTimeout(resolve, 30, data));',
  };
  return [
    {
      app: await demoApp(),
      stops: [
        [CLOUD, CLOUD, CLOUD],
        [A1, A1, CLOUD],
        [A1, A1, A1],
        [A1, A2, A1],
        [A2, A2, A2],
        [A2, A2, B1],
        [CLOUD, A2, B1],
      ],
    },
    { app: chain('cpu-heavy', [computing(15)]), eventsPerSecond: 20, stops: [[CLOUD], [A2], [B1], [A1]] },
    { app: chain('waiting', [waiting]), eventsPerSecond: 60, stops: [[CLOUD], [A2], [B1], [A1]] },
    {
      app: chain('crowded', [6, 6, 6].map(computing)),
      eventsPerSecond: 20,
      stops: [
        [CLOUD, CLOUD, CLOUD],
        [A1, A2, A2],
        [A2, A2, A2],
      ],
    },
  ];
}

/** sensor -> each function in turn -> alarm. */
function chain(name: string, functions: object[]): StreamApp {
  const placement = { node: A1 };
  const operators = [
    { name: 'sensor', source: { mqtt: { url: 'mqtt://broker:1883', topic: LOAD_TOPIC } }, placement },
    ...functions.map((body, index) => ({ name: `step-${index + 1}`, function: body })),
    { name: 'alarm', sink: { log: {} }, placement },
  ];
  const streams = operators.slice(1).map(({ name: to }, index) => ({ from: operators[index]?.name, to }));
  const spec = { operators, streams, placement: { locality: 'Anywhere', interval: '5s' } };
  return StreamApp.parse({ apiVersion: API_VERSION, kind: 'StreamApp', metadata: { name }, spec });
}
