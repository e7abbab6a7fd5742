// What each sync mode costs an HTTP source, a counter and an HTTP sink that share a disk.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { ScratchDisk } from '../../lab/disk/scratch.ts';
import { LocalPipeline } from '../../lab/pipeline/pipeline.ts';
import { portOf } from '../../lab/system/ports.ts';
import { run } from '../../lab/system/run.ts';
import { waitFor } from '../../lab/system/wait.ts';
import { tool } from '../../lab/tools/toolchain.ts';
import type { SyncMode } from '../../src/api/spec.ts';
import { significant } from '../../src/api/units.ts';
import { formatTable } from '../../src/cli/table.ts';
import { quantile, round } from '../support/statistics.ts';
import { chain } from './app.ts';
import { postEvents } from './outside.ts';
import { SLOW_SYNC } from './preloads/flags.ts';

/** The first is the baseline. */
const MODES: SyncMode[] = ['EverySecond', 'BeforeAck', 'BeforeSend'];
const LATENCY_RATE = 50;
const WEAR_RATE = 10;
const CONNECTIONS = 16;
const BATCH_EVENTS = 100;
/** The throughput's client waits while this many events are in the pipeline, so that no backlog builds up. */
const MAX_UNDER_WAY = 20_000;
const WARM_UP_SECONDS = 2;
const SECONDS_A_DAY = 86_400;
/** It brings an event's data to about 200 bytes. */
const PAD = 'x'.repeat(180);

const COUNTER = `export default ({ data }, { state }) => {
  state.set('count', (state.get('count') ?? 0) + 1);
  return { ...data, count: state.get('count') };
};`;

const Batch = z.array(z.object({ data: z.object({ seq: z.int() }) }));

interface Latency {
  medianMs: number;
  p99Ms: number;
  worstMs: number;
}

interface Speed {
  sync: SyncMode;
  /** Each sync was made 20 ms longer. */
  simulatedSdCard: boolean;
  delivery: Latency;
  acknowledgement: Latency;
  eventsPerSecond: number;
}

export interface Costs {
  speeds: Speed[];
  /** At ten events a second. */
  bytesPerDay: Record<string, number>;
}

/** A running pipeline, as its client sees it. */
interface Line {
  /** Resolves with the first event's number, once all are acknowledged. */
  send(events: number): Promise<number>;
  sent: number;
  arrived: number;
  onArrival?: (seq: number) => void;
}

/** `seconds` is the length of each measurement of speed. The one of bytes takes six times as long. */
export async function measureCosts(seconds: number): Promise<Costs> {
  const speeds: Speed[] = [];
  for (const simulatedSdCard of [false, true]) {
    for (const sync of MODES) {
      const nodeFlags = simulatedSdCard ? [SLOW_SYNC] : [];
      const speed = await withLine(sync, { nodeFlags }, async (line) => {
        await throughput(line, WARM_UP_SECONDS);
        const eventsPerSecond = await throughput(line, seconds);
        await latencies(line, LATENCY_RATE, WARM_UP_SECONDS);
        return { ...(await latencies(line, LATENCY_RATE, seconds)), eventsPerSecond };
      });
      speeds.push({ sync, simulatedSdCard, ...speed });
    }
  }
  const wear = await Promise.all(MODES.map(async (sync) => [sync, await bytesPerDay(sync, 6 * seconds)] as const));
  return { speeds, bytesPerDay: Object.fromEntries(wear) };
}

