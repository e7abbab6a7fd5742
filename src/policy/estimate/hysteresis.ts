// Hysteresis by load margins. The load varies about its mean, and latency rises steeply near saturation, so a placement
// is judged above the mean, and a new one is sought higher still. Noise then cannot send an operator back and forth.
// The least gain that is worth a move is in `decide/cost-benefit.ts`.
import { valueOf } from '../../model/estimators.ts';
import { DEFAULT_SOURCE } from '../../model/pipeline.ts';
import type { PlacementProblem } from '../../model/problem.ts';
import { DEVIATION_PER_NOISE } from './level-shift.ts';
import type { Measurement } from './measurement.ts';

/** A safety margin on the sources' measured rates, in standard deviations. */
export interface LoadMargin {
  /** For queues, and for the whole capacity of nodes and links. */
  queues: number;
  /** For `maxUtilizationPercent`. */
  limits: number;
  /** Whether a fall in the mean counts only once the long-term mean has followed it. */
  usesLongTermRate: boolean;
}

export const JUDGING_MARGIN: LoadMargin = { queues: 1.5, limits: 0, usesLongTermRate: false };
export const PLANNING_MARGIN: LoadMargin = { queues: 2.4, limits: 0.7, usesLongTermRate: true };

/** How an operator's input rate varies. */
export interface LoadVariation {
  /** The standard deviation over the mean. */
  relativeDeviation: number;
  longTermEventsPerSecond?: number;
}

/** The noise of rare events is that of counting them, and would ask for margins without end. */
const MOST_NOISE = 0.5;

export function loadVariationOf({ rate, longTermRate }: Measurement): LoadVariation | undefined {
  const noise = valueOf(rate?.noise);
  if (!noise) return undefined;
  return {
    relativeDeviation: DEVIATION_PER_NOISE * Math.min(MOST_NOISE, noise),
    longTermEventsPerSecond: valueOf(longTermRate),
  };
}

/** The problem with each source's rate raised by a margin. `variations` are by operator. */
export function withLoadMargin(
  problem: PlacementProblem,
  variations: ReadonlyMap<string, LoadVariation | undefined>,
  margin: LoadMargin,
): PlacementProblem {
  const { pipeline, cluster } = problem;
  const sources = pipeline.operators.filter(({ isSource }) => isSource);
  const deviations = sources.map(({ name }) => variations.get(name)?.relativeDeviation ?? 0);
  if (deviations.every((deviation) => deviation === 0)) return problem;
  const operators = pipeline.operators.map((operator) => {
    const variation = operator.isSource ? variations.get(operator.name) : undefined;
    if (!variation) return operator;
    const { eventsPerSecond = DEFAULT_SOURCE.eventsPerSecond } = operator.profile;
    const longTerm = margin.usesLongTermRate ? variation.longTermEventsPerSecond : undefined;
    const raised = Math.max(eventsPerSecond, longTerm ?? 0) * (1 + margin.queues * variation.relativeDeviation);
    return { ...operator, profile: { ...operator.profile, eventsPerSecond: raised } };
  });

  // The load now carries the margin for queues. The utilization limit, and what other pods reserve, are scaled up with
  // it, so that the limit binds at its own, smaller margin.
  const least = Math.min(...deviations);
  const { maxUtilization } = pipeline.policy;
  const scale = Math.min(1 / maxUtilization, (1 + margin.queues * least) / (1 + margin.limits * least));
  const nodes = cluster.nodes.map((node) => ({ ...node, reservedCores: node.reservedCores * scale }));
  return {
    ...problem,
    pipeline: { ...pipeline, operators, policy: { ...pipeline.policy, maxUtilization: maxUtilization * scale } },
    cluster: { ...cluster, nodes },
  };
}
