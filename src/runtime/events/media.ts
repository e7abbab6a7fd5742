// Media types and their charsets.
import { isUtf8 } from 'node:buffer';
import { parse as parseContentType } from 'content-type';
import type { Payload } from './payload.ts';

export class UnsupportedCharset extends Error {}

const CHARSET = /;\s*charset=(?:"[^"]*"|[^;]*)/i;

/** Labels of UTF-8, and of its subset ASCII, which the Encoding Standard would read as windows-1252. */
const UTF_8 = /^(?:utf-?8|(?:us-)?ascii|)$/i;

/** In lower case, with no parameters. */
export function mediaType(contentType = ''): string {
  return parseContentType(contentType, { parameters: false }).type;
}

export function formatOf(media: string): Payload['format'] | 'Auto' {
  // The second is what curl sends when it is told nothing.
  if (media === '' || media === 'application/x-www-form-urlencoded') return 'Auto';
  if (/[/+]json$/.test(media)) return 'Json';
  return /^text\/|[/+]xml$/.test(media) ? 'Text' : 'Binary';
}

/** The charset that a content type declares, unless that is UTF-8. */
export function foreignCharset(contentType = ''): string | undefined {
  const { charset = '' } = parseContentType(contentType).parameters;
  return UTF_8.test(charset) ? undefined : charset;
}

/** Text is held and sent as UTF-8, so its content type may name no other charset. */
export function labelledUtf8(contentType: string): string {
  return foreignCharset(contentType) === undefined ? contentType : contentType.replace(CHARSET, '; charset=utf-8');
}

export function decodeText(bytes: Buffer, charset: string | undefined): string {
  if (charset === undefined && !isUtf8(bytes))
    throw new Error('the body is not UTF-8; name its charset in the Content-Type, as in "; charset=ISO-8859-1"');
  // RFC 2781 has plain UTF-16 big-endian, unless its mark says otherwise. The Encoding Standard never has.
  const isBigEndian = charset?.toLowerCase() === 'utf-16' && !(bytes[0] === 0xff && bytes[1] === 0xfe);
  const decoder = decoderOf(isBigEndian ? 'utf-16be' : (charset ?? 'utf-8'));
  try {
    return decoder.decode(bytes);
  } catch (error) {
    throw new Error(`the body is not valid ${decoder.encoding}, which its Content-Type declares`, { cause: error });
  }
}

function decoderOf(charset: string): InstanceType<typeof TextDecoder> {
  try {
    return new TextDecoder(charset, { fatal: true });
  } catch (error) {
    throw new UnsupportedCharset(`the charset ${JSON.stringify(charset.slice(0, 64))} is not known; send UTF-8`, {
      cause: error,
    });
  }
}
