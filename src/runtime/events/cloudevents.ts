// The JSON format of CloudEvents 1.0.
import { isExact } from '../../system/json/digits.ts';
import { childrenOf, compact } from '../../system/json/text.ts';
import { draftOf } from './attributes.ts';
import type { CloudEvent, Draft } from './event.ts';
import { formatOf, labelledUtf8, mediaType } from './media.ts';
import { asBuffer, checkSize, MAX_EVENT_BYTES, NO_PAYLOAD, parseJson, type Payload, payloadBytes } from './payload.ts';

/** Either alphabet, with or without padding. Node's decoder would skip any other character, and stop at a `=`. */
const BASE64 = /^[\w+/-]*={0,2}$/;
const HALF_A_PAIR = /\p{Surrogate}/u;

/** An escape takes six characters for one byte. */
const MAX_TEXT_LENGTH = 7 * MAX_EVENT_BYTES;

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

/** Reads an event. Its data is cut from the text, so every number stays as it was written. */
export function fromStructured(json: string): Draft {
  if (json.length > MAX_EVENT_BYTES) checkTextSize(json);
  const event = parseJson(json, 1);
  if (typeof event !== 'object' || event === null || Array.isArray(event)) {
    throw new Error('a structured CloudEvent must be a JSON object');
  }
  const { data, data_base64: base64 = null, ...fields }: Record<string, unknown> = { ...event };
  const texts = childrenOf(json);
  for (const [name, text] of texts) {
    // No integer of CloudEvents is this long, and only a string can carry its digits.
    if (typeof fields[name] === 'number' && !isExact(text)) fields[name] = text;
  }
  const contentType = typeof fields.datacontenttype === 'string' ? fields.datacontenttype : undefined;
  const isJson = !contentType || formatOf(mediaType(contentType)) === 'Json';
  let payload = NO_PAYLOAD;
  if (base64 !== null) payload = binaryData(base64, data);
  else if (typeof data === 'string' && !isJson) payload = textData(data);
  else if (data !== undefined) payload = { format: 'Json', data: compact(texts.get('data') ?? '') };
  checkSize(payloadBytes(payload));
  if (contentType && payload.format !== 'Binary') fields.datacontenttype = labelledUtf8(contentType);
  return draftOf(fields, payload);
}

/** Refuses an event that is too large before it is parsed, which can take thirty times its size in memory. */
function checkTextSize(json: string): void {
  if (json.length > MAX_TEXT_LENGTH) checkSize(json.length);
  const texts = [...childrenOf(json).values()].filter((text) => !text.startsWith('"'));
  for (const text of texts) checkSize(compact(text).length);
}

function binaryData(base64: unknown, data: unknown): Payload {
  if (data !== undefined && data !== null) throw new Error('an event may have data or data_base64, but not both');
  const text = typeof base64 === 'string' ? base64.replace(/\s/g, '') : undefined;
  if (text === undefined || !BASE64.test(text) || text.replace(/=/g, '').length % 4 === 1)
    throw new Error('data_base64 is not a string in Base64');
  return { format: 'Binary', data: Buffer.from(text, 'base64') };
}

function textData(data: string): Payload {
  if (HALF_A_PAIR.test(data)) throw new Error('data holds half of a surrogate pair, which is not text');
  return { format: 'Text', data };
}
