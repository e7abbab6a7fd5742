// When to put back a pin that has been taken out. Each revert restarts the pod, so a fight must not go on. Pure.
import type { PinRecord } from './affinity.ts';

/** A person who applies the same manifest a couple of times is not a fight. */
const FREE_REVERTS = 2;
const FIRST_WAIT_SECONDS = 300;
const LONGEST_WAIT_SECONDS = 6 * 3600;
/** The count starts again when this long has passed, over and above the wait. */
const RESET_AFTER_SECONDS = 3600;

function waitSeconds(reverts: number): number {
  if (reverts < FREE_REVERTS) return 0;
  return Math.min(LONGEST_WAIT_SECONDS, FIRST_WAIT_SECONDS * 2 ** (reverts - FREE_REVERTS));
}

/** A revert that comes with a new template costs no restart of its own, and is not held against anyone. */
function countedReverts(record: PinRecord, template: string, nowSeconds: number): number {
  const isOld = nowSeconds > record.writtenSeconds + waitSeconds(record.reverts) + RESET_AFTER_SECONDS;
  return isOld || record.template !== template ? 0 : record.reverts;
}

/** For a workload that has lost the pin of `record`: the time before which it gets no other, if that is still ahead. */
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
