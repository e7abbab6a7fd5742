import type { Parsed } from '../api/parse.ts';
import type { StreamAppSpec } from '../api/spec.ts';
import { StreamAppStatus } from '../api/status.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Decision } from '../policy/decision.ts';
import { type PolicyState, restore } from '../policy/state.ts';
import { ReportHistory } from './agents/history.ts';
import type { GraphRoutes } from './agents/routes.ts';
import type { EnsuredKey } from './children/deployment.ts';
import type { Accepted, Candidate } from './children/accepted.ts';
import { ChildWriter } from './children/writer.ts';
import type { AppObject } from './cluster/objects.ts';
import type { AppRef } from './cluster/view.ts';
import type { StagedEdit } from './edit/staging.ts';
import type { Suspension } from './edit/suspend.ts';
import { ROLLOUT_DEADLINE_SECONDS, type TrackedRollout } from './observe/instance.ts';
import type { SitePair } from './observe/scope.ts';
import type { HeldEdit, ReshapeClock } from './shape/state.ts';
import { EventQueue } from './status/event-queue.ts';
import type { RecentWindow } from './trial/figures.ts';
import type { Measurement } from './trial/measure.ts';
import type { Trial } from './trial/trial.ts';

/** What one reconcile leaves for the next. None of it is needed after a restart: what matters is in the cluster. */
export interface AppState {
  /** Whether the accepted spec has been looked for in the cluster. */
  readonly isLoaded: boolean;
  readonly isDeleted: boolean;
  /** The check of the latest spec, which may have failed. */
  readonly checked?: { generation: number; result: Parsed<StreamAppSpec> };
  /** The spec that runs. */
  readonly accepted?: Accepted;
  /** The edit that waits to replace it. */
  readonly edit?: StagedEdit;
  /** The edit that waits for a reshape, before it can be staged. */
  readonly held?: HeldEdit;
  readonly reshape: ReshapeClock;
  /** The latest spec and its code, until it runs. */
  readonly candidate?: Candidate;
  /** The latest edit's trial, and what this leader has measured of it. */
  readonly trial?: Trial;
  readonly measurement?: Measurement;
  /** By instance, the recent figures that the next edit will be compared with. */
  readonly windows: ReadonlyMap<string, RecentWindow>;
  readonly suspension?: Suspension;
  readonly routes?: GraphRoutes;
  readonly policy: PolicyState;
  readonly decision?: Decision;
  /** As last written. Its `placement` is the record of every pin. */
  readonly status: StreamAppStatus;
  readonly statusWrittenSeconds: number;
  readonly key?: EnsuredKey;
  /** The links between edge sites that it may use, which are probed for its sake. */
  readonly edgePairs: readonly SitePair[];
  readonly rollouts: ReadonlyMap<string, TrackedRollout>;
  /** For each host that has been removed, since when it has been draining. */
  readonly draining: ReadonlyMap<string, number>;
  /** How many pins have been changed, for the metrics. */
  readonly migrations: number;
}

/** What the leader holds of one app. */
export class App {
  readonly ref: AppRef;
  readonly writer: ChildWriter;
  readonly events = new EventQueue();
  readonly history: ReportHistory;
  #state: AppState;

  constructor({ metadata: { namespace, name, uid }, status: stored }: AppObject, client: KubeClient) {
    const status = StreamAppStatus.safeParse(stored).data ?? {};
    this.ref = { namespace, name, uid };
    this.writer = new ChildWriter(client);
    this.history = new ReportHistory(status);
    this.#state = {
      isLoaded: false,
      isDeleted: false,
      policy: restore(status),
      status,
      statusWrittenSeconds: 0,
      reshape: {},
      edgePairs: [],
      rollouts: new Map(),
      windows: new Map(),
      draining: new Map(),
      migrations: 0,
    };
  }

  get state(): AppState {
    return this.#state;
  }

  /** For the `Reconciler` alone. Every other part returns what it has found. */
  update(changes: Partial<AppState>): void {
    this.#state = { ...this.#state, ...changes };
  }

  get pins(): Map<string, string> {
    return new Map(Object.entries(this.#state.status.placement ?? {}));
  }

  /** Whether its routes are about to change, so that its agents should report often. */
  isRolling(nowSeconds: number): boolean {
    const { rollouts, draining, edit, suspension, accepted, reshape } = this.#state;
    const rolling = [...rollouts.values()].filter(({ state }) => state === 'Rolling');
    const startTimes = [
      ...rolling.map(({ sinceSeconds }) => sinceSeconds),
      edit?.sinceSeconds,
      edit?.pausedSeconds,
      reshape.sinceSeconds,
    ];
    return (
      draining.size > 0 ||
      accepted?.switching !== undefined ||
      suspension?.isDrained === false ||
      startTimes.some((seconds) => seconds !== undefined && nowSeconds - seconds < ROLLOUT_DEADLINE_SECONDS)
    );
  }
}
