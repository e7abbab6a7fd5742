// Load swings about its mean, and latency rises steeply near saturation, so the mean load is the wrong one to decide on.
import { valueOf } from '../../model/estimators.ts';
import { DEFAULT_SOURCE } from '../../model/pipeline.ts';
import type { PlacementProblem } from '../../model/problem.ts';
import type { Measurements } from './profile.ts';

/** How far above the mean a load is, in standard deviations. */
export interface Height {
  /** For queues, and for the whole capacity of nodes and links. */
  queues: number;
  /** For `maxUtilizationPercent`. */
  limits: number;
  /** Whether a fall in the mean counts only once it has lasted. */
  isWary: boolean;
}

/**
 * A placement is judged at `BUSY`, and sought at `PEAK`. An operator thus needs more room to come to a node than to stay
 * there, and noise cannot send it back and forth.
 */
export const BUSY: Height = { queues: 1.5, limits: 0, isWary: false };
export const PEAK: Height = { queues: 2.4, limits: 0.7, isWary: true };

/** Of a normal distribution, the standard deviation over the mean distance from its centre. */
const DEVIATION_PER_NOISE = Math.sqrt(Math.PI / 2);

export function atHeight(problem: PlacementProblem, measurements: Measurements, height: Height): PlacementProblem {
  const { pipeline, cluster } = problem;
  const swings = new Map(
    pipeline.operators.flatMap(({ name, isSource }) => {
      const noise = isSource ? valueOf(measurements.get(name)?.rate?.noise) : undefined;
      return noise ? [[name, DEVIATION_PER_NOISE * noise]] : [];
    }),
  );
  if (swings.size === 0) return problem;
  const operators = pipeline.operators.map((operator) => {
    const swing = swings.get(operator.name);
    if (swing === undefined) return operator;
    const { eventsPerSecond = DEFAULT_SOURCE.eventsPerSecond } = operator.profile;
    const lasting = height.isWary ? valueOf(measurements.get(operator.name)?.lastingRate) : undefined;
    const raised = Math.max(eventsPerSecond, lasting ?? 0) * (1 + height.queues * swing);
    return { ...operator, profile: { ...operator.profile, eventsPerSecond: raised } };
  });

  // The limit is raised with the load, and what others take with it, so that it binds at the lower height.
  const least = Math.min(
    ...pipeline.operators.flatMap(({ name, isSource }) => (isSource ? (swings.get(name) ?? 0) : [])),
  );
  const { maxUtilization } = pipeline.policy;
  const slack = Math.min(1 / maxUtilization, (1 + height.queues * least) / (1 + height.limits * least));
  const nodes = cluster.nodes.map((node) => ({ ...node, reservedCores: node.reservedCores * slack }));
  return {
    ...problem,
    pipeline: { ...pipeline, operators, policy: { ...pipeline.policy, maxUtilization: maxUtilization * slack } },
    cluster: { ...cluster, nodes },
  };
}
