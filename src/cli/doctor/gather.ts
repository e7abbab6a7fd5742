// Reads a cluster with the user's own rights. It only ever sends GET, and reads no Secret.
import { text } from 'node:stream/consumers';
import type { KubeConfig } from '@kubernetes/client-node';
import * as z from 'zod';
import { streamAppCrd, streamAppSetCrd } from '../../api/crd.ts';
import { APP_UID_LABEL, STREAM_APPS } from '../../api/names.ts';
import { ApiError, hasStatus, KubeClient } from '../../kube/client.ts';
import { CLAIMS, DEPLOYMENTS, NODES, pathOf, PODS, type Resource } from '../../kube/resource.ts';
import { messageOf } from '../../system/errors.ts';
import { LeaderClient, NotServed } from '../../ui/cluster/leader.ts';
import { type Fact, type Facts, NOT_INSTALLED } from './facts.ts';
import type { Finding } from './finding.ts';
import { App, Claim, Crd, Installation, Node, Pod, StorageClass } from './objects.ts';

const CRDS = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  plural: 'customresourcedefinitions',
};
const STORAGE_CLASSES = { apiVersion: 'storage.k8s.io/v1', kind: 'StorageClass', plural: 'storageclasses' };

const CONTROLLER = 'headwater-controller';
const UNFINISHED = 'status.phase!=Succeeded,status.phase!=Failed';
const PAGE_SIZE = '250';
const TIMEOUT_MS = 20_000;

const Version = z.object({ gitVersion: z.string() });
const Page = z.object({
  metadata: z.object({ continue: z.string().optional() }),
  items: z.array(z.unknown()).nullable(),
});

type Installed = Pick<Facts, 'leadership' | 'controllers' | 'agents' | 'apps' | 'operators' | 'claims' | 'live'>;

/** Rejects only if the API server cannot be used at all. Whatever else cannot be read becomes a gap. */
export async function gather(config: KubeConfig, namespace: string): Promise<Facts> {
  const client = new KubeClient(config, 'headwater-cli', () => false);
  try {
    const server = await readServer(client, config.getCurrentCluster()?.server ?? '');
    const [nodes, crds, storageClasses, installation] = await Promise.all([
      attempt('list nodes', () => list(client, NODES, Node)),
      attempt('get customresourcedefinitions', () => readCrds(client)),
      attempt('list storageclasses', () => list(client, STORAGE_CLASSES, StorageClass)),
      readInstallation(client, namespace),
    ]);
    const installed = await readInstalled(client, new LeaderClient(config, client, namespace), namespace, installation);
    return { namespace, ...server, nodes, crds, storageClasses, installation, ...installed };
  } finally {
    client.close();
  }
}

function gap(reason: string, message: string, fix: string): { gap: Finding } {
  return { gap: { severity: 'unknown', reason, message, fix, objects: [] } };
}

/** `right` is what the reading needs, as `kubectl auth can-i` takes it. */
async function attempt<Value>(right: string, read: () => Promise<Value>): Promise<Fact<Value>> {
  try {
    return { value: await read() };
  } catch (error) {
    return gapOf(right, error);
  }
}

function gapOf(right: string, error: unknown): { gap: Finding } {
  if (hasStatus(error, 403))
    return gap('Forbidden', `You may not ${right}.`, 'Ask for that right, or choose another user with --context.');
  const cause = error instanceof z.ZodError ? 'the answer is not understood' : messageOf(error);
  return gap(
    'Unreadable',
    `The request to ${right} failed: ${cause}.`,
    'See that kubectl can do it, and run this again.',
  );
}

async function list<Item>(
  client: KubeClient,
  resource: Resource,
  schema: z.ZodType<Item>,
  { namespace, ...selectors }: { namespace?: string; labelSelector?: string; fieldSelector?: string } = {},
): Promise<Item[]> {
  const items: Item[] = [];
  let next: string | undefined;
  do {
    const query = { ...selectors, limit: PAGE_SIZE, continue: next };
    const page = Page.parse(await client.request({ method: 'GET', path: pathOf(resource, { namespace }), query }));
    items.push(...(page.items ?? []).map((item) => schema.parse(item)));
    next = page.metadata.continue;
  } while (next);
  return items;
}

