import { isUtf8 } from 'node:buffer';
import { messageOf } from '../../system/errors.ts';
import { isDeeperThan } from '../../system/json/text.ts';

export const MAX_EVENT_BYTES = 1024 * 1024;

/** Far short of what overflows the stack in `JSON.stringify`, or in a function that walks its data. */
export const MAX_JSON_DEPTH = 512;

const SNIFFED_BYTES = 256;
/** After any byte order mark: a brace and a key, or a bracket and an item. `[12:00] started` is neither. */
const JSON_START =
  /^(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*(?:\{\s*(?:["'}]|[a-z_]\w+\s*:)|\[\s*(?:[[{"']|(?:-?[\d.]+|-?nan|-?inf\w*|true|false|null|none)\s*(?:,|\]\s*$)))/i;
const C_STRING_NUMBER = /^-?\d[\d.]+\0+$/;

/** An event's data as it travels. JSON stays text until a function needs it, so a sink gets what the source got. */
export type Payload = (
  { format: 'Json' | 'Text'; data: string; bytes?: number | undefined } | { format: 'Binary'; data: Uint8Array }
) & {
  /** Why it is not the JSON that it looks like. Its source warns of that, and it travels no further. */
  notJson?: string;
};

export const NO_PAYLOAD: Payload = { format: 'Json', data: '' };

export function asBuffer(bytes: Uint8Array): Buffer {
  return Buffer.isBuffer(bytes) ? bytes : Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
}

/** Measures text once, and keeps the figure in `bytes`. */
export function payloadBytes(payload: Payload): number {
  return payload.format === 'Binary' ? payload.data.length : (payload.bytes ??= Buffer.byteLength(payload.data));
}

export class EventTooLarge extends RangeError {}

export function checkSize(bytes: number): void {
  if (bytes > MAX_EVENT_BYTES)
    throw new EventTooLarge(`an event of ${bytes} bytes is over the limit of ${MAX_EVENT_BYTES}`);
}

/** Reads bytes from outside. Throws if they are too many, or not in the format asked for. */
export function readPayload(bytes: Buffer, format: Payload['format'] | 'Auto'): Payload {
  checkSize(bytes.length);
  if (format === 'Binary') return { format, data: bytes };
  if (!isUtf8(bytes)) {
    if (format === 'Auto') return doubted({ format: 'Binary', data: bytes }, bytes, 'it is not UTF-8');
    throw new Error(`the payload is not UTF-8, so it cannot be read as ${format}`);
  }
  const text = bytes.toString();
  if (format === 'Text') return { format, data: text };
  const json = text.startsWith('\uFEFF') ? text.slice(1) : text;
  try {
    parseJson(json);
    return { format: 'Json', data: json, bytes: json === text ? bytes.length : undefined };
  } catch (error) {
    if (format === 'Auto') return doubted({ format: 'Text', data: text }, bytes, messageOf(error));
    throw new Error(`the payload is not JSON: ${String(error)}`, { cause: error });
  }
}

/** Parses JSON from outside. `envelopeDepth` is the levels around the data, which do not count against its limit. */
export function parseJson(json: string, envelopeDepth = 0): unknown {
  if (isDeeperThan(json, MAX_JSON_DEPTH + envelopeDepth))
    throw new RangeError(`it nests deeper than the limit of ${MAX_JSON_DEPTH} levels`);
  return JSON.parse(json);
}

/** Marks a payload that was probably meant as JSON. NULs are passed over, to see through UTF-16 and C's strings. */
function doubted(payload: Payload, bytes: Buffer, cause: string): Payload {
  const start = bytes.toString('latin1', 0, SNIFFED_BYTES);
  const isDoubtful = C_STRING_NUMBER.test(start) || JSON_START.test(start.replaceAll('\0', ''));
  if (!isDoubtful) return payload;
  return { ...payload, notJson: payload.format === 'Text' && bytes.includes(0) ? 'it holds a NUL byte' : cause };
}

/** `JSON`, or a call's `Digits`. */
interface JsonCodec {
  parse(json: string): unknown;
  stringify(value: unknown): string;
}

/** What a function sees as `event.data`. */
export function valueOf(payload: Payload, codec: JsonCodec = JSON): unknown {
  if (payload.format === 'Binary') return Buffer.from(payload.data);
  if (payload.format === 'Text') return payload.data;
  return payload.data === '' ? undefined : codec.parse(payload.data);
}

/** What a function's result travels as. */
export function payloadOf(value: unknown, codec: JsonCodec = JSON): Payload {
  if (typeof value === 'string') return { format: 'Text', data: value };
  if (value instanceof ArrayBuffer) return { format: 'Binary', data: new Uint8Array(value.slice(0)) };
  if (value instanceof Uint8Array) return { format: 'Binary', data: new Uint8Array(value) };
  return { format: 'Json', data: toJson(value, codec), bytes: undefined };
}

/** Like `JSON.stringify`, but refuses what that would silently turn into nothing. */
export function toJson(value: unknown, codec: JsonCodec = JSON): string {
  if (value === undefined || typeof value === 'function' || typeof value === 'symbol') {
    throw new TypeError(`a value of type ${typeof value} cannot be written as JSON`);
  }
  const json = codec.stringify(value);
  if (json.includes('{}')) JSON.stringify(value, refuseOpaque);
  return json;
}

function refuseOpaque(_key: string, value: unknown): unknown {
  if (value instanceof Promise) throw new TypeError('a Promise cannot be written as JSON; await it');
  if (value instanceof Map || value instanceof Set) {
    throw new TypeError(`a ${value.constructor.name} cannot be written as JSON; spread it into an array`);
  }
  return value;
}
