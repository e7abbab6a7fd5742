// Percentile targets in the exact program, by logic-based Benders cuts. A percentile is not linear, but it never falls
// when a delay grows. So a placement that is late proves as late every placement that is nowhere quicker.
import { weightsInLatencyOf } from '../../model/flow.ts';
import { percentileSeconds } from '../../model/percentile.ts';
import type { DelayTable } from '../crowds.ts';
import type { Target } from '../space.ts';
import type { State } from '../state.ts';
import type { Option, Program } from './program.ts';

/** The solver's tolerance on a lateness. */
const TOLERANCE = 1e-6;
/** Each late placement gives one cut for each of these shares of its lateness. The lower, the more it rules out. */
const LEVELS = [1, 0.5, 0.001];

/** Cuts off a solution that misses a percentile target by more than the program knew. Returns whether it did. */
export function cutLatePercentiles(program: Program, state: State, values: ReadonlyMap<string, number>): boolean {
  let hasCut = false;
  for (const target of state.space.targets) {
    const { sink, seconds, percentile } = target;
    if (percentile === undefined) continue;
    const { operatorDelays, streamDelays, space } = state;
    const lateness = percentileSeconds(space.flow, operatorDelays, streamDelays, sink, percentile) / seconds - 1;
    if (lateness <= (values.get(`late${sink}`) ?? 0) + TOLERANCE * (1 + lateness)) continue;
    for (const level of LEVELS) cut(program, state, { ...target, percentile }, level * lateness);
    hasCut = true;
  }
  return hasCut;
}

/** Makes each delay on the sink's paths as short as it can be while the sink stays this late, and cuts off the rest. */
function cut(program: Program, state: State, target: Target & { percentile: number }, leastLateness: number): void {
  const { flow } = state.space;
  const [operators, streams] = [copyOf(state.operatorDelays), copyOf(state.streamDelays)];
  const latenessNow = (): number =>
    percentileSeconds(flow, operators, streams, target.sink, target.percentile) / target.seconds - 1;
  const weights = weightsInLatencyOf(flow, target.sink);
  const escapes: Option[] = [];
  for (const [table, options, shares] of [
    [operators, program.operatorOptions, weights.operators],
    [streams, program.streamOptions, weights.streams],
  ] as const) {
    for (const [index, choices] of options.entries()) {
      if (shares[index] === 0) continue;
      for (const option of choices.toSorted((a, b) => b.seconds - a.seconds)) {
        const [seconds, deviation] = [table.seconds[index]!, table.deviations[index]!];
        if (!isQuicker(option, table, index)) continue;
        table.deviations[index] = Math.min(deviation, option.deviationSeconds);
        table.seconds[index] =
          Math.min(seconds - deviation, option.seconds - option.deviationSeconds) + table.deviations[index];
        if (latenessNow() < leastLateness) [table.seconds[index], table.deviations[index]] = [seconds, deviation];
      }
      escapes.push(...choices.filter((option) => isQuicker(option, table, index)));
    }
  }
  program.lateUnless(target, latenessNow(), escapes);
}

/** Whether an option's constant part, or its random part, is under the table's. */
function isQuicker({ seconds, deviationSeconds }: Option, table: DelayTable, index: number): boolean {
  const deviation = table.deviations[index]!;
  const rounding = 1e-12 * seconds;
  return (
    deviationSeconds < deviation - rounding || seconds - deviationSeconds < table.seconds[index]! - deviation - rounding
  );
}

function copyOf({ seconds, deviations }: DelayTable): DelayTable {
  return { seconds: seconds.slice(), deviations: deviations.slice() };
}
