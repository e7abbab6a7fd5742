import type { Migration, Progress } from '../api/progress.ts';
import type { Recommendation, StreamAppStatus } from '../api/status.ts';
import type { Note } from './decision.ts';
import type { Figures } from './report/status-metrics.ts';
import type { Home } from './observe/home.ts';
import type { Measurement } from './estimate/measurement.ts';

/** What one call of `step` leaves for the next. Only what `restore` reads from the status needs to last. */
export interface PolicyState {
  progress: Progress;
  homes: ReadonlyMap<string, Home>;
  /** The figures in the status. */
  figures: Figures;
  /** How many more times the figures may be refreshed soon. */
  refreshCredit: number;
  recommendation?: Recommendation;

  /** When `step` first saw this memory. */
  startedSeconds?: number;
  pins: ReadonlyMap<string, string>;
  measurements: ReadonlyMap<string, Measurement>;
  /** The latest estimate, which stands while a move leaves no transit times to go by. */
  hopOverheadSeconds?: number;
  /** Since when nothing has moved, restarted or caught up. */
  calmSinceSeconds: number;
  lastPlanSeconds: number;
  /** How many plans in a row have been worth carrying out, for one reason. */
  streak?: { reason: string; plans: number };
  /** How many plans in a row have found the placement overloaded. */
  overloadStreak: number;
  /** The plan on trial has been found worse once. */
  doubted: boolean;
  /** The last repair that found no room. It is not tried again before the next plan. */
  failedRepair?: { key: string; notes: readonly Note[] };
  holding?: Note;
  /** The sinks that miss their targets. */
  late: readonly string[];
  /** The messages of the warnings that stand, each of which has been recorded once. */
  warned?: readonly string[];
  /** The best plan of the latest search. */
  best?: { migrations: readonly Migration[]; gainPercent: number };
  /** Since the memory was made. */
  searches: number;
}

/** The memory for a new app, or for one that an earlier controller has looked after. */
export function restore(status: StreamAppStatus = {}): PolicyState {
  const { progress = {}, recommendation, measuredLatency, predictedLatency, operators = [], streams = [] } = status;
  return {
    progress,
    homes: new Map(
      operators.flatMap(({ name, homeSite: site, homePlacement: digest }) =>
        site === undefined || digest === undefined ? [] : [[name, { site, digest }]],
      ),
    ),
    figures: {
      measuredLatency,
      predictedLatency,
      operators: operators.map(({ name, profile, measuredLatency, predictedLatency }) => ({
        name,
        profile,
        measuredLatency,
        predictedLatency,
      })),
      streams: streams.map(({ from, to, carries, profile }) => ({ from, to, carries, profile })),
    },
    refreshCredit: Infinity,
    recommendation,
    pins: new Map(Object.entries(status.placement ?? {})),
    measurements: new Map(),
    calmSinceSeconds: -Infinity,
    lastPlanSeconds: -Infinity,
    overloadStreak: 0,
    doubted: false,
    late: [],
    searches: 0,
  };
}

/** A placement with some moves made, in order. */
export function withMoves(pins: ReadonlyMap<string, string>, moves: readonly Migration[]): Map<string, string> {
  return new Map([...pins, ...moves.map(({ operator, to }) => [operator, to] as const)]);
}
