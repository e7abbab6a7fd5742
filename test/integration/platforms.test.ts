// What other platforms ask of Headwater, as far as a real API server can show it.
import { cp, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from '@jest/globals';
import { parse, parseAllDocuments } from 'yaml';
import { waitFor } from '../../lab/system/wait.ts';
import { ROOT } from '../../scripts/paths.ts';
import { RUNTIME_PORTS } from '../../src/api/names.ts';
import { parseQuantity } from '../../src/api/units.ts';
import { labelsOf } from '../../src/controller/children/metadata.ts';
import { DeploymentObject, PodObject } from '../../src/controller/cluster/objects.ts';
import { Workload } from '../../src/controller/workloads/objects.ts';
import { AGENT_PORTS, CONTROLLER_PORTS } from '../../src/protocol/node.ts';
import { pipeline } from '../support/apps.ts';
import { headwater } from '../support/cli.ts';
import { conditionOf, node, pinOf, useController } from '../support/controller.ts';
import { allows } from './network-policy.ts';

const SYSTEM = 'headwater-system';
const world = useController({
  namespaces: ['plant'],
  flags: ['--platform-assigns-user'],
  values: [
    'platformAssignsUser=true',
    'networkPolicies.enabled=true',
    'networkPolicies.appNamespaces={plant}',
    'workloads.prometheus.url=http://prometheus.monitoring.svc',
  ],
});

const chartPods = async () => [
  (await world.cluster().read(`/apis/apps/v1/namespaces/${SYSTEM}/deployments/headwater-controller`)).spec.template,
  (await world.cluster().read(`/apis/apps/v1/namespaces/${SYSTEM}/daemonsets/headwater-agent`)).spec.template,
];

/** With no controller manager, a quota's status has to be written by hand. */
async function setQuota(space, hard) {
  const used = Object.fromEntries(Object.keys(hard).map((name) => [name, '0']));
  await space.apply({ apiVersion: 'v1', kind: 'ResourceQuota', metadata: { name: 'q' }, spec: { hard } });
  await space.kubectl(
    'patch',
    'resourcequota/q',
    '--subresource=status',
    `--patch=${JSON.stringify({ status: { hard, used } })}`,
  );
}
const podWith = (spec) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name: 'p' }, spec });

