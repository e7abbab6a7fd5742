import { setTimeout as sleep } from 'node:timers/promises';
import type { LocalNode } from '../../../lab/pipeline/node.ts';
import type { LocalPipeline } from '../../../lab/pipeline/pipeline.ts';
import type { LocalPod } from '../../../lab/pipeline/pod.ts';
import { among, type Fault, type Target } from '../round.ts';
import type { Deployments } from './deployments.ts';
import type { Shapes } from './shapes.ts';

const MAX_OFF_MS = 500;
const MAX_CUT_MS = 2000;
const SHUTDOWN_GRACE_MS = 500;

/** More pods of one host than this make a burst slow, and no harsher. */
const MAX_PODS = 3;

export interface Plant {
  pipeline: LocalPipeline;
  deployments: Deployments;
  shapes: Shapes;
  onClaim: boolean;
  /** Gives the counter's next pod new code. */
  editCounter(): void;
}

/** The faults that promise to lose nothing. An `emptyDir` goes with its pod, so some are only struck on claims. */
export function loopbackFaults(plant: Plant): Target['faults'] {
  const { pipeline, deployments, shapes, onClaim } = plant;
  /** Deleted pods that may still hold their operator's state in an `emptyDir`. */
  const spared = new WeakSet<LocalPod>();
  /** Pods that a fault is ending. */
  const doomed = new WeakSet<LocalPod>();
  const running = (): LocalPod[] =>
    [...deployments.pods].filter((pod) => pod.isRunning && pod.on.isOn && !deployments.stopping.has(pod.on));

  const onNode = (halt: (node: LocalNode) => Promise<void>): Fault =>
    among(
      () =>
        [...new Set(running().map(({ on }) => on))].filter(
          (node) => !deployments.podsOn(node).some((pod) => spared.has(pod)),
        ),
      async (node, random) => {
        deployments.stopping.add(node);
        await halt(node);
        await sleep(random.uniform(0, MAX_OFF_MS));
        // The kubelet then starts the pods that have not been deleted meanwhile.
        for (const pod of deployments.podsOn(node)) if (pod.route.terminating) deployments.remove(pod);
        deployments.stopping.delete(node);
        node.start();
        return node.name;
      },
    );
  const onPod = (isFit: (pod: LocalPod) => boolean, strike: (pod: LocalPod) => unknown): Fault =>
    among(
      () => running().filter((pod) => !doomed.has(pod) && isFit(pod)),
      async (pod) => {
        await strike(pod);
        return pod.route.name;
      },
    );
  const kill = async (pod: LocalPod): Promise<void> => {
    doomed.add(pod);
    await pod.end('SIGKILL');
    doomed.delete(pod);
  };
  const canRollOut = (host: string): boolean =>
    deployments.podsOf(host).length < MAX_PODS && running().some(({ route }) => route.instance === host);

  const always: Target['faults'] = {
    powerCut: onNode((node) => node.cutPower()),
    reboot: onNode((node) => node.stop()),
    wanCut: among(
      () => (deployments.cutSites.size > 0 ? [] : [...new Set(running().map(({ on }) => on.site))]),
      async (site, random) => {
        const heal = pipeline.cut(site);
        deployments.cutSites.add(site);
        await sleep(random.uniform(MAX_CUT_MS / 10, MAX_CUT_MS));
        deployments.cutSites.delete(site);
        heal();
        return site;
      },
    ),
    kill: onPod((pod) => !spared.has(pod), kill),
    deletion: onPod(
      (pod) => !pod.route.terminating && deployments.isReachable(pod.on),
      (pod) => {
        if (!onClaim) spared.add(pod);
        pod.route.terminating = true;
      },
    ),
    move: among(
      () => deployments.hosts.filter(canRollOut),
      (host, random) => {
        const node = random.pick(shapes.homesOf(host).filter((each) => each !== deployments.nodeOf(host)));
        deployments.rollOut(host, node);
        return `${host} to ${node.name}`;
      },
    ),
    // Later pods have the new key, so a round has pods of several keys at once.
    rotation: among(
      () => deployments.hosts.filter(canRollOut),
      (host) => {
        pipeline.rotateKey();
        deployments.rollOut(host, deployments.nodeOf(host) ?? pipeline.local);
        return host;
      },
    ),
    // In a change of shape, the counter has two hosts.
    codeEdit: among(
      () => [deployments.hosts.filter((host) => shapes.runs(host, 'count'))].filter((hosts) => hosts.every(canRollOut)),
      (hosts) => {
        plant.editCounter();
        for (const host of hosts) deployments.rollOut(host, deployments.nodeOf(host) ?? pipeline.local);
        return hosts.join();
      },
    ),
  };
  if (!onClaim) return always;
  return {
    ...always,
    shutdown: onNode(async (node) => {
      for (const { route } of deployments.podsOn(node)) route.terminating = true;
      await Promise.race([Promise.all([...node.pods].map((pod) => pod.end('SIGTERM'))), sleep(SHUTDOWN_GRACE_MS)]);
      await node.stop();
    }),
    forcedDeletion: onPod(
      (pod) => deployments.isReachable(pod.on),
      async (pod) => {
        // As on a cluster, the replacement may start while the old process still runs on its node.
        doomed.add(pod);
        deployments.remove(pod);
        pod.on.pods.add(pod);
        await Promise.race([pod.end('SIGTERM'), sleep(SHUTDOWN_GRACE_MS)]);
        await pod.end('SIGKILL');
        pod.on.pods.delete(pod);
      },
    ),
  };
}
