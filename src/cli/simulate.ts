import { Option } from 'commander';
import { parse } from '../api/parse.ts';
import { formatPath } from '../api/problem.ts';
import type { StreamApp } from '../api/streamapp.ts';
import { formatSeconds, parseSeconds } from '../api/units.ts';
import { intervalSecondsOf } from '../policy/time.ts';
import { type Cluster, clusterOf } from '../model/cluster.ts';
import { sum } from '../model/estimators.ts';
import { flowOf } from '../model/flow.ts';
import { pipelineOf } from '../model/pipeline.ts';
import { plan } from '../placement/plan.ts';
import { type LoadPoint, replay, visitsPerSecond } from '../simulator/replay.ts';
import { Script, scriptProblems } from '../simulator/script.ts';
import { loadSolver } from '../solver/highs.ts';
import { wholeNumber } from '../system/flags.ts';
import { simulationPage } from '../ui/offline.ts';
import { command, duration } from './command.ts';
import { EXIT, InputError } from './errors.ts';
import { type HtmlFlag, htmlOption, writeHtml } from './html.ts';
import { type CurveOptions, readLoadCurve } from './input/load-curve.ts';
import { readStreamApp, readTopology } from './input/resources.ts';
import { readText } from './input/text.ts';
import { lineFinder, parseDocuments } from './input/yaml.ts';
import { type OutputOptions, printProgress, printResult, printWarning } from './output.ts';
import { simulationJson, simulationText } from './simulate-report.ts';

interface SimulateFlags extends OutputOptions, HtmlFlag, CurveOptions {
  topology: string;
  app?: string;
  load?: string;
  speedUp: number;
  script?: string;
  duration?: number;
  events: number;
  seed: number;
}

const PERIODS = 24;
/** With no `--duration`: how long to run past the script's last incident, and the most intervals of a load curve. */
const DEFAULT_RUN = { tailSeconds: 3600, mostIntervals: 2880 };
const MOST_INTERVALS = 1_000_000;
const MOST_VISITS_PER_EVENT = 10_000;

const collect = (value: string, earlier: string[] = []): string[] => [...earlier, value];

export const simulateCommand = command('simulate', 'Run a StreamApp and the controller on a simulated Topology.')
  .argument('<file>', 'the StreamApp; - is standard input')
  .requiredOption('--topology <file>', 'the Topology; it may be the same file')
  .option('--app <name>', 'which StreamApp, if the file holds several')
  .option('--load <file>', "a CSV of times and values; its mean stands for the sources' own rates")
  .option('--column <name>', 'the column of values, if it is not "value" or the only one')
  .option('--time-column <name>', 'the column of times, if it is not found')
  .option('--where <column=value>', 'read only such rows, to choose a series; may be repeated', collect)
  .option('--counter', 'the values are a running total; use its rate')
  .addOption(new Option('--decimal <mark>', 'the decimal mark, if the CSV leaves it open').choices(['point', 'comma']))
  .addOption(
    new Option('--date-order <order>', 'how dates are written, if the CSV leaves it open').choices(['dmy', 'mdy']),
  )
  .option('--speed-up <n>', 'play the load curve this many times faster', wholeNumber(1, 1_000_000), 1)
  .option('--script <file>', 'a YAML list of link changes, node losses and other incidents')
  .option('--duration <duration>', 'how long to simulate', duration)
  .option(
    '--events <n>',
    'the most events to simulate, counted at each operator',
    wholeNumber(1000, 100_000_000),
    4_000_000,
  )
  .option('--seed <n>', 'the seed of the events', wholeNumber(0, 2 ** 32 - 1), 1)
  .addOption(htmlOption())
  .action(async (file: string, flags: SimulateFlags) => {
    const app = await readStreamApp(file, flags.app);
    checkFanOut(app);
    const topology = (await readTopology(flags.topology)).spec;
    if (topology.restrictions?.some((restriction) => restriction.app === app.metadata.name))
      printWarning("the Topology's restrictions hold for one plan, and are not simulated");
    const cluster = clusterOf(topology);
    const written = flags.load === undefined ? [] : await readLoadCurve(flags.load, flags);
    const curve = written.map(({ seconds, load }) => ({ seconds: seconds / flags.speedUp, load }));
    const script = flags.script === undefined ? [] : await readScript(flags.script, cluster);
    const durationSeconds = durationOf(flags, intervalSecondsOf(app.spec), curve, script);
    const solver = app.spec.placement.algorithm === 'exact' ? await loadSolver() : undefined;

    printProgress(`Simulating ${formatSeconds(durationSeconds)} of ${app.metadata.name}.`);
    const result = replay(
      { ...app, cluster, seed: flags.seed, planner: (problem, options) => plan(problem, { ...options, solver }) },
      { durationSeconds, curve, script, eventBudget: flags.events, periods: PERIODS },
    );
    printResult(flags, simulationJson(result), () => simulationText(result));
    if (flags.html) await writeHtml(flags.html, simulationPage(app, cluster, result));
    if (result.stalled) {
      printProgress(`error: ${result.stalled.message}`);
      process.exitCode = EXIT.failure;
    }
  });

