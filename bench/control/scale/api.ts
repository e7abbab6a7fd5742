// What the benchmark does to the API server itself, some of it in place of a controller manager and kubelets.
import { text } from 'node:stream/consumers';
import * as z from 'zod';
import { SYSTEM_NAMESPACE } from '../../../lab/release.ts';
import { GROUP, OPERATOR_LABEL } from '../../../src/api/names.ts';
import type { KubeClient } from '../../../src/kube/client.ts';
import { DEPLOYMENTS, type Manifest, pathOf, PODS, type Resource } from '../../../src/kube/resource.ts';
import { TOKEN_AUDIENCE } from '../../../src/protocol/node.ts';
import { Deployment } from '../deployment.ts';
import type { FakePod } from './agent.ts';
import { NAMESPACE } from './fleet.ts';

const CONCURRENT_CALLS = 16;
const PAGE_SIZE = '250';

const Page = z.object({
  items: z.array(z.unknown()),
  metadata: z.object({ continue: z.string().optional(), remainingItemCount: z.number().default(0) }),
});

export async function inParallel<Item, Result>(
  items: readonly Item[],
  work: (item: Item, index: number) => Promise<Result>,
): Promise<Result[]> {
  const results: Result[] = [];
  const queue = items.entries();
  const worker = async (): Promise<void> => {
    for (const [index, item] of queue) results[index] = await work(item, index);
  };
  await Promise.all(Array.from({ length: CONCURRENT_CALLS }, worker));
  return results;
}

async function page(
  client: KubeClient,
  resource: Resource,
  query: Record<string, string | undefined>,
): Promise<z.infer<typeof Page>> {
  return Page.parse(await client.request({ method: 'GET', path: pathOf(resource, { namespace: NAMESPACE }), query }));
}

export async function count(client: KubeClient, resource: Resource): Promise<number> {
  const { items, metadata } = await page(client, resource, { limit: '1' });
  return items.length + metadata.remainingItemCount;
}

export async function list<Item>(client: KubeClient, resource: Resource, schema: z.ZodType<Item>): Promise<Item[]> {
  const found: Item[] = [];
  let token: string | undefined;
  do {
    const { items, metadata } = await page(client, resource, { limit: PAGE_SIZE, continue: token });
    found.push(...items.map((item) => schema.parse(item)));
    token = metadata.continue;
  } while (token);
  return found;
}

/** Gives each Deployment a Ready pod on its node. */
export async function startPods(client: KubeClient): Promise<FakePod[]> {
  const setStatus = (resource: Resource, name: string, status: object): Promise<unknown> => {
    const path = `${pathOf(resource, { namespace: NAMESPACE, name })}/status`;
    return client.request({ method: 'PATCH', path, contentType: 'application/merge-patch+json', body: { status } });
  };
  return inParallel(await list(client, DEPLOYMENTS, Deployment), async (deployment, index) => {
    const { metadata, pin: node = '' } = deployment;
    // They name the pod's key, without which it counts as of a release before TLS.
    const { annotations } = deployment.pod.metadata;
    const { name, labels, generation } = metadata;
    const containers = [
      { name: 'runtime', image: 'headwater', resources: { requests: { cpu: '10m', memory: '64Mi' } } },
    ];
    const pod: Manifest = {
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name, namespace: NAMESPACE, labels, annotations },
      spec: { nodeName: node, containers },
    };
    await client.create(PODS, pod);
    await setStatus(PODS, name, {
      phase: 'Running',
      podIP: `127.1.${Math.floor(index / 250)}.${1 + (index % 250)}`,
      conditions: [{ type: 'Ready', status: 'True' }],
      containerStatuses: [
        {
          name: 'runtime',
          containerID: `fake://${name}`,
          image: 'headwater',
          imageID: '',
          ready: true,
          restartCount: 0,
        },
      ],
    });
    await setStatus(DEPLOYMENTS, name, { observedGeneration: generation, replicas: 1, updatedReplicas: 1 });
    return { name, node, app: labels[`${GROUP}/app-uid`] ?? '', operator: labels[OPERATOR_LABEL] ?? '' };
  });
}

/** As `agentToken` in the lab, without a process for each of a thousand nodes. */
export async function requestAgentToken(client: KubeClient, node: string): Promise<string> {
  const spec = {
    audiences: [TOKEN_AUDIENCE],
    expirationSeconds: 86_400,
    boundObjectRef: { apiVersion: 'v1', kind: 'Node', name: node },
  };
  const path = `/api/v1/namespaces/${SYSTEM_NAMESPACE}/serviceaccounts/headwater-agent/token`;
  const answer = await client.request({ method: 'POST', path, body: { spec } });
  return z.object({ status: z.object({ token: z.string() }) }).parse(answer).status.token;
}

/**
 * By resource, or by subresource as in `pods/status`, the writes that the API server has counted, whoever made them.
 * A review stores nothing, and is left out.
 */
export async function writesSoFar(client: KubeClient): Promise<Map<string, number>> {
  const metrics = await text(await client.stream({ method: 'GET', path: '/metrics' }, AbortSignal.timeout(60_000)));
  const series =
    /^apiserver_request_total\{.*\bresource="(\w+)".*subresource="(\w*)".*verb="(?:POST|PUT|PATCH|APPLY|DELETE)".*\} (\S+)$/gm;
  const writes = new Map<string, number>();
  for (const [, resource = '', subresource, total] of metrics.matchAll(series)) {
    const key = subresource ? `${resource}/${subresource}` : resource;
    if (!resource.endsWith('reviews')) writes.set(key, (writes.get(key) ?? 0) + Number(total));
  }
  return writes;
}
