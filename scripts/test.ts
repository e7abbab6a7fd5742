// `npm test [-- JEST ARGUMENTS]`: builds, installs what the chosen tests need, and runs them.
// The end-to-end tests go last. They mostly wait, so several files run at once, each with a lab to itself.
import { mkdir, readFile, rm } from 'node:fs/promises';
import { join, relative } from 'node:path';
import * as z from 'zod';
import type { Lab } from '../lab/lab.ts';
import { withLab, withMoreLabs } from '../lab/session.ts';
import { run, runAttached } from '../lab/system/run.ts';
import { messageOf } from '../src/system/errors.ts';
import { bundle } from './bundle.ts';
import { ROOT } from './paths.ts';
import { needsLab, provideFor } from './test-needs.ts';

const JEST = [
  process.execPath,
  '--experimental-vm-modules',
  '--disable-warning=ExperimentalWarning',
  join(ROOT, 'node_modules/jest/bin/jest.js'),
  ...process.argv.slice(2),
] as const;

const REPORT = join(ROOT, '.cache', `jest-${process.pid}.json`);

/** These measure CPU time, so nothing else may run beside them. */
const RUN_ALONE = [join(ROOT, 'test/e2e/quality.test.ts')];

/** What two cores can carry. */
const MAX_LABS = 3;

/** With fewer, one more lab takes about as long to start as it saves. */
const FILES_PER_LAB = 3;

const Report = z.object({
  numPassedTests: z.int(),
  numFailedTests: z.int(),
  numRuntimeErrorTestSuites: z.int(),
});

interface Tally {
  passed: number;
  failed: number;
}

async function listFiles(): Promise<string[]> {
  const files = z.array(z.string()).parse(JSON.parse(await run([...JEST, '--listTests', '--json'], { cwd: ROOT })));
  if (files.length === 0) throw new Error('No test file matches.');
  return files.sort();
}

async function runFiles(files: string[], flags: string[], env: NodeJS.ProcessEnv = {}): Promise<Tally> {
  await mkdir(join(ROOT, '.cache'), { recursive: true });
  const filter = `--filter=${join(import.meta.dirname, 'test-filter.cjs')}`;
  const status = await runAttached([...JEST, ...flags, filter, '--json', `--outputFile=${REPORT}`], {
    cwd: ROOT,
    env: { ...env, HEADWATER_TEST_FILES: JSON.stringify(files) },
  });
  const text = await readFile(REPORT, 'utf8').catch(() => undefined);
  if (text === undefined) return { passed: 0, failed: files.length };
  await rm(REPORT);
  const report = Report.parse(JSON.parse(text));
  const failed = report.numFailedTests + report.numRuntimeErrorTestSuites;
  return { passed: report.numPassedTests, failed: Math.max(failed, Math.sign(status)) };
}

function runOnLabs(files: string[], labs: Lab[]): Promise<Tally> {
  const env = { HEADWATER_WORKER_LABS: labs.map(({ name }) => name).join() };
  return runFiles(files, [`--maxWorkers=${labs.length}`, '--forceExit'], env);
}

function labCount(files: string[]): number {
  const asked = process.env.HEADWATER_TEST_LABS;
  if (!asked) return Math.min(MAX_LABS, Math.ceil(files.length / FILES_PER_LAB));
  if (!/^[1-9]\d*$/.test(asked)) throw new Error(`HEADWATER_TEST_LABS is "${asked}"; give a whole number from 1 up`);
  return Math.min(Number(asked), files.length);
}

function runEndToEnd(files: string[]): Promise<Tally[]> {
  const alone = files.filter((file) => RUN_ALONE.includes(file));
  const together = files.filter((file) => !RUN_ALONE.includes(file));
  const count = labCount(together);
  return withLab(async (first) => {
    const tallies: Tally[] = [];
    if (alone.length > 0) tallies.push(await runOnLabs(alone, [first]));
    if (count > 0) tallies.push(await withMoreLabs(count - 1, (others) => runOnLabs(together, [first, ...others])));
    return tallies;
  });
}

function describeBlocked(blocked: Map<string, string>): string {
  const files = (reason: string): string[] => [...blocked.keys()].filter((file) => blocked.get(file) === reason);
  return [...new Set(blocked.values())]
    .flatMap((reason) => [`  Because ${reason}:`, ...files(reason).map((file) => `    ${relative(ROOT, file)}`)])
    .join('\n');
}

async function main(): Promise<number> {
  const files = await listFiles();
  const blocked = await provideFor(files);
  if (blocked.size > 0 && process.env.CI === 'true') {
    throw new Error(`With CI=true nothing is skipped, and these cannot run.\n${describeBlocked(blocked)}`);
  }
  const runnable = files.filter((file) => !blocked.has(file));
  const [local, endToEnd] = [runnable.filter((file) => !needsLab(file)), runnable.filter(needsLab)];
  const tallies: Tally[] = [];
  if (local.length > 0) {
    await bundle();
    tallies.push(await runFiles(local, []));
  }
  if (endToEnd.length > 0) tallies.push(...(await runEndToEnd(endToEnd)));
  if (blocked.size > 0) console.log(`Skipped these files.\n${describeBlocked(blocked)}`);
  const total = (key: keyof Tally): number => tallies.reduce((sum, tally) => sum + tally[key], 0);
  console.log(`${total('passed')} passed, ${total('failed')} failed`);
  return Math.sign(total('failed'));
}

process.exitCode = await main().catch((error: unknown) => {
  console.error(messageOf(error));
  return 1;
});
