// The default scheduler places plain Deployments with the operators' requests and constraints.
import { waitFor } from '../../../lab/system/wait.ts';
import type { Workspace } from '../../../lab/workspace.ts';
import { SITE_LABEL, TIER_LABEL } from '../../../src/api/names.ts';
import type { Operator } from '../../../src/api/spec.ts';
import { podRequests } from '../../../src/controller/children/containers.ts';
import type { Placement } from '../../../src/model/problem.ts';
import { demoApp } from './plant.ts';

const DEPLOYMENTS = 5;
const LABEL = 'plain';

export interface Schedules {
  /** With the functions free to go anywhere. */
  unconstrained: Placement[];
  /** With a nodeSelector that keeps them at the plant. */
  atPlant: Placement;
}

/** Call it before the app runs, so that the scheduler finds the nodes as a new app would. */
export async function drawSchedules(space: Workspace): Promise<Schedules> {
  const { operators } = (await demoApp()).spec;
  const unconstrained: Placement[] = [];
  while (unconstrained.length < DEPLOYMENTS) unconstrained.push(await schedule(space, operators));
  const selected = operators.map((operator) => ({ placement: { site: 'plant-a' }, ...operator }));
  return { unconstrained, atPlant: await schedule(space, selected) };
}

async function schedule(space: Workspace, operators: readonly Operator[]): Promise<Placement> {
  await space.apply(...operators.map(plainDeployment));
  const probe = async (): Promise<Placement | undefined> => {
    const bound = (await space.pods(LABEL)).flatMap(({ metadata, spec }) =>
      spec?.nodeName ? [[metadata?.labels?.[LABEL] ?? '', spec.nodeName] as const] : [],
    );
    return bound.length === operators.length ? new Map(bound) : undefined;
  };
  const placement = await waitFor('the default scheduler', probe);
  await space.kubectl('delete', 'deployments', `--selector=${LABEL}`);
  await waitFor('its pods to go', async () => (await space.pods(LABEL)).length === 0);
  return placement;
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
