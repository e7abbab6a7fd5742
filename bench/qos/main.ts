// npm run bench -- qos [--trace FILE.csv] [--seeds N] [--noise X] [--svg FILE] [--released]
import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { parseArgs } from 'node:util';
import { ROOT } from '../../scripts/paths.ts';
import { InputError } from '../../src/cli/errors.ts';
import { formatTable } from '../../src/cli/table.ts';
import { SspScheduler } from '../../src/qos/scheduler.ts';
import { run as runScheduler } from '../../src/simulator/drift/run.ts';
import { pool, type DriftScore, score } from '../../src/simulator/drift/score.ts';
import { drawWorkload, FAMILIES, PAPER_FAMILY, type DriftWorkload } from '../../src/simulator/drift/workloads.ts';
import type { Benchmark } from '../support/benchmark.ts';
import { quantile, round } from '../support/statistics.ts';
import { type Contender, CONTENDERS, runContender, tunePi } from './contenders.ts';
import { drawFigure } from './figure.ts';
import { measureMemory } from './memory.ts';
import { comparePoisson, poissonTable } from './poisson.ts';
import { readTrace, sizesFrom } from './trace.ts';

const NAMES = Object.keys(CONTENDERS).filter((name): name is Contender => name in CONTENDERS);
const TIMED_OPERATORS = 20;

type Scores = Map<Contender, DriftScore>;

interface Figures {
  inBandPercent: number;
  recoverySlots: number;
  oraclePercent: number;
  levelChangesPercent: number;
}

function compare(workloads: DriftWorkload[]): Scores {
  const tuning = tunePi(workloads);
  const scoreOf = (name: Contender): DriftScore =>
    pool(workloads.map((workload) => score(runContender(name, workload, tuning), workload.family.prefer)));
  return new Map(NAMES.map((name) => [name, scoreOf(name)]));
}

function figuresOf(name: Contender, results: Scores[]): Figures {
  const pooled = (of: Contender): DriftScore => pool(results.flatMap((scores) => scores.get(of) ?? []));
  const { slots, slotsInBand, recoverySlots, reward, levelChanges } = pooled(name);
  return {
    inBandPercent: round((100 * slotsInBand) / slots),
    recoverySlots: recoverySlots.length > 0 ? quantile(recoverySlots, 0.5) : 0,
    oraclePercent: round((100 * reward) / pooled('oracle').reward),
    levelChangesPercent: round((100 * levelChanges) / slots),
  };
}

/**
 * The 99th percentile of a decision, over a run of each family with a chain of 20 tasks. Each counts the lesser of its
 * wall time, which other processes can stretch, and its CPU time, which takes in the compiler's threads.
 */
function timeDecisions(): number {
  const milliseconds: number[] = [];
  for (const family of FAMILIES) {
    const scheduler = new SspScheduler();
    runScheduler(drawWorkload(family, 1, { tasks: TIMED_OPERATORS }), {
      decide(slot) {
        const [startMs, startCpu] = [performance.now(), process.cpuUsage()];
        const actions = scheduler.decide(slot);
        const { user, system } = process.cpuUsage(startCpu);
        milliseconds.push(Math.min(performance.now() - startMs, (user + system) / 1000));
        return actions;
      },
    });
  }
  return quantile(milliseconds, 0.99);
}

function numberFlag(name: string, text: string, isValid: (value: number) => boolean, expected: string): number {
  if (text.trim() === '' || !isValid(Number(text))) throw new InputError(`--${name} is "${text}"; give ${expected}`);
  return Number(text);
}

function tables(byFamily: Map<string, Scores>): string[] {
  const all = [...byFamily.values()];
  const overall = NAMES.map((name) => {
    const { inBandPercent, recoverySlots, oraclePercent, levelChangesPercent } = figuresOf(name, all);
    return [CONTENDERS[name], inBandPercent, recoverySlots, oraclePercent, levelChangesPercent];
  });
  const apart = NAMES.slice(1).map((name) => [
    CONTENDERS[name],
    ...all.map((scores) => figuresOf(name, [scores])).map((one) => `${one.inBandPercent} / ${one.oraclePercent}`),
  ]);
  const header = ['Scheduler', 'In band, %', 'Recovery, slots', 'Of the oracle, %', 'Slots with a level change, %'];
  return [
    formatTable(header, overall, 'markdown'),
    formatTable(['In band / of the oracle, %', ...byFamily.keys()], apart, 'markdown'),
  ];
}

export const run: Benchmark = async (args) => {
  const { values: flags } = parseArgs({
    args,
    options: {
      trace: { type: 'string' },
      column: { type: 'string' },
      decimal: { type: 'string' },
      'date-order': { type: 'string' },
      seeds: { type: 'string', default: '20' },
      noise: { type: 'string', default: '1' },
      released: { type: 'boolean', default: false },
      svg: { type: 'string', default: join(ROOT, '.cache', 'bench', 'qos.svg') },
    },
  });
  const seeds = numberFlag(
    'seeds',
    flags.seeds,
    (n) => Number.isInteger(n) && n >= 1 && n <= 200,
    'a whole number from 1 to 200',
  );
  const noise = numberFlag('noise', flags.noise, (n) => n >= 0 && n <= 20, 'a factor from 0 to 20');
  const trace = flags.trace === undefined ? undefined : await readTrace(flags.trace, flags);

  const byFamily = new Map<string, Scores>();
  for (const family of FAMILIES) {
    console.error(`simulating ${family.name}`);
    const workloads = Array.from({ length: seeds }, (_, index) =>
      drawWorkload(family, index + 1, {
        noise,
        sizes: trace && sizesFrom(trace, index, seeds),
      }),
    );
    byFamily.set(family.name, compare(workloads));
    if (family !== PAPER_FAMILY || !workloads[0]) continue;
    await mkdir(dirname(flags.svg), { recursive: true });
    await writeFile(flags.svg, drawFigure(workloads[0]));
  }
  const poisson = await comparePoisson(Math.ceil(seeds / 4), flags.released);
  const slotMs = round(timeDecisions(), 2);
  console.error('measuring the agent');
  const { residentMiB, nodeVersion } = await measureMemory();

  const all = [...byFamily.values()];
  const byName = (results: Scores[]): object =>
    Object.fromEntries(NAMES.map((name) => [name, figuresOf(name, results)]));
  const { inBandPercent, recoverySlots, oraclePercent } = figuresOf('ssp', all);
  const ofSsp = poisson.filter(({ scheduler }) => scheduler === 'ssp');
  return {
    text: [
      `Simulated: ${FAMILIES.length} workloads of ${seeds} seeds each.`,
      ...tables(byFamily),
      poissonTable(poisson),
      `A decision for ${TIMED_OPERATORS} operators: ${slotMs} ms at the 99th percentile.`,
      `The agent on Node ${nodeVersion}: ${round(residentMiB)} MiB resident at its peak.`,
      `Figure 6: ${flags.svg}`,
    ].join('\n\n'),
    figures: {
      inBandPercent,
      recoverySlots,
      oraclePercent,
      piOraclePercent: figuresOf('pi', all).oraclePercent,
      poissonOraclePercent: Math.min(...ofSsp.map((row) => row.oraclePercent)),
      steadyLevelChangesPerMinute: Math.max(...ofSsp.map((row) => row.worstChangesPerMinute)),
      slotMs,
      agentResidentMiB: round(residentMiB),
      schedulers: byName(all),
      workloads: Object.fromEntries([...byFamily].map(([family, scores]) => [family, byName([scores])])),
      poisson,
      svg: flags.svg,
    },
  };
};
