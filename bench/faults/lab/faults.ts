import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Pod } from '@kubernetes/client-node';
import type { Machine } from '../../../lab/node/machine.ts';
import { CommandError } from '../../../lab/system/run.ts';
import type { Workspace } from '../../../lab/workspace.ts';
import { APP_LABEL } from '../../../src/api/names.ts';
import type { Random } from '../../../src/model/random.ts';
import { among, type Fault, type Target } from '../round.ts';
import { APP, type Graph, HOMES } from './graph.ts';

const OFF_SECONDS = [1, 20] as const;

/** The longer ones outlast the 40 s after which Kubernetes calls a node NotReady. */
const CUT_SECONDS = [2, 60] as const;

/** Strikes an app on the lab, as its plant and its user would. */
export class LabFaults {
  readonly #space: Workspace;
  readonly #graph: Graph;
  /** Nodes that went down in this burst. The API server may still say that their pods run. */
  readonly #halted = new Set<string>();
  #isCut = false;
  #applying: Promise<unknown> = Promise.resolve();

  constructor(space: Workspace, graph: Graph) {
    this.#space = space;
    this.#graph = graph;
  }

  get faults(): Target['faults'] {
    const graph = this.#graph;
    const remove = (pod: V1Pod, ...flags: string[]): Promise<unknown> =>
      this.#space.kubectl('delete', 'pod', pod.metadata?.name ?? '', '--wait=false', ...flags);
    return {
      powerCut: this.#onNode((machine) => machine.cutPower()),
      reboot: this.#onNode((machine) => machine.stop()),
      shutdown: this.#onNode((machine) => machine.shutDown()),
      wanCut: (random) => this.#cutWan(random),
      kill: this.#onPod((pod) => this.#space.kill(pod)),
      deletion: this.#onPod((pod) => remove(pod)),
      forcedDeletion: this.#onPod((pod) => remove(pod, '--force', '--grace-period=0')),
      move: this.#edit((random) => {
        const [operator, homes] = random.pick([...HOMES]);
        const node = random.pick(homes.filter((each) => each !== graph.nodes.get(operator)));
        graph.nodes.set(operator, node);
        return `${operator} to ${node}`;
      }),
      codeEdit: this.#edit(() => `revision ${++graph.revision}`),
      insertOrRemove: this.#edit((random) => {
        const { functions } = graph;
        graph.functions = functions.includes('extra')
          ? functions.filter((name) => name !== 'extra')
          : functions.toSpliced(random.below(functions.length + 1), 0, 'extra');
        return graph.functions.join();
      }),
      reorder: this.#edit(() => (graph.functions = graph.functions.toReversed()).join()),
    };
  }

  /** Once the app has settled, its pods' statuses can be believed again. */
  endBurst(): void {
    this.#halted.clear();
  }

  async #runningPods(): Promise<V1Pod[]> {
    const pods = await this.#space.pods(`${APP_LABEL}=${APP}`);
    return pods.filter(
      ({ spec, status }) =>
        !this.#halted.has(spec?.nodeName ?? '') && status?.containerStatuses?.some(({ state }) => state?.running),
    );
  }

  async #busyMachines(): Promise<Machine[]> {
    const names = new Set((await this.#runningPods()).map(({ spec }) => spec?.nodeName));
    return this.#space.lab.machines.filter(({ name }) => names.has(name));
  }

  #onNode(halt: (machine: Machine) => Promise<void>): Fault {
    return among(
      () => this.#busyMachines(),
      async (machine, random) => {
        if (this.#halted.has(machine.name)) return undefined;
        this.#halted.add(machine.name);
        await halt(machine);
        await sleep(1000 * random.logUniform(...OFF_SECONDS));
        await machine.start();
        return machine.name;
      },
    );
  }

  #onPod(strike: (pod: V1Pod) => Promise<unknown>): Fault {
    return among(
      async () => (await this.#runningPods()).filter(({ metadata }) => !metadata?.deletionTimestamp),
      async (pod) => {
        try {
          await strike(pod);
          return pod.metadata?.name;
        } catch (error) {
          // Another fault has ended the pod or its node first.
          if (error instanceof CommandError) return undefined;
          throw error;
        }
      },
    );
  }

  async #cutWan(random: Random): Promise<string | undefined> {
    const machines = await this.#busyMachines();
    if (this.#isCut || machines.length === 0) return undefined;
    const { site } = random.pick(machines).node;
    const links = this.#space.lab.links(site.name);
    const seconds = Math.round(random.logUniform(...CUT_SECONDS));
    this.#isCut = true;
    await Promise.all(links.map((link) => link.cut()));
    await sleep(1000 * seconds);
    await Promise.all(links.map((link) => link.heal()));
    this.#isCut = false;
    return `${site.name} for ${seconds} s`;
  }

  /** Edits are applied in turn, and none waits for the last one's rollout. */
  #edit(change: (random: Random) => string): Fault {
    return (random) => {
      const applied = this.#applying.then(async () => {
        if ((await this.#runningPods()).length === 0) return undefined;
        const description = change(random);
        await this.#space.apply(this.#graph.manifest);
        return description;
      });
      this.#applying = applied;
      return applied;
    };
  }
}
