// Which MQTT sources and sinks have the cluster's identity in their default client id.
import { mqttOf } from '../../api/mqtt.ts';
import type { Operator } from '../../api/spec.ts';
import type { PhysicalGraph, Task } from '../../graph/compile.ts';

export function hasDefaultClientId(operator: Operator): boolean {
  const config = mqttOf(operator);
  return config !== undefined && config.clientId === undefined;
}

/** The instances that connect under a default client id. */
export function defaultClients({ tasks }: PhysicalGraph): string[] {
  return tasks.filter(({ operator }) => hasDefaultClientId(operator)).map(({ instance }) => instance);
}

/** A legacy client began before default ids named the cluster. It keeps its id, and so its session at the broker. */
export function needsClusterId({ instance, operator }: Task, legacyClients: readonly string[] = []): boolean {
  return hasDefaultClientId(operator) && !legacyClients.includes(instance);
}
