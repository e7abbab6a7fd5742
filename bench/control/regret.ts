// How far is the controller from an oracle that knows each interval's load beforehand and moves for nothing? Simulated.
import { formatTable } from '../../src/cli/table.ts';
import { intervalSecondsOf } from '../../src/policy/time.ts';
import { findNode } from '../../src/model/cluster.ts';
import { sum } from '../../src/model/estimators.ts';
import { evaluate } from '../../src/model/evaluate.ts';
import { type Placement, problemOf } from '../../src/model/problem.ts';
import { Random } from '../../src/model/random.ts';
import { Simulation } from '../../src/simulator/simulation.ts';
import { mean, round } from '../support/statistics.ts';
import { type Cycle, CYCLES } from './cycles.ts';
import { type Findings, HOUR_SECONDS, noisy, tell } from './part.ts';

const DAY_SECONDS = 24 * HOUR_SECONDS;
/** The amplitude of the daily load curve, as a share of its mean. */
const AMPLITUDE = 0.7;
/** What an interval costs in which a queue is unstable or a node has too few cores, and the most that any does. */
const UNSTABLE_SECONDS = 1;
const SAMPLED_SHARE = 0.05;
/** In less than this, there would be nothing to gain from moving. */
const LEAST_FIXED_LOSS_PERCENT = 25;

export interface Week {
  seed: number;
  days: number;
  /** The standard deviation of each interval's load about the daily curve, as a share of it. */
  noise: number;
}

interface Score {
  seconds: number;
  feasible: boolean;
}

export function regret(week: Week): Findings {
  const runs = CYCLES.map((cycle) => {
    tell(`regret: ${cycle.name}`);
    const result = run(cycle, week);
    const above = (seconds: number): number => round(100 * (seconds / result.oracleSeconds - 1));
    const [fixedLossPercent, regretPercent] = [above(result.fixedSeconds), above(result.controllerSeconds)];
    if (fixedLossPercent < LEAST_FIXED_LOSS_PERCENT) {
      throw new Error(`${cycle.name} is too easy: the best fixed placement loses only ${fixedLossPercent}%`);
    }
    return {
      name: cycle.name,
      ...result,
      fixedLossPercent,
      regretPercent,
      movesRatio: round(result.moves / result.oracleMoves, 3),
    };
  });
  const header = ['App', "Oracle's latency", 'Best fixed', 'Controller', "Oracle's moves", "Controller's moves"];
  const rows = runs.map((one) => [
    one.name,
    `${round(1000 * one.oracleSeconds)} ms`,
    `+${one.fixedLossPercent}%`,
    `+${one.regretPercent}%`,
    one.oracleMoves,
    one.moves,
  ]);
  return {
    text: formatTable(header, rows, 'markdown'),
    figures: {
      regretPercent: Math.max(...runs.map((one) => one.regretPercent)),
      movesRatio: Math.max(...runs.map((one) => one.movesRatio)),
      fixedLossPercent: Math.min(...runs.map((one) => one.fixedLossPercent)),
    },
  };
}

/** Every placement is scored by the model, at the load that was really offered. */
function run(
  cycle: Cycle,
  { seed, days, noise }: Week,
): Record<'oracleSeconds' | 'fixedSeconds' | 'controllerSeconds' | 'oracleMoves' | 'moves', number> {
  const intervalSeconds = intervalSecondsOf(cycle.spec);
  const random = new Random(seed);
  const loads = Array.from({ length: (days * DAY_SECONDS) / intervalSeconds }, (_, step) => {
    const daily = 1 - AMPLITUDE * Math.cos((2 * Math.PI * step * intervalSeconds) / DAY_SECONDS);
    return round(daily * noisy(random, noise), 2);
  });
  const placements = allPlacements(cycle);
  const scores = new Map([...new Set(loads)].map((load) => [load, placements.map((one) => score(cycle, one, load))]));
  const secondsOf = (index: number, load: number): number => scores.get(load)?.[index]?.seconds ?? NaN;

  const simulation = new Simulation({
    ...cycle,
    seed,
    sampledShare: SAMPLED_SHARE,
  });
  const controller = loads.map((load) => {
    simulation.load = load;
    simulation.runUntil(simulation.nowSeconds + intervalSeconds);
    const { placement } = simulation;
    return secondsOf(
      placements.findIndex((other) => distance(placement, other) === 0),
      load,
    );
  });

  let [chosen, oracleMoves] = [-1, 0];
  const oracle = loads.map((load) => {
    const best = bestOf(scores.get(load) ?? [], chosen);
    oracleMoves += distance(placements[chosen] ?? new Map(), placements[best] ?? new Map());
    chosen = best;
    return secondsOf(best, load);
  });
  return {
    oracleSeconds: mean(oracle),
    fixedSeconds: Math.min(...placements.map((_, index) => mean(loads.map((load) => secondsOf(index, load))))),
    controllerSeconds: mean(controller),
    oracleMoves,
    moves: simulation.moves.length,
  };
}

/** The fastest feasible placement, if any is feasible. The present one is kept on a tie. */
function bestOf(scores: readonly Score[], present: number): number {
  const costs = scores.map(({ seconds, feasible }) => seconds + (feasible ? 0 : UNSTABLE_SECONDS));
  const least = Math.min(...costs);
  return (costs[present] ?? Infinity) <= least * (1 + 1e-9) ? present : costs.indexOf(least);
}

function allPlacements({ spec, cluster }: Cycle): Placement[] {
  return spec.operators.reduce<Placement[]>(
    (partial, { name, placement }) => {
      const nodes = cluster.nodes.filter((node) => node.name === (placement?.node ?? node.name));
      return partial.flatMap((begun) => nodes.map((node) => new Map(begun).set(name, node.name)));
    },
    [new Map()],
  );
}

function score({ spec, cluster }: Cycle, placement: Placement, load: number): Score {
  const operators = spec.operators.map(({ name, profile }) => ({
    name,
    profile: { rate: load * (profile?.rate ?? 0) },
  }));
  const { aggregateLatencySeconds, feasible, nodes } = evaluate(
    problemOf({ spec, status: { operators } }, cluster),
    placement,
  );
  const isSwamped = nodes.some(({ node, cores }) => cores >= (findNode(cluster, node)?.cores ?? 0));
  return { seconds: Math.min(UNSTABLE_SECONDS, isSwamped ? Infinity : aggregateLatencySeconds), feasible };
}

/** How many of one placement's operators are elsewhere in another. */
function distance(from: Placement, to: Placement): number {
  return sum([...from].map(([operator, node]) => Number(to.get(operator) !== node)));
}
