// Resolves which of an app's specs is to run, and has the policy decide on it. It writes nothing to the cluster.
import type { Parsed } from '../api/parse.ts';
import { formatProblem, type Problem } from '../api/problem.ts';
import type { StreamAppSpec } from '../api/spec.ts';
import type { TaskPod } from '../graph/compile.ts';
import { diffGraphs, type GraphDiff } from '../graph/diff.ts';
import { assignInstances, renameProblems } from '../graph/rename.ts';
import { rescopeProblems } from '../graph/rescope.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Decision, Note } from '../policy/decision.ts';
import type { App } from './app.ts';
import { type Accepted, graphOf } from './children/accepted.ts';
import { reserveNames } from './children/names.ts';
import { nowSeconds } from './clock.ts';
import { advanceEdit, type EditStep, needsStaging, type StagedEdit } from './edit/staging.ts';
import { holdsData, observeEdit } from './observe/edit.ts';
import { ROLLOUT_DEADLINE_SECONDS } from './observe/instance.ts';
import { type Limits, observe, type Observed } from './observe/observe.ts';
import type { World } from './observe/world.ts';
import type { PlannerWorker, Question } from './planner.ts';
import { isUrgent } from './priority.ts';
import type { Workloads } from './workloads/workloads.ts';

export interface ResolverParts extends Limits {
  world: World;
  client: KubeClient;
  planner: PlannerWorker;
  workloads: Workloads;
}

/** The spec that is to run, and what was observed and decided for it. */
export interface Running extends Omit<Observed, 'observation'> {
  accepted: Accepted;
  decision: Decision;
}

export interface Resolution {
  /** Absent while no spec can run. */
  running?: Running;
  /** The latest spec, while it waits to replace the running one, and the pods that it adds. */
  staged?: Extract<EditStep, { action: 'Wait' }> & { pods: readonly TaskPod[] };
  /** Why the latest spec is refused, if it is. */
  stalled: Note[];
}

const invalid = (problem: Problem): Note => ({ reason: 'InvalidSpec', message: formatProblem(problem) });

export class SpecResolver {
  readonly #parts: ResolverParts;

  constructor(parts: ResolverParts) {
    this.#parts = parts;
  }

  /** Tries the latest spec. While it is refused or staged, the accepted one goes on as it was. */
  async resolve(app: App, generation: number, checked: Parsed<StreamAppSpec>): Promise<Resolution> {
    const { accepted } = app.state;
    if (accepted?.generation === generation) return this.#run(app, accepted);
    const latest = checked.ok
      ? await this.#tryEdit(app, generation, checked.value)
      : { stalled: checked.problems.map(invalid) };
    if (latest.running || !accepted) return latest;

    // Stopping or resuming an app does not wait for the rest of an edit.
    const suspend = checked.ok ? checked.value.suspend : accepted.spec.suspend;
    const { running } = await this.#run(app, { ...accepted, spec: { ...accepted.spec, suspend } });
    const stalled = latest.staged?.isStalled ? [latest.staged.note] : latest.stalled;
    const aside = { reason: 'EditRefused', message: `generation ${accepted.generation} keeps running` };
    return { running, staged: latest.staged, stalled: stalled.length > 0 ? [...stalled, aside] : [] };
  }