async function withLine<T>(
  sync: SyncMode,
  { disk, nodeFlags }: { disk?: ScratchDisk; nodeFlags?: string[] },
  use: (line: Line) => Promise<T>,
): Promise<T> {
  const server = createServer((request, response) => {
    json(request).then(
      (body) => {
        const events = Batch.parse(body);
        line.arrived += events.length;
        for (const { data } of events) line.onArrival?.(data.seq);
        response.writeHead(204).end();
      },
      () => response.destroy(),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const operators = [
    { name: 'in', source: { http: {} } },
    { name: 'count', function: { code: COUNTER } },
    { name: 'out', sink: { http: { url: `http://127.0.0.1:${portOf(server)}`, mode: 'Batch' as const } } },
  ];
  const pipeline = new LocalPipeline({ operators, streams: chain(operators), storage: { sync } }, await tool('node24'));
  const line: Line = {
    sent: 0,
    arrived: 0,
    async send(events) {
      const first = this.sent;
      const data = Array.from({ length: events }, () => ({ seq: this.sent++, pad: PAD }));
      if (!(await postEvents(pipeline.pod('in').url('ingest'), data))) throw new Error('the source refused an event');
      return first;
    },
  };
  try {
    const options = { on: pipeline.addNode('node', { disk }), nodeFlags };
    await pipeline.start({ in: options, count: options, out: options });
    return await use(line);
  } finally {
    await pipeline.stop();
    server.close().closeAllConnections();
  }
}

function untilEmpty(line: Line): Promise<boolean> {
  return waitFor('every event', () => line.arrived >= line.sent, { intervalSeconds: 0.005 });
}

async function throughput(line: Line, seconds: number): Promise<number> {
  const [before, startMs] = [line.arrived, performance.now()];
  const flood = async (): Promise<void> => {
    while (performance.now() - startMs < seconds * 1000) {
      await (line.sent - line.arrived < MAX_UNDER_WAY ? line.send(BATCH_EVENTS) : sleep(5));
    }
  };
  await Promise.all(Array.from({ length: CONNECTIONS }, flood));
  await untilEmpty(line);
  return significant((1000 * (line.arrived - before)) / (performance.now() - startMs));
}

/** Each event is sent on time, whether or not the last has been answered. */
async function latencies(
  line: Line,
  rate: number,
  seconds: number,
): Promise<Pick<Speed, 'delivery' | 'acknowledgement'>> {
  const sentMs = new Map<number, number>();
  const sinceSent = (seq: number): number => performance.now() - (sentMs.get(seq) ?? NaN);
  const deliveriesMs: number[] = [];
  const answers: Promise<number>[] = [];
  line.onArrival = (seq) => deliveriesMs.push(sinceSent(seq));
  for (const startMs = performance.now(); answers.length < rate * seconds;) {
    await sleep(Math.max(0, startMs + (1000 * answers.length) / rate - performance.now()));
    sentMs.set(line.sent, performance.now());
    answers.push(line.send(1).then(sinceSent));
  }
  const acknowledgementsMs = await Promise.all(answers);
  await untilEmpty(line);
  line.onArrival = undefined;
  return { delivery: latencyOf(deliveriesMs), acknowledgement: latencyOf(acknowledgementsMs) };
}

function latencyOf(samplesMs: readonly number[]): Latency {
  const at = (share: number): number => round(quantile(samplesMs, share));
  return { medianMs: at(0.5), p99Ms: at(0.99), worstMs: at(1) };
}

async function bytesPerDay(sync: SyncMode, seconds: number): Promise<number> {
  const disk = await ScratchDisk.create();
  const written = async (): Promise<number> => {
    await run(['sync', '--file-system', disk.path]);
    return disk.bytesWritten();
  };
  try {
    return await withLine(sync, { disk }, async (line) => {
      await latencies(line, WEAR_RATE, WARM_UP_SECONDS);
      const before = await written();
      await latencies(line, WEAR_RATE, seconds);
      return significant((((await written()) - before) * SECONDS_A_DAY) / seconds);
    });
  } finally {
    await disk.remove();
  }
}

export function costTables({ speeds, bytesPerDay: wear }: Costs): string[] {
  const show = ({ medianMs, p99Ms, worstMs }: Latency): string => [medianMs, p99Ms, worstMs].join(' / ');
  const speedRows = speeds.map(({ sync, simulatedSdCard, delivery, acknowledgement, eventsPerSecond }) => [
    simulatedSdCard ? '20 ms more a sync (simulated)' : "The machine's",
    `\`${sync}\``,
    show(delivery),
    show(acknowledgement),
    eventsPerSecond.toLocaleString('en-US'),
  ]);
  const wearRows = Object.entries(wear).map(([sync, bytes]) => [
    `\`${sync}\``,
    significant(bytes / 1e9),
    round(bytes / (wear.EverySecond ?? NaN)),
  ]);
  const latency = 'ms: median / p99 / worst';
  return [
    formatTable(
      ['Disk', 'Sync', `Delivery, ${latency}`, `Acknowledgement, ${latency}`, 'Events a second'],
      speedRows,
      'markdown',
    ),
    formatTable(
      ['Sync', `GB written a day at ${WEAR_RATE} events a second`, 'Times the baseline'],
      wearRows,
      'markdown',
    ),
  ];
}
