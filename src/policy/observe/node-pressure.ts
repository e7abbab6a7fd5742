// A grace for node pressure. A kubelet that is short of memory, disk or process ids taints its node for at least five
// minutes. That keeps new pods away, but is no request to leave: the operators there stay, unless the taint lasts.
import type { Toleration } from '../../api/pod.ts';
import type { Placement } from '../../model/problem.ts';
import type { Observation } from './observation.ts';

export const PRESSURE_GRACE_SECONDS = 600;

const PRESSURE_TAINTS = ['memory-pressure', 'disk-pressure', 'pid-pressure', 'network-unavailable'].map(
  (condition) => `node.kubernetes.io/${condition}`,
);
const TOLERATIONS = PRESSURE_TAINTS.map((key): Toleration => ({ key, operator: 'Exists', effect: 'NoSchedule' }));

/** For each node under pressure, when this controller first saw it so. */
export type PressureDates = ReadonlyMap<string, number>;

export function datePressure(last: PressureDates, { cluster }: Observation, nowSeconds: number): PressureDates {
  const tainted = cluster.topology.nodes.filter(({ taints }) =>
    taints.some(({ key }) => PRESSURE_TAINTS.includes(key)),
  );
  return new Map(tainted.map(({ name }) => [name, Math.min(nowSeconds, last.get(name) ?? nowSeconds)]));
}

/** The observation, with each operator that is within its node's grace tolerating the pressure there, and only there. */
export function withPressureGrace(
  observation: Observation,
  { pins, pressure, nowSeconds }: { pins: Placement; pressure: PressureDates; nowSeconds: number },
): Observation {
  if (pressure.size === 0) return observation;
  const { spec, cluster } = observation;
  const operators = new Map(observation.operators);
  const tolerant = spec.operators.map((operator) => {
    const [node = '', seen = {}] = [pins.get(operator.name), operators.get(operator.name)];
    // A pod that the kubelet has evicted, and will not admit again, has nothing to wait for.
    const isShutOut = seen.activeNode !== node && seen.rollout?.state === 'Failing';
    if (isShutOut || nowSeconds >= (pressure.get(node) ?? -Infinity) + PRESSURE_GRACE_SECONDS) return operator;
    const allowed = seen.allowedNodes ?? cluster.topology.nodes.map(({ name }) => name);
    const allowedNodes = allowed.filter((name) => name === node || !pressure.has(name));
    operators.set(operator.name, { ...seen, allowedNodes });
    const tolerations = [...(operator.placement?.tolerations ?? []), ...TOLERATIONS];
    return { ...operator, placement: { ...operator.placement, tolerations } };
  });
  return { ...observation, spec: { ...spec, operators: tolerant }, operators };
}
