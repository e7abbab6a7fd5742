// One reconcile of one app: resolve the spec, work out the desired state, commit it, act on it, and report.
// This is the only file that changes an app's `AppState`.
import { checkSpec } from '../api/check.ts';
import { ABANDONED_LABEL } from '../api/names.ts';
import type { StreamAppStatus } from '../api/status.ts';
import type { TaskPod } from '../graph/compile.ts';
import { diffGraphs } from '../graph/diff.ts';
import { CLAIMS, PODS } from '../kube/resource.ts';
import type { Note } from '../policy/decision.ts';
import type { OperatorReport } from '../protocol/operator.ts';
import { keepOnly } from './agents/routes.ts';
import type { App } from './app.ts';
import { graphOf, loadAccepted } from './children/accepted.ts';
import { codeCopyName } from './children/code.ts';
import { ensureKey } from './children/key.ts';
import { appChildName } from './children/metadata.ts';
import { reserveNames } from './children/names.ts';
import { prune, type Wanted } from './children/prune.ts';
import { storeAccepted, type SyncContext, syncChildren } from './children/sync.ts';
import { refusalOf } from './children/writer.ts';
import { nowSeconds } from './clock.ts';
import type { AppObject } from './cluster/objects.ts';
import { type Desired, desiredState, routesOf } from './desired.ts';
import { CodeStore } from './edit/code.ts';
import { hazardNotices, kindChangeNotices, removalNotices } from './edit/notices.ts';
import { type Request, requestOf } from './edit/request.ts';
import type { KeyRing } from './keys/ring.ts';
import { keyHoldersOf, keyNotes } from './keys/usage.ts';
import { hostFactsOf, lastReportOf } from './observe/hosts.ts';
import { rolloutOf } from './observe/instance.ts';
import { instancesOf, rolloutsOf } from './observe/observe.ts';
import type { World } from './observe/world.ts';
import { type Resolution, type ResolverParts, type Running, SpecResolver } from './resolver.ts';
import { vanishedNote } from './sets/vanished.ts';
import { namedHosts } from './shape/hosts.ts';
import { type Reshaping, reshaping } from './shape/reshaping.ts';
import { type StatusInputs, withDecision, withFindings } from './status/compose.ts';
import { Reporter, type ReporterParts } from './status/reporter.ts';
import { urgencyOf } from './status/urgency.ts';
import { loadTrial } from './trial/record.ts';
import { withTrial } from './trial/status.ts';
import { isTakenBack, pendingRollback } from './trial/trial.ts';
import { advanceTrial, openTrial } from './trial/trials.ts';

export interface ReconcilerParts extends SyncContext, ResolverParts, ReporterParts {
  keyRing: () => KeyRing;
}

/** How often an app is looked at while it waits on something that no watch tells of. */
const POLL_SECONDS = 5;

export class Reconciler {
  readonly #parts: ReconcilerParts;
  readonly #resolver: SpecResolver;
  readonly #reporter: Reporter;
  readonly #code: CodeStore;

  constructor(parts: ReconcilerParts) {
    this.#parts = parts;
    this.#resolver = new SpecResolver(parts);
    this.#reporter = new Reporter(parts);
    this.#code = new CodeStore(parts.client, parts.world.view);
  }

