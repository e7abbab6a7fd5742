// Writes events as HTTP messages: the three modes of CloudEvents' HTTP binding, and bare data.
import { toStructured } from '../events/cloudevents.ts';
import type { Attributes, CloudEvent } from '../events/event.ts';
import { labelledUtf8, mediaType } from '../events/media.ts';
import { percentEncode } from '../events/percent.ts';

export const STRUCTURED = 'application/cloudevents+json';
export const BATCH = 'application/cloudevents-batch+json';

const CONTENT_TYPES = {
  Json: 'application/json',
  Text: 'text/plain; charset=utf-8',
  Binary: 'application/octet-stream',
};

export interface HttpMessage {
  headers: Record<string, string>;
  body: string | Uint8Array;
}

export function structuredMessage(event: CloudEvent): HttpMessage {
  return { headers: { 'content-type': STRUCTURED }, body: toStructured(event) };
}

export function batchMessage(events: readonly CloudEvent[]): HttpMessage {
  return { headers: { 'content-type': BATCH }, body: `[${events.map(toStructured).join(',')}]` };
}

export function dataMessage({ attributes, payload }: CloudEvent): HttpMessage {
  const declared = String(attributes?.datacontenttype ?? '').replace(/[^ -~]/g, '') || CONTENT_TYPES[payload.format];
  const contentType = payload.format === 'Binary' ? declared : labelledUtf8(declared);
  return { headers: { 'content-type': contentType }, body: payload.data };
}

export function binaryMessage(event: CloudEvent): HttpMessage {
  const { id, source, type, subject, time, attributes } = event;
  const { headers, body } = dataMessage(event);
  // A receiver would take data of these types for the event itself.
  if ([STRUCTURED, BATCH].includes(mediaType(headers['content-type']))) return structuredMessage(event);
  const fields: Partial<Attributes> = { specversion: '1.0', id, source, type, subject, time, ...attributes };
  for (const [name, value] of Object.entries(fields)) {
    if (value === undefined || name === 'datacontenttype') continue;
    headers[`ce-${name}`] = String(value).replace(/[^!#$&-~]+/gu, percentEncode);
  }
  return { headers, body };
}
