// npm run bench -- runtime [--seconds N] [--rounds N] [--moves N] [--sync MODE] [--only PART,...]
import { parseArgs } from 'node:util';
import { run as runCommand } from '../../lab/system/run.ts';
import { tool } from '../../lab/tools/toolchain.ts';
import { bundle } from '../../scripts/bundle.ts';
import { DEFAULT_SYNC, SyncMode } from '../../src/api/spec.ts';
import { significant } from '../../src/api/units.ts';
import { InputError } from '../../src/cli/errors.ts';
import { formatTable } from '../../src/cli/table.ts';
import { type Benchmark, countFlag } from '../support/benchmark.ts';
import { quantile } from '../support/statistics.ts';
import { pairedRounds, medianRound, type Round, type Sides } from './paired-rounds.ts';
import { bareHop, functionHop } from './hop.ts';
import type { Settings, Usage } from './measure.ts';
import { measureMoves } from './moves.ts';
import { headwaterJob, medianLatencyMs, nodeRedJob } from './mqtt.ts';
import { installNodeRed } from './node-red.ts';

const STEADY_RATE = 5000;
const EXTRA_HOPS = 4;
const MAX_COUNT = 9999;

const TARGETS = new Map([
  ['hopRatio', 'at least 0.5'],
  ['nodeRedRatio', 'at least 1'],
  ['hopP50Ms', 'at most 1'],
  ['residentMiB', 'at most 100'],
  ['movePauseMs', 'at most 1,000'],
  ['lost', '0'],
  ['repeated', '0'],
]);

interface Findings {
  figures: Record<string, number>;
  usages?: [string, Usage][];
}

interface Counts {
  rounds: number;
  moves: number;
}

const PARTS = new Map<string, (settings: Settings, counts: Counts) => Promise<Findings>>([
  ['hop', hop],
  ['mqtt', mqtt],
  ['steady', steady],
  ['latency', latency],
  ['moves', moves],
]);

function findingsOf(key: string, rounds: readonly Round[], names: Record<keyof Sides, string>): Findings {
  const { ratio, ours, theirs } = medianRound(rounds);
  const ratios = rounds.map((round) => round.ratio);
  const range = { [`${key}Least`]: Math.min(...ratios), [`${key}Most`]: Math.max(...ratios) };
  return {
    figures: { [key]: ratio, ...(rounds.length > 1 && range) },
    usages: [
      [names.ours, ours],
      [names.theirs, theirs],
    ],
  };
}

async function hop(settings: Settings, counts: Counts): Promise<Findings> {
  const rounds = await pairedRounds(counts.rounds, {
    ours: () => functionHop(settings),
    theirs: () => bareHop(settings),
  });
  return findingsOf('hopRatio', rounds, { ours: 'Function hop, full speed', theirs: 'Bare HTTP/2 hop, full speed' });
}

function jobs(settings: Settings, rate: number): Sides {
  return { ours: () => headwaterJob(settings, rate), theirs: () => nodeRedJob(settings, rate) };
}

function jobNames(version: string, pace: string): Record<keyof Sides, string> {
  return { ours: `MQTT job, three operators, ${pace}`, theirs: `MQTT job, Node-RED ${version}, ${pace}` };
}

async function mqtt(settings: Settings, counts: Counts): Promise<Findings> {
  const names = jobNames(await installNodeRed(), 'full speed');
  return findingsOf('nodeRedRatio', await pairedRounds(counts.rounds, jobs(settings, Infinity)), names);
}

async function steady(settings: Settings): Promise<Findings> {
  const names = jobNames(await installNodeRed(), 'steady');
  const rounds = await pairedRounds(1, jobs({ ...settings, seconds: 2 * settings.seconds }, STEADY_RATE));
  const { figures, usages } = findingsOf('steadyNodeRedRatio', rounds, names);
  return { figures: { residentMiB: medianRound(rounds).ours.residentMiB, ...figures }, usages };
}

async function latency(settings: Settings): Promise<Findings> {
  const [short, long] = [await medianLatencyMs(settings, 1), await medianLatencyMs(settings, 1 + EXTRA_HOPS)];
  return { figures: { hopP50Ms: (long - short) / EXTRA_HOPS, jobP50Ms: short } };
}

async function moves(settings: Settings, { moves: count }: Counts): Promise<Findings> {
  const { pausesMs, events, lost, repeated, miscounted } = await measureMoves(settings, count);
  const pauses = { movePauseMs: Math.max(...pausesMs), medianMovePauseMs: quantile(pausesMs, 0.5) };
  return { figures: { ...pauses, moves: count, eventsDuringMoves: events, lost, repeated, miscounted } };
}

const show = (value: number): string => (Number.isInteger(value) ? value : significant(value)).toLocaleString('en-US');

export const run: Benchmark = async (args) => {
  const options = {
    seconds: { type: 'string', default: '10' },
    rounds: { type: 'string', default: '5' },
    moves: { type: 'string', default: '50' },
    sync: { type: 'string', default: DEFAULT_SYNC },
    only: { type: 'string', default: [...PARTS.keys()].join() },
  } as const;
  const { values } = parseArgs({ args, options });
  const seconds = countFlag('seconds', values.seconds, 1, MAX_COUNT);
  const counts = {
    rounds: countFlag('rounds', values.rounds, 1, MAX_COUNT),
    moves: countFlag('moves', values.moves, 1, MAX_COUNT),
  };
  const chosen = values.only.split(',');
  if (chosen.some((name) => !PARTS.has(name))) throw new InputError(`--only takes some of ${options.only.default}`);
  const sync = SyncMode.safeParse(values.sync).data;
  if (!sync) throw new InputError(`--sync takes one of ${SyncMode.options.join()}`);
  if (process.platform !== 'linux') throw new InputError('this benchmark reads /proc, so it needs Linux');
  await bundle();
  const settings = { node: await tool('node24'), seconds, sync };
  const figures: Findings['figures'] = {};
  const usages: [string, Usage][] = [];
  for (const [name, measure] of PARTS) {
    if (!chosen.includes(name)) continue;
    console.error(`Measuring: ${name}`);
    const findings = await measure(settings, counts);
    Object.assign(figures, findings.figures);
    usages.push(...(findings.usages ?? []));
  }
  const figureRows = Object.entries(figures).map(([key, value]) => [`\`${key}\``, show(value), TARGETS.get(key) ?? '']);
  const usageRows = usages.map(([name, usage]) => [
    name,
    ...[usage.eventsPerSecond, usage.eventsPerCpuSecond, usage.residentMiB].map(show),
  ]);
  const text = [
    `Node ${(await runCommand([settings.node, '--version'])).trim()}`,
    formatTable(['Key', 'Measured', 'Target'], figureRows, 'markdown'),
    formatTable(['Run', 'Events a second', 'Events a CPU-second', 'Peak MiB of a process'], usageRows, 'markdown'),
  ];
  return { text: text.slice(0, usages.length > 0 ? undefined : -1).join('\n\n'), figures };
};
