// npm run bench -- runtime [--seconds N] [--rounds N] [--moves N] [--sync MODE] [--only PART,...] [--since COMMIT]
import { parseArgs } from 'node:util';
import { RELEASED_COMMIT } from '../../lab/released-tree.ts';
import { run as runCommand } from '../../lab/system/run.ts';
import { tool } from '../../lab/tools/toolchain.ts';
import { bundle } from '../../scripts/bundle.ts';
import { DEFAULT_SYNC, SyncMode } from '../../src/api/spec.ts';
import { significant } from '../../src/api/units.ts';
import { InputError } from '../../src/cli/errors.ts';
import { formatTable } from '../../src/cli/table.ts';
import { type Benchmark, countFlag } from '../support/benchmark.ts';
import { DEFAULT_PARTS, type Findings, merged, PARTS } from './parts.ts';

const MAX_COUNT = 9999;

const TARGETS = new Map([
  ['hopRatio', 'at least 0.5'],
  ['tlsHopCostPercent', 'at most 15'],
  ['nodeRedRatio', 'at least 1'],
  ['fusedNodeRedRatio', 'at least 2'],
  ['fusedSteadyNodeRedRatio', 'at least 1.5'],
  ['fusedResidentMiB', 'at most 110'],
  ['replicaSpeedup', 'at least 3.5'],
  ['reshapePauseMs', 'at most 1,000'],
  ['reshapeWrongEvents', '0'],
  ['largeMovePauseMs', 'at most 500'],
  ['largeMoveWrongEvents', '0'],
  ['hopP50Ms', 'at most 1'],
  ['residentMiB', 'at most 100'],
  ['movePauseMs', 'at most 1,000'],
  ['lost', '0'],
  ['repeated', '0'],
]);

const show = (value: number): string => (Number.isInteger(value) ? value : significant(value)).toLocaleString('en-US');

export const run: Benchmark = async (args) => {
  const options = {
    seconds: { type: 'string', default: '4' },
    rounds: { type: 'string', default: '3' },
    moves: { type: 'string', default: '20' },
    sync: { type: 'string', default: DEFAULT_SYNC },
    only: { type: 'string', default: Object.keys(DEFAULT_PARTS).join() },
    since: { type: 'string', default: RELEASED_COMMIT },
  } as const;
  const { values } = parseArgs({ args, options });
  const seconds = countFlag('seconds', values.seconds, 1, MAX_COUNT);
  const plan = {
    since: values.since,
    rounds: countFlag('rounds', values.rounds, 1, MAX_COUNT),
    moves: countFlag('moves', values.moves, 1, MAX_COUNT),
  };
  const chosen = values.only.split(',');
  if (chosen.some((name) => !PARTS.has(name))) throw new InputError(`--only takes some of ${[...PARTS.keys()].join()}`);
  if (!/^[\da-f]{7,40}$/.test(plan.since)) throw new InputError("--since takes a commit's hash");
  const sync = SyncMode.safeParse(values.sync).data;
  if (!sync) throw new InputError(`--sync takes one of ${SyncMode.options.join()}`);
  if (process.platform !== 'linux') throw new InputError('this benchmark reads /proc, so it needs Linux');
  await bundle();
  const settings = { node: await tool('node24'), seconds, sync };
  const findings: Findings[] = [];
  for (const [name, measure] of PARTS) {
    if (!chosen.includes(name)) continue;
    console.error(`Measuring: ${name}`);
    findings.push(await measure(settings, plan));
  }
  const { figures, usages } = merged(findings);
  const figureRows = Object.entries(figures).map(([key, value]) => [`\`${key}\``, show(value), TARGETS.get(key) ?? '']);
  const usageRows = usages.map(([name, usage]) => [
    name,
    ...[usage.eventsPerSecond, usage.eventsPerCpuSecond, usage.residentMiB, usage.totalResidentMiB].map(show),
  ]);
  const text = [
    `Node ${(await runCommand([settings.node, '--version'])).trim()}`,
    formatTable(['Key', 'Measured', 'Target'], figureRows, 'markdown'),
    formatTable(
      ['Run', 'Events a second', 'Events a CPU-second', 'Peak MiB of a process', 'Of all'],
      usageRows,
      'markdown',
    ),
  ];
  return { text: text.slice(0, usages.length > 0 ? undefined : -1).join('\n\n'), figures };
};
