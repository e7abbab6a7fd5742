// Exponential backoff on restoring a pin that another tool, such as a GitOps controller, keeps reverting. Each revert
// restarts the pod, so the two must not alternate without end. Pure.
import type { PinRecord } from './affinity.ts';

/** Reverts that cause no backoff, since a person may apply the same manifest a couple of times. */
const FREE_REVERTS = 2;
const FIRST_WAIT_SECONDS = 300;
const LONGEST_WAIT_SECONDS = 6 * 3600;
/** The count of reverts is reset this long after the backoff has ended. */
const RESET_AFTER_SECONDS = 3600;

function waitSeconds(reverts: number): number {
  if (reverts < FREE_REVERTS) return 0;
  return Math.min(LONGEST_WAIT_SECONDS, FIRST_WAIT_SECONDS * 2 ** (reverts - FREE_REVERTS));
}

/** The reverts that count towards the backoff. A new pod template resets them, since it restarts the pod anyway. */
function countedReverts(record: PinRecord, template: string, nowSeconds: number): number {
  const isOld = nowSeconds > record.writtenSeconds + waitSeconds(record.reverts) + RESET_AFTER_SECONDS;
  return isOld || record.template !== template ? 0 : record.reverts;
}

/** When the backoff ends for a workload whose pin was reverted. Undefined if it is not backing off. */
export function backOffEndsSeconds(record: PinRecord, template: string, nowSeconds: number): number | undefined {
  const wait = waitSeconds(countedReverts(record, template, nowSeconds));
  const endsSeconds = record.writtenSeconds + wait;
  return wait > 0 && nowSeconds < endsSeconds ? endsSeconds : undefined;
}

/** The count for the record of a pin that is about to be written. */
export function nextReverts(
  last: PinRecord | undefined,
  { template, isReverted }: { template: string; isReverted: boolean },
  nowSeconds: number,
): number {
  if (last?.template !== template) return 0;
  return countedReverts(last, template, nowSeconds) + (isReverted ? 1 : 0);
}
