// The optimum, by mixed-integer programming. It is lexicographic: each part of `Standing` is minimised in turn, and
// then becomes a constraint for the next.
import { median, sum } from '../../model/estimators.ts';
import { rankingOf, type Search, type SearchSettings, type Solver } from '../search.ts';
import { fewestMoves, mcts } from '../mcts/mcts.ts';
import type { Space } from '../space.ts';
import { State } from '../state.ts';
import { cutLatePercentiles } from './percentile-cuts.ts';
import { Program, type Terms } from './program.ts';

/** Slack on a minimised objective when it becomes a constraint, to allow for the solver's tolerance. */
const SLACK = 1e-7;

/** The most times that one objective is solved again with more cuts. Past it, nothing is proven. */
const MOST_ROUNDS = 200;

/** Crowding under this share of the cost spoils no proof. */
const MOST_CROWDING = 1e-4;
const LATENESS_SLACK = 1e-5;

export const exact: Search = (space, settings) => {
  const { solver } = settings;
  if (!solver) throw new Error('the algorithm exact needs a solver; pass the one from loadSolver()');
  const { state, proven } = solveInTurn(space, settings, solver);
  if (state && proven) {
    const { assignment } = fewestMoves(state, { ...settings, budget: undefined }, 0);
    return { assignment, iterations: 1, secondsToBest: settings.elapsedSeconds(), proven };
  }
  // Nothing is feasible, the time ran out, or a node is crowded. Fall back on `mcts`, with its own time limit.
  const searched = mcts(space, { ...settings, timeLimitSeconds: settings.elapsedSeconds() + FALLBACK_SECONDS });
  const isBeaten = state && rankingOf(space)(state, new State(space, searched.assignment)) < 0;
  return isBeaten ? { ...searched, assignment: state.at } : searched;
};

const FALLBACK_SECONDS = 1;

function solveInTurn(space: Space, settings: SearchSettings, solver: Solver): { state?: State; proven: boolean } {
  const program = new Program(space);
  if (program.isTriviallyInfeasible) return { proven: false };
  let state: State | undefined;
  let leastLateness = 0;
  for (const part of ['displaced', 'lateness', 'charge', 'delaySeconds'] as const) {
    if (program[part].length === 0) continue;
    const solved = minimise(space, program, normalised(program[part]), settings, solver);
    if (!solved?.optimal) return { state: solved?.state ?? state, proven: false };
    state = solved.state;
    if (part === 'lateness') leastLateness = solved.lateness;
    program.atMost(program[part], state[part] * (1 + SLACK) + SLACK);
  }
  // The program leaves out crowding, which only adds time. Its optimum stands if it has next to none.
  const isCrowded = state !== undefined && (state.crowds?.costSeconds ?? 0) > MOST_CROWDING * state.costSeconds;
  const isLater = state !== undefined && state.lateness > leastLateness * (1 + MOST_CROWDING) + LATENESS_SLACK;
  return { state, proven: !state?.crowds || !(isCrowded || isLater) };
}

/** Scales an objective to a median coefficient of 10, since the solver's tolerances are absolute. */
function normalised(objective: Terms): Terms {
  const sizes = objective.map(([coefficient]) => coefficient).filter((coefficient) => coefficient > 0);
  const usual = median(sizes) ?? 1;
  return objective.map(([coefficient, variable]) => [(10 * coefficient) / usual, variable]);
}

/**
 * Solves with lazy constraints. The bandwidth limit between two nodes of a site seldom binds, so it is added only when
 * a solution breaks it. Percentile targets are added likewise.
 */
function minimise(
  space: Space,
  program: Program,
  objective: Terms,
  { timeLimitSeconds, elapsedSeconds }: SearchSettings,
  solver: Solver,
): { state: State; optimal: boolean; lateness: number } | undefined {
  for (let round = 0; round < MOST_ROUNDS && elapsedSeconds() < timeLimitSeconds; round++) {
    const solution = solver(program.text(objective), Math.max(0, timeLimitSeconds - elapsedSeconds()));
    if (!solution) break;
    const state = new State(space, program.assignmentOf(solution.values));
    if (state.feasible && solution.optimal && cutLatePercentiles(program, state, solution.values)) continue;
    const lateness = sum(program.lateness.map(([, variable]) => solution.values.get(variable) ?? 0));
    if (state.feasible) return { state, optimal: solution.optimal, lateness };
    program.forbid(new Map(state.at.entries()));
    for (const streams of crowdedPairs(state)) forbidOnEveryPair(program, state, streams);
  }
  return undefined;
}

/** For each ordered pair of nodes in a site that carries too much, its streams. */
function crowdedPairs({ space, at }: State): number[][] {
  const pairs = new Map<string, { streams: number[]; spareBits: number }>();
  for (const stream of space.from.keys()) {
    const [sender, receiver] = [at[space.from[stream]!]!, at[space.to[stream]!]!];
    const site = space.siteOf[sender]!;
    if (sender === receiver || site !== space.siteOf[receiver]) continue;
    const key = `${sender} ${receiver}`;
    const pair = pairs.get(key) ?? { streams: [], spareBits: space.linkLimit[site * space.siteCount + site]! };
    pairs.set(key, { streams: [...pair.streams, stream], spareBits: pair.spareBits - space.streamBits[stream]! });
  }
  return [...pairs.values()].filter(({ spareBits }) => spareBits < 0).map(({ streams }) => streams);
}

function forbidOnEveryPair(program: Program, { space, at }: State, streams: readonly number[]): void {
  const [senders, receivers] = [
    streams.map((stream) => space.from[stream]!),
    streams.map((stream) => space.to[stream]!),
  ];
  const nodes = [...space.nodes.keys()].filter((node) => space.siteOf[node] === space.siteOf[at[senders[0]!]!]);
  const on = (operators: number[], node: number): [number, number][] => operators.map((operator) => [operator, node]);
  for (const a of nodes) {
    for (const b of nodes) if (a !== b) program.forbid(new Map([...on(senders, a), ...on(receivers, b)]));
  }
}
