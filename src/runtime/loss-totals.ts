// Keeps a pod's loss totals on its disk. A site that drops events is often cut off, and may reboot before it can tell.
import * as z from 'zod';
import { sumLosses, withCounters } from '../protocol/losses.ts';
import { Loss } from '../protocol/operator.ts';
import { readStored, writeStored } from '../protocol/stored.ts';
import { messageOf } from '../system/errors.ts';
import type { Pod } from './pod.ts';

/** The least time between two writes, which spares an SD card. */
const SAVE_MS = 5000;

const Stored = z.object({ version: z.literal(1), pod: z.string(), losses: z.array(Loss) });

/** Saves the totals from now on, whenever they grow. Returns those of the pod's earlier processes. */
export function keepLossTotals({ meter, directory: { podName: pod } }: Pod, file: string): Loss[] {
  const stored = readStored(file, Stored);
  const earlier = stored?.pod === pod ? stored.losses : [];
  let saved = JSON.stringify(earlier);
  setInterval(() => {
    const losses = sumLosses(earlier, withCounters(meter.losses, meter.tally));
    if (JSON.stringify(losses) === saved) return;
    try {
      writeStored(file, { version: 1, pod, losses });
      saved = JSON.stringify(losses);
    } catch (error) {
      meter.warn('cannot save the totals of what was lost', { error: messageOf(error) });
    }
  }, SAVE_MS).unref();
  return earlier;
}
