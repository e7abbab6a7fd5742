// `spec.suspend`: pause the sources, let what is under way finish, then stop each pod whose log is on a claim.
import { OPERATOR_LABEL } from '../../api/names.ts';
import type { PhysicalGraph, TaskPod } from '../../graph/compile.ts';
import { drainStep } from '../../graph/drain.ts';
import type { Note } from '../../policy/decision.ts';
import { hasStarted, isDrained, obstacleToDrain, type PodsNow } from './pause.ts';

/** How long events under way are given. What is left stays in the spools, so it need not be long. */
const FINISH_SECONDS = 30;

export interface Suspension {
  readonly sinceSeconds: number;
  readonly isDrained: boolean;
}

export interface SuspendFacts extends PodsNow {
  graph: PhysicalGraph;
  generation: number;
  hasStorageClass: boolean;
  /** The operators that are being moved. */
  moving: ReadonlySet<string>;
  /** The instances whose Deployments are at no replicas already. */
  scaledDown: ReadonlySet<string | undefined>;
}

export interface SuspendStep {
  suspension: Suspension;
  /** Both are lists of instance ids. */
  paused: ReadonlySet<string>;
  stopped: ReadonlySet<string>;
  stalled: Note[];
  unready: Note[];
}

export function sourcesOf({ pods }: PhysicalGraph): string[] {
  return pods.filter(({ task }) => task.operator.source).map(({ task }) => task.instance);
}

export function advanceSuspension(last: Suspension | undefined, facts: SuspendFacts): SuspendStep {
  const { graph, generation, scaledDown, nowSeconds } = facts;
  const instances = graph.pods.map(({ task }) => task.instance);
  const sinceSeconds = last?.sinceSeconds ?? nowSeconds;
  const drain = drainStep(graph, new Set(instances), (route) => isDrained(facts, route, generation));
  const canFinish = drain.pending.some(
    (route) => drain.paused.has(route.from.instance) && obstacleToDrain(facts, route) === undefined,
  );
  const isOver = last?.isDrained === true || scaledDown.size > 0 || nowSeconds - sinceSeconds >= FINISH_SECONDS;
  const suspension = { sinceSeconds, isDrained: isOver || !canFinish };
  const paused = new Set([...sourcesOf(graph), ...(suspension.isDrained ? [] : drain.paused)]);
  const stoppable = graph.pods.filter((pod) => suspension.isDrained && mayStop(pod, facts));
  const step = { suspension, paused, stopped: new Set(stoppable.map(({ task }) => task.instance)) };

  if (!facts.hasStorageClass && graph.pods.some((pod) => !mayStop(pod, facts))) {
    const message =
      'spec.suspend: the sources are paused, but the pods keep running, since their state would go with them; set storage.className';
    return { ...step, stalled: [{ reason: 'SuspendNeedsStorage', message }], unready: [] };
  }
  const left = graph.pods.filter(({ task }) => facts.pods.has(task.instance)).map(({ name }) => `"${name}"`);
  const unready = left.length > 0 ? [{ reason: 'Suspending', message: `waiting for ${left.join(', ')} to stop` }] : [];
  return { ...step, stalled: [], unready };
}

/** A pod may stop if its log is on a claim, and no hand-over to another claim, or to a new name, is under way. */
function mayStop({ name, task: { instance } }: TaskPod, facts: SuspendFacts): boolean {
  if (facts.scaledDown.has(instance)) return true;
  if (!hasStarted(facts, instance)) return true;
  const pods = facts.pods.get(instance) ?? [];
  if (pods.some(({ pod }) => pod.metadata.labels[OPERATOR_LABEL] !== name)) return false;
  const claims = new Set(pods.map(({ pod }) => pod.claim));
  return facts.hasStorageClass && claims.size === 1 && !claims.has(undefined) && !facts.moving.has(name);
}
