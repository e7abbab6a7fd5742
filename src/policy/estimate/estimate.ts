// The estimate stage: smooths the operators' counters into profiles, and builds the model of the app from them.
import { findNode } from '../../model/cluster.ts';
import { evaluate } from '../../model/evaluate.ts';
import type { PlacementProblem } from '../../model/problem.ts';
import type { ObserveResult } from '../observe/observe.ts';
import type { PolicyState } from '../state.ts';
import { type Measurement, measure, withoutService } from './measurement.ts';
import { hopOverheadSeconds, measuredPipeline, type Measurements } from './profile.ts';

/** The time constant of recent means, in intervals. */
const RECENT_INTERVALS = 2;
/** Events that a hand-over held up are still arriving for a moment after it ends. */
const SETTLE_SECONDS = 1;

interface Measured {
  measurements: Measurements;
  /** Since when nothing has moved, restarted or caught up. Earlier latencies say nothing of the present placement. */
  calmSinceSeconds: number;
}

export interface Estimates extends Measured {
  /** At the mean offered load, from the pins that the step began with. */
  problem: PlacementProblem;
}

export function estimate(previous: PolicyState, observed: ObserveResult): Estimates {
  const { spec, operators } = observed.observation;
  const latest = { measurements: measureAll(previous, observed), calmSinceSeconds: previous.calmSinceSeconds };
  const isRolling = [...operators.values()].some(({ rollout }) => rollout?.state === 'Rolling');
  const isDraining = [...latest.measurements.values()].some(({ backlog }) => backlog === 'Draining');
  const isDisturbed = previous.progress.plan !== undefined || spec.suspend === true || isRolling || isDraining;
  const measured = isDisturbed ? withLatencyReset(latest.measurements, observed.nowSeconds) : latest;
  return { ...measured, problem: problemOf(previous, observed, measured.measurements) };
}

/** Starts the measurement of latency and of degradation afresh. */
export function withLatencyReset(measurements: Measurements, nowSeconds: number): Measured {
  return {
    measurements: new Map([...measurements].map(([name, known]) => [name, withoutService(known)])),
    calmSinceSeconds: nowSeconds + SETTLE_SECONDS,
  };
}

function measureAll(
  previous: PolicyState,
  { observation, pins, nowSeconds, intervalSeconds }: ObserveResult,
): Measurements {
  const { spec, cluster, operators } = observation;
  const memorySeconds = RECENT_INTERVALS * intervalSeconds;
  const measurements = new Map<string, Measurement>();
  for (const operator of spec.operators) {
    const { counters, activeNode = pins.get(operator.name) } = operators.get(operator.name) ?? {};
    const node = findNode(cluster.topology, activeNode);
    const speed = node && !cluster.unmeasuredNodes.has(node.name) ? node.speed : undefined;
    const context = { nowSeconds, memorySeconds, speed, calmSinceSeconds: previous.calmSinceSeconds };
    const known = previous.measurements.get(operator.name);
    const measurement = counters ? measure(known, operator, counters, context) : known;
    if (measurement) measurements.set(operator.name, measurement);
  }
  return measurements;
}

function problemOf(previous: PolicyState, observed: ObserveResult, measurements: Measurements): PlacementProblem {
  const { observation, pins, homes } = observed;
  const { spec, cluster, operators } = observation;
  const bare: PlacementProblem = {
    pipeline: measuredPipeline(observation, previous.published, measurements),
    cluster: { ...cluster.topology, hopOverheadSeconds: 0 },
    start: pins,
    restrictions: new Map(
      spec.operators.map(({ name }) => [
        name,
        { homeSite: homes.get(name)?.site, onlyNodes: operators.get(name)?.allowedNodes },
      ]),
    ),
  };
  const measured = hopOverheadSeconds(evaluate(bare), measurements) ?? previous.hopOverheadSeconds;
  return {
    ...bare,
    cluster: { ...cluster.topology, hopOverheadSeconds: measured ?? cluster.topology.hopOverheadSeconds },
  };
}
