import http, { type IncomingHttpHeaders, type OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { readBody } from '../protocol/body.ts';
import { messageOf } from '../system/errors.ts';

export const MAX_BODY_BYTES = 16 * 1024 * 1024;

export interface Answer {
  status: number;
  headers: IncomingHttpHeaders;
  body: Buffer;
}

export function isSuccess({ status }: Answer): boolean {
  return status >= 200 && status < 300;
}

export function describeAnswer({ status, body }: Answer): string {
  const excerpt = body
    .toString('utf8', 0, 200)
    .replace(/[\s\p{Cc}]+/gu, ' ')
    .trim();
  return `answered ${status}${excerpt && `: ${excerpt}`}`;
}

export function errorCode(error: unknown): unknown {
  return typeof error === 'object' && error !== null && 'code' in error ? error.code : undefined;
}

export interface PostOptions extends RequestOptions {
  /** Only the status matters: a body that is longer than this, broken or late is cut short, and is no failure. */
  excerptBytes?: number;
  /** Called once a new connection has reached the server. An old one may have died unnoticed, and shows nothing. */
  onConnect?: () => void;
}

/** POSTs to `url`, unless `options.method` is set. `options.agent` must suit its scheme. `timeoutMs` covers it all. */
export function post(
  url: URL,
  message: { headers: OutgoingHttpHeaders; body: string | Uint8Array },
  timeoutMs: number,
  options: PostOptions = {},
): Promise<Answer> {
  const { method = 'POST', excerptBytes, onConnect } = options;
  const headers = { ...message.headers, 'content-length': Buffer.byteLength(message.body) };
  return new Promise((resolve, reject) => {
    const request = http.request(url, { ...options, method, headers });
    const timer = setTimeout(() => fail(new Error(`no answer within ${timeoutMs / 1e3}s`)), timeoutMs);
    let excerpt: Answer | undefined;
    let hasFailed = false;
    const fail = (error: Error): void => {
      hasFailed = true;
      clearTimeout(timer);
      if (excerpt) resolve(excerpt);
      else
        reject(
          error instanceof AggregateError
            ? Object.assign(error, { message: error.errors.map(messageOf).join(', ') })
            : error,
        );
      request.destroy();
    };
    request.on('error', (error) => {
      // A server may close an idle connection just as it is used again.
      if (!hasFailed && !excerpt && request.reusedSocket && errorCode(error) === 'ECONNRESET')
        resolve(post(url, message, timeoutMs, options));
      fail(error);
    });
    request.on('socket', (socket) => {
      if (onConnect && !request.reusedSocket)
        socket.once(url.protocol === 'https:' ? 'secureConnect' : 'connect', onConnect);
    });
    request.on('response', (response) => {
      const head = { status: response.statusCode ?? 0, headers: response.headers };
      if (excerptBytes !== undefined) excerpt = { ...head, body: Buffer.alloc(0) };
      readBody(response, excerptBytes ?? MAX_BODY_BYTES).then((body) => {
        clearTimeout(timer);
        resolve({ ...head, body });
      }, fail);
    });
    request.end(message.body);
  });
}
