// npm run bench -- faults [--only PART,...] [--seed N] [--loopback-faults N] [--lab-faults N] [--seconds N]
import { parseArgs } from 'node:util';
import { prepareForDisks } from '../../lab/disk/scratch.ts';
import { prepareForLab } from '../../lab/requirements.ts';
import { withLab } from '../../lab/session.ts';
import { Unavailable } from '../../lab/tools/toolchain.ts';
import { bundle } from '../../scripts/bundle.ts';
import { InputError } from '../../src/cli/errors.ts';
import { type Benchmark, countFlag } from '../support/benchmark.ts';
import { costTables, measureCosts } from './costs.ts';
import { labRound } from './lab/lab.ts';
import { loopbackRound } from './loopback/loopback.ts';
import type { RoundResult } from './round.ts';
import { describe, hasFailed, planRounds, type Setup } from './setup.ts';
import { kindsTable, type Played, summarize, totalsOf, totalsTable } from './summary.ts';

const PARTS = ['loopback', 'lab', 'mutant', 'costs'];
const MUTANT_FAULTS = 12;

const OPTIONS = {
  only: { type: 'string', default: PARTS.join() },
  seed: { type: 'string', default: '1' },
  'loopback-faults': { type: 'string', default: '1000' },
  'lab-faults': { type: 'string', default: '50' },
  seconds: { type: 'string', default: '10' },
} as const;

async function playAll(setups: Setup[], play: (setup: Setup) => Promise<RoundResult>): Promise<Played[]> {
  const rounds: Played[] = [];
  for (const setup of setups) {
    const played = { setup, result: await play(setup) };
    console.error(`${describe(setup)}: ${JSON.stringify(totalsOf([played]))}`);
    rounds.push(played);
  }
  return rounds;
}

/** The lab's rounds mostly wait. Loopback's begin once the lab is up, since that builds the runtime again. */
function sideBySide(loopback: Setup[], lab: Setup[]): Promise<Played[]> {
  return withLab(async (running) => {
    const parts = [playAll(loopback, loopbackRound), playAll(lab, (setup) => labRound(running, setup))];
    await Promise.allSettled(parts);
    return (await Promise.all(parts)).flat();
  });
}

async function prepare(parts: readonly string[]): Promise<void> {
  try {
    await prepareForDisks();
    if (parts.includes('lab')) await prepareForLab();
  } catch (error) {
    throw error instanceof Unavailable ? new InputError(error.message) : error;
  }
  await bundle();
}

export const run: Benchmark = async (args) => {
  const { values } = parseArgs({ args, options: OPTIONS });
  const parts = values.only.split(',');
  if (parts.some((part) => !PARTS.includes(part))) throw new InputError(`--only takes some of ${PARTS.join()}`);
  const seed = countFlag('seed', values.seed, 0);
  const seconds = countFlag('seconds', values.seconds, 1, 600);
  const plan = (part: Setup['part']): Setup[] => {
    const faults = countFlag(`${part}-faults`, values[`${part}-faults`]);
    return parts.includes(part) ? planRounds(part, faults, seed) : [];
  };
  const [loopback, lab] = [plan('loopback'), plan('lab')];
  const mutant = { part: 'loopback', seed, faults: MUTANT_FAULTS, sync: 'BeforeSend', source: 'http' } as const;
  await prepare(parts);

  const costs = parts.includes('costs') ? await measureCosts(seconds) : undefined;
  const mutants = await playAll(
    parts.includes('mutant') ? [{ ...mutant, onClaim: false, isMutant: true }] : [],
    loopbackRound,
  );
  const rounds = await (lab.length > 0 ? sideBySide(loopback, lab) : playAll(loopback, loopbackRound));

  const summary = summarize(rounds);
  const caught = mutants
    .map((played) => totalsOf([played]))
    .map((totals) => ({ ...totals, caught: totals.lost + totals.stateResets > 0 }))[0];
  const failures = [
    ...rounds
      .filter(({ setup, result }) => hasFailed(setup, result))
      .map(({ setup, result }) => `${describe(setup)}: ${result.hang ?? 'the checker found a violation'}`),
    ...(caught?.caught === false ? ['the checker did not catch the mutant'] : []),
  ];
  const rows = Object.entries(summary.byPart).flatMap(([part, { bySync }]) =>
    Object.entries(bySync).map(([sync, totals]) => [`${part}, \`${sync}\``, totals] as const),
  );
  if (caught) rows.push(['mutant with no sync, `BeforeSend`', caught]);
  const text = [
    ...(rows.length > 0 ? [totalsTable(rows)] : []),
    ...(rounds.length > 0 ? [kindsTable(summary)] : []),
    ...(costs ? costTables(costs) : []),
    ...failures.map((failure) => `Failed: ${failure}`),
  ];
  if (failures.length > 0) process.exitCode = 1;
  return {
    text: text.join('\n\n'),
    figures: { ...(rounds.length > 0 && summary), seed, mutant: caught, costs, failures },
  };
};