function checkFanOut({ spec, status }: StreamApp): void {
  const pipeline = pipelineOf(spec, status);
  const { graph, operators } = flowOf(pipeline);
  const heads = operators.filter((_, index) => graph.inputs[index]?.length === 0);
  if (visitsPerSecond(pipeline) <= MOST_VISITS_PER_EVENT * sum(heads.map((head) => head.eventsPerSecond))) return;
  throw new InputError(
    `forks and selectivities turn one event into more than ${MOST_VISITS_PER_EVENT}, which is too many to simulate; use "headwater plan"`,
  );
}

async function readScript(path: string, cluster: Cluster): Promise<Script> {
  const text = await readText(path);
  const documents = parseDocuments(text);
  const filled = [...documents.keys()].filter((index) => (documents[index] ?? undefined) !== undefined);
  if (filled.length > 1)
    throw new InputError([{ file: text.name, message: 'holds several documents; write one list' }]);
  const [document = 0] = filled;
  const parsed = parse(Script, documents[document] ?? []);
  const problems = parsed.ok ? scriptProblems(parsed.value, cluster) : parsed.problems;
  if (parsed.ok && parsed.value.length === 0) printWarning(`${text.name}: holds no incidents`);
  if (parsed.ok && problems.length === 0) return parsed.value;
  const lineOf = lineFinder(text);
  throw new InputError(
    problems.map(({ path: field, message }) => ({
      file: text.name,
      line: lineOf([document, ...field]),
      field: formatPath(field),
      message,
    })),
  );
}

function durationOf(flags: SimulateFlags, intervalSeconds: number, curve: LoadPoint[], script: Script): number {
  const [last = 0, previous = 0] = [curve.at(-1)?.seconds, curve.at(-2)?.seconds];
  const curveSeconds = last + (last - previous);
  const incidentSeconds = Math.max(0, ...script.map(({ at }) => parseSeconds(at)));
  const scriptSeconds = script.length > 0 || curveSeconds === 0 ? incidentSeconds + DEFAULT_RUN.tailSeconds : 0;
  const seconds =
    flags.duration ?? Math.max(scriptSeconds, Math.min(curveSeconds, DEFAULT_RUN.mostIntervals * intervalSeconds));
  if (seconds > MOST_INTERVALS * intervalSeconds) {
    throw new InputError(
      `${formatSeconds(seconds)} is over a million of the app's intervals; give a shorter --duration`,
    );
  }
  if (flags.duration === undefined && seconds < curveSeconds) {
    const advice = 'give --duration to go further, or --speed-up to play it faster';
    printWarning(`the load curve lasts ${formatSeconds(curveSeconds)}, and only its start is simulated; ${advice}`);
  }
  if (incidentSeconds > seconds)
    printWarning(`the script goes on until ${formatSeconds(incidentSeconds)}, past the end`);
  return seconds;
}
