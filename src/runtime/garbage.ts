// Events pass through the runtime's thread as buffers, which lie outside V8's heap and put little pressure on it.
// Left alone, V8 lets 64 MiB of dead ones pile up. So the runtime collects them itself, by the bytes that it moves.
//
// State leaves garbage too, when keys are replaced or a log is read. It lands in the old generation, which V8 may let
// grow to several times what is live before it collects. That is counted by the bytes of state that a thread handles.
import { getHeapSpaceStatistics, getHeapStatistics } from 'node:v8';

const MINOR_EVERY_BYTES = 4 * 1024 * 1024;
const MAJOR_AFTER_BYTES = 8 * 1024 * 1024;

const CHECK_EVERY_STATE_BYTES = 512 * 1024;
/** The share keeps a large state from being marked over and over while it loads. */
const OLD_SLACK = { bytes: 5 * 1024 * 1024, share: 0.15 };

let stateBytes = 0;
let leastOldBytes = Infinity;
let movedBytes = 0;
let leastExternalBytes = Infinity;

/** Does nothing unless Node was started with `--expose-gc`. */
export function noteTraffic(bytes: number): void {
  movedBytes += bytes;
  if (movedBytes < MINOR_EVERY_BYTES || !globalThis.gc) return;
  movedBytes = 0;
  globalThis.gc({ type: 'minor' });
  const externalBytes = getHeapStatistics().external_memory;
  leastExternalBytes = Math.min(leastExternalBytes, externalBytes);
  if (externalBytes - leastExternalBytes < MAJOR_AFTER_BYTES) return;
  globalThis.gc();
  leastExternalBytes = Infinity;
}

/** Does nothing unless Node was started with `--expose-gc`. */
export function noteStateTraffic(bytes: number): void {
  stateBytes += bytes;
  if (stateBytes < CHECK_EVERY_STATE_BYTES || !globalThis.gc) return;
  stateBytes = 0;
  const oldBytes = oldGenerationBytes();
  leastOldBytes = Math.min(leastOldBytes, oldBytes);
  if (oldBytes - leastOldBytes < Math.max(OLD_SLACK.bytes, OLD_SLACK.share * leastOldBytes)) return;
  globalThis.gc();
  leastOldBytes = oldGenerationBytes();
}

function oldGenerationBytes(): number {
  const spaces = getHeapSpaceStatistics().filter(({ space_name }) => !space_name.startsWith('new_'));
  return spaces.reduce((sum, { space_used_size }) => sum + space_used_size, 0);
}
