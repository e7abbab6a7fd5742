// `npm test [-- JEST ARGUMENTS]`: builds, installs what the chosen tests need, and runs them.
// The end-to-end tests run first, several files at once, each with a lab to itself. Tests that only compute take the CPU
// that the labs leave. Those that wait on real programs come last, since they and the labs would starve each other.
import { randomUUID } from 'node:crypto';
import { mkdir, readFile, rm } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import * as z from 'zod';
import { withLabs } from '../lab/session.ts';
import { type Command, run, runAttached } from '../lab/system/run.ts';
import { messageOf } from '../src/system/errors.ts';
import { bundle } from './bundle.ts';
import { ROOT } from './paths.ts';
import { needsLab, onlyComputes, provideFor } from './test-needs.ts';

const JEST = [
  process.execPath,
  '--experimental-vm-modules',
  '--disable-warning=ExperimentalWarning',
  join(ROOT, 'node_modules/jest/bin/jest.js'),
  ...process.argv.slice(2),
] as const;

/** What two cores can carry. */
const MAX_LABS = 3;

/** With fewer, one more lab takes about as long to start as it saves. */
const FILES_PER_LAB = 3;

/** Tests of real programs wait for much of their time, so it takes this many to fill two cores. */
const WAITING_WORKERS = 5;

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

async function runFiles(jest: Command, files: string[], env: NodeJS.ProcessEnv): Promise<Tally> {
  const path = join(ROOT, '.cache', `jest-${randomUUID()}.json`);
  await mkdir(dirname(path), { recursive: true });
  const filter = `--filter=${join(import.meta.dirname, 'test-filter.cjs')}`;
  const status = await runAttached([...jest, filter, '--json', `--outputFile=${path}`], {
    cwd: ROOT,
    env: { ...env, HEADWATER_TEST_FILES: JSON.stringify(files) },
  });
  const text = await readFile(path, 'utf8').catch(() => undefined);
  if (text === undefined) return { passed: 0, failed: files.length };
  await rm(path);
  const report = Report.parse(JSON.parse(text));
  const failed = report.numFailedTests + report.numRuntimeErrorTestSuites;
  return { passed: report.numPassedTests, failed: Math.max(failed, Math.sign(status)) };
}

function labCount(files: string[]): number {
  const asked = process.env.HEADWATER_TEST_LABS;
  if (!asked) return Math.min(MAX_LABS, Math.ceil(files.length / FILES_PER_LAB));
  if (!/^[1-9]\d*$/.test(asked)) throw new Error(`HEADWATER_TEST_LABS is "${asked}"; give a whole number from 1 up`);
  return Math.min(Number(asked), files.length);
}

function runOnLabs(files: string[], env: NodeJS.ProcessEnv): Promise<Tally> {
  return withLabs(labCount(files), (labs) => {
    const names = labs.map(({ name }) => name).join();
    return runFiles([...JEST, `--maxWorkers=${labs.length}`, '--forceExit'], files, {
      ...env,
      HEADWATER_WORKER_LABS: names,
    });
  });
}

/** Labs that do not start fail their files, and the other tests still run to their end. */
async function runAll(files: string[]): Promise<Tally[]> {
  if (files.length === 0) return [];
  await bundle();
  const endToEnd = files.filter(needsLab);
  if (endToEnd.length === 0) return [await runFiles(JEST, files, {})];
  // Two Jests would each redraw a progress display on the one terminal.
  const env = endToEnd.length < files.length ? { TERM: 'dumb' } : {};
  const runSome = async (jest: Command, some: string[]): Promise<Tally[]> =>
    some.length > 0 ? [await runFiles(jest, some, env)] : [];
  const failEndToEnd = (error: unknown): Tally => {
    console.error(`The end-to-end tests did not run: ${messageOf(error)}`);
    return { passed: 0, failed: endToEnd.length };
  };
  const timed = files.filter((file) => !needsLab(file) && !onlyComputes(file));
  const labsThenTimed = async (): Promise<Tally[]> => [
    await runOnLabs(endToEnd, env).catch(failEndToEnd),
    ...(await runSome([...JEST, `--maxWorkers=${WAITING_WORKERS}`], timed)),
  ];
  const computing = runSome(['nice', ...JEST, '--maxWorkers=2'], files.filter(onlyComputes));
  return (await Promise.all([computing, labsThenTimed()])).flat();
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
  const tallies = await runAll(files.filter((file) => !blocked.has(file)));
  if (blocked.size > 0) console.log(`Skipped these files.\n${describeBlocked(blocked)}`);
  const total = (key: keyof Tally): number => tallies.reduce((sum, tally) => sum + tally[key], 0);
  console.log(`${total('passed')} passed, ${total('failed')} failed`);
  return Math.sign(total('failed'));
}

process.exitCode = await main().catch((error: unknown) => {
  console.error(messageOf(error));
  return 1;
});
