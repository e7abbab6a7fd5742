// MQTT's topic filters and client ids, as the checks, the controller and the runtime all read them.
import type { Sink, Source } from './bodies.ts';

export type MqttSourceConfig = NonNullable<Source['mqtt']>;
export type MqttSinkConfig = NonNullable<Sink['mqtt']>;
export type MqttConfig = MqttSourceConfig | MqttSinkConfig;

/** What no MQTT string may hold. A broker hangs up on it. */
export const FORBIDDEN_CHARACTERS = /[\p{Cc}\p{Cs}\p{Noncharacter_Code_Point}]/u;

/** A shared subscription's prefix, and EMQX's like it. The broker takes it off before it matches topics. */
const SUBSCRIPTION_PREFIX = /^\$(?:o?share\/[^/]+|queue|exclusive)\//;

export function mqttOf({ source, sink }: { source?: Source; sink?: Sink }): MqttConfig | undefined {
  return source?.mqtt ?? sink?.mqtt;
}

export function isVersion5({ protocolVersion }: Pick<MqttConfig, 'protocolVersion'>): boolean {
  return protocolVersion !== '3.1.1';
}

export function isTopicFilter(filter: string): boolean {
  const levels = filter.split('/');
  return levels.every(
    (level, index) => level === '+' || (level === '#' ? index === levels.length - 1 : !/[+#]/.test(level)),
  );
}

/** A filter's levels, as topics are matched against them. */
export function levelsOf(filter: string): string[] {
  return filter.replace(SUBSCRIPTION_PREFIX, '').split('/');
}

/** Whether `filter` matches every topic that `other` does. A topic is a filter that matches only itself. */
export function covers(filter: readonly string[], other: readonly string[]): boolean {
  if (isHiddenFrom(filter, other)) return false;
  for (const [index, level] of filter.entries()) {
    if (level === '#') return true;
    const theirs = other[index];
    if (theirs === undefined || theirs === '#' || (level !== '+' && level !== theirs)) return false;
  }
  return filter.length === other.length;
}

/** Whether some topic matches both. In `other`, a + may also stand for a part of a level. */
export function overlaps(filter: readonly string[], other: readonly string[]): boolean {
  if (isHiddenFrom(filter, other) || isHiddenFrom(other, filter)) return false;
  for (let index = 0; index < Math.max(filter.length, other.length); index++) {
    const [own, theirs] = [filter[index], other[index]];
    if (own === '#' || theirs === '#') return true;
    if (own === undefined || theirs === undefined || (own !== '+' && !fits(own, theirs))) return false;
  }
  return true;
}

function fits(level: string, pattern: string): boolean {
  const [start = '', ...rest] = pattern.split('+');
  return rest.length === 0 ? level === start : level.startsWith(start) && level.endsWith(rest.at(-1) ?? '');
}

/** A filter that starts with a wildcard matches no topic that starts with $. */
function isHiddenFrom([first]: readonly string[], [theirs = '']: readonly string[]): boolean {
  return (first === '+' || first === '#') && theirs.startsWith('$');
}

/** A source's filters. One that another covers is left out, since a broker may send a copy for each that matches. */
export function filtersOf({ topic, topics = [] }: Pick<MqttSourceConfig, 'topic' | 'topics'>): string[] {
  const filters = topic === undefined ? [...new Set(topics)] : [topic];
  const isCoveredBy = (filter: string, wider: string): boolean =>
    wider !== filter && !SUBSCRIPTION_PREFIX.test(wider) && covers(levelsOf(wider), levelsOf(filter));
  return filters.filter((filter) => !filters.some((wider) => isCoveredBy(filter, wider)));
}

/** It never holds the app's UID, so that an app which is deleted and applied again finds its session. */
export function defaultClientId(
  app: { namespace: string; name: string },
  instance: string,
  clusterId: string | undefined,
): string {
  return ['headwater', app.namespace, app.name, instance, ...(clusterId === undefined ? [] : [clusterId])].join('.');
}
