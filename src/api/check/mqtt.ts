// Rules on MQTT sources and sinks, each by itself and together at one broker.
import {
  filtersOf,
  FORBIDDEN_CHARACTERS,
  isTopicFilter,
  isVersion5,
  levelsOf,
  type MqttConfig,
  mqttOf,
  type MqttSinkConfig,
  type MqttSourceConfig,
  overlaps,
} from '../mqtt.ts';
import { parseTemplate, templateWarnings } from '../placeholders.ts';
import type { FieldPath, Problem } from '../problem.ts';
import type { Operator, StreamAppSpec } from '../spec.ts';
import { parseSeconds } from '../units.ts';
import { Wiring } from '../wiring.ts';

const MAX_KEEP_ALIVE_SECONDS = 65_535;
const FORBIDDEN = 'holds a control character or a non-character, on which a broker hangs up';
const DEFAULT_PORTS: Readonly<Record<string, string>> = { 'mqtt:': '1883', 'mqtts:': '8883' };

const under =
  (...start: FieldPath) =>
  ({ path, message }: Problem): Problem => ({ path: [...start, ...path], message });

const bodyPath = ({ source }: Operator): FieldPath => [source ? 'source' : 'sink', 'mqtt'];

/** Paths start at the operator. */
export function mqttProblems(operator: Operator): Problem[] {
  const { source, sink } = operator;
  const problems = source?.mqtt ? [...sourceProblems(source.mqtt)] : sink?.mqtt ? [...sinkProblems(sink.mqtt)] : [];
  const keepAlive = parseSeconds(mqttOf(operator)?.keepAlive ?? '1s');
  if (!Number.isInteger(keepAlive) || keepAlive < 1 || keepAlive > MAX_KEEP_ALIVE_SECONDS) {
    problems.push({ path: ['keepAlive'], message: `must be whole seconds, from 1s to ${MAX_KEEP_ALIVE_SECONDS}s` });
  }
  return problems.map(under(...bodyPath(operator)));
}

function* sourceProblems({ topic, topics = [] }: MqttSourceConfig): Iterable<Problem> {
  const message = '+ and # must each fill a whole level, and # must come last';
  if (topic !== undefined && !isTopicFilter(topic)) yield { path: ['topic'], message };
  for (const [index, filter] of topics.entries()) {
    if (!isTopicFilter(filter)) yield { path: ['topics', index], message };
    if (FORBIDDEN_CHARACTERS.test(filter)) yield { path: ['topics', index], message: FORBIDDEN };
  }
}

