import { join } from 'node:path';
import { ROOT } from '../../scripts/paths.ts';
import { formatTable } from '../../src/cli/table.ts';

export const APP = 'factory-alarm';
export const APP_FILE = join(ROOT, 'examples', APP, 'app.yaml');

/** Each operator's node. */
export type Placement = Record<string, string>;

/** What the demo found. `--json` prints it as it is. */
export interface DemoResult {
  cluster: 'real' | 'simulated';
  beforeP50Ms: number;
  afterP50Ms: number;
  migrations: number;
  sent: number;
  received: number;
  placementBefore: Placement;
  placementAfter: Placement;
}

export function formatResult(result: DemoResult): string {
  const { cluster, beforeP50Ms, afterP50Ms, placementBefore, placementAfter } = result;
  const rows = Object.entries(placementBefore).map(([name, before]) => {
    const after = placementAfter[name] ?? '';
    return [name, before, after, after === before ? '' : 'moved'];
  });
  rows.push(['median latency', `${beforeP50Ms.toFixed(1)} ms`, `${afterP50Ms.toFixed(1)} ms`]);
  return [
    '',
    formatTable([cluster === 'real' ? '' : 'SIMULATED', 'before', 'after', ''], rows),
    '',
    `From sensor to alarm, ${(beforeP50Ms / afterP50Ms).toFixed(1)} times faster after ${result.migrations} moves.`,
    `${result.sent} readings were sent and ${result.received} answered.`,
    cluster === 'real'
      ? 'Measured on a real cluster, by an MQTT client outside Headwater.'
      : 'These figures are simulated: the same app and the same decision code, but no cluster.',
  ].join('\n');
}
