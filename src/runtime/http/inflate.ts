// Content codings (RFC 9110, section 8.4).
import { brotliDecompressSync, gunzipSync, inflateSync } from 'node:zlib';
import { BodyTooLarge } from '../../protocol/body.ts';
import { messageOf } from '../../system/errors.ts';
import { errorCode, MAX_BODY_BYTES } from '../http-client.ts';

type Decoder = (body: Buffer, options: { maxOutputLength: number }) => Buffer;

export class UnsupportedCoding extends Error {}

export const ACCEPTED_CODINGS = 'gzip, deflate, br';
const MAX_CODINGS = 2;

const DECODERS = new Map<string, Decoder>([
  ['gzip', gunzipSync],
  ['x-gzip', gunzipSync],
  ['deflate', inflateSync],
  ['br', brotliDecompressSync],
]);

/** Undoes a `Content-Encoding`, and stops at the limit of a body. It blocks, so that only one body swells at a time. */
export function inflate(body: Buffer, contentEncoding = ''): Buffer {
  const codings = (contentEncoding.toLowerCase().match(/[^\s,]+/g) ?? []).filter((coding) => coding !== 'identity');
  if (codings.length > MAX_CODINGS) throw new UnsupportedCoding(`a body may have ${MAX_CODINGS} codings at most`);
  return codings.reduceRight(undo, body);
}

function undo(body: Buffer, coding: string): Buffer {
  const decode = DECODERS.get(coding);
  if (!decode) throw new UnsupportedCoding(`the coding ${coding.slice(0, 64)} is not known; use ${ACCEPTED_CODINGS}`);
  try {
    return body.length === 0 ? body : decode(body, { maxOutputLength: MAX_BODY_BYTES });
  } catch (error) {
    if (errorCode(error) === 'ERR_BUFFER_TOO_LARGE') throw new BodyTooLarge(MAX_BODY_BYTES, 'the inflated body');
    throw new Error(`the body is not valid ${coding}: ${messageOf(error)}`, { cause: error });
  }
}
