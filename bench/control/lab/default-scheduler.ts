// The default scheduler places plain Deployments with the operators' requests and constraints. The app is then held to
// the nodes that it chose, so that both sides are measured with the same runtime.
import { setTimeout as sleep } from 'node:timers/promises';
import { APP } from '../../../lab/demo/result.ts';
import type { Presses } from '../../../lab/demo/presses.ts';
import { waitFor } from '../../../lab/system/wait.ts';
import type { Workspace } from '../../../lab/workspace.ts';
import { SITE_LABEL, TIER_LABEL } from '../../../src/api/names.ts';
import type { Operator } from '../../../src/api/spec.ts';
import { formatTable } from '../../../src/cli/table.ts';
import { podRequests } from '../../../src/controller/children/containers.ts';
import type { Placement } from '../../../src/model/problem.ts';
import { mean, round } from '../../support/statistics.ts';
import { type Findings, tell } from '../part.ts';
import { demoApp, runAt } from './plant.ts';

const DEPLOYMENTS = 5;
const MEASURE_SECONDS = 8;
const LABEL = 'plain';

/** Call it before the app runs, so that the scheduler finds the nodes as a new app would. */
export async function drawSchedules(space: Workspace): Promise<Placement[]> {
  const { operators } = (await demoApp()).spec;
  const schedules: Placement[] = [];
  while (schedules.length < DEPLOYMENTS) {
    await space.apply(...operators.map(plainDeployment));
    const probe = async (): Promise<Placement | undefined> => {
      const bound = (await space.pods(LABEL)).flatMap(({ metadata, spec }) =>
        spec?.nodeName ? [[metadata?.labels?.[LABEL] ?? '', spec.nodeName] as const] : [],
      );
      return bound.length === operators.length ? new Map(bound) : undefined;
    };
    schedules.push(await waitFor('the default scheduler', probe));
    await space.kubectl('delete', 'deployments', `--selector=${LABEL}`);
    await waitFor('its pods to go', async () => (await space.pods(LABEL)).length === 0);
  }
  return schedules;
}

/** Only where its pod is bound matters, so it names an image that is never pulled. */
function plainDeployment(operator: Operator): object {
  const { name, placement: { site, tier } = {} } = operator;
  const labels = { [LABEL]: name };
  const securityContext = {
    runAsNonRoot: true,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'] },
    seccompProfile: { type: 'RuntimeDefault' },
  };
  const container = {
    name,
    image: 'absent',
    imagePullPolicy: 'Never',
    resources: { requests: podRequests(operator) },
    securityContext,
  };
  const nodeSelector = { ...(site && { [SITE_LABEL]: site }), ...(tier && { [TIER_LABEL]: tier }) };
  const spec = { nodeSelector, terminationGracePeriodSeconds: 0, containers: [container] };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: `${LABEL}-${name}`, labels },
    spec: { selector: { matchLabels: labels }, template: { metadata: { labels }, spec } },
  };
}

/** The app must be running as the demo has it, and have yet to move. */
export async function againstDefaultScheduler(
  space: Workspace,
  presses: Presses,
  schedules: Placement[],
): Promise<Findings> {
  const app = await demoApp();
  const measure = async (label: string, placement: Placement): Promise<{ row: string[]; latencyMs: number }> => {
    const first = presses.sent;
    await sleep(MEASURE_SECONDS * 1000);
    const latencyMs = presses.medianMs(first) ?? NaN;
    const nodes = app.spec.operators.flatMap((operator) =>
      operator.function ? (placement.get(operator.name) ?? '') : [],
    );
    const row = [label, nodes.join(', '), `${round(latencyMs)} ms`];
    tell(`scheduler: ${row.join(': ')}`);
    return { row, latencyMs };
  };
  const isVerified = async (): Promise<boolean> =>
    (await space.status(APP)).decisions?.some(({ reason }) => reason === 'Verified') ?? false;
  await waitFor('Headwater to move the app', isVerified, { timeoutSeconds: 180, intervalSeconds: 2 });
  const ours = await measure('Headwater', new Map(Object.entries((await space.status(APP)).placement ?? {})));
  const theirs = [];
  for (const [index, placement] of schedules.entries()) {
    await runAt(space, app, placement);
    theirs.push(await measure(`Default scheduler, ${index + 1}`, placement));
  }
  const rows = [ours, ...theirs].map(({ row }) => row);
  return {
    text: formatTable(['Placed by', 'Nodes of the three functions', 'Median, sensor to alarm'], rows, 'markdown'),
    figures: { defaultSchedulerRatio: round(mean(theirs.map(({ latencyMs }) => latencyMs)) / ours.latencyMs) },
  };
}
