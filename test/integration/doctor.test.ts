// What the doctor gathers from a real API server and controller. There are no kubelets, so the test plays the agents.
import { afterAll, expect, test } from '@jest/globals';
import { KubeConfig } from '@kubernetes/client-node';
import { agentToken, installChart, LocalController } from '../../lab/cluster/controller.ts';
import { SYSTEM_NAMESPACE } from '../../lab/release.ts';
import { waitFor } from '../../lab/system/wait.ts';
import { diagnose } from '../../src/cli/doctor/diagnose.ts';
import { gather } from '../../src/cli/doctor/gather.ts';
import { startApiProxy } from '../support/api-proxy.ts';
import { pipeline } from '../support/apps.ts';
import { headwater } from '../support/cli.ts';
import { useCluster } from '../support/cluster.ts';
import { node, Space } from '../support/controller.ts';
import { operatorReport, startPod } from '../support/pods.ts';

const cluster = useCluster();
let controller;
let proxy;
let tokens;
afterAll(() => (proxy?.stop(), controller?.stop('SIGKILL')));

function factsBy(kubeconfig) {
  const config = new KubeConfig();
  config.loadFromFile(kubeconfig);
  return gather(config, SYSTEM_NAMESPACE);
}

const reasonsOf = ({ checks }) =>
  Object.fromEntries(checks.map(({ name, findings }) => [name, findings.map(({ reason }) => reason).join()]));

const objectsOf = ({ checks }, reason) =>
  checks.flatMap(({ findings }) => findings).find((finding) => finding.reason === reason).objects;

test('before an installation it checks the cluster itself, says what it could not check, and exits with 1', async () => {
  const nodes = [
    node('cloud-1', 'cloud', 'eu-west', { labels: { 'kubernetes.io/arch': 'amd64' } }),
    node('pi-1', 'edge', 'plant-a', { labels: { 'kubernetes.io/arch': 'arm64' } }),
    node('pi-2', 'edge', 'plant-a', { labels: { 'kubernetes.io/arch': 'arm' } }),
  ];
  const { gitVersion: kubeletVersion } = await cluster().read('/version');
  await cluster().apply(...nodes.map((one) => ({ ...one, status: { ...one.status, nodeInfo: { kubeletVersion } } })));
  const { status, stdout, stderr } = await headwater(['doctor', '-o', 'json'], '', cluster().env);
  expect([status, stderr]).toEqual([1, '']);
  const absent = ['controller', 'images', 'agents', 'network', 'clocks', 'disk', 'encryption'];
  expect(reasonsOf(JSON.parse(stdout))).toEqual({
    ...Object.fromEntries(absent.map((name) => [name, 'NotInstalled'])),
    ...{
      kubernetes: '',
      crds: 'CrdMissing',
      nodes: '',
      architectures: 'PlatformUnsupported',
      storage: 'NoStorageClass',
    },
  });
});

test("it reads the chart's values, and the agents' measurements through the leader", async () => {
  await installChart(cluster(), ['storage.className=fast']);
  controller = await LocalController.start(cluster(), ['--min-free-disk-percent=30']);
  proxy = await startApiProxy(cluster().kubeconfig, controller.ports.live);
  const kubeconfig = await proxy.kubeconfig();
  tokens = await Promise.all(['cloud-1', 'pi-1'].map((name) => agentToken(cluster(), name)));
  const facts = await waitFor('both agents to be heard', async () => {
    const report = (offsetSeconds, freeBytes, links) => ({
      clockSeconds: Date.now() / 1000 + offsetSeconds,
      disk: { freeBytes, totalBytes: 1e10 },
      links,
      operators: [],
    });
    await controller.report(tokens[0], report(0, 9e9, [{ peer: 'pi-1', isReturn: true }]));
    await controller.report(tokens[1], report(-3 * 86_400, 2e9, [{ peer: 'cloud-1' }]));
    const read = await factsBy(kubeconfig);
    return read.live.value.agents[1].probes[0].unansweredSeconds > 0 && read;
  });
  expect(facts.live.value.agents[0]).toMatchObject({ node: 'cloud-1', probes: [] });
  const diagnosis = diagnose(facts);
  expect(reasonsOf(diagnosis)).toMatchObject({
    crds: '',
    agents: 'AgentMissing',
    network: 'LinkNotMeasured',
    encryption: '',
  });
  expect(objectsOf(diagnosis, 'ClockWrong')).toEqual([{ kind: 'Node', name: 'pi-1', detail: '3 days behind' }]);
  expect(objectsOf(diagnosis, 'DiskLow')).toMatchObject([
    { name: 'pi-1', detail: expect.stringContaining('20% free') },
  ]);
  expect(objectsOf(diagnosis, 'StorageClassMissing')).toMatchObject([{ detail: 'fast' }]);
  expect(await (await controller.fetch('/metrics')).text()).toMatch(
    /^headwater_node_clock_offset_seconds{node="pi-1"} -259\d{3}\b/m,
  );
  expect(proxy.requests.filter((path) => path.includes('secrets'))).toEqual([]);
});

test('it finds a stream that is not connected, and the node that a rotation of the key waits for', async () => {
  const space = new Space(cluster().kubeconfig, 'default');
  await space.run(pipeline('press'));
  await waitFor(
    'its Deployments',
    async () => (await space.read('/apis/apps/v1/namespaces/default/deployments')).items.length === 3,
  );
  const [sender, receiver] = await Promise.all([
    startPod(space, 'press-sensors'),
    startPod(space, 'press-smooth', { node: 'cloud-1' }),
  ]);
  const kubeconfig = await proxy.kubeconfig();
  const outputs = [{ to: 'smooth', carries: 'Output', events: 1, spooledBytes: 100, connected: false }];
  const links = await waitFor('both pods to be heard', async () => {
    await controller.report(tokens[0], { links: [], operators: [operatorReport(receiver)] });
    await controller.report(tokens[1], { links: [], operators: [operatorReport(sender, { outputs })] });
    return objectsOf(diagnose(await factsBy(kubeconfig)), 'StreamDisconnected');
  });
  expect(links).toEqual([{ kind: 'Link', name: 'pi-1 -> cloud-1', detail: 'default/press' }]);

  await cluster().kubectl('delete', 'secret', 'headwater-master-key', `--namespace=${SYSTEM_NAMESPACE}`);
  const objects = await waitFor('the rotation', async () =>
    objectsOf(diagnose(await factsBy(kubeconfig)), 'RotatingKey'),
  );
  expect(objects).toContainEqual({ kind: 'Node', name: 'pi-1', detail: 'default/press' });
});

test("a leader that lacks the nodes' view is taken for an earlier release", async () => {
  // The port of the metrics answers 404 to it, as a released live view does.
  const astray = await startApiProxy(cluster().kubeconfig, controller.ports.metrics);
  const facts = await factsBy(await astray.kubeconfig()).finally(() => astray.stop());
  expect(reasonsOf(diagnose(facts)).clocks).toBe('EarlierController');
});

test('a user with no rights passes no check, and one with a wrong token is told so', async () => {
  const token = (
    await cluster().kubectl('create', 'token', 'headwater-agent', `--namespace=${SYSTEM_NAMESPACE}`)
  ).trim();
  const { checks } = diagnose(await factsBy(await proxy.kubeconfig(token)));
  expect(checks.filter(({ status }) => status !== 'unknown')).toEqual([]);
  expect(checks.find(({ name }) => name === 'nodes').findings).toMatchObject([{ message: 'You may not list nodes.' }]);
  await expect(factsBy(await proxy.kubeconfig('wrong'))).rejects.toThrow('does not accept your credentials');
});
