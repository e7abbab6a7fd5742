// Judges a request to an HTTP source by its head alone, as RFC 9110 and CloudEvents' webhook specification have it.
import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { unescape } from 'node:querystring';
import { BodyTooLarge } from '../../protocol/body.ts';
import { MAX_BODY_BYTES } from '../http-client.ts';

export type Reply = [status: number, text: string, headers?: Record<string, string>];

export interface Endpoint {
  path: string;
  /** Absent, anyone may send. With no token in it, no one may. */
  secret: { token: string | undefined } | undefined;
}

const ALLOW = { allow: 'OPTIONS, POST' };

/** The reply to a request whose body is not to be read. */
export function screen(
  { url = '', method, headers }: Pick<IncomingMessage, 'url' | 'method' | 'headers'>,
  { path, secret }: Endpoint,
): Reply | undefined {
  // A target may be a whole URL, as it is sent to a proxy.
  const [, target = '', query] = /^(?:https?:\/\/[^/?]*)?([^?]*)\??(.*)/i.exec(url) ?? [];
  if (unescape(target || '/') !== unescape(path)) return [404, 'nothing is taken at this path'];
  if (method === 'OPTIONS') return [200, '', { ...ALLOW, ...consent(headers['webhook-request-origin']) }];
  if (method !== 'POST') return [405, 'send events by POST', ALLOW];
  if (secret) {
    const given = /^bearer +(.*)$/i.exec(headers.authorization ?? '')?.[1] ?? accessToken(query);
    if (!secret.token || given === null || !timingSafeEqual(digest(given), digest(secret.token))) {
      const challenge = given === null ? 'Bearer' : 'Bearer error="invalid_token"';
      return [401, 'send the token as "Authorization: Bearer TOKEN"', { 'www-authenticate': challenge }];
    }
  }
  // Node undoes the chunking alone, and would hand over the rest still coded.
  if ((headers['transfer-encoding'] ?? 'chunked').toLowerCase() !== 'chunked')
    return [501, 'the only Transfer-Encoding is chunked; compress with Content-Encoding'];
  if (Number(headers['content-length']) > MAX_BODY_BYTES) return [413, new BodyTooLarge(MAX_BODY_BYTES).message];
  return undefined;
}

/** The handshake only says that events are expected here. It needs no token, and stands in for none. */
function consent(origin: string | string[] | undefined): Record<string, string> {
  return typeof origin === 'string' ? { 'webhook-allowed-origin': origin, 'webhook-allowed-rate': '*' } : {};
}

/** A token in Base64 is often pasted with its `+` unescaped, and no token holds a space. */
function accessToken(query = ''): string | null {
  return new URLSearchParams(query.replaceAll('+', '%2B')).get('access_token');
}

function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}
