// What each sync mode costs in latency, throughput and wear, beside the last release.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ScratchDisk } from '../../../lab/disk/scratch.ts';
import { buildReleased } from '../../../lab/released-tree.ts';
import { run } from '../../../lab/system/run.ts';
import { significant } from '../../../src/api/units.ts';
import { formatTable } from '../../../src/cli/table.ts';
import { quantile, round } from '../../support/statistics.ts';
import { SLOW_SYNC } from '../preloads/flags.ts';
import { type ChainOptions, type Latencies, type Throughput, TimedChain } from './chain.ts';

/** The first is the baseline: the last release, which has no modes. */
const VARIANTS = ['released', 'EverySecond', 'BeforeAck', 'BeforeSend'] as const;
type Variant = (typeof VARIANTS)[number];

const LATENCY_RATE = 50;
const WEAR_RATE = 10;
/** Of each measurement of speed in a round, and of a warm-up. */
const TURN_SECONDS = 2;
/** After a flood, logs sync and delete their segments for a moment. That must not fall into the next latencies. */
const SETTLE_MS = 2000;
/** Long enough for the kernel's writeback, which comes every 30 s. */
const WEAR_SECONDS = 60;
const SECONDS_A_DAY = 86_400;

interface Latency {
  medianMs: number;
  p99Ms: number;
  worstMs: number;
}

/** Throughputs are the medians of the rounds, and latencies are over all rounds' events. */
interface Speed extends Throughput {
  sync: Variant;
  /** Each sync was made 20 ms longer. */
  simulatedSdCard: boolean;
  delivery: Latency;
  acknowledgement: Latency;
  /** In the slowest round. */
  leastEventsPerSecond: number;
}

interface Run {
  sync: Variant;
  chain: TimedChain;
  /** One for each round. */
  throughputs: Throughput[];
  latencies: Latencies[];
}

export interface Costs {
  speeds: Speed[];
  /** At ten events a second. */
  bytesPerDay: Record<string, number>;
}

export async function measureCosts(rounds: number): Promise<Costs> {
  const speeds = [...(await measureSpeeds(false, rounds)), ...(await measureSpeeds(true, rounds))];
  const wear = await Promise.all(VARIANTS.map(async (variant) => [variant, await bytesPerDay(variant)] as const));
  return { speeds, bytesPerDay: Object.fromEntries(wear) };
}

async function optionsOf(variant: Variant): Promise<ChainOptions> {
  return variant === 'released' ? { dist: join(await buildReleased(), 'dist') } : { sync: variant };
}

/** The variants take turns, and each round begins with another, so that the machine's noise falls on all alike. */
async function measureSpeeds(simulatedSdCard: boolean, rounds: number): Promise<Speed[]> {
  const runs = VARIANTS.map((sync): Run => ({ sync, chain: new TimedChain(), throughputs: [], latencies: [] }));
  try {
    for (const { sync, chain } of runs) {
      await chain.start({ ...(await optionsOf(sync)), nodeFlags: simulatedSdCard ? [SLOW_SYNC] : [] });
      await chain.throughput(TURN_SECONDS);
    }
    for (let index = 0; index < rounds; index++) {
      const order = [...runs.slice(index % runs.length), ...runs.slice(0, index % runs.length)];
      await sleep(SETTLE_MS);
      for (const { chain, latencies } of order) latencies.push(await chain.latencies(LATENCY_RATE, TURN_SECONDS));
      for (const { chain, throughputs } of order) throughputs.push(await chain.throughput(TURN_SECONDS));
    }
  } finally {
    await Promise.all(runs.map(({ chain }) => chain.stop()));
  }
  return runs.map((each) => ({ simulatedSdCard, ...speedOf(each) }));
}

function speedOf({ sync, throughputs, latencies }: Run): Omit<Speed, 'simulatedSdCard'> {
  const rate = (key: keyof Throughput, share: number): number =>
    significant(
      quantile(
        throughputs.map((each) => each[key]),
        share,
      ),
    );
  return {
    sync,
    delivery: latencyOf(latencies.flatMap(({ deliveriesMs }) => deliveriesMs)),
    acknowledgement: latencyOf(latencies.flatMap(({ acknowledgementsMs }) => acknowledgementsMs)),
    eventsPerSecond: rate('eventsPerSecond', 0.5),
    leastEventsPerSecond: rate('eventsPerSecond', 0),
    eventsPerCpuSecond: rate('eventsPerCpuSecond', 0.5),
  };
}

function latencyOf(samplesMs: readonly number[]): Latency {
  const at = (share: number): number => round(quantile(samplesMs, share));
  return { medianMs: at(0.5), p99Ms: at(0.99), worstMs: at(1) };
}

async function bytesPerDay(variant: Variant): Promise<number> {
  const [disk, chain] = [await ScratchDisk.create(), new TimedChain()];
  const written = async (): Promise<number> => {
    await run(['sync', '--file-system', disk.path]);
    return disk.bytesWritten();
  };
  try {
    await chain.start({ ...(await optionsOf(variant)), disk });
    await chain.latencies(WEAR_RATE, TURN_SECONDS);
    const before = await written();
    await chain.latencies(WEAR_RATE, WEAR_SECONDS);
    return significant((((await written()) - before) * SECONDS_A_DAY) / WEAR_SECONDS);
  } finally {
    await chain.stop();
    await disk.remove();
  }
}

export function costTables({ speeds, bytesPerDay: wear }: Costs): string[] {
  const label = (variant: string): string => (variant === 'released' ? 'The last release' : `\`${variant}\``);
  const show = ({ medianMs, p99Ms, worstMs }: Latency): string => [medianMs, p99Ms, worstMs].join(' / ');
  const speedRows = speeds.map((speed) => [
    speed.simulatedSdCard ? '20 ms slower' : "The machine's",
    label(speed.sync),
    show(speed.delivery),
    show(speed.acknowledgement),
    ...[speed.eventsPerSecond, speed.leastEventsPerSecond, speed.eventsPerCpuSecond].map((rate) =>
      rate.toLocaleString('en-US'),
    ),
  ]);
  const wearRows = Object.entries(wear).map(([variant, bytes]) => [
    label(variant),
    significant(bytes / 1e9),
    round(bytes / (wear.released ?? NaN)),
  ]);
  const latency = 'ms: median / p99 / worst';
  const rates = ['Events a second', 'In the slowest round', 'Events a CPU-second'];
  return [
    formatTable(
      ['Disk', 'Sync', `Delivery, ${latency}`, `Acknowledgement, ${latency}`, ...rates],
      speedRows,
      'markdown',
    ),
    formatTable(
      ['Sync', `GB written a day at ${WEAR_RATE} events a second`, 'Times the last release'],
      wearRows,
      'markdown',
    ),
  ];
}
