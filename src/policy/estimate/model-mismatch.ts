// Checks the model against what is measured. A search can only say that the model knows of nothing better, which is
// worth little when the model does not describe the app.
import { formatSeconds } from '../../api/units.ts';
import { valueOf } from '../../model/estimators.ts';
import type { Evaluation } from '../../model/evaluate.ts';
import { listNames, type Note } from '../messages.ts';
import type { Snapshot } from './snapshot.ts';

const REASON = 'ModelMismatch';

/** One latency is far from another when it is this many times the other, and longer by `seconds` too. */
interface Gap {
  factor: number;
  seconds: number;
}

/** For not trusting a search; and, with hysteresis, for calling the app Degraded. */
const DOUBT: Gap = { factor: 3, seconds: 0.02 };
const FAULT: Record<'begins' | 'lasts', Gap> = {
  begins: { factor: 5, seconds: 1 },
  lasts: { factor: 3, seconds: 0.5 },
};

/** How the measurements contradict the prediction for the present placement, if they do. */
export function modelMismatch({ measurements }: Snapshot, { sinks, feasible }: Evaluation): Note | undefined {
  if (!feasible) return undefined;
  const doubt = (finding: string): Note => ({
    reason: REASON,
    message: `${finding}, so the model cannot say whether another placement would be better`,
  });
  for (const { name, seconds: predicted } of sinks) {
    const measured = valueOf(measurements.get(name)?.latency?.recent);
    if (measured === undefined || !(exceeds(measured, predicted, DOUBT) || exceeds(predicted, measured, DOUBT)))
      continue;
    const shown = formatSeconds(Math.max(0, measured));
    return doubt(`the latency at "${name}" is ${shown}, where ${formatSeconds(predicted)} is predicted`);
  }
  const backedUp = [...measurements].flatMap(([name, { backlog }]) => (backlog === 'Growing' ? name : []));
  return backedUp.length > 0 ? doubt(`events back up after ${listNames(backedUp)}, which is not predicted`) : undefined;
}

/** The sinks that are far slower than predicted. `before` are those that were at the last plan. */
export function unexplainedSinks(
  { measurements }: Snapshot,
  { sinks, feasible }: Evaluation,
  before: readonly string[],
): string[] {
  const slow = sinks.filter(({ name, seconds }) => {
    const measured = valueOf(measurements.get(name)?.latency?.recent) ?? 0;
    return feasible && exceeds(measured, seconds, before.includes(name) ? FAULT.lasts : FAULT.begins);
  });
  return slow.map(({ name }) => name);
}

/** For the `Degraded` condition, so it holds no figure. */
export function unexplainedNotes(sinks: readonly string[]): Note[] {
  const message = `the latency at ${listNames(sinks)} is far above the prediction, for a cause that the model does not see; headwater explain shows the hop`;
  return sinks.length > 0 ? [{ reason: REASON, message }] : [];
}

function exceeds(seconds: number, reference: number, gap: Gap): boolean {
  return seconds > gap.factor * reference && seconds > reference + gap.seconds;
}
