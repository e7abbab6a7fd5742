import { expect, test } from '@jest/globals';
import { judge, judgeSilence, retryAfterMs } from '../../../src/runtime/http/verdict.ts';

const NOW_MS = Date.parse('1994-11-06T08:49:37Z');
const GIVE_UP = { giveUp: { attempts: 3, statuses: [500], unanswered: true } };

const verdict = (status: number, headers = {}, rules = {}, exchange = {}) =>
  judge(
    { status, headers, body: Buffer.alloc(0) },
    { url: new URL('https://api.example/in'), redirects: 0, isFilled: false, ...exchange },
    rules,
    NOW_MS,
  );

test('only a 2xx is a delivery, only five statuses blame the event, and every other names a way out', () => {
  const statuses = Array.from({ length: 400 }, (_, index) => 200 + index);
  const having = (kind: string) => statuses.filter((status) => verdict(status).kind === kind);
  expect(having('Delivered')).toEqual(statuses.slice(0, 100));
  expect(having('Refused')).toEqual([400, 409, 413, 415, 422]);
  expect(having('Retry').filter((status) => /giveUp|change the url/.test(verdict(status).wayOut))).toHaveLength(295);
});

test.each([
  [413, { 'retry-after': '2' }, {}, {}, { kind: 'Retry', waitMs: 2000 }],
  [414, {}, {}, { isFilled: true }, { kind: 'Refused' }],
  [405, { allow: 'PUT' }, {}, {}, { cause: 'answered 405 (it allows PUT)' }],
  [410, {}, {}, {}, { kind: 'Retry', waitMs: 60_000 }],
  [409, {}, { acceptStatuses: [409] }, {}, { kind: 'Delivered' }],
  [303, { location: '/done' }, { acceptStatuses: [303] }, {}, { kind: 'Delivered' }],
  [500, {}, {}, {}, { isStrike: false }],
  [500, {}, GIVE_UP, {}, { isStrike: true }],
  [503, {}, GIVE_UP, {}, { isStrike: false }],
  [301, { location: 'v2', 'retry-after': '1' }, {}, {}, { to: new URL('https://api.example/v2'), waitMs: 1000 }],
])('%d with %j, under %j', (status, headers, rules, exchange, expected) => {
  expect(verdict(status, headers, rules, exchange)).toMatchObject(expected);
});

test.each([
  [302, '/login', 'https://api.example/login, which is not followed: only 301, 307 and 308 are'],
  [303, '/done', 'https://api.example/done, which is not followed: only 301, 307 and 308 are'],
  [308, '//u:p@other.example/in?p=1', 'https://other.example/in?…, which is not followed: it is on another host'],
  [308, 'http://api.example/in', 'http://api.example/in, which is not followed: it is not https'],
  [307, 'https://[', 'no valid Location'],
  [308, undefined, 'no valid Location'],
])('%d to %s holds the event, and says why', (status, location, cause) => {
  expect(verdict(status, { location })).toMatchObject({ kind: 'Retry', cause: expect.stringContaining(cause) });
});

test('a server that cannot be reached never uses up an attempt', () => {
  expect([true, false].map((hasConnected) => judgeSilence('', hasConnected, GIVE_UP).isStrike)).toEqual([true, false]);
  expect(judgeSilence('', true, {}).isStrike).toBe(false);
});

test.each([
  ['120', 120_000],
  ['Sun, 06 Nov 1994 08:50:37 GMT', 60_000],
  ['Sunday, 06-Nov-94 08:50:37 GMT', 60_000],
  ['Sun Nov  6 08:50:37 1994', 60_000],
  ['Sun, 06 Nov 1994 08:00:00 GMT', 0],
  ['99999999999', 3_600_000],
  ['-5', undefined],
  ['soon', undefined],
])('Retry-After: %s', (value, ms) => {
  expect(retryAfterMs({ 'retry-after': value }, NOW_MS)).toBe(ms);
});
