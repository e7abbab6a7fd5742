// The storage class `local-path`, as k3s ships it. Kubernetes binds and protects the volumes; this makes and deletes
// them, each a folder on the disk of the node that the scheduler chose for the claim's first pod.
/* eslint-disable @typescript-eslint/no-unsafe-class-instance-assignment -- The client's classes are plain JSON. */
import { setTimeout as sleep } from 'node:timers/promises';
import {
  CoreV1Api,
  KubeConfig,
  type V1PersistentVolume,
  type V1PersistentVolumeClaim,
  type V1PersistentVolumeClaimList,
  type V1PersistentVolumeList,
  type V1StorageClass,
} from '@kubernetes/client-node';
import { messageOf } from '../../src/system/errors.ts';
import type { Lab } from '../lab.ts';
import { VOLUMES_FOLDER, type NodeDisk } from '../node/disk.ts';

const CLASS_NAME = 'local-path';
const PROVISIONER = 'rancher.io/local-path';
const SELECTED_NODE = 'volume.kubernetes.io/selected-node';
const PROVISIONED_BY = 'pv.kubernetes.io/provisioned-by';
const INTERVAL_MS = 1000;

export const STORAGE_CLASS: V1StorageClass = {
  apiVersion: 'storage.k8s.io/v1',
  kind: 'StorageClass',
  metadata: { name: CLASS_NAME, annotations: { 'storageclass.kubernetes.io/is-default-class': 'true' } },
  provisioner: PROVISIONER,
  volumeBindingMode: 'WaitForFirstConsumer',
  reclaimPolicy: 'Delete',
};

const volumeNameOf = (claim: V1PersistentVolumeClaim): string => `pvc-${claim.metadata?.uid ?? ''}`;

function volumeFor(claim: V1PersistentVolumeClaim, node: string): V1PersistentVolume {
  const { name, namespace, uid } = claim.metadata ?? {};
  const onNode = { key: 'kubernetes.io/hostname', operator: 'In', values: [node] };
  return {
    metadata: { name: volumeNameOf(claim), annotations: { [PROVISIONED_BY]: PROVISIONER, [SELECTED_NODE]: node } },
    spec: {
      storageClassName: CLASS_NAME,
      persistentVolumeReclaimPolicy: 'Delete',
      accessModes: claim.spec?.accessModes,
      capacity: claim.spec?.resources?.requests,
      claimRef: { apiVersion: 'v1', kind: 'PersistentVolumeClaim', name, namespace, uid },
      local: { path: `${VOLUMES_FOLDER}/${volumeNameOf(claim)}` },
      nodeAffinity: { required: { nodeSelectorTerms: [{ matchExpressions: [onNode] }] } },
    },
  };
}

class Provisioner {
  readonly #lab: Lab;
  readonly #api: CoreV1Api;

  constructor(lab: Lab) {
    const config = new KubeConfig();
    config.loadFromFile(lab.kubeconfig);
    this.#lab = lab;
    this.#api = config.makeApiClient(CoreV1Api);
  }

  async reconcile(): Promise<void> {
    // The client would make a TLS connection for each of these polls.
    const claims = (await this.#lab.read<V1PersistentVolumeClaimList>('/api/v1/persistentvolumeclaims')).items;
    const volumes = (await this.#lab.read<V1PersistentVolumeList>('/api/v1/persistentvolumes')).items;
    const names = new Set(volumes.map(({ metadata }) => metadata?.name));
    const unserved = claims.filter((claim) => !claim.spec?.volumeName && !names.has(volumeNameOf(claim)));
    await Promise.all([...unserved.map((one) => this.#provision(one)), ...volumes.map((one) => this.#reclaim(one))]);
  }

  async #provision(claim: V1PersistentVolumeClaim): Promise<void> {
    const node = claim.metadata?.annotations?.[SELECTED_NODE];
    if (!node || claim.spec?.storageClassName !== CLASS_NAME) return;
    const disk = await this.#reachableDisk(node);
    if (!disk) return;
    await disk.createVolume(volumeNameOf(claim));
    await this.#api.createPersistentVolume({ body: volumeFor(claim, node) });
  }

  async #reclaim({ metadata: { name, annotations } = {}, spec, status }: V1PersistentVolume): Promise<void> {
    const node = annotations?.[SELECTED_NODE];
    if (!name || !node || status?.phase !== 'Released' || spec?.persistentVolumeReclaimPolicy !== 'Delete') return;
    const disk = await this.#reachableDisk(node);
    if (!disk) return;
    await disk.removeVolume(name);
    await this.#api.deletePersistentVolume({ name });
  }

  /** The real provisioner does its work in a pod on the node, so it must wait for one that is away. */
  async #reachableDisk(name: string): Promise<NodeDisk | undefined> {
    const { status } = await this.#api.readNode({ name });
    const isReady = status?.conditions?.some((one) => one.type === 'Ready' && one.status === 'True');
    const machine = this.#lab.node(name);
    return isReady && machine.running ? machine.disk : undefined;
  }
}

/** Never returns. A round that fails, as while the API server is stopped, is logged and made again. */
export async function provisionVolumes(lab: Lab): Promise<never> {
  const provisioner = new Provisioner(lab);
  for (;;) {
    await provisioner.reconcile().catch((error: unknown) => console.error(`local-path: ${messageOf(error)}`));
    await sleep(INTERVAL_MS);
  }
}
