// The Events for what an edit gives up when it removes an operator, and for what it puts at risk.
import { mqttHazards } from '../../api/check/mqtt.ts';
import { formatProblem } from '../../api/problem.ts';
import type { StreamAppSpec } from '../../api/spec.ts';
import type { TaskPod } from '../../graph/compile.ts';
import type { Notice } from '../../kube/events.ts';
import type { OperatorReport } from '../../protocol/operator.ts';
import { stateSizeOf } from '../agents/history.ts';

const HINT = 'to rename an operator and keep that, use renamedFrom';

/** `report` is the last from its active pod, if this leader has heard one. */
export function removalNotices({ name, task: { operator } }: TaskPod, report: OperatorReport | undefined): Notice[] {
  const warning = (reason: string, message: string): Notice[] => [{ type: 'Warning', reason, message }];
  if (operator.source?.mqtt)
    return warning('SessionLeft', `"${name}" was removed, so what its broker queues for it is no longer read; ${HINT}`);
  if (!operator.function || report?.stateBytes === 0) return [];
  const state = report ? `its ${stateSizeOf(report)}` : 'any state that it had';
  return warning('StateDiscarded', `"${name}" was removed, and ${state} with it; ${HINT}`);
}

/** `kubectl apply` shows none of the warnings that `headwater validate` gives, so the gravest become Events. */
export function hazardNotices(spec: StreamAppSpec): Notice[] {
  const message = mqttHazards(spec)
    .map((problem) => `spec.${formatProblem(problem)}`)
    .join('; ');
  return message ? [{ type: 'Warning', reason: 'SpecWarning', message }] : [];
}
