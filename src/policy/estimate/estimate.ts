// Brings the memory up to date with an observation, before anything is decided.
import { findNode } from '../../model/cluster.ts';
import { standingHomes } from '../observe/home.ts';
import { type Measurement, measure, withoutService } from './measurement.ts';
import type { PolicyState } from '../state.ts';
import type { Observation } from '../observe/observation.ts';
import { intervalSecondsOf } from './snapshot.ts';

/** The time constant of recent means, in intervals. */
const RECENT_INTERVALS = 2;
/** Events that a hand-over held up are still arriving for a moment after it ends. */
const SETTLE_SECONDS = 1;

/** A workload starts from where it already runs. An `external` has no pod, so it is where it was last said to be. */
export function observedPins({ spec, operators }: Observation, memory: PolicyState): Map<string, string> {
  return new Map(
    spec.operators.flatMap(({ name, external }) => {
      const { pinnedNode, activeNode } = operators.get(name) ?? {};
      const node = pinnedNode ?? (external ? undefined : activeNode) ?? memory.pins.get(name);
      return node === undefined ? [] : [[name, node]];
    }),
  );
}

/** Gives a copy of the memory, with the latest counters taken in. */
export function absorb(
  old: PolicyState,
  observation: Observation,
  pins: Map<string, string>,
  nowSeconds: number,
): PolicyState {
  const { spec, cluster, operators } = observation;
  const memorySeconds = RECENT_INTERVALS * intervalSecondsOf(spec);
  const measurements = new Map<string, Measurement>();
  for (const operator of spec.operators) {
    const { counters, activeNode = pins.get(operator.name) } = operators.get(operator.name) ?? {};
    const node = findNode(cluster.topology, activeNode);
    const speed = node && !cluster.unmeasuredNodes.has(node.name) ? node.speed : undefined;
    const circumstances = { nowSeconds, memorySeconds, speed, calmSinceSeconds: old.calmSinceSeconds };
    const known = old.measurements.get(operator.name);
    const measurement = counters ? measure(known, operator, counters, circumstances) : known;
    if (measurement) measurements.set(operator.name, measurement);
  }
  const memory = {
    ...old,
    startedSeconds: old.startedSeconds ?? nowSeconds,
    homes: standingHomes(old.homes, spec, cluster.topology, pins),
    measurements,
  };
  const isRolling = [...operators.values()].some(({ rollout }) => rollout?.state === 'Rolling');
  const isDraining = [...measurements.values()].some(({ backlog }) => backlog === 'Draining');
  if (old.progress.plan || spec.suspend || isRolling || isDraining) disturb(memory, nowSeconds);
  return memory;
}

/** Starts the measurement of latency and of degradation afresh. */
export function disturb(memory: PolicyState, nowSeconds: number): void {
  memory.calmSinceSeconds = nowSeconds + SETTLE_SECONDS;
  memory.measurements = new Map([...memory.measurements].map(([name, known]) => [name, withoutService(known)]));
}
