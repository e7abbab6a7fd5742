import type { Parsed } from '../api/parse.ts';
import type { StreamAppSpec } from '../api/spec.ts';
import { StreamAppStatus } from '../api/status.ts';
import type { Decision } from '../policy/decision.ts';
import { type PolicyState, restore } from '../policy/state.ts';
import type { Rollout } from '../policy/observe/observation.ts';
import type { KubeClient } from '../kube/client.ts';
import type { Notice } from '../kube/events.ts';
import type { GraphRoutes } from './agents/routes.ts';
import type { Accepted } from './children/accepted.ts';
import { ChildWriter } from './children/writer.ts';
import type { AppObject } from './cluster/objects.ts';
import type { AppRef } from './cluster/view.ts';
import type { SitePair } from './observe/scope.ts';

/** A rollout that has taken this long is no longer waited on. */
export const STUCK_SECONDS = 300;

/** What the leader holds of one app. None of it is needed after a restart: what matters is in the cluster. */
export class App {
  readonly ref: AppRef;
  readonly writer: ChildWriter;
  memory: PolicyState;
  /** As last written. Its `placement` is the record of every pin. */
  status: StreamAppStatus;
  statusWrittenSeconds = 0;
  keyEnsuredSeconds = 0;
  driftNoticedSeconds = 0;
  /** The check of the latest spec, which may have failed. */
  checked?: { generation: number; result: Parsed<StreamAppSpec> };
  /** Whether the accepted spec has been looked for in the cluster. */
  isLoaded = false;
  isDeleted = false;
  /** The spec that runs. */
  accepted?: Accepted;
  routes?: GraphRoutes;
  decision?: Decision;
  /** The links between edge sites that it may use, which are probed for its sake. */
  edgePairs: readonly SitePair[] = [];
  readonly rollouts = new Map<string, Rollout>();
  /** For each operator that has been removed, since when it has been draining. */
  readonly drainingSinceSeconds = new Map<string, number>();
  /** For each operator, the last pod that was active. */
  readonly lastActivePods = new Map<string, { uid: string; epoch: number }>();
  /** Events still to be written. */
  readonly notices: Notice[] = [];
  /** Totals for the metrics: notices by reason, and pins changed. */
  readonly noticeCounts = new Map<string, number>();
  migrations = 0;

  constructor({ metadata: { namespace, name, uid }, status }: AppObject, client: KubeClient) {
    this.ref = { namespace, name, uid };
    this.writer = new ChildWriter(client);
    this.status = StreamAppStatus.safeParse(status).data ?? {};
    this.memory = restore(this.status);
  }

  get pins(): Map<string, string> {
    return new Map(Object.entries(this.status.placement ?? {}));
  }

  /** Whether a pod of it is starting or leaving, so that its routes are about to change. */
  isRolling(nowSeconds: number): boolean {
    const isRecent = ({ state, sinceSeconds }: Rollout): boolean =>
      state === 'Rolling' && nowSeconds - sinceSeconds < STUCK_SECONDS;
    return this.drainingSinceSeconds.size > 0 || [...this.rollouts.values()].some(isRecent);
  }

  noteRollout(operator: string, rollout: Rollout | undefined): void {
    if (rollout) this.rollouts.set(operator, rollout);
    else this.rollouts.delete(operator);
  }

  notify(notice: Notice): void {
    this.notices.push(notice);
    this.noticeCounts.set(notice.reason, (this.noticeCounts.get(notice.reason) ?? 0) + 1);
  }
}
