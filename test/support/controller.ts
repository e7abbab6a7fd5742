import { afterAll, beforeAll, expect } from '@jest/globals';
import { ClusterClient } from '../../lab/cluster/client.ts';
import { installChart, LocalController } from '../../lab/cluster/controller.ts';
import { waitFor } from '../../lab/system/wait.ts';
import { API_VERSION, APP_LABEL } from '../../src/api/names.ts';
import { useCluster } from './cluster.ts';

export function node(name, tier, site, { cpu = '4', memory = '4Gi', pods = '110', labels = {} } = {}) {
  return {
    apiVersion: 'v1',
    kind: 'Node',
    metadata: { name, labels: { 'headwater.dev/tier': tier, 'headwater.dev/site': site, ...labels } },
    status: {
      capacity: { cpu, memory, pods },
      allocatable: { cpu, memory, pods },
      conditions: [{ type: 'Ready', status: 'True' }],
    },
  };
}

const NODES = [
  node('cloud-1', 'cloud', 'eu-west', { cpu: '64', memory: '256Gi' }),
  node('pi-1', 'edge', 'plant-a', { cpu: '64', memory: '256Gi' }),
  node('pi-2', 'edge', 'plant-b', { cpu: '64', memory: '256Gi' }),
];

export const conditionOf = (status, type) => status.conditions?.find((condition) => condition.type === type);

export const pinOf = (workload) =>
  workload.spec.template.spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0]
    .matchFields[0].values[0];

/** What kstatus and `kubectl wait` rely on. Every status that a test reads is checked against it. */
function expectSoundStatus(status) {
  const holds = (type) => conditionOf(status, type).status === 'True';
  expect(status.conditions.map(({ type }) => type)).toEqual(['Ready', 'Reconciling', 'Stalled', 'Degraded']);
  expect(status.conditions.map(({ observedGeneration }) => observedGeneration)).toEqual(
    Array(4).fill(status.observedGeneration),
  );
  expect(holds('Stalled') && (holds('Ready') || holds('Reconciling'))).toBe(false);
  expect(holds('Ready') || holds('Reconciling') || holds('Stalled')).toBe(true);
}

const CHILD_KINDS = {
  Deployment: 'apis/apps/v1',
  Service: 'api/v1',
  PodDisruptionBudget: 'apis/policy/v1',
  ConfigMap: 'api/v1',
  Secret: 'api/v1',
};

/** One namespace of a control plane with no kubelets. What tests poll for is read with no kubectl, to spare the CPU. */
export class Space extends ClusterClient {
  constructor(kubeconfig, namespace) {
    super(kubeconfig, namespace);
    this.namespace = namespace;
  }

  get #path() {
    return `namespaces/${this.namespace}`;
  }

  /** Waits until the controller has seen the app's latest spec, and its status passes the test. */
  async status(name, test = (status) => Boolean(status)) {
    const status = await waitFor(`the status of ${name}`, async () => {
      const { metadata, status } = await this.read(`/apis/${API_VERSION}/${this.#path}/streamapps/${name}`);
      if (status.observedGeneration === metadata.generation && test(status)) return status;
      throw new Error(JSON.stringify(status));
    });
    expectSoundStatus(status);
    return status;
  }

  async run(app) {
    await this.apply(app);
    return this.status(app.metadata.name);
  }

  /** The app's children, as `Kind/name`, each with its resourceVersion. */
  async children(app) {
    const lists = Object.entries(CHILD_KINDS).map(async ([kind, api]) => {
      const { items } = await this.read(
        `/${api}/${this.#path}/${kind.toLowerCase()}s?labelSelector=${APP_LABEL}=${app}`,
      );
      return items.map(({ metadata }) => [`${kind}/${metadata.name}`, metadata.resourceVersion]);
    });
    return Object.fromEntries((await Promise.all(lists)).flat());
  }

  async events() {
    return (await this.read(`/api/v1/${this.#path}/events?fieldSelector=involvedObject.kind=StreamApp`)).items;
  }
}

/** A real control plane with three Node objects and the chart, and the built controller running under its RBAC. */
export function useController({ flags = [], values = [], nodes = NODES, namespaces = [], ...options } = {}) {
  const cluster = useCluster(options);
  const started = [];
  let spaces = 0;
  const world = {
    cluster,
    controller: undefined,
    async start() {
      const controller = await LocalController.start(cluster(), flags);
      started.push(controller);
      return controller;
    },
    async restart() {
      await world.controller.stop();
      world.controller = await world.start();
    },
    async space(name = `test-${++spaces}`) {
      const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
      await cluster().apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name, labels } });
      return new Space(cluster().kubeconfig, name);
    },
  };
  beforeAll(async () => {
    for (const name of namespaces) await world.space(name);
    await cluster().apply(...nodes);
    await installChart(cluster(), values);
    world.controller = await world.start();
  }, 300_000);
  afterAll(() => Promise.all(started.map((controller) => controller.stop('SIGKILL'))));
  return world;
}
