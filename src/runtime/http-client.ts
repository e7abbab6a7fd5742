import http, { type IncomingHttpHeaders, type OutgoingHttpHeaders } from 'node:http';
import type { RequestOptions } from 'node:https';
import { readBody } from '../protocol/body.ts';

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
  return `answered ${status}: ${body.toString('utf8', 0, 200).trim()}`;
}

export function errorCode(error: unknown): unknown {
  return typeof error === 'object' && error !== null && 'code' in error ? error.code : undefined;
}

/** POSTs to `url`. `options.agent` must suit its scheme. `timeoutMs` covers the whole exchange. */
export function post(
  url: URL,
  message: { headers: OutgoingHttpHeaders; body: string | Uint8Array },
  timeoutMs: number,
  options: RequestOptions = {},
): Promise<Answer> {
  const headers = { ...message.headers, 'content-length': Buffer.byteLength(message.body) };
  return new Promise((resolve, reject) => {
    const request = http.request(url, { ...options, method: 'POST', headers });
    const timer = setTimeout(() => fail(new Error(`no answer within ${timeoutMs / 1e3}s`)), timeoutMs);
    let hasFailed = false;
    const fail = (error: Error): void => {
      hasFailed = true;
      clearTimeout(timer);
      reject(error);
      request.destroy();
    };
    request.on('error', (error) => {
      // A server may close an idle connection just as it is used again.
      if (!hasFailed && request.reusedSocket && errorCode(error) === 'ECONNRESET')
        resolve(post(url, message, timeoutMs, options));
      fail(error);
    });
    request.on('response', (response) => {
      readBody(response, MAX_BODY_BYTES).then((body) => {
        clearTimeout(timer);
        resolve({ status: response.statusCode ?? 0, headers: response.headers, body });
      }, fail);
    });
    request.end(message.body);
  });
}
