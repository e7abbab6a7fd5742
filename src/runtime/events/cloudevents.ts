// CloudEvents 1.0: its JSON format, and the binary, structured and batch modes of its HTTP binding.
import type { IncomingHttpHeaders } from 'node:http';
import { parse as parseContentType } from 'content-type';
import { type Attributes, type CloudEvent, type Draft, isAttributes } from './event.ts';
import { asBuffer, checkSize, NO_PAYLOAD, type Payload, payloadBytes, readPayload } from './payload.ts';

const STRUCTURED = 'application/cloudevents+json';
const BATCH = 'application/cloudevents-batch+json';
const CONTENT_TYPES = {
  Json: 'application/json',
  Text: 'text/plain; charset=utf-8',
  Binary: 'application/octet-stream',
};
const MAX_ATTRIBUTE_LENGTH = 4096;
const LONG_NUMBER = /[\d.]{16}/;
const RFC_3339 = /^\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[-+]\d\d:\d\d)$/;

export interface HttpMessage {
  headers: Record<string, string>;
  body: string | Uint8Array;
}

/** An event in the JSON format. */
export function toStructured({ id, source, type, subject, time, attributes, payload }: CloudEvent): string {
  const envelope = { specversion: '1.0', id, source, type, subject, time, ...attributes };
  if (payload.format === 'Binary') {
    return JSON.stringify({ ...envelope, data_base64: asBuffer(payload.data).toString('base64') });
  }
  if (payload.format === 'Text')
    return JSON.stringify({ datacontenttype: 'text/plain', ...envelope, data: payload.data });
  if (payload.data === '') return JSON.stringify(envelope);
  // Valid JSON has line breaks only between its tokens.
  return `${JSON.stringify(envelope).slice(0, -1)},"data":${payload.data.replace(/[\r\n]/g, '')}}`;
}

export function structuredMessage(event: CloudEvent): HttpMessage {
  return { headers: { 'content-type': STRUCTURED }, body: toStructured(event) };
}

export function batchMessage(events: readonly CloudEvent[]): HttpMessage {
  return { headers: { 'content-type': BATCH }, body: `[${events.map(toStructured).join(',')}]` };
}

