// A user's own workloads, and stand-ins for the controllers and the kubelet that would run them.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { waitFor } from '../../lab/system/wait.ts';
import { conditionOf } from './controller.ts';

/** Opted in to the StreamApp `press`. `pod` is merged into its pod's spec. */
export function workload({ kind = 'Deployment', name = 'filter', app = 'press', pod = {}, spec = {} } = {}) {
  const labels = { app: name };
  const container = {
    name: 'main',
    image: 'example.org/filter:1',
    resources: { requests: { cpu: '500m', memory: '64Mi' } },
    securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: ['ALL'] } },
  };
  const securityContext = { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } };
  return {
    apiVersion: 'apps/v1',
    kind,
    metadata: { name, annotations: app ? { 'headwater.dev/app': app } : {} },
    spec: {
      selector: { matchLabels: labels },
      template: { metadata: { labels }, spec: { securityContext, containers: [container], ...pod } },
      ...spec,
    },
  };
}

export const requiring = (...nodeSelectorTerms) => ({
  affinity: { nodeAffinity: { requiredDuringSchedulingIgnoredDuringExecution: { nodeSelectorTerms } } },
});

export const pinTo = (node) => ({ key: 'metadata.name', operator: 'In', values: [node] });

export const termsOf = ({ spec }) =>
  spec.template.spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;

/** The workload `filter`, between two topics of a broker at plant-a. */
export function adopter({ kind = 'Deployment', metrics = undefined, placement = undefined, name = 'press' } = {}) {
  const topic = (name) => ({ name, external: {}, placement: { site: 'plant-a' } });
  const spec = {
    operators: [
      topic('readings'),
      { name: 'filter', workload: { kind, name: 'filter', metrics }, placement },
      topic('alarms'),
    ],
    streams: [
      { from: 'readings', to: 'filter' },
      { from: 'filter', to: 'alarms' },
    ],
    placement: { interval: '2s' },
  };
  return { apiVersion: 'headwater.dev/v1alpha1', kind: 'StreamApp', metadata: { name }, spec };
}

const read = (space, kind) => space.read(`/apis/apps/v1/namespaces/${space.namespace}/${kind.toLowerCase()}s/filter`);

const setStatus = (space, kind, name, status) =>
  space.kubectl('patch', kind, name, '--subresource=status', '--type=merge', `--patch=${JSON.stringify({ status })}`);

/** Gives the workload `filter` one pod, on `node`, in place of any other, and marks it as rolled out. */
export async function rollOut(space, node, { kind = 'Deployment', podIP = undefined, isReady = true } = {}) {
  const { metadata, spec } = await read(space, kind);
  const hash = `h${metadata.generation}`;
  const owner = kind === 'Deployment' ? { kind: 'ReplicaSet', name: `filter-${hash}` } : { kind, name: 'filter' };
  const name = `filter-${hash}-${node}`;
  if (metadata.generation > 1)
    await space.kubectl('delete', 'pods', '--selector=app=filter', '--force', '--wait=false');
  await space.apply({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: {
      name,
      labels: { app: 'filter', 'pod-template-hash': hash, 'controller-revision-hash': hash },
      ownerReferences: [{ apiVersion: 'apps/v1', ...owner, uid: metadata.uid, controller: true }],
    },
    spec: { ...spec.template.spec, nodeName: node },
  });
  const conditions = [{ type: 'Ready', status: isReady ? 'True' : 'False' }];
  await setStatus(space, 'pod', name, { phase: 'Running', podIP, conditions });
  await observeSpec(space, kind, metadata.generation);
}

/** As the workload's own controller does when it has seen a generation. */
export function observeSpec(space, kind, generation) {
  const revision = kind === 'StatefulSet' && { updateRevision: `h${generation}` };
  return setStatus(space, kind, 'filter', {
    observedGeneration: generation,
    replicas: 1,
    updatedReplicas: 1,
    ...revision,
  });
}

/** Waits until the required node affinity of `filter` passes the test, and returns the workload. */
export function untilTerms(space, test, kind = 'Deployment') {
  return waitFor('the affinity', async () => {
    const live = await read(space, kind);
    const isHandedBack = live.metadata.managedFields.every(({ manager }) => manager !== 'headwater');
    if (isHandedBack && test(termsOf(live))) return live;
    throw new Error(JSON.stringify(live));
  });
}

export const untilPinned = (space, node, kind = 'Deployment') =>
  untilTerms(space, (terms) => terms?.[0].matchFields?.at(-1).values[0] === node, kind);

/** A namespace in which the workload runs on cloud-1, and then the app is made. */
export async function adoptIn(
  world,
  { pod = {}, spec = {}, kind = 'Deployment', podIP = undefined, space = undefined, ...app } = {},
) {
  space ??= await world.space();
  await space.apply(workload({ kind, pod, spec }));
  await rollOut(space, 'cloud-1', { kind, podIP });
  await space.apply(adopter({ kind, ...app }));
  return space;
}

export const holds = (type, reason) => (status) => {
  const condition = conditionOf(status, type);
  return condition.status === 'True' && (reason === undefined || condition.reason === reason);
};

export const messageOf = async (space, type, reason) =>
  conditionOf(await space.status('press', holds(type, reason)), type).message;

/** An HTTP server on loopback that keeps the path of each request. */
export async function serve(host, listener) {
  const paths = [];
  const server = createServer((request, response) => {
    paths.push(request.url);
    listener(response, request);
  }).listen(0, host);
  await once(server, 'listening');
  return { port: server.address().port, paths, close: () => server.close().closeAllConnections() };
}
