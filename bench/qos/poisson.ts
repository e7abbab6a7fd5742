// The same workloads as real pods meet them: events arrive at random, and queue.
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { buildReleased } from '../../lab/released-tree.ts';
import { formatTable } from '../../src/cli/table.ts';
import { SspScheduler } from '../../src/qos/scheduler.ts';
import type { Scheduler } from '../../src/qos/slot.ts';
import { PiController, runOracle } from '../../src/simulator/drift/baselines.ts';
import { poissonArrivals, queueing } from '../../src/simulator/drift/queue.ts';
import { run, type SlotResult } from '../../src/simulator/drift/run.ts';
import { type DriftScore, pool, score } from '../../src/simulator/drift/score.ts';
import {
  CONCEPT_SLOTS,
  drawWorkload,
  type DriftWorkload,
  FAMILIES,
  type Family,
} from '../../src/simulator/drift/workloads.ts';
import { quantile, round } from '../support/statistics.ts';
import { CONTENDERS, tunePi } from './contenders.ts';

const RATES = [10, 100, 1000];
const LABELS = { ssp: CONTENDERS.ssp, released: 'SSP of the last release', pi: CONTENDERS.pi };
type Name = keyof typeof LABELS;
type SchedulerClass = new () => Scheduler;

export interface PoissonRow {
  eventsPerSecond: number;
  scheduler: Name;
  oraclePercent: number;
  /** The `worst` figures are those of the workload on which it does worst. */
  worstOraclePercent: number;
  changesPerMinute: number;
  worstChangesPerMinute: number;
  inBandPercent: number;
  /** Each is the median, and the 90th percentile. */
  reliefSlots: number[];
  recoverySlots: number[];
}

/** One family's runs at one rate. */
interface Trial {
  oracleReward: number;
  scores: Partial<Record<Name, DriftScore>>;
}

export async function comparePoisson(seeds: number, withReleased: boolean): Promise<PoissonRow[]> {
  const Released = withReleased ? await releasedScheduler() : undefined;
  const names: Name[] = Released ? ['ssp', 'released', 'pi'] : ['ssp', 'pi'];
  return RATES.flatMap((eventsPerSecond) => {
    console.error(`simulating ${eventsPerSecond} random events a second`);
    const trials = FAMILIES.map((family) => trialOf(family, eventsPerSecond, seeds, Released));
    return names.map((scheduler) => ({ eventsPerSecond, scheduler, ...figuresOf(scheduler, trials) }));
  });
}

async function releasedScheduler(): Promise<SchedulerClass> {
  const url = pathToFileURL(join(await buildReleased(), 'src', 'qos', 'scheduler.ts'));
  return ((await import(url.href)) as { SspScheduler: SchedulerClass }).SspScheduler;
}

function trialOf(family: Family, eventsPerSecond: number, seeds: number, Released?: SchedulerClass): Trial {
  const workloads = Array.from({ length: seeds }, (_, index) =>
    drawWorkload(family, index + 1, { noise: 0, eventsPerSecond }),
  );
  const arrivals = new Map(workloads.map((workload, index) => [workload, poissonArrivals(workload, -index)]));
  const environment = (workload: DriftWorkload): ReturnType<typeof queueing> =>
    queueing(workload, arrivals.get(workload) ?? new Float64Array());
  const play = (workload: DriftWorkload, scheduler: Scheduler): SlotResult[] =>
    run(workload, scheduler, environment(workload));
  const scoreOf = (results: (workload: DriftWorkload) => SlotResult[]): DriftScore =>
    pool(workloads.map((workload) => score(results(workload), family.prefer)));
  const tuning = tunePi(workloads.slice(0, 1), play);
  return {
    oracleReward: scoreOf(oracleOfMeans).reward,
    scores: {
      ssp: scoreOf((workload) => play(workload, new SspScheduler())),
      pi: scoreOf((workload) => play(workload, new PiController(family, tuning))),
      released: Released && scoreOf((workload) => play(workload, new Released())),
    },
  };
}

/** It knows each concept's mean load, and is not charged for the queue that its knobs would have. */
function oracleOfMeans({ family, slots }: DriftWorkload): SlotResult[] {
  const concepts = runOracle({ family, slots: slots.filter((_, slot) => slot % CONCEPT_SLOTS === 0) });
  return concepts.flatMap((result) => Array.from({ length: CONCEPT_SLOTS }, () => result));
}

function figuresOf(name: Name, trials: Trial[]): Omit<PoissonRow, 'eventsPerSecond' | 'scheduler'> {
  const pooled = (some: Trial[]): DriftScore => pool(some.flatMap(({ scores }) => scores[name] ?? []));
  const oraclePercent = (some: Trial[]): number =>
    round((100 * pooled(some).reward) / some.reduce((total, { oracleReward }) => total + oracleReward, 0));
  const changes = (some: Trial[]): number => round((60 * pooled(some).steadyLevelChanges) / pooled(some).steadySlots);
  const spread = (slots: number[]): number[] => [0.5, 0.9].map((share) => round(quantile(slots, share), 0));
  const { slots, slotsInBand, reliefSlots, recoverySlots } = pooled(trials);
  return {
    oraclePercent: oraclePercent(trials),
    worstOraclePercent: Math.min(...trials.map((trial) => oraclePercent([trial]))),
    changesPerMinute: changes(trials),
    worstChangesPerMinute: Math.max(...trials.map((trial) => changes([trial]))),
    inBandPercent: round((100 * slotsInBand) / slots),
    reliefSlots: spread(reliefSlots),
    recoverySlots: spread(recoverySlots),
  };
}

export function poissonTable(rows: readonly PoissonRow[]): string {
  const header = [
    'Events a second',
    'Scheduler',
    'Of the oracle, %: all / worst',
    'Level changes a minute: all / worst',
    'In band, %',
    'Relief, slots: median / p90',
    'Recovery, slots: median / p90',
  ];
  const cells = rows.map((row) => [
    row.eventsPerSecond,
    LABELS[row.scheduler],
    `${row.oraclePercent} / ${row.worstOraclePercent}`,
    `${row.changesPerMinute} / ${row.worstChangesPerMinute}`,
    row.inBandPercent,
    row.reliefSlots.join(' / '),
    row.recoverySlots.join(' / '),
  ]);
  return formatTable(header, cells, 'markdown');
}
