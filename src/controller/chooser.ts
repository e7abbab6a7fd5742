import { checkSpec } from '../api/check.ts';
import { formatProblem } from '../api/problem.ts';
import type { Decision, Note } from '../policy/decision.ts';
import type { KubeClient } from '../kube/client.ts';
import { graphRoutes } from './agents/routes.ts';
import { type App, STUCK_SECONDS } from './app.ts';
import { type Accepted, loadAccepted } from './children/accepted.ts';
import { claimNames } from './children/names.ts';
import { nowSeconds } from './clock.ts';
import type { AppObject } from './cluster/objects.ts';
import type { Decider } from './decider.ts';
import { type Limits, observe } from './observe/observe.ts';
import type { World } from './observe/world.ts';
import type { Workloads } from './workloads/workloads.ts';

export interface ChooserParts extends Limits {
  world: World;
  client: KubeClient;
  decider: Decider;
  workloads: Workloads;
}

/** The spec that is to run, and what was decided for it. */
export interface Chosen {
  accepted: Accepted;
  decision: Decision;
}

interface Choice {
  running?: Chosen;
  /** Why the latest spec is not the one that runs, if it is not. */
  stalled: Note[];
}

/** Chooses which of an app's specs is to run, and has it decided on. It writes nothing. */
export class Chooser {
  readonly #parts: ChooserParts;

  constructor(parts: ChooserParts) {
    this.#parts = parts;
  }

  /** Tries the latest spec. If it is refused, the accepted one goes on as it was. */
  async choose(app: App, { metadata: { generation }, spec }: AppObject): Promise<Choice> {
    await this.#load(app);
    if (app.checked?.generation !== generation) app.checked = { generation, result: checkSpec(spec) };
    const { result } = app.checked;
    const latest = result.ok
      ? await this.#try(app, { generation, spec: result.value })
      : { stalled: result.problems.map((problem) => ({ reason: 'InvalidSpec', message: formatProblem(problem) })) };
    if (latest.running || !app.accepted || app.accepted.generation === generation) return latest;
    const { running } = await this.#try(app, app.accepted);
    const aside = { reason: 'EditRefused', message: `generation ${app.accepted.generation} keeps running` };
    return { running, stalled: [...latest.stalled, aside] };
  }

  async #load(app: App): Promise<void> {
    if (app.isLoaded) return;
    const { client, world } = this.#parts;
    const hasRun = world.view.configMaps.of(app.ref).length > 0;
    app.accepted = hasRun ? await loadAccepted(client, app.ref) : undefined;
    app.routes = app.accepted && graphRoutes(app.ref, app.accepted);
    app.isLoaded = true;
  }

  async #try(app: App, accepted: Accepted): Promise<Choice> {
    const { client, world, decider, workloads } = this.#parts;
    const refusals = workloads.refusals(app, accepted.spec);
    if (refusals.length > 0) return { stalled: refusals };
    const conflict = await claimNames(client, world.view, app, accepted.spec);
    if (conflict) return { stalled: [conflict] };
    const isEdit = accepted.generation !== app.accepted?.generation;
    const isRefused = ({ stalled }: Decision): boolean => isEdit && stalled !== undefined;
    const decision = await decider.decide(
      () => {
        const now = nowSeconds();
        const { observation, edgePairs } = observe(world, app, accepted.spec, this.#parts, now);
        app.edgePairs = edgePairs;
        for (const [name, { rollout }] of observation.operators) app.noteRollout(name, rollout);
        return { memory: app.memory, observation, nowSeconds: now };
      },
      (made) => {
        if (isRefused(made)) return;
        world.ledger.claim(app.ref.uid, made.claims);
        world.ledger.setRollouts(app.ref.uid, rolloutNodes(app, made));
      },
    );
    const stalled = decision.stalled ? [decision.stalled] : [];
    return isRefused(decision) ? { stalled } : { running: { accepted, decision }, stalled };
  }
}

/** The nodes on which a pod of the app is taking over from another: in a move, after an edit or in an upgrade. */
function rolloutNodes(app: App, { moving, pins }: Decision): string[] {
  const nodes = new Map(moving.map(({ operator, to }) => [operator, to]));
  for (const [operator, { state, sinceSeconds }] of app.rollouts) {
    const node = pins.get(operator);
    const isTakingOver =
      state === 'Rolling' && app.lastActivePods.has(operator) && nowSeconds() - sinceSeconds < STUCK_SECONDS;
    if (node !== undefined && isTakingOver && !nodes.has(operator)) nodes.set(operator, node);
  }
  return [...nodes.values()];
}