function* sinkProblems(sink: MqttSinkConfig): Iterable<Problem> {
  if (parseTemplate(sink.topic).some((part) => typeof part === 'string' && /[+#]/.test(part))) {
    yield { path: ['topic'], message: 'a topic to publish to may hold no wildcard; try {subject}' };
  }
  if (parseSeconds(sink.timeout ?? '1s') === 0) yield { path: ['timeout'], message: 'must be longer than zero' };
  if (sink.userProperties && !isVersion5(sink)) {
    yield { path: ['userProperties'], message: 'MQTT 3.1.1 has no user properties; set protocolVersion to 5' };
  }
  for (const [name, value] of Object.entries(sink.userProperties ?? {})) {
    if (FORBIDDEN_CHARACTERS.test(name + value)) yield { path: ['userProperties', name], message: FORBIDDEN };
  }
}

/** Paths start at the spec's fields. */
export function mqttWarnings(spec: StreamAppSpec): Problem[] {
  const own = spec.operators.flatMap((operator, index) =>
    [...bodyWarnings(operator)].map(under('operators', index, ...bodyPath(operator))),
  );
  return [...mqttHazards(spec), ...own];
}

function* bodyWarnings(operator: Operator): Iterable<Problem> {
  const [config, source, sink] = [mqttOf(operator), operator.source?.mqtt, operator.sink?.mqtt];
  for (const field of ['topic', 'clientId'] as const) {
    if (FORBIDDEN_CHARACTERS.test(config?.[field] ?? '')) yield { path: [field], message: FORBIDDEN };
  }
  const filters = source ? filtersOf(source) : [];
  for (const [index, filter] of filters.entries()) {
    const other = filters.slice(0, index).find((earlier) => overlaps(levelsOf(earlier), levelsOf(filter)));
    if (other === undefined) continue;
    yield { path: ['topics'], message: `a message that matches both ${other} and ${filter} may be taken twice` };
  }
  if (!sink) return;
  for (const message of templateWarnings(parseTemplate(sink.topic))) yield { path: ['topic'], message };
  for (const [name, value] of Object.entries(sink.userProperties ?? {})) {
    for (const message of templateWarnings(parseTemplate(value))) yield { path: ['userProperties', name], message };
  }
}

/** The warnings that mean lost or multiplied messages. The controller raises them as Events too. */
export function mqttHazards(spec: StreamAppSpec): Problem[] {
  return [...sharedClientIds(spec), ...loops(spec)];
}

function* sharedClientIds({ operators }: StreamAppSpec): Iterable<Problem> {
  for (const [index, operator] of operators.entries()) {
    const own = mqttOf(operator);
    if (own?.clientId === undefined) continue;
    const first = operators.slice(0, index).find((earlier) => {
      const theirs = mqttOf(earlier);
      return theirs !== undefined && theirs.clientId === own.clientId && isSameBroker(own, theirs);
    });
    if (!first) continue;
    const message =
      `"${first.name}" and "${operator.name}" both connect as ${JSON.stringify(own.clientId)}, so the broker will ` +
      'drop each for the other, and messages will be lost; give each its own clientId, or none';
    yield { path: ['operators', index, ...bodyPath(operator), 'clientId'], message };
  }
}

/** A sink that a source hears, by way of the broker, and whose events may come back to it. */
function* loops(spec: StreamAppSpec): Iterable<Problem> {
  const wiring = new Wiring(spec);
  const sources = spec.operators.flatMap(({ name, source }) =>
    source?.mqtt
      ? [{ name, config: source.mqtt, filters: filtersOf(source.mqtt), feeds: wiring.downstream(name) }]
      : [],
  );
  const echoes = spec.operators.flatMap(({ name, sink }, index) => {
    const config = sink?.mqtt;
    if (!config) return [];
    const subjects = sources.flatMap(({ filters, feeds }) => (feeds.has(name) ? filters : []));
    const topics = [...new Set(subjects.map((subject) => topicPattern(config, subject)))].map((one) => one.split('/'));
    return sources.flatMap((source) => {
      const isHeard = (filter: string): boolean => topics.some((topic) => overlaps(levelsOf(filter), topic));
      const filter = isSameBroker(config, source.config) ? source.filters.find(isHeard) : undefined;
      return filter === undefined ? [] : [{ index, sink: name, topic: config.topic, source, filter }];
    });
  });
  for (const { index, sink, topic, source, filter } of echoes) {
    const reached = new Set([source]);
    for (const { feeds } of reached) for (const echo of echoes) if (feeds.has(echo.sink)) reached.add(echo.source);
    if (![...reached].some(({ feeds }) => feeds.has(sink))) continue;
    const message =
      `"${sink}" publishes to ${topic}, which "${source.name}" takes in again by ${filter}, so a message may go ` +
      'round without end; publish outside that filter, or narrow it';
    yield { path: ['operators', index, 'sink', 'mqtt', 'topic'], message };
  }
}

/** A filter for the topics of a sink whose events' subjects match `subject`. */
function topicPattern({ topic }: MqttSinkConfig, subject: string): string {
  const subjects = levelsOf(subject).join('/');
  return parseTemplate(topic)
    .map((part) => (typeof part === 'string' ? part : part.text === '{subject}' ? subjects : '+'))
    .join('')
    .replace(/#.*/s, '#')
    .replace(/([^/])#$/, '$1+/#');
}

/** One host's listeners for different transports are taken to be one broker's. */
function isSameBroker(one: MqttConfig, other: MqttConfig): boolean {
  const [a, b] = [new URL(one.url), new URL(other.url)];
  const hostOf = ({ hostname }: URL): string => hostname.toLowerCase().replace(/\.svc(\.cluster\.local)?\.?$/, '');
  const portOf = ({ port, protocol }: URL): string | undefined => port || DEFAULT_PORTS[protocol];
  return hostOf(a) === hostOf(b) && (a.protocol !== b.protocol || portOf(a) === portOf(b));
}