  /** Returns the seconds after which to look at the app again, if nothing changes sooner. */
  async reconcile(app: App, { metadata: { generation, stamp }, spec }: AppObject): Promise<number | undefined> {
    const { world, settings } = this.#parts;
    if (!app.state.isLoaded) await this.#load(app);
    const vanished = vanishedNote(world.map, app, stamp?.site, nowSeconds());
    if (vanished) {
      await this.#report(app, app.state.status, { generation, stalled: [vanished], nowSeconds: nowSeconds() });
      return POLL_SECONDS;
    }
    const last = app.state.checked;
    const checked = last?.generation === generation ? last : { generation, result: checkSpec(spec) };
    app.update({ checked });

    const request = await requestOf(this.#code, app, checked);
    app.update({ candidate: request.latest });
    const { running: resolved, staged, held, stalled } = await this.#resolve(app, request);
    if (!resolved) {
      await this.#report(app, app.state.status, { generation, stalled, nowSeconds: nowSeconds() });
      return checked.result.ok ? POLL_SECONDS : undefined;
    }
    const shaped = await this.#reshape(app, { running: resolved, staged, held });
    const running = { ...resolved, accepted: shaped.accepted };
    const { decision } = running;
    const desired = desiredState(world, app, { running, staged, settings, nowSeconds: nowSeconds() });
    const decided = withDecision(app.state.status, decision, world.map);
    await this.#commit(app, decided, { running, staged, desired });
    app.update({ held, reshape: shaped.step.clock });
    app.events.add(...shaped.notices);
    const acted = await this.#act(app, desired);
    const unstored = await this.#measure(app);
    const drifted = await this.#code.drift(app, request.latest ?? desired.accepted);

    const now = nowSeconds();
    const instances = instancesOf(world, app, desired.accepted, now);
    app.update({ rollouts: rolloutsOf(app, instances, now) });
    const { trial } = app.state;
    const tried = withTrial(decided, {
      trial,
      running: desired.accepted,
      generation: checked.result.ok && isTakenBack(trial, checked.result.value) ? generation : undefined,
      staged: staged?.candidate.generation === generation ? staged : undefined,
    });
    app.events.add(...tried.records);
    const isWritten = await this.#report(app, tried.status, {
      generation,
      running: { accepted: desired.accepted, decision, instances },
      stalled: [...stalled, ...tried.stalled, ...unstored, ...acted.stalled, ...desired.stalled, ...shaped.stalled],
      unready: [...shaped.unready, ...desired.unready, ...tried.unready],
      reconciling: [...shaped.reconciling, ...acted.reconciling],
      degraded: [...acted.degraded, ...desired.degraded, ...shaped.degraded, ...drifted],
      nowSeconds: now,
    });
    if (!request.rollback && pendingRollback(trial, desired.accepted)) return 0;
    const conditions = app.state.status.conditions ?? [];
    const isQuiet = isWritten && conditions.every(({ type, status }) => (status === 'True') === (type === 'Ready'));
    return isQuiet ? decision.nextStepSeconds : Math.min(decision.nextStepSeconds, POLL_SECONDS);
  }

  /** Kubernetes collects a deleted app's children. Its pods are told, so that they drain and wait for no successor. */
  retire(app: App): void {
    const { view, ledger } = this.#parts.world;
    const { ref, state } = app;
    const deployments = view.isTerminating(ref.namespace) ? [] : view.deployments.of(ref);
    const living = deployments.filter(({ metadata }) => metadata.deletionTimestamp === undefined);
    ledger.release(ref.uid);
    this.#parts.workloads.retire(app);
    const routes = state.routes && keepOnly(state.routes, new Set(living.map(({ instance }) => instance)));
    app.update({ isLoaded: true, isDeleted: true, edgePairs: [], routes });
  }

  /** Restores the app's state from what an earlier leader stored in the cluster. */
  async #load(app: App): Promise<void> {
    const { client, world, settings } = this.#parts;
    const hasRun = world.view.configMaps.of(app.ref).length > 0;
    const accepted = hasRun ? await loadAccepted(client, app.ref) : undefined;
    const hasTrial = world.view.configMaps.cache.get({ ...app.ref, name: appChildName(app.ref, 'trial') });
    const stored = hasTrial && (await loadTrial(client, app.ref));
    // An edit that dropped `spec.rollout` may have been stored before its trial was deleted.
    const trial = stored && accepted && stored.generation >= accepted.generation ? stored : undefined;
    app.update({ isLoaded: true, accepted, trial, routes: accepted && routesOf(app.ref, accepted, settings) });
  }

  /** An edit takes effect only once its trial, and so the way back from it, has been stored. */
  async #resolve(app: App, request: Request): Promise<Resolution> {
    const resolution = await this.#resolver.resolve(app, request);
    if (!resolution.running) return resolution;
    try {
      app.update(await openTrial(this.#parts.world, app, resolution.running.accepted, nowSeconds()));
      return resolution;
    } catch (error) {
      return this.#resolver.resolve(app, { ...request, latest: undefined, refusals: refusalOf(error) });
    }
  }

  /** A layout is stored before any pod can hear of it, so that no later leader goes back on it. */
  async #reshape(app: App, inputs: Pick<Resolution, 'staged' | 'held'> & { running: Running }): Promise<Reshaping> {
    const { client, world, maxMovesInFlight } = this.#parts;
    const shaped = reshaping(world, app, { ...inputs, maxMovesInFlight, nowSeconds: nowSeconds() });
    const [before, after] = [inputs.running.accepted, shaped.accepted];
    if (after.layout === before.layout) return shaped;
    const heirs = namedHosts(app.ref, after).filter(({ role }) => role === 'Heir' && shaped.step.action === 'Begin');
    const node = heirs[0] && inputs.running.decision.pins.get(heirs[0].members[0].name);
    if (node !== undefined) world.ledger.addRollout(app.ref.uid, node);
    const conflict = await reserveNames(client, world.view, app, after);
    const stalled = conflict ? [conflict] : await storeAccepted(world, app, after).then(() => [], refusalOf);
    if (stalled.length > 0)
      return { ...shaped, step: { action: 'Rest', clock: app.state.reshape }, accepted: before, stalled, notices: [] };

    // Ids are used again, and an heir has nothing to do with an earlier host of its id.
    for (const heir of heirs) app.history.supersede(heir);
    const kept = new Set(namedHosts(app.ref, after).map(({ id }) => id));
    const replaced = shaped.step.action === 'Take' ? namedHosts(app.ref, before).filter(({ id }) => !kept.has(id)) : [];
    app.events.add(...replaced.flatMap((host) => app.history.supersede(host)));
    return shaped;
  }

  /** Advances the trial. Returns the API server's refusal to store it, if there is one. */
  async #measure(app: App): Promise<Note[]> {
    try {
      app.update(await advanceTrial(this.#parts.world, app, nowSeconds()));
      return [];
    } catch (error) {
      return refusalOf(error);
    }
  }

  /**
   * Commits a decision. Pins and progress are stored first, so that another leader can carry on from them.
   * If they cannot be, nothing has changed, and the decision is made again.
   */
  async #commit(
    app: App,
    decided: StreamAppStatus,
    { running, staged, desired }: Pick<Resolution, 'staged'> & { running: Running; desired: Desired },
  ): Promise<void> {
    const { pins, state: before } = app;
    const { decision, edgePairs, rollouts } = running;
    const { accepted, routes, suspension } = desired;
    if (urgencyOf(before.status, decided) === 'Now') app.update(await this.#reporter.write(app, decided));
    const moves = [...decision.pins].filter(([operator, node]) => (pins.get(operator) ?? node) !== node);
    const migrations = before.migrations + moves.length;
    app.update({ accepted, routes, suspension, edit: staged?.edit, edgePairs, rollouts });
    app.update({ policy: decision.state, decision, migrations });
    app.events.add(...decision.records);

    if (before.accepted?.generation === accepted.generation) return;
    app.events.add(...hazardNotices(accepted.spec));
    if (!before.accepted) return;
    const { removed, kept } = diffGraphs(graphOf(before.accepted), graphOf(accepted));
    if (this.#parts.world.view.pods.of(app.ref).some(({ hasStarted }) => hasStarted)) {
      const reportOf = ({ task }: TaskPod): OperatorReport | undefined =>
        lastReportOf(app, before.accepted, task.instance);
      app.events.add(...removed.flatMap((pod) => removalNotices(pod, reportOf(pod))));
      app.events.add(...kept.flatMap((pod) => kindChangeNotices(pod.before, pod.after, reportOf(pod.before))));
    }
    const isRemoved = ({ name }: TaskPod): boolean => removed.some((pod) => pod.name === name);
    for (const host of namedHosts(app.ref, before.accepted))
      if (host.members.some(isRemoved)) app.history.disinherit(host.name);
    // Before the edit is stored: after that, no later leader could tell what it had removed.
    await this.#reporter.announceLosses(app);
  }

  async #act(
    app: App,
    desired: Desired,
  ): Promise<Required<Pick<StatusInputs, 'stalled' | 'reconciling' | 'degraded'>>> {
    const { world, workloads } = this.#parts;
    const { accepted, pods } = desired;
    const { stalled: unadopted, degraded } = await workloads.sync(app, accepted.spec);
    const stalled = [...unadopted, ...(await this.#code.restore(app, accepted))];
    try {
      const ring = this.#parts.keyRing();
      const { key, stalled: unrotated } = await ensureKey(world.view, ring, app, nowSeconds());
      app.update({ key });
      stalled.push(...unrotated);
      const { configMaps, isUpgrading } = await syncChildren(this.#parts, app, accepted, { plans: pods, key });
      await this.#release(app, desired);
      // A Deployment that has just been written is no longer settled, and its old pod still needs its ConfigMaps.
      app.update({ rollouts: rolloutsOf(app, instancesOf(world, app, accepted, nowSeconds()), nowSeconds()) });
      for (const name of keptConfigMaps(app)) configMaps.add(name);
      const pruned = await prune(world, app, { ...wantedHosts(world, app, desired), configMaps }, nowSeconds());
      app.update({ draining: pruned.draining });
      app.events.add(...pruned.notices);
      for (const instance of pruned.stopped) app.history.forget(instance);
      const keys = keyNotes(ring, app.ref, keyHoldersOf(world.view, app.ref));
      const waitsForTurn = isUpgrading && keys.reconciling.length === 0;
      const reconciling = [
        ...[...pruned.draining.keys()].map((name) => ({
          reason: 'Draining',
          message: `"${name}" is sending its last events`,
        })),
        ...keys.reconciling,
        ...(waitsForTurn ? [{ reason: 'Upgrading', message: 'operators are taking the new runtime in turn' }] : []),
      ];
      return { stalled, reconciling, degraded: [...keys.degraded, ...degraded, ...pruned.degraded] };
    } catch (error) {
      return { stalled: [...refusalOf(error), ...stalled], reconciling: [], degraded };
    }
  }

  /** Releases claims and deletes lost pods. A lost pod leaves the API server and so the routes, which fences it. */
  async #release(app: App, { abandonedClaims, deletedClaims, lostPods, notices }: Desired): Promise<void> {
    const { client } = this.#parts;
    for (const { metadata } of abandonedClaims) await client.label(CLAIMS, metadata, { [ABANDONED_LABEL]: 'true' });
    for (const { metadata } of lostPods) await client.delete(PODS, metadata, 0);
    for (const { metadata } of deletedClaims) await client.delete(CLAIMS, metadata);
    app.events.add(...notices);
  }

  /** Returns false if some change to the status has been left for later. */
  async #report(app: App, base: StreamAppStatus, findings: StatusInputs): Promise<boolean> {
    app.events.add(...app.history.losses.takeDue(findings.nowSeconds));
    const status = withFindings(base, this.#parts.world, app, findings);
    const { written, isCurrent } = await this.#reporter.report(app, status, findings.nowSeconds);
    if (written) app.update(written);
    return isCurrent;
  }
}

/** Those of the running spec are wanted even while no node suits them. */
function wantedHosts(world: World, app: App, { accepted, pods }: Desired): Omit<Wanted, 'configMaps'> {
  const now = nowSeconds();
  const hosts = hostFactsOf(world, app, accepted, now);
  const settled = hosts.filter((facts) => rolloutOf(facts, now)?.state === 'Settled');
  return {
    pods: [...hosts.map(({ host }) => ({ name: host.name, instance: host.id })), ...pods],
    operators: [...graphOf(accepted).pods, ...pods].map(({ name }) => name),
    settled: new Set(settled.map(({ host }) => host.name)),
  };
}

/** The trial's record, and the code of each spec that runs, waits to, or may be gone back to. */
function keptConfigMaps({ ref, state: { accepted, candidate, trial } }: App): string[] {
  const digests = [accepted, candidate, trial?.basis?.good].flatMap((one) => Object.values(one?.code ?? {}));
  return [...digests.map((digest) => codeCopyName(ref, digest)), ...(trial ? [appChildName(ref, 'trial')] : [])];
}
