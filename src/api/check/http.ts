// Rules on HTTP sources and sinks.
import { type HttpSinkConfig, splitUrl } from '../http-sink.ts';
import { templateWarnings } from '../placeholders.ts';
import type { Operator } from '../spec.ts';
import { doubtful, fatal, type Finding } from './finding.ts';

/** These describe the connection or the bytes of the body, so any other value than the sink's own would be false. */
const RESERVED_HEADERS =
  /^(?:connection|content-(?:encoding|length)|expect|keep-alive|te|trailer|transfer-encoding|upgrade)$/;
const SECRET_HEADERS = /authorization|api-?key|token|secret/;

export function httpFindings({ source, sink }: Operator): Finding[] {
  const findings = sink?.http
    ? [...urlFindings(sink.http), ...headerFindings(sink.http), ...statusFindings(sink.http)]
    : [];
  const ofSink = findings.map((finding) => ({ ...finding, path: ['sink', 'http', ...finding.path] }));
  if (!/[?#]/.test(source?.http?.path ?? '')) return ofSink;
  return [doubtful(['source', 'http', 'path'], 'a query or a fragment is no part of a path, so requests will get 404')];
}

function* urlFindings({ url }: HttpSinkConfig): Iterable<Finding> {
  const { authority, target } = splitUrl(url);
  if (/[{}]/.test(authority.replace(/\/\/.*@/, '')))
    yield doubtful(['url'], 'braces in the host stay as they are; only the path and the query take placeholders');
  for (const message of templateWarnings(target)) yield doubtful(['url'], message);
}

function* headerFindings({ headers = [], mode }: HttpSinkConfig): Iterable<Finding> {
  const names = headers.map(({ name }) => name.toLowerCase());
  for (const [index, { name, value }] of headers.entries()) {
    const [path, lower] = [['headers', index], name.toLowerCase()];
    if (names.indexOf(lower) < index) yield fatal(path, `${name} is set twice; join its values with a comma`);
    else if (RESERVED_HEADERS.test(lower)) yield fatal(path, `${name} is for the sink to set`);
    else if (mode !== 'Data' && /^(?:content-type$|ce-)/.test(lower))
      yield fatal(path, `${name} is part of the CloudEvent in mode ${mode}; set mode to Data to choose it`);
    else if (value !== undefined && SECRET_HEADERS.test(lower))
      yield doubtful(path, `whoever can read the app can read this ${name}; take it from a Secret, by valueFrom`);
    else if (/\{(?:data\b[^{}]*|id|source|subject|time|type)\}/.test(value ?? ''))
      yield doubtful(path, `${name} goes out as it is written; a header takes no placeholders`);
  }
}

function* statusFindings({ acceptStatuses = [], giveUp }: HttpSinkConfig): Iterable<Finding> {
  for (const status of acceptStatuses.filter((each) => giveUp?.statuses.includes(each)))
    yield fatal(['acceptStatuses'], `${status} is in giveUp.statuses too; keep one`);
}