  async #tryEdit(app: App, generation: number, spec: StreamAppSpec): Promise<Resolution> {
    const { accepted } = app.state;
    const running = accepted && graphOf(accepted);
    const ids = assignInstances(spec, generation, running);
    const instances = Object.keys(ids).length > 0 ? ids : undefined;
    const latest = {
      generation,
      spec,
      instances,
      switching: accepted?.switching,
      legacyClients: accepted?.legacyClients,
    };
    if (!running || !holdsData(this.#parts.world, app)) return this.#run(app, latest);

    const next = graphOf(latest);
    const mayHoldState = (instance: string): boolean => app.history.lastActive(instance)?.report?.stateBytes !== 0;
    const problems = [...renameProblems(spec, running), ...rescopeProblems(spec, running, next, mayHoldState)];
    if (problems.length > 0) return { stalled: problems.map(invalid) };
    const diff = diffGraphs(running, next);
    if (!needsStaging(diff)) return this.#run(app, latest);
    const edit = await this.#stage(app, latest, diff);
    if (Array.isArray(edit)) return { stalled: edit };
    const isSuspended = spec.suspend === true;
    const facts = observeEdit(this.#parts.world, app, edit, nowSeconds());
    const step = advanceEdit(edit, { ...facts, running, diff, isSuspended });
    if (step.action === 'Switch') return this.#run(app, { ...latest, switching: step.switching ?? latest.switching });
    return { staged: { ...step, pods: isSuspended ? [] : diff.added }, stalled: [] };
  }

  /** Finds nodes for the operators that an edit adds, by a decision that is not carried out. Else gives the refusal. */
  async #stage(app: App, latest: Accepted, { added }: GraphDiff): Promise<StagedEdit | Note[]> {
    const { generation } = latest;
    const last = app.state.edit?.generation === generation ? app.state.edit : undefined;
    const isReady = (name: string): boolean => this.#parts.world.view.nodes.get({ name })?.isReady === true;
    const refusals = await this.#refusals(app, latest);
    if (refusals.length > 0) return refusals;
    if (last && [...last.pins.values()].every(isReady)) return last;
    const { decision } = await this.#decide(app, latest, () => false);
    if (decision.stalled) return [decision.stalled];
    const pins = new Map([...decision.pins].filter(([name]) => added.some((pod) => pod.name === name)));
    return { generation, sinceSeconds: nowSeconds(), ...last, pins };
  }

  async #run(app: App, accepted: Accepted): Promise<Resolution> {
    const refusals = await this.#refusals(app, accepted);
    if (refusals.length > 0) return { stalled: refusals };
    const isEdit = accepted.generation !== app.state.accepted?.generation;
    const isTaken = ({ stalled }: Decision): boolean => !isEdit || stalled === undefined;
    const running = await this.#decide(app, accepted, isTaken);
    const { decision } = running;
    return { running: isTaken(decision) ? running : undefined, stalled: decision.stalled ? [decision.stalled] : [] };
  }

  async #refusals(app: App, { spec }: Accepted): Promise<Note[]> {
    const { client, world, workloads } = this.#parts;
    const refusals = workloads.refusals(app, spec);
    const conflict = refusals.length === 0 && (await reserveNames(client, world.view, app, spec));
    return conflict ? [conflict] : refusals;
  }

  /** A decision that `isTaken` has its capacity booked before any other app's is made. */
  #decide(app: App, accepted: Accepted, isTaken: (decision: Decision) => boolean): Promise<Running> {
    const { world, planner } = this.#parts;
    const decide = async (step: (question: Question) => Promise<Decision>): Promise<Running> => {
      const now = nowSeconds();
      const { observation, ...observed } = observe(world, app, accepted, this.#parts, now);
      const decision = await step({ state: app.state.policy, observation, nowSeconds: now });
      const running = { ...observed, accepted, decision };
      if (isTaken(decision)) {
        world.ledger.claim(app.ref.uid, decision.claims);
        world.ledger.setRollouts(app.ref.uid, rolloutNodes(app, running, now));
      }
      return running;
    };
    return planner.exclusively(decide, () => isUrgent(world, app, nowSeconds()));
  }
}

/** The nodes on which a pod of the app is taking over from another: in a move, after an edit or in an upgrade. */
function rolloutNodes({ history }: App, { accepted, decision, rollouts }: Running, now: number): string[] {
  const nodes = new Map(decision.moving.map(({ operator, to }) => [operator, to]));
  for (const { name, task } of graphOf(accepted).pods) {
    const [node, rollout] = [decision.pins.get(name), rollouts.get(name)];
    const isRolling = rollout?.state === 'Rolling' && now - rollout.sinceSeconds < ROLLOUT_DEADLINE_SECONDS;
    if (node !== undefined && isRolling && history.lastActive(task.instance) && !nodes.has(name)) nodes.set(name, node);
  }
  return [...nodes.values()];
}