export function binaryMessage({ id, source, type, subject, time, attributes = {}, payload }: CloudEvent): HttpMessage {
  const { datacontenttype = CONTENT_TYPES[payload.format], ...extensions } = attributes;
  const headers: Record<string, string> = { 'content-type': String(datacontenttype).replace(/[^ -~]/g, '') };
  const fields: Partial<Attributes> = { specversion: '1.0', id, source, type, subject, time, ...extensions };
  for (const [name, value] of Object.entries(fields)) {
    if (value !== undefined) headers[`ce-${name}`] = String(value).replace(/[^!#$&-~]+/gu, percentEncode);
  }
  return { headers, body: payload.data };
}

function percentEncode(text: string): string {
  return Buffer.from(text).toString('hex').toUpperCase().replace(/../g, '%$&');
}

function percentDecode(text: string): string {
  const bytes = text.replace(/%([0-9a-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  return Buffer.from(bytes, 'latin1').toString();
}

/** Reads a request or an answer in any mode. One with no CloudEvent headers is the bare data of one event. */
export function fromHttp(headers: IncomingHttpHeaders, body: Buffer): Draft[] {
  const contentType = headers['content-type'];
  const media = mediaType(contentType);
  if (media === STRUCTURED) return [fromStructured(parseJson(body))];
  if (media === BATCH) {
    const events = parseJson(body);
    if (!Array.isArray(events)) throw new Error('a batch of CloudEvents must be a JSON array');
    return events.map(fromStructured);
  }
  const fields: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(headers)) {
    if (name.startsWith('ce-') && typeof value === 'string') fields[name.slice(3)] = percentDecode(value);
  }
  const format = formatOf(media);
  if (format !== 'Auto' && media !== 'application/json') fields.datacontenttype = contentType;
  return [draft(fields, body.length === 0 ? NO_PAYLOAD : readPayload(body, format))];
}

/** Reads an event in the JSON format. */
export function fromStructured(event: unknown): Draft {
  if (typeof event !== 'object' || event === null || Array.isArray(event)) {
    throw new Error('a structured CloudEvent must be a JSON object');
  }
  const { data, data_base64: base64, ...fields }: Record<string, unknown> = { ...event };
  const isJson = typeof fields.datacontenttype !== 'string' || formatOf(mediaType(fields.datacontenttype)) === 'Json';
  let payload = NO_PAYLOAD;
  if (typeof base64 === 'string') payload = { format: 'Binary', data: Buffer.from(base64, 'base64') };
  else if (typeof data === 'string' && !isJson) payload = { format: 'Text', data };
  else if (data !== undefined) payload = { format: 'Json', data: JSON.stringify(data) };
  checkSize(payloadBytes(payload));
  return draft(fields, payload);
}

function draft(fields: Record<string, unknown>, payload: Payload): Draft {
  const { specversion, id, source, type, subject, time, ...rest } = fields;
  if ((textAttribute('specversion', specversion) ?? '1.0') !== '1.0') throw new Error('specversion must be "1.0"');
  return {
    id: textAttribute('id', id),
    source: textAttribute('source', source),
    type: textAttribute('type', type),
    subject: textAttribute('subject', subject),
    time: timeAttribute(time),
    attributes: otherAttributes(rest),
    payload,
  };
}

/** An attribute that is null or empty counts as absent. */
export function textAttribute(name: string, value: unknown): string | undefined {
  if (value === undefined || value === null || value === '') return undefined;
  if (typeof value === 'string' && value.length <= MAX_ATTRIBUTE_LENGTH) return value;
  throw new TypeError(`${name} must be a string of at most ${MAX_ATTRIBUTE_LENGTH} characters`);
}

export function timeAttribute(value: unknown): string | undefined {
  const time = textAttribute('time', value);
  if (time === undefined || (RFC_3339.test(time) && !Number.isNaN(Date.parse(time)))) return time;
  throw new TypeError(`time must be as in 2025-01-31T12:00:00Z, but is ${JSON.stringify(time.slice(0, 64))}`);
}

function otherAttributes(fields: Record<string, unknown>): Attributes | undefined {
  const entries = Object.entries(fields).filter(([, value]) => value !== null);
  if (entries.length === 0) return undefined;
  for (const [name] of entries) {
    if (/^[a-z0-9]+$/.test(name) && name !== 'data') continue;
    throw new Error(`${JSON.stringify(name.slice(0, 64))} cannot name an attribute; use lower-case letters and digits`);
  }
  const attributes = Object.fromEntries(entries);
  if (!isAttributes(attributes))
    throw new Error('an attribute must be a string, a number or a boolean; put the rest in data');
  if (JSON.stringify(attributes).length <= MAX_ATTRIBUTE_LENGTH) return attributes;
  throw new Error(`the extension attributes are over ${MAX_ATTRIBUTE_LENGTH} characters together`);
}

function parseJson(body: Buffer): unknown {
  const text = new TextDecoder('utf-8', { fatal: true }).decode(body);
  return JSON.parse(text, LONG_NUMBER.test(text) ? keepDigits : undefined);
}

/** A time in nanoseconds has more digits than a double holds. Node 20, which runs no pod, gives no `source`. */
function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  const { source = '' } = context ?? {};
  const { rawJSON }: JSON & { rawJSON?: (text: string) => unknown } = JSON;
  return typeof value === 'number' && rawJSON && LONG_NUMBER.test(source) ? rawJSON(source) : value;
}

function mediaType(contentType = ''): string {
  return parseContentType(contentType, { parameters: false }).type;
}

function formatOf(media: string): Payload['format'] | 'Auto' {
  // The second is what curl sends when it is told nothing.
  if (media === '' || media === 'application/x-www-form-urlencoded') return 'Auto';
  if (/[/+]json$/.test(media)) return 'Json';
  return /^text\/|[/+]xml$/.test(media) ? 'Text' : 'Binary';
}