describe('NetworkPolicies', () => {
  const APP = { name: 'press', uid: 'u' };
  const ends = {
    operator: { namespace: 'plant', labels: labelsOf(APP, { operator: 'smooth' }) },
    client: { namespace: 'tills' },
    workload: { namespace: 'plant', labels: { app: 'filter' } },
    Prometheus: { namespace: 'monitoring' },
    DNS: { namespace: 'kube-system' },
    'API server': { address: '192.0.2.1' },
    outside: { address: '198.51.100.7' },
  };
  let policies, flows;

  beforeAll(async () => {
    policies = (await world.cluster().read('/apis/networking.k8s.io/v1/networkpolicies')).items;
    [ends.controller, ends.agent] = (await chartPods()).map(({ metadata }) => ({ ...metadata, namespace: SYSTEM }));
    const page = await readFile(join(ROOT, 'docs/network.md'), 'utf8');
    const rows = /^\| From .*\n.*\n((?:\|.*\n)+)/m.exec(page)[1].trim().split('\n');
    flows = rows.flatMap((row) => {
      const [froms, [to], ports] = row
        .split('|')
        .slice(1, 4)
        .map((cell) => cell.trim().split(', '));
      return froms.flatMap((from) => ports.map((port) => [from, to, port]));
    });
  });
  const passes = (stored, [from, to, port]) => allows(stored, ends[from], ends[to], port === 'any' ? 1883 : port);

  /** Renders the policies as `--reuse-values` would after an older release: with no defaults but those given. */
  async function withoutDefaults(values) {
    const chart = await mkdtemp(join(tmpdir(), 'headwater-chart-'));
    try {
      await cp(join(ROOT, 'helm'), chart, { recursive: true, filter: (path) => !/crd.*\.yaml$/.test(path) });
      const old = parse(await readFile(join(chart, 'values.yaml'), 'utf8'));
      delete old.networkPolicies;
      delete old.platformAssignsUser;
      await writeFile(join(chart, 'values.yaml'), JSON.stringify({ ...old, ...values }));
      const text = await world
        .cluster()
        .helm('template', 'headwater', chart, `--namespace=${SYSTEM}`, '--kube-version=1.34.0');
      const items = parseAllDocuments(text)
        .map((one) => one.toJS())
        .filter((one) => one?.kind === 'NetworkPolicy');
      if (items.length === 0) return { text, stored: [] };
      const file = join(chart, 'policies.json');
      await writeFile(file, JSON.stringify({ apiVersion: 'v1', kind: 'List', items }));
      const printed = await world.cluster().kubectl('replace', '--dry-run=server', '--output=json', '--filename', file);
      return { text, stored: printed.split(/^(?=\{)/m).map((one) => JSON.parse(one)) };
    } finally {
      await rm(chart, { recursive: true });
    }
  }

  test("they allow every flow in the manual's table, which has every port that a pod opens to others", () => {
    expect(policies).toHaveLength(3);
    expect(flows.filter((flow) => !passes(policies, flow))).toEqual([]);
    const controller = { agents: CONTROLLER_PORTS.agents, metrics: CONTROLLER_PORTS.metrics };
    for (const [end, ports] of Object.entries({ operator: RUNTIME_PORTS, agent: AGENT_PORTS, controller })) {
      const listed = new Set(flows.filter(([, to]) => to === end).map(([, , port]) => parseInt(port)));
      expect(listed).toEqual(new Set(Object.values(ports)));
    }
  });

  test('once narrowed, they allow those flows and no others', async () => {
    const inNamespace = (name) => [{ namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': name } } }];
    const { stored } = await withoutDefaults({
      namespaces: ['plant'],
      networkPolicies: {
        enabled: true,
        ingestFrom: inNamespace('tills'),
        dnsTo: inNamespace('kube-system'),
        apiServerTo: [{ ipBlock: { cidr: '192.0.2.1/32' } }],
        operatorEgress: [{ to: [{ ipBlock: { cidr: '198.51.100.0/24' } }] }],
      },
    });
    const ports = [...new Set(flows.map(([, , port]) => port)), '7412', '7422', '8080'].filter(
      (port) => port !== 'any',
    );
    const own = ['operator', 'agent', 'controller'];
    const isListed = ([from, to, port]) =>
      flows.some((flow) => flow[0] === from && flow[1] === to && (flow[2] === port || flow[2] === 'any'));
    const wrong = Object.keys(ends)
      .flatMap((from) => Object.keys(ends).flatMap((to) => ports.map((port) => [from, to, port])))
      .filter(([from, to]) => own.includes(from) || own.includes(to))
      .filter((flow) => passes(stored, flow) !== isListed(flow));
    // No Prometheus is named here, and workloads are scraped over TCP.
    expect(wrong.map((flow) => flow.join(' ')).sort()).toEqual([
      'controller Prometheus 9090',
      'controller workload 53/UDP',
      'controller workload 5353/UDP',
      'controller workload 7412/UDP',
    ]);
    expect(allows(stored, { ...ends.operator, namespace: 'other' }, ends.agent, 7410)).toBe(false);
  });

  test("an older release's values give no policy and the fixed user, or the same defaults once they are enabled", async () => {
    const workloads = {
      prometheus: { url: 'http://prometheus.monitoring.svc', namespaceLabel: 'namespace' },
      podNetworks: [],
    };
    const [off, on] = await Promise.all([
      withoutDefaults({}),
      withoutDefaults({ workloads, networkPolicies: { enabled: true, appNamespaces: ['plant'] } }),
    ]);
    expect([off.stored, off.text.match(/runAsUser: 65532/g).length]).toEqual([[], 2]);
    const specs = (list) => Object.fromEntries(list.map(({ metadata, spec }) => [metadata.name, spec]));
    expect(specs(on.stored)).toEqual(specs(policies));
  });
});

test.concurrent(
  'where the platform assigns users, no pod names one, by the chart or by the plain manifests',
  async () => {
    const space = await world.space();
    const [{ stdout }] = await Promise.all([
      headwater(['manifests', '--platform-assigns-user', '-o', 'json']),
      space.run(pipeline('press')),
    ]);
    const plain = JSON.parse(stdout).items.filter(({ kind }) => kind === 'Deployment' || kind === 'DaemonSet');
    const operator = await space.get('deployment', 'press-smooth');
    const pods = [...(await chartPods()), ...[...plain, operator].map(({ spec }) => spec.template)].map(
      ({ spec }) => spec,
    );
    expect(pods.map(({ securityContext }) => securityContext)).toEqual(
      Array(5).fill({ runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } }),
    );
    expect(pods.filter(({ containers }) => containers[0].args?.includes('--platform-assigns-user'))).toHaveLength(2);
  },
);

test.concurrent(
  "a quota on limits takes a container's pod once the runtime has them too, and its pull policy stands",
  async () => {
    const space = await world.space();
    await setQuota(space, { 'limits.cpu': '10', 'limits.memory': '10Gi' });
    const limits = { cpu: '500m', memory: '128Mi' };
    const deploymentOf = async (name, fields) => {
      const body = { function: undefined, container: { image: 'model:latest', ...fields }, resources: { limits } };
      await space.run(pipeline(name, (spec) => Object.assign(spec.operators[1], body)));
      return space.get('deployment', `${name}-smooth`);
    };
    const bare = await deploymentOf('bare', {});
    const { message } = await space.apply(podWith(bare.spec.template.spec)).catch((error) => error);
    expect(message).toContain('must specify limits.cpu for: runtime');
    const status = { conditions: [{ type: 'ReplicaFailure', status: 'True', message }] };
    expect(DeploymentObject.parse({ ...bare, status }).fault).toContain('container.runtimeResources.limits');

    const limited = await deploymentOf('limited', { runtimeResources: { limits }, imagePullPolicy: 'IfNotPresent' });
    await space.apply(podWith(limited.spec.template.spec));
    const policies = [bare, limited].map(({ spec }) => spec.template.spec.initContainers[0].imagePullPolicy);
    expect(policies).toEqual(['Always', 'IfNotPresent']);
  },
);

test.concurrent("a pod's requests, and an adopted workload's, are those that Kubernetes charges for", async () => {
  const space = await world.space('requests');
  await space.kubectl('label', 'namespace', 'requests', 'pod-security.kubernetes.io/enforce-');
  const overhead = { memory: '7Mi' };
  await space.apply({
    apiVersion: 'node.k8s.io/v1',
    kind: 'RuntimeClass',
    metadata: { name: 'vm' },
    handler: 'vm',
    overhead: { podFixed: overhead },
  });
  // The refusal says what was asked for, by the function that the scheduler uses.
  await setQuota(space, { 'requests.memory': '1' });
  let serial = 0;
  const asks = (size, more, kind = 'requests') => ({
    name: `c${serial++}`,
    image: 'x',
    resources: { [kind]: { memory: `${size}Mi` } },
    ...more,
  });
  const sidecar = (size) => asks(size, { restartPolicy: 'Always' });
  const specs = [
    { containers: [asks(10), asks(20, {}, 'limits')], initContainers: [asks(25)] },
    { containers: [asks(10)], initContainers: [sidecar(5), asks(100), sidecar(40)] },
    { containers: [asks(90)], initContainers: [sidecar(5), asks(100), sidecar(40)], runtimeClassName: 'vm', overhead },
    { containers: [asks(10)], resources: { requests: { memory: '300Mi' } }, runtimeClassName: 'vm', overhead },
    { containers: [asks(10)], resources: { limits: { memory: '300Mi' } } },
    { containers: [{ name: 'bare', image: 'x' }], resources: { limits: { memory: '300Mi' } } },
  ];
  for (const spec of specs) {
    const { message } = await space.apply(podWith(spec)).catch((error) => error);
    const [, charged = message] = /requested: requests.memory=(\w+)/.exec(message) ?? [];
    const metadata = {
      name: 'p',
      namespace: 'requests',
      uid: 'u',
      resourceVersion: '1',
      creationTimestamp: '2026-01-01T00:00:00Z',
    };
    const seen = [
      PodObject.parse({ metadata, spec }),
      Workload.parse({ metadata, spec: { selector: {}, template: { spec } } }),
    ];
    expect(seen.map(({ requests }) => requests.memory)).toEqual(Array(2).fill(parseQuantity(charged)));
  }
});

test.concurrent('operators leave a node that can be spared, with their budgets as they were', async () => {
  await world.cluster().apply(node('pool-1', 'edge', 'pool'));
  const space = await world.space();
  const inPool = (spec) => spec.operators.forEach((operator) => (operator.placement = { site: 'pool' }));
  const before = await space.run(pipeline('press', inPool));
  expect(new Set(Object.values(before.placement))).toEqual(new Set(['pool-1']));

  await world.cluster().apply(node('pool-2', 'edge', 'pool'));
  await world.cluster().kubectl('label', 'node', 'pool-1', 'headwater.dev/scale-down-after=0s');
  const pins = async () =>
    (await space.read(`/apis/apps/v1/namespaces/${space.namespace}/deployments`)).items.map(pinOf);
  await waitFor('the moves', async () => (await pins()).every((pin) => pin === 'pool-2'));
  expect(conditionOf(await space.status('press'), 'Degraded').reason).not.toBe('BlocksDrain');
  expect((await space.get('pdb')).items.map(({ spec }) => spec.minAvailable)).toEqual([1, 1, 1]);
});
