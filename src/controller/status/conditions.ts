import { type Condition, MAX_MESSAGE_LENGTH } from '../../api/status.ts';
import type { Note } from '../../policy/decision.ts';
import type { Notice } from '../../kube/events.ts';
import { timestamp } from '../clock.ts';

/** The reasons and messages for each of an app's conditions, the most severe first. */
export interface Health {
  /** Faults that need a person. */
  stalled: readonly Note[];
  /** Why the latest spec is not yet running in full. */
  unready: readonly Note[];
  /** Work in progress that leaves the pipeline running. */
  reconciling: readonly Note[];
  degraded: readonly Note[];
  isSuspended?: boolean;
}

const RUNNING = { reason: 'Running', message: 'every operator is running' };
const SUSPENDED = { reason: 'Suspended', message: 'it takes no events, as spec.suspend asks; its state is kept' };

/** As kstatus reads them: Stalled and Reconciling are never both true, and Stalled is never Ready. */
export function conditionsOf(
  health: Health,
  previous: readonly Condition[],
  generation: number,
  nowSeconds: number,
): Condition[] {
  const condition = (type: Condition['type'], holds: boolean, notes: readonly Note[], otherwise: Note): Condition => {
    const status = holds ? 'True' : 'False';
    const last = previous.find((other) => other.type === type && other.status === status);
    const lastTransitionTime = last?.lastTransitionTime ?? timestamp(nowSeconds);
    return { type, status, ...(summarise(notes) ?? otherwise), observedGeneration: generation, lastTransitionTime };
  };
  const abnormal = (type: Condition['type'], notes: readonly Note[]): Condition =>
    condition(type, notes.length > 0, notes, { reason: `Not${type}`, message: '' });
  const { stalled, unready, reconciling, degraded } = health;
  const obstacles = stalled.length > 0 ? stalled : unready;
  return [
    condition('Ready', obstacles.length === 0, obstacles, health.isSuspended ? SUSPENDED : RUNNING),
    abnormal('Reconciling', stalled.length > 0 ? [] : [...unready, ...reconciling]),
    abnormal('Stalled', stalled),
    abnormal('Degraded', degraded),
  ];
}

function summarise(notes: readonly Note[]): Note | undefined {
  const [first] = notes;
  return first && { reason: first.reason, message: shorten(notes.map(({ message }) => message).join('. ')) };
}

export function shorten(message: string): string {
  return message.length <= MAX_MESSAGE_LENGTH ? message : `${message.slice(0, MAX_MESSAGE_LENGTH - 3)}...`;
}

/** The Events to record for a change of conditions. */
export function conditionNotices(before: readonly Condition[], after: readonly Condition[]): Notice[] {
  return after.flatMap(({ type, status, reason, message, observedGeneration }): Notice[] => {
    const last = before.find((other) => other.type === type);
    const isNew = last?.status !== status || last.reason !== reason;
    if (status !== 'True' || type === 'Reconciling') return [];
    if (type === 'Ready')
      return isNew ? [{ type: 'Normal', reason: reason === SUSPENDED.reason ? reason : 'Ready', message }] : [];
    const isAnotherEdit = type === 'Stalled' && last?.observedGeneration !== observedGeneration;
    return isNew || isAnotherEdit ? [{ type: 'Warning', reason, message }] : [];
  });
}
