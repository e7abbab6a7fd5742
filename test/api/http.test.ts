import { expect, test } from '@jest/globals';
import { readFileSync } from 'node:fs';
import { parse } from 'yaml';
import { checkStreamApp, warningsOf } from '../../src/api/check.ts';
import { formatProblem } from '../../src/api/problem.ts';
import { pipeline } from '../support/apps.ts';

const URL = 'https://api.example/in';

function check(http) {
  const checked = checkStreamApp(
    pipeline('press', (spec) => (spec.operators[2].sink = { http: { url: URL, ...http } })),
  );
  const found = checked.ok ? warningsOf(checked.value.spec) : checked.problems;
  return {
    ok: checked.ok,
    text: found.map(formatProblem).join('\n'),
    http: checked.value?.spec.operators[2].sink.http,
  };
}

const header = (name: string, value = 'x') => ({ name, value });

test.each([
  [{ headers: [header('X-A'), header('x-a')] }, 'x-a is set twice'],
  [{ headers: [header('Content-Length')] }, 'is for the sink to set'],
  [{ headers: [header('Content-Type')] }, 'set mode to Data'],
  [{ headers: [header('X-A', 'a\r\nX-B: b')] }, 'must be one line of ASCII'],
  [{ headers: [header('../key')] }, 'not a valid name for a header'],
  [{ headers: [{ name: 'X-A' }] }, 'needs exactly one of value, valueFrom'],
  [{ acceptStatuses: [500], giveUp: {} }, '500 is in giveUp.statuses too'],
])('%j is refused', (http, message) => {
  expect(check(http)).toMatchObject({ ok: false, text: expect.stringContaining(message) });
});

test.each([
  [{ url: 'http://{subject}.example/' }, 'braces in the host stay as they are'],
  [{ url: `${URL}/{Subject}` }, 'did you mean "{subject}"?'],
  [{ headers: [header('Authorization')] }, 'take it from a Secret'],
  [{ headers: [header('X-Room', '{subject}')] }, 'a header takes no placeholders'],
])('%j is warned of', (http, message) => {
  expect(check(http)).toMatchObject({ ok: true, text: expect.stringContaining(message) });
});

test('a sink that uses no new field gains none, so an upgrade is no edit of it', () => {
  const url = `${URL}/{subject}?n={data.n}`;
  expect(check({ url })).toEqual({ ok: true, text: '', http: { url, mode: 'Binary', timeout: '10s' } });
});

test('the InfluxDB example has no problem and no warning', () => {
  const checked = checkStreamApp(parse(readFileSync('examples/influxdb/app.yaml', 'utf8')));
  expect(checked.ok ? warningsOf(checked.value.spec) : checked.problems).toEqual([]);
});
