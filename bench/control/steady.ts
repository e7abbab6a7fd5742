// Does noise alone make the controller move anything? Simulated.
import type { StreamAppSpec } from '../../src/api/spec.ts';
import { Wiring } from '../../src/api/wiring.ts';
import { formatTable } from '../../src/cli/table.ts';
import { intervalSecondsOf } from '../../src/policy/time.ts';
import { clusterOf } from '../../src/model/cluster.ts';
import { sum } from '../../src/model/estimators.ts';
import { pipelineOf } from '../../src/model/pipeline.ts';
import { Random } from '../../src/model/random.ts';
import { visitsPerSecond } from '../../src/simulator/replay.ts';
import { type Setup, Simulation } from '../../src/simulator/simulation.ts';
import { generateCase } from '../placement/families.ts';
import { round } from '../support/statistics.ts';
import { CYCLES } from './cycles.ts';
import { type Findings, HOUR_SECONDS, noisy, tell } from './part.ts';

const NOISE = 0.2;
const SETTLING_HOURS = 2;
const HOURS = 24;
/** For each operator, in each interval. */
const SIMULATED_EVENTS = 300;

export function steady(seed: number): Findings {
  const generated = (['paper-a', 'heavy-b', 'local'] as const).map((family) => {
    const { name, app, topology } = generateCase(family, seed);
    return { name, spec: managed(app.spec), status: app.status, cluster: clusterOf(topology.spec) };
  });
  const runs = [...CYCLES, ...generated].map(({ name, ...setup }) => {
    const result = run(setup, seed);
    tell(
      `steady: ${name}: ${result.settling} moves while settling, then ${result.moves}; ${result.writes} status changes`,
    );
    return { name, operators: setup.spec.operators.length, ...result };
  });
  const rows = runs.map((one) => [one.name, one.operators, one.settling, one.moves, round(one.writes / HOURS)]);
  return {
    text: formatTable(
      ['App', 'Operators', 'Moves while settling', 'Moves in 24 h', 'Status changes an hour'],
      rows,
      'markdown',
    ),
    figures: { steadyMoves: sum(runs.map(({ moves }) => moves)) },
  };
}

/** The generated cases are of workloads, which would report nothing. */
function managed(spec: StreamAppSpec): StreamAppSpec {
  const wiring = new Wiring(spec);
  const [source, work, , sink] = (CYCLES[0]?.spec.operators ?? []).map(({ name, placement, profile, ...body }) => body);
  const operators = spec.operators.map(({ workload, ...operator }) => {
    const isInner = wiring.outputs(operator.name).length > 0;
    return { ...operator, ...(wiring.inputs(operator.name).length === 0 ? source : isInner ? work : sink) };
  });
  return { ...spec, operators };
}

function run(setup: Setup, seed: number): { settling: number; moves: number; writes: number } {
  const { spec } = setup;
  const intervalSeconds = intervalSecondsOf(spec);
  const visits = visitsPerSecond(pipelineOf(spec)) * intervalSeconds;
  const sampledShare = Math.min(1, (SIMULATED_EVENTS * spec.operators.length) / visits);
  const simulation = new Simulation({ ...setup, seed, sampledShare });
  const random = new Random(seed);
  let status = '';
  const countWrites = (hours: number): number => {
    let writes = 0;
    for (let step = 0; step < (hours * HOUR_SECONDS) / intervalSeconds; step++) {
      simulation.load = noisy(random, NOISE);
      simulation.runUntil(simulation.nowSeconds + intervalSeconds);
      const latest = JSON.stringify([simulation.decision?.status, simulation.decision?.degraded]);
      if (latest !== status) writes++;
      status = latest;
    }
    return writes;
  };
  countWrites(SETTLING_HOURS);
  const settling = simulation.moves.length;
  const writes = countWrites(HOURS);
  return { settling, moves: simulation.moves.length - settling, writes };
}
