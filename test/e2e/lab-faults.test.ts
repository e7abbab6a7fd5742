// What the lab can do to a node. The tests strike different nodes, so they run at the same time.
import { beforeAll, expect, test } from '@jest/globals';
import { existsSync } from 'node:fs';
import { standIn } from '../../lab/image/images.ts';
import { waitFor } from '../../lab/system/wait.ts';
import { useLab } from '../support/lab.ts';

const space = useLab('file');
const TIMEOUT_MS = 240_000;

/** Writes, syncs and reads files in its volume, and notes there that it was told to stop. */
const FILES = `
const fs = require('node:fs');
const sync = (path) => fs.fsyncSync(fs.openSync(path));
const read = (name) => [name, fs.readFileSync('/data/' + name, 'utf8')];
require('node:http').createServer((request, response) => {
  const [, verb, name] = request.url.split('/');
  if (name) fs.writeFileSync('/data/' + name, 'whole');
  if (verb === 'sync') ['/data/' + name, '/data'].forEach(sync);
  response.end(JSON.stringify(Object.fromEntries(fs.readdirSync('/data').map(read))));
}).listen(8080);
process.on('SIGTERM', () => {
  fs.writeFileSync('/data/terminated', 'yes');
  process.exit(143);
});`;

beforeAll(async () => {
  await space().lab.load(await standIn('node:24-slim'));
  await waitFor('the default ServiceAccount', () => space().get('serviceaccount', 'default'));
});

const until = (what, probe) => waitFor(what, probe, { timeoutSeconds: 120, intervalSeconds: 0.5 });
const podOf = (name) => space().get('pod', name);

/** Returns a function that asks the pod, from its own site or another, and gives the files that it then has. */
async function startPod(name, node, volume = { emptyDir: {} }) {
  const securityContext = {
    runAsNonRoot: true,
    allowPrivilegeEscalation: false,
    capabilities: { drop: ['ALL'] },
    seccompProfile: { type: 'RuntimeDefault' },
  };
  const volumeMounts = [{ name: 'data', mountPath: '/data' }];
  const spec = {
    nodeSelector: node && { 'kubernetes.io/hostname': node },
    containers: [{ name, image: 'node:24-slim', command: ['node', '-e', FILES], securityContext, volumeMounts }],
    volumes: [{ name: 'data', ...volume }],
  };
  await space().apply({ apiVersion: 'v1', kind: 'Pod', metadata: { name }, spec });
  const ask = async (path = '', site = undefined) => {
    const pod = await podOf(name);
    const url = await space().url(site ?? space().lab.node(pod.spec.nodeName).node.site.name, pod, 8080);
    return (await fetch(`${url}/${path}`, { signal: AbortSignal.timeout(3000) })).json();
  };
  await until(`the pod ${name}`, ask);
  return ask;
}

async function untilFailed(name) {
  await until(`the pod ${name} to end`, async () => (await podOf(name)).status.phase === 'Failed');
  return podOf(name);
}

const hasEmptyDir = (machine, { metadata }) =>
  existsSync(machine.disk.reach(`kubelet/pods/${metadata.uid}/volumes/kubernetes.io~empty-dir/data`));

test.concurrent(
  'a power cut drops what was not synced, and a stop keeps it',
  async () => {
    const machine = space().lab.node('plant-a-1');
    const ask = await startPod('power', machine.name);
    await ask('write/before-stop');
    await machine.stop();
    await machine.start();
    expect(await until('the pod', ask)).toEqual({ 'before-stop': 'whole' });

    await ask('sync/synced');
    expect(await ask('write/unsynced')).toMatchObject({ unsynced: 'whole' });
    await machine.cutPower();
    await machine.start();
    const files = await until('the pod', ask);
    expect(files).toMatchObject({ 'before-stop': 'whole', synced: 'whole' });
    expect(files.unsynced ?? '').toBe('');
  },
  TIMEOUT_MS,
);

test.concurrent(
  'a graceful shutdown terminates pods and removes emptyDirs, and a local-path volume lasts until its claim goes',
  async () => {
    const machine = space().lab.node('plant-a-2');
    const resources = { requests: { storage: '1Mi' } };
    const spec = { storageClassName: 'local-path', accessModes: ['ReadWriteOnce'], resources };
    await space().apply({ apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'kept' }, spec });
    const claim = { persistentVolumeClaim: { claimName: 'kept' } };
    const [ask] = await Promise.all([startPod('first', machine.name, claim), startPod('passing', machine.name)]);
    await ask('write/file');
    expect(hasEmptyDir(machine, await podOf('passing'))).toBe(true);

    await machine.shutDown();
    await machine.start();
    const passing = await untilFailed('passing');
    expect(passing.status).toMatchObject({ phase: 'Failed', reason: 'Terminated' });
    await until('the emptyDir to go', () => !hasEmptyDir(machine, passing));

    // This pod names no node: the volume's affinity brings it there.
    expect(await (await startPod('second', undefined, claim))()).toEqual({ file: 'whole', terminated: 'yes' });
    const { volumeName } = (await space().get('pvc', 'kept')).spec;
    const folder = machine.disk.reach(`storage/${volumeName}`);
    expect(existsSync(folder)).toBe(true);
    await space().kubectl('delete', 'pod/first', 'pod/second', 'pvc/kept');
    await until('the volume to go', async () => !(await space().kubectl('get', 'pv')).includes(volumeName));
    expect(existsSync(folder)).toBe(false);
  },
  TIMEOUT_MS,
);

test.concurrent(
  'a node can stay away after its site is healed, and its kubelet evicts a pod once its disk is nearly full',
  async () => {
    const { lab } = space();
    const machine = lab.node('plant-b-1');
    const ask = await startPod('far', machine.name);
    const askKubelet = () => lab.kubectl('get', '--raw=/api/v1/nodes/plant-b-1/proxy/healthz', '--request-timeout=3s');

    await lab.link('cloud', 'plant-b').cut();
    await machine.cutUplink();
    await lab.link('cloud', 'plant-b').heal();
    await expect(ask('', 'cloud')).rejects.toMatchObject({ name: 'TimeoutError' });
    expect(await ask()).toEqual({});
    await machine.cutUplink({ kubeletOnly: true });
    expect(await ask('', 'cloud')).toEqual({});
    await expect(askKubelet()).rejects.toBeDefined();
    await machine.healUplink();
    expect(await until('the kubelet', askKubelet)).toBe('ok');

    await machine.leaveDiskFree(4);
    expect((await untilFailed('far')).status).toMatchObject({
      reason: 'Evicted',
      message: expect.stringContaining('ephemeral-storage'),
    });
    await machine.leaveDiskFree(100);
  },
  TIMEOUT_MS,
);
