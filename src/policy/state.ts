import type { Migration, Progress } from '../api/progress.ts';
import type { Recommendation, StreamAppStatus } from '../api/status.ts';
import type { Note } from './decision.ts';
import type { Figures } from './report/status-metrics.ts';
import type { Home } from './observe/home.ts';
import type { Measurement } from './estimate/measurement.ts';

/** An operator has been sent away from a Ready node, where no live pod can hand over what its claim holds. */
export interface ClaimWait {
  node: string;
  sinceSeconds: number;
  /** When a step last found it so. A long gap means that the controller's clock was set. */
  seenSeconds: number;
}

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
  /** By operator. */
  claimWaits: ReadonlyMap<string, ClaimWait>;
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
  const { recommendation, measuredLatency, predictedLatency, operators = [], streams = [] } = status;
  const { waitingFor, ...progress } = status.progress ?? {};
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
    claimWaits: new Map(),
    late: [],
    searches: 0,
  };
}

/** A placement with some moves made, in order. */
export function withMoves(pins: ReadonlyMap<string, string>, moves: readonly Migration[]): Map<string, string> {
  return new Map([...pins, ...moves.map(({ operator, to }) => [operator, to] as const)]);
}
