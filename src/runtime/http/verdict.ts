// What a server's answer means for a sink's request, after RFC 9110.
import type { IncomingHttpHeaders } from 'node:http';
import type { HttpSinkConfig } from '../../api/http-sink.ts';
import { type Answer, describeAnswer, isSuccess } from '../http-client.ts';

export type Verdict =
  | { kind: 'Delivered' }
  /** The event is at fault, and would be refused again. */
  | { kind: 'Refused'; cause: string }
  | { kind: 'Redirected'; to: URL; waitMs: number }
  | Retry;

export interface Retry {
  kind: 'Retry';
  cause: string;
  wayOut: string;
  /** The least wait that the answer calls for. */
  waitMs: number;
  /** It counts towards `giveUp.attempts`. */
  isStrike: boolean;
}

export interface Exchange {
  url: URL;
  /** How many redirects have led to `url`. */
  redirects: number;
  /** The URL came from the event. */
  isFilled: boolean;
}

type Rules = Pick<HttpSinkConfig, 'acceptStatuses' | 'giveUp'>;

const MAX_REDIRECTS = 5;
const MAX_RETRY_AFTER_MS = 3_600_000;

/** The wait after an answer that only an edit will change, to a request that the server may have acted on. */
const SLOW_RETRY_MS = 60_000;

const REFUSING_STATUSES = new Set([400, 409, 413, 415, 422]);

/** 302 and 303 often lead to a page for logging in, whose 200 would pass for a delivery. */
const FOLLOWED_STATUSES = new Set([301, 307, 308]);

const CREDENTIALS = 'check the credentials in secretRef and headers';
const SERVER = 'the events wait until the server is back';
const HINTS = new Map([
  [401, CREDENTIALS],
  [403, CREDENTIALS],
  [404, 'check the url'],
  [405, 'check the method'],
  [407, CREDENTIALS],
  [410, 'the endpoint is retired, so change the url'],
  [429, 'the events wait until the server takes more'],
  [502, SERVER],
  [503, SERVER],
  [504, SERVER],
]);

export function judge(answer: Answer, exchange: Exchange, { acceptStatuses, giveUp }: Rules, nowMs: number): Verdict {
  const { status, headers } = answer;
  if (isSuccess(answer) || acceptStatuses?.includes(status)) return { kind: 'Delivered' };
  const askedMs = retryAfterMs(headers, nowMs);
  const isStrike = giveUp?.statuses.includes(status) ?? false;
  if (status >= 300 && status < 400) return judgeRedirect(answer, exchange, { waitMs: askedMs ?? 0, isStrike });
  const allowed = status === 405 && headers.allow ? ` (it allows ${headers.allow.slice(0, 100)})` : '';
  const cause = describeAnswer(answer) + allowed;
  const isRefusal = REFUSING_STATUSES.has(status) || (status === 414 && exchange.isFilled);
  // With Retry-After, 413 says that the body is too large only for now.
  if (isRefusal && !(status === 413 && askedMs !== undefined)) return { kind: 'Refused', cause };
  const past = isStrike
    ? `the event fails after ${giveUp?.attempts} attempts`
    : `if one event is the cause, set giveUp: { statuses: [${status}] } to fail it`;
  const wayOut = [HINTS.get(status) ?? [], past].flat().join('; ');
  return {
    kind: 'Retry',
    cause,
    wayOut,
    waitMs: askedMs ?? (status === 410 && !isStrike ? SLOW_RETRY_MS : 0),
    isStrike,
  };
}

/** For a request that got no answer. One that never reached the server says nothing about its event. */
export function judgeSilence(cause: string, hasConnected: boolean, { giveUp }: Rules): Retry {
  const isStrike = hasConnected && giveUp?.unanswered === true;
  const past = isStrike
    ? `the event fails after ${giveUp.attempts} attempts`
    : 'if one event is the cause, raise timeout, or set giveUp: { unanswered: true } to fail it';
  const wayOut = hasConnected ? past : 'check the url, the credentials and the network';
  return { kind: 'Retry', cause, wayOut, waitMs: 0, isStrike };
}

function judgeRedirect(
  { status, headers: { location } }: Answer,
  { url, redirects }: Exchange,
  { waitMs, isStrike }: Pick<Retry, 'waitMs' | 'isStrike'>,
): Verdict {
  const to = location !== undefined && URL.canParse(location, url.href) ? new URL(location, url) : undefined;
  const obstacle = to && whyNotFollowed(status, url, to, redirects);
  if (to && obstacle === undefined) return { kind: 'Redirected', to, waitMs };
  const cause = to
    ? `answered ${status} with Location ${shown(to)}, which is not followed: ${obstacle}`
    : `answered ${status} with no valid Location`;
  const mayHaveActed = status === 302 || status === 303;
  const wayOut = `change the url${mayHaveActed ? `, or set acceptStatuses: [${status}] if that means delivered` : ''}`;
  return {
    kind: 'Retry',
    cause,
    wayOut,
    waitMs: Math.max(waitMs, mayHaveActed && !isStrike ? SLOW_RETRY_MS : 0),
    isStrike,
  };
}

function whyNotFollowed(status: number, from: URL, to: URL, redirects: number): string | undefined {
  if (!FOLLOWED_STATUSES.has(status)) return 'only 301, 307 and 308 are';
  if (to.hostname !== from.hostname) return 'it is on another host';
  if (to.protocol !== 'https:' && to.protocol !== from.protocol) return 'it is not https';
  return redirects >= MAX_REDIRECTS ? `there have been ${MAX_REDIRECTS} redirects in a row` : undefined;
}

/** Without the user and the query, which may hold a password. */
export function shown({ protocol, host, pathname, search }: URL): string {
  return `${protocol}//${host}${pathname.slice(0, 200)}${search && '?…'}`;
}

/** Seconds, or a date. That is read against the server's own `Date`, since a Pi's clock may be far off. */
export function retryAfterMs(
  { 'retry-after': value = '', date = '' }: IncomingHttpHeaders,
  nowMs: number,
): number | undefined {
  const ms = /^\d+(?:\.\d+)?$/.test(value) ? Number(value) * 1e3 : httpDateMs(value) - (httpDateMs(date) || nowMs);
  return Number.isNaN(ms) ? undefined : Math.min(Math.max(ms, 0), MAX_RETRY_AFTER_MS);
}

/** All three forms start with the day's name, and are in GMT. That of asctime does not say so. */
function httpDateMs(text: string): number {
  return /^[A-Z][a-z]{2}/.test(text) ? Date.parse(/GMT|UTC/.test(text) ? text : `${text} GMT`) : NaN;
}
