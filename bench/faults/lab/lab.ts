// A round on the lab: the real controller, kubelets and claims.
import { cpSync, existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { V1Pod } from '@kubernetes/client-node';
import type { Lab } from '../../../lab/lab.ts';
import { Workspace } from '../../../lab/workspace.ts';
import { APP_LABEL, OPERATOR_LABEL } from '../../../src/api/names.ts';
import { postEvents, Receiver } from '../outside.ts';
import { playRound, type RoundResult, type Target } from '../round.ts';
import { keepLogsIn, type Setup } from '../setup.ts';
import { LabFaults } from './faults.ts';
import { APP, CLIENT_SITE, Graph, REQUIRED } from './graph.ts';

const PACE = { eventsPerSecond: 50, burstSeconds: 6, recoverySeconds: 180, pollSeconds: 1 };

export async function labRound(lab: Lab, setup: Setup): Promise<RoundResult> {
  const space = await Workspace.create(lab, 'bench');
  try {
    const receiver = new Receiver();
    const graph = new Graph(setup.sync, await space.serve('cloud', receiver.server));
    await space.apply(graph.manifest);
    await space.untilAppReady(APP);
    const url = await space.url(CLIENT_SITE, `${APP}-in`);
    const striker = new LabFaults(space, graph);
    const crashed = new Set<string>();
    const target: Target = {
      faults: striker.faults,
      send: (data) => postEvents(url, [data]),
      receiver,
      required: REQUIRED,
      expectSettled: async () => {
        const pods = await space.pods(`${APP_LABEL}=${APP}`);
        for (const id of pods.flatMap(crashedContainers)) crashed.add(id);
        await space.untilAppReady(APP, 0);
        expectPlaced(pods, graph);
        striker.endBurst();
      },
      crashes: () => crashed.size,
    };
    const result = await playRound(target, PACE, setup.faults, setup.seed);
    const folder = keepLogsIn(setup, result);
    if (folder !== undefined) await keepLogs(space, folder);
    return result;
  } finally {
    await lab.restore();
    await space.remove();
  }
}

/** The runtime exits with 1 when it fails. A kill or a lost node gives another code. */
function crashedContainers({ status }: V1Pod): string[] {
  const ends = status?.containerStatuses?.flatMap(({ state, lastState }) => [state?.terminated, lastState?.terminated]);
  return ends?.flatMap((end) => (end?.exitCode === 1 ? (end.containerID ?? []) : [])) ?? [];
}

/** Each operator has one pod, which is ready and where it is wanted. */
function expectPlaced(pods: readonly V1Pod[], graph: Graph): void {
  const found = pods
    .filter(({ status }) => status?.phase !== 'Failed' && status?.phase !== 'Succeeded')
    .map(({ metadata, spec, status }) => {
      const isReady = !metadata?.deletionTimestamp && status?.containerStatuses?.every(({ ready }) => ready);
      return `${metadata?.labels?.[OPERATOR_LABEL] ?? ''} on ${spec?.nodeName ?? ''}${isReady ? '' : ' (not ready)'}`;
    });
  const wanted = graph.operators.map((name) => `${name} on ${graph.nodes.get(name) ?? ''}`);
  if (found.sort().join() !== wanted.sort().join()) throw new Error(`its pods are ${found.join(', ')}`);
}

async function keepLogs(space: Workspace, folder: string): Promise<void> {
  const objects = await space.kubectl('get', 'streamapps,deployments,pods,pvc,configmaps', '--output=yaml');
  writeFileSync(join(folder, 'objects.yaml'), objects);
  writeFileSync(join(folder, 'events.txt'), await space.kubectl('events'));
  for (const { name, home } of space.lab.machines) {
    if (existsSync(join(home, 'log'))) cpSync(join(home, 'log'), join(folder, name), { recursive: true });
  }
}
