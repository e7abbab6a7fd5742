// Backdates a subtask's timers and expiring values by the time that its node was off. See log/operator-clock.ts.
import { shiftDeadline } from './functions/deadlines.ts';
import { stateParts } from './log/checkpoint.ts';
import type { Log } from './log/log.ts';
import type { TaskStore } from './log/task-store.ts';

/** Whether some of its deadlines have yet to be backdated by time off that has been counted. */
export function owesTimeOff(log: Log, { state }: TaskStore): boolean {
  return state.predating.hasAnyBelow(log.time.offMs);
}

/** The body must be stopped. Each record says how far its keys are backdated, so a kill part of the way repeats nothing. */
export function backdateState(log: Log, { state, tag }: TaskStore): void {
  const { offMs, openOutage } = log.time;
  for (const [backdatedMs, keys] of state.predating.groups()) {
    if (backdatedMs >= offMs) continue;
    const changes = state.entriesOf([...keys]).map((change) => shiftDeadline(change, backdatedMs - offMs));
    for (const part of stateParts(changes))
      log.append({ timeMs: log.nowMs(), task: tag, changes: part, backdatedMs: openOutage ? offMs : undefined });
  }
}
