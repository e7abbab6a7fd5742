// How far is the controller from an oracle that knows each interval's load beforehand and moves for nothing? Simulated.
import { formatTable } from '../../src/cli/table.ts';
import { intervalSecondsOf } from '../../src/policy/time.ts';
import { findNode } from '../../src/model/cluster.ts';
import { sum } from '../../src/model/estimators.ts';
import { evaluate } from '../../src/model/evaluate.ts';
import { type Placement, problemOf } from '../../src/model/problem.ts';
import { Random } from '../../src/model/random.ts';
import { Simulation } from '../../src/simulator/simulation.ts';
import { mean, quantile, round } from '../support/statistics.ts';
import { type Cycle, CYCLES, drawCycle } from './cycles.ts';
import { type Findings, HOUR_SECONDS, noisy, tell } from './part.ts';

const DAY_SECONDS = 24 * HOUR_SECONDS;
/** How many random apps are scored, beside those that the policy was tuned on. */
const DRAWN_APPS = 6;
/** The controller's placement is looked at this many times in each interval. */
const LOOKS = 3;
const FORECAST_DRAWS = 200;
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

/** An app under its loads, with the figures that need no controller. */
interface Trial {
  cycle: Cycle;
  /** For each interval. */
  loads: number[];
  /** By the model, at the load that was really offered. */
  secondsOf: (placement: Placement, load: number) => number;
  oracleSeconds: number;
  oracleMoves: number;
  /** How much worse than the oracle the best fixed placement is. */
  fixedLossPercent: number;
  /** Likewise for a policy that knows the curve and the size of the noise, but not each draw. No real one can. */
  forecastLossPercent: number;
}

export function regret(week: Week): Findings {
  const tuned = CYCLES.map((cycle) => run(trialOf(cycle, week), week));
  const drawn = drawTrials(week).map((trial) => run(trial, week));
  const header = [
    'App',
    "Oracle's latency",
    'Best fixed',
    'Forecast',
    'Controller',
    "Oracle's moves a day",
    "Controller's",
  ];
  const rows = [...tuned, ...drawn].map((one) => [
    one.cycle.name,
    `${round(1000 * one.oracleSeconds)} ms`,
    `+${one.fixedLossPercent}%`,
    `${one.forecastLossPercent > 0 ? '+' : ''}${one.forecastLossPercent}%`,
    `+${one.regretPercent}%`,
    round(one.oracleMoves / week.days),
    round(one.moves / week.days),
  ]);
  const regrets = drawn.map((one) => one.regretPercent);
  return {
    text: formatTable(header, rows, 'markdown'),
    figures: {
      regretPercent: Math.max(...regrets),
      medianRegretPercent: round(quantile(regrets, 0.5)),
      tunedRegretPercent: Math.max(...tuned.map((one) => one.regretPercent)),
      movesPerDay: round(Math.max(...[...tuned, ...drawn].map((one) => one.moves)) / week.days),
      movesRatio: round(Math.max(...tuned.map((one) => one.moves / one.oracleMoves)), 3),
      fixedLossPercent: Math.min(...[...tuned, ...drawn].map((one) => one.fixedLossPercent)),
    },
  };
}

/** An app is kept if moving could gain enough, which is known before the controller has run. */
function drawTrials(week: Week): Trial[] {
  const random = new Random(week.seed);
  const trials: Trial[] = [];
  while (trials.length < DRAWN_APPS) {
    const trial = trialOf(drawCycle(trials.length, random), week);
    if (trial.fixedLossPercent >= LEAST_FIXED_LOSS_PERCENT) trials.push(trial);
  }
  return trials;
}

