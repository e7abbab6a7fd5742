import type { Note } from '../../policy/decision.ts';
import type { Rollout } from '../../policy/observe/observation.ts';
import { isFresh } from '../agents/reports.ts';
import type { Accepted } from '../children/accepted.ts';
import { activePod, isServing } from '../agents/pod-facts.ts';
import type { OperatorFacts } from '../observe/observe.ts';

/** A pod often cannot start at its first try. One that has failed for this long is taken to need a person. */
const FAILING_SECONDS = 30;

export interface Rollouts {
  accepted: Accepted;
  instances: ReadonlyMap<string, OperatorFacts>;
  rollouts: ReadonlyMap<string, Rollout>;
  /** Whether this spec has run in full already. From then on, a move leaves the app Ready. */
  hasBeenReady: boolean;
}

/** What the operators' rollouts mean for the conditions. */
export function readiness(
  { accepted, instances, rollouts, hasBeenReady }: Rollouts,
  nowSeconds: number,
): { stalled: Note[]; unready: Note[]; reconciling: Note[] } {
  const stalled: Note[] = [];
  const [down, replacing] = [new Array<string>(), new Array<string>()];
  for (const { name } of accepted.spec.operators.filter(({ external }) => !external)) {
    // A workload that cannot be adopted stalls the app with a note of its own.
    if (instances.get(name)?.adoption?.refusal) continue;
    const rollout = rollouts.get(name);
    const active = activePod(instances.get(name)?.pods ?? []);
    const isBehind =
      isFresh(active?.heard, nowSeconds) && (active?.heard?.report.generation ?? 0) < accepted.generation;
    if (rollout?.state === 'Settled' && (hasBeenReady || !isBehind)) continue;
    if (hasBeenReady && active && isServing(active, nowSeconds)) replacing.push(name);
    else if (rollout?.state === 'Failing' && nowSeconds - rollout.sinceSeconds >= FAILING_SECONDS) {
      stalled.push({
        reason: 'RolloutFailed',
        message: `"${name}" cannot start: ${rollout.message ?? 'its pod fails'}`,
      });
    } else down.push(name);
  }
  const waiting = (reason: string, verb: string, names: string[]): Note[] =>
    names.length > 0 ? [{ reason, message: `${verb} ${names.map((name) => `"${name}"`).join(', ')}` }] : [];
  return {
    stalled,
    unready: waiting('Starting', 'waiting for', down),
    reconciling: waiting('RollingOut', 'replacing the pod of', replacing),
  };
}
