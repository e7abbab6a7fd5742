// The demo's alarm before a cut of its site's links, during it, and while the backlog drains.
import { setTimeout as sleep } from 'node:timers/promises';
import { APP } from '../../../lab/demo/result.ts';
import type { Presses } from '../../../lab/demo/presses.ts';
import { waitFor } from '../../../lab/system/wait.ts';
import type { Workspace } from '../../../lab/workspace.ts';
import { StreamApp } from '../../../src/api/streamapp.ts';
import { formatTable } from '../../../src/cli/table.ts';
import { quantile, round } from '../../support/statistics.ts';
import type { Findings } from '../part.ts';
import { demoApp, runAt } from './plant.ts';

const SITE = 'plant-a';
const NODE = 'plant-a-1';
const WARM_UP_SECONDS = 30;
const BEFORE_SECONDS = 30;
const CUT_SECONDS = 90;
const AFTER_SECONDS = 30;

/** The readings alone would leave a backlog that drains in an instant. */
const BULK = {
  operators: [
    { name: 'bulk', source: { generator: { rate: 200, eventBytes: 1000 } }, placement: { node: NODE } },
    { name: 'discard', function: { code: 'export default () => null;' }, placement: { tier: 'cloud' } },
  ],
  streams: [
    { from: 'bulk', to: 'discard' },
    { from: 'discard', to: 'archive' },
  ],
};

export async function outage(space: Workspace, presses: Presses): Promise<Findings> {
  const { spec, ...rest } = await demoApp();
  const [operators, streams] = [
    [...spec.operators, ...BULK.operators],
    [...spec.streams, ...BULK.streams],
  ];
  const local = spec.operators.filter(({ name }) => name !== 'archive').map(({ name }) => [name, NODE] as const);
  await runAt(space, StreamApp.parse({ ...rest, spec: { ...spec, operators, streams } }), new Map(local));
  await sleep(WARM_UP_SECONDS * 1000);

  const during = async (seconds: number): Promise<[number, number]> => {
    const first = presses.sent;
    await sleep(seconds * 1000);
    return [first, presses.sent];
  };
  const links = space.lab.links(SITE);
  const before = await during(BEFORE_SECONDS);
  await Promise.all(links.map((link) => link.cut()));
  const cut = await during(CUT_SECONDS).finally(() => Promise.all(links.map((link) => link.heal())));
  const after = await during(AFTER_SECONDS);
  presses.stop();
  await waitFor('every answer', () => presses.received === presses.sent);
  await space.untilAppReady(APP);

  const latencyMs = (range: [number, number], share: number): number => quantile(presses.latenciesMs(...range), share);
  const phases = [
    [`${BEFORE_SECONDS} s before the cut`, before],
    [`${CUT_SECONDS} s of the cut`, cut],
    [`${AFTER_SECONDS} s after it heals`, after],
  ] as const;
  const rows = phases.map(([name, range]) => [name, ...[0.5, 0.99].map((at) => `${round(latencyMs(range, at))} ms`)]);
  return {
    text: formatTable(['Sensor to alarm', 'Median', '99th percentile'], rows, 'markdown'),
    figures: { outageLatencyRatio: round(latencyMs(cut, 0.5) / latencyMs(before, 0.5)) },
  };
}
