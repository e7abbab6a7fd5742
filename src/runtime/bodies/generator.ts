import type * as z from 'zod';
import type { GeneratorSource } from '../../api/bodies.ts';
import { monotonicMs } from '../clock.ts';
import { idSequence } from '../events/event.ts';
import type { Gate, Listener, SourceBody } from './body.ts';

type Config = z.infer<typeof GeneratorSource>;

const MAX_TICK_MS = 1000;
const MAX_TICK_BYTES = 1024 * 1024;

/** It makes up for a stall of this process, but only so far. */
const MAX_ARREARS_SECONDS = 1;

/** Makes `{seq, pad}` at a steady rate. `seq` counts from 0 and goes on through moves and restarts. */
export function generator(config: Config): SourceBody {
  return { isReady: true, type: config.type, listen: (gate) => generate(config, gate) };
}

function generate({ rate, eventBytes, subjects, count = Infinity }: Config, gate: Gate): Listener {
  const padding = 'x'.repeat(eventBytes);
  let seq = Number(gate.recall('seq') ?? 0);
  let owed = 1;
  let lastMs = monotonicMs();
  let timer: NodeJS.Timeout | undefined;
  let isClosed = false;

  // Ids follow from `seq` and this, so that what a power cut undoes is made again with the same ids.
  const run = gate.recall('run') ?? idSequence()();
  gate.remember('run', run);
  gate.whenSafe(() => {
    lastMs = monotonicMs();
    if (!isClosed) timer = setTimeout(tick, 0);
  });

  function tick(): void {
    const nowMs = monotonicMs();
    owed = Math.min(owed + (rate * (nowMs - lastMs)) / 1e3, 1 + (gate.hasRoom ? rate * MAX_ARREARS_SECONDS : 0));
    lastMs = nowMs;
    const due = gate.hasRoom
      ? Math.min(Math.floor(owed), count - seq, Math.ceil(MAX_TICK_BYTES / (eventBytes + 100)))
      : 0;
    for (const end = seq + due; seq < end; seq++, owed--) {
      const start = `{"seq":${seq},"pad":"`;
      const data = `${start}${padding.slice(start.length + 2)}"}`;
      gate.offer({ id: `${run}.${seq}`, subject: `subject-${seq % subjects}`, payload: { format: 'Json', data } });
    }
    if (due > 0) gate.remember('seq', String(seq));
    const waitMs = gate.hasRoom ? (1e3 * (1 - owed)) / rate : 10;
    if (seq < count) timer = setTimeout(tick, Math.min(Math.max(1, Math.ceil(waitMs)), MAX_TICK_MS));
  }

  return {
    close() {
      isClosed = true;
      clearTimeout(timer);
    },
  };
}