function trialOf(cycle: Cycle, { seed, days, noise }: Week): Trial {
  const intervalSeconds = intervalSecondsOf(cycle.spec);
  const random = new Random(seed);
  const means = Array.from({ length: (days * DAY_SECONDS) / intervalSeconds }, (_, step) =>
    cycle.curve((step * intervalSeconds) / DAY_SECONDS),
  );
  const loads = means.map((level) => round(level * noisy(random, noise), 2));
  const placements = allPlacements(cycle);
  const scoresOf = memoized((load) => scoresAt(cycle, placements, load));
  const secondsAt = (index: number, load: number): number => scoresOf(load)[index]?.seconds ?? NaN;
  const draws = Array.from({ length: FORECAST_DRAWS }, () => noisy(random, noise));
  const forecastAt = memoized((level) => {
    const expected = scoresOf(level).map(({ feasible }, index) => ({
      seconds: mean(draws.map((draw) => secondsAt(index, round(level * draw, 2)))),
      feasible,
    }));
    return bestOf(expected, -1);
  });

  let [chosen, oracleMoves] = [-1, 0];
  const oracle = loads.map((load) => {
    const best = bestOf(scoresOf(load), chosen);
    oracleMoves += distance(placements[chosen] ?? new Map(), placements[best] ?? new Map());
    chosen = best;
    return secondsAt(best, load);
  });
  const oracleSeconds = mean(oracle);
  const fixedSeconds = Math.min(...placements.map((_, index) => mean(loads.map((load) => secondsAt(index, load)))));
  const forecast = loads.map((load, step) => secondsAt(forecastAt(round(means[step] ?? 0, 2)), load));
  const indexes = new Map(placements.map((placement, index) => [keyOf(placement), index]));
  return {
    cycle,
    loads,
    secondsOf: (placement, load) => secondsAt(indexes.get(keyOf(placement)) ?? -1, load),
    oracleSeconds,
    oracleMoves,
    fixedLossPercent: percentAbove(fixedSeconds, oracleSeconds),
    forecastLossPercent: percentAbove(mean(forecast), oracleSeconds),
  };
}

function run(trial: Trial, { seed }: Week): Trial & { regretPercent: number; moves: number } {
  const { cycle, loads, secondsOf, oracleSeconds } = trial;
  const lookSeconds = intervalSecondsOf(cycle.spec) / LOOKS;
  const simulation = new Simulation({ ...cycle, seed, sampledShare: SAMPLED_SHARE });
  const latencies = loads.flatMap((load) => {
    simulation.load = load;
    return Array.from({ length: LOOKS }, () => {
      simulation.runUntil(simulation.nowSeconds + lookSeconds);
      return secondsOf(simulation.placement, load);
    });
  });
  const [regretPercent, moves] = [percentAbove(mean(latencies), oracleSeconds), simulation.moves.length];
  tell(`regret: ${cycle.name}: ${regretPercent}% (forecast ${trial.forecastLossPercent}%), with ${moves} moves`);
  return { ...trial, regretPercent, moves };
}

function percentAbove(seconds: number, oracleSeconds: number): number {
  return round(100 * (seconds / oracleSeconds - 1));
}

function memoized<Value>(compute: (load: number) => Value): (load: number) => Value {
  const known = new Map<number, Value>();
  return (load) => {
    const value = known.get(load) ?? compute(load);
    known.set(load, value);
    return value;
  };
}

function keyOf(placement: Placement): string {
  return [...placement.values()].join(' ');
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

function scoresAt({ spec, cluster }: Cycle, placements: readonly Placement[], load: number): Score[] {
  const operators = spec.operators.map(({ name, profile }) => ({
    name,
    profile: { rate: load * (profile?.rate ?? 0) },
  }));
  const problem = problemOf({ spec, status: { operators } }, cluster);
  return placements.map((placement) => {
    const { aggregateLatencySeconds, feasible, nodes } = evaluate(problem, placement);
    const isSwamped = nodes.some(({ node, cores }) => cores >= (findNode(cluster, node)?.cores ?? 0));
    return { seconds: Math.min(UNSTABLE_SECONDS, isSwamped ? Infinity : aggregateLatencySeconds), feasible };
  });
}

/** How many of one placement's operators are elsewhere in another. */
function distance(from: Placement, to: Placement): number {
  return sum([...from].map(([operator, node]) => Number(to.get(operator) !== node)));
}