/** It is read before all else, so that no other work delays the reading of the clock. */
async function readServer(client: KubeClient, server: string): Promise<Pick<Facts, 'serverVersion' | 'serverClock'>> {
  try {
    const response = await client.stream({ method: 'GET', path: '/version' }, AbortSignal.timeout(TIMEOUT_MS));
    // The header is rounded down to the second.
    const nowSeconds = Date.parse(response.headers.date ?? '') / 1000 + 0.5;
    const serverClock = Number.isNaN(nowSeconds)
      ? gap('Unreadable', "The API server's answer has no Date header.", 'Reach it without the proxy that drops that.')
      : { value: { nowSeconds, offsetSeconds: nowSeconds - Date.now() / 1000 } };
    const body = await text(response);
    const serverVersion = await attempt('get /version', () =>
      Promise.resolve(Version.parse(JSON.parse(body)).gitVersion),
    );
    return { serverVersion, serverClock };
  } catch (error) {
    if (hasStatus(error, 401)) throw new Error(`the API server at ${server} does not accept your credentials`);
    if (!(error instanceof ApiError))
      throw new Error(`the API server at ${server} cannot be reached: ${messageOf(error)}`, { cause: error });
    const missing = gapOf('get /version', error);
    return { serverVersion: missing, serverClock: missing };
  }
}

function readCrds(client: KubeClient): Promise<{ own: Crd; installed: Crd | undefined }[]> {
  return Promise.all(
    [streamAppCrd(), streamAppSetCrd()].map(async (own) => ({
      own: Crd.parse(own),
      installed: Crd.optional().parse(await client.get(CRDS, own.metadata)),
    })),
  );
}

async function readInstallation(client: KubeClient, namespace: string): Promise<Fact<Installation>> {
  const found = await attempt(`get deployments in ${namespace}`, async () =>
    Installation.optional().parse(await client.get(DEPLOYMENTS, { namespace, name: CONTROLLER })),
  );
  if (found.gap) return found;
  if (found.value) return { value: found.value };
  return gap(
    NOT_INSTALLED,
    `Headwater is not installed: the namespace ${namespace} has no Deployment ${CONTROLLER}.`,
    'headwater manifests --image IMAGE | kubectl apply -f -, or use the chart. If it is in another namespace, name that with --controller-namespace.',
  );
}

async function readInstalled(
  client: KubeClient,
  leader: LeaderClient,
  namespace: string,
  installation: Fact<Installation>,
): Promise<Installed> {
  if (installation.gap?.reason === NOT_INSTALLED) {
    const none = { gap: installation.gap };
    return { leadership: none, controllers: none, agents: none, apps: none, operators: none, claims: none, live: none };
  }
  const system = (component: string): Promise<Fact<Pod[]>> => {
    const labelSelector = `app.kubernetes.io/name=headwater,app.kubernetes.io/component=${component}`;
    return attempt(`list pods in ${namespace}`, () =>
      list(client, PODS, Pod, { namespace, labelSelector, fieldSelector: UNFINISHED }),
    );
  };
  const watched = installation.value?.namespaces;
  const ofApps = <Item>(resource: Resource, schema: z.ZodType<Item>, selectors = {}): Promise<Fact<Item[]>> =>
    attempt(`list ${resource.plural} in ${watched?.join(', ') ?? 'all namespaces'}`, async () => {
      const scopes = [...new Set(watched ?? [undefined])];
      return (
        await Promise.all(scopes.map((one) => list(client, resource, schema, { ...selectors, namespace: one })))
      ).flat();
    });
  const [leadership, controllers, agents, apps, operators, claims] = await Promise.all([
    attempt(`get leases in ${namespace}`, () => leader.leadership()),
    system('controller'),
    system('agent'),
    ofApps(STREAM_APPS, App),
    ofApps(PODS, Pod, { labelSelector: APP_UID_LABEL, fieldSelector: UNFINISHED }),
    ofApps(CLAIMS, Claim, { labelSelector: APP_UID_LABEL }),
  ]);
  // Like the API server's clock, the leader's is read while nothing else is.
  return { leadership, controllers, agents, apps, operators, claims, live: await readLive(leader) };
}

async function readLive(leader: LeaderClient): Promise<Facts['live']> {
  try {
    const live = await leader.nodes();
    return { value: { ...live, offsetSeconds: live.nowSeconds - Date.now() / 1000 } };
  } catch (error) {
    if (error instanceof NotServed) {
      const message = "The controller is of an earlier release, which does not pass on its agents' measurements.";
      return gap('EarlierController', message, 'Upgrade Headwater to the release of this command.');
    }
    return gap(
      'NoLiveView',
      `The agents' measurements are read from the leading controller, but ${messageOf(error)}.`,
      'Mend what the check "controller" finds, if anything. You must be able to get leases and to port-forward in its namespace.',
    );
  }
}
