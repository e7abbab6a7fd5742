import { OPERATOR_LABEL } from '../api/names.ts';
import type { StreamAppStatus } from '../api/status.ts';
import type { Decision } from '../policy/decision.ts';
import { PODS } from '../kube/resource.ts';
import { graphRoutes } from './agents/routes.ts';
import type { App } from './app.ts';
import { prune } from './children/prune.ts';
import { type SyncContext, syncChildren } from './children/sync.ts';
import { ChildRefused } from './children/writer.ts';
import { Chooser, type ChooserParts, type Chosen } from './chooser.ts';
import { nowSeconds } from './clock.ts';
import type { AppObject } from './cluster/objects.ts';
import { instancesOf, presentRollout } from './observe/observe.ts';
import { type Findings, withDecision } from './status/compose.ts';
import { Reporter, type ReporterParts } from './status/reporter.ts';
import { urgencyOf } from './status/urgency.ts';

export interface ReconcilerParts extends SyncContext, ChooserParts, ReporterParts {}

type Outcome = Pick<Findings, 'stalled' | 'reconciling' | 'degraded'>;

/** How often an app is looked at while it waits on something that no watch tells of. */
const POLL_SECONDS = 5;

/** Brings one app's children and status in line with its spec. */
export class Reconciler {
  readonly #parts: ReconcilerParts;
  readonly #chooser: Chooser;
  readonly #reporter: Reporter;

  constructor(parts: ReconcilerParts) {
    this.#parts = parts;
    this.#chooser = new Chooser(parts);
    this.#reporter = new Reporter(parts);
  }

  /** Returns the seconds after which to look at the app again, if nothing changes sooner. */
  async reconcile(app: App, object: AppObject): Promise<number | undefined> {
    const { world } = this.#parts;
    const { generation } = object.metadata;
    const { running, stalled } = await this.#chooser.choose(app, object);
    if (!running) {
      await this.#reporter.report(app, app.status, { generation, stalled, reconciling: [], nowSeconds: nowSeconds() });
      return app.checked?.result.ok ? POLL_SECONDS : undefined;
    }

    const { accepted, decision } = running;
    const decided = withDecision(app.status, decision, world.map);
    const findings = (more: Outcome): Findings => {
      const now = nowSeconds();
      const instances = instancesOf(world, app, accepted.spec, now);
      for (const [name, facts] of instances) app.noteRollout(name, presentRollout(app, name, facts, now));
      return { generation, running: { accepted, decision, instances }, nowSeconds: now, ...more };
    };
    // Pins and progress are stored before they are acted on, so that another leader can carry on from them.
    await this.#commit(app, decided, running);
    const outcome = await this.#act(app, running);
    const isWritten = await this.#reporter.report(
      app,
      decided,
      findings({ ...outcome, stalled: [...stalled, ...outcome.stalled] }),
    );

    const isQuiet =
      isWritten &&
      (app.status.conditions ?? []).every(({ type, status }) => (status === 'True') === (type === 'Ready'));
    return isQuiet ? decision.nextStepSeconds : Math.min(decision.nextStepSeconds, POLL_SECONDS);
  }

  /** Makes a decision the app's own. If its record cannot be stored, nothing has changed, and it is made again. */
  async #commit(app: App, decided: StreamAppStatus, { accepted, decision }: Chosen): Promise<void> {
    const before = app.pins;
    if (urgencyOf(app.status, decided) === 'Now') await this.#reporter.write(app, decided);
    app.memory = decision.state;
    app.decision = decision;
    if (app.accepted?.generation !== accepted.generation) app.routes = graphRoutes(app.ref, accepted);
    app.accepted = accepted;
    for (const [operator, node] of decision.pins) if ((before.get(operator) ?? node) !== node) app.migrations++;
    for (const { type, reason, message } of decision.records) app.notify({ type, reason, message });
  }

  async #act(app: App, { accepted, decision }: Chosen): Promise<Outcome> {
    const { world, workloads } = this.#parts;
    const { stalled, degraded } = await workloads.sync(app, accepted.spec);
    try {
      const { configMaps, isUpgrading } = await syncChildren(this.#parts, app, accepted, nowSeconds());
      await this.#giveUp(app, decision);
      const draining = await prune(world, app, { spec: accepted.spec, configMaps }, nowSeconds());
      const reconciling = draining.map((name) => ({
        reason: 'Draining',
        message: `"${name}" is sending its last events`,
      }));
      if (isUpgrading)
        reconciling.push({ reason: 'Upgrading', message: 'operators are taking the new runtime in turn' });
      return { stalled, reconciling, degraded };
    } catch (error) {
      if (!(error instanceof ChildRefused)) throw error;
      return { stalled: [{ reason: 'ChildRefused', message: error.message }, ...stalled], reconciling: [], degraded };
    }
  }

  /** Removes a dead node's pods from the API server, and so from the routes. Their kubelet ends them if it returns. */
  async #giveUp(app: App, { lost }: Decision): Promise<void> {
    const { client, world } = this.#parts;
    for (const { metadata, node } of world.view.pods.of(app.ref)) {
      const isLost = lost.some((one) => one.node === node && one.operator === metadata.labels[OPERATOR_LABEL]);
      if (isLost) await client.delete(PODS, metadata, 0);
    }
  }
}
