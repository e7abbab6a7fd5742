import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { Digits } from '../../../src/system/json/digits.ts';

function through(json: string, change: (data) => unknown) {
  const digits = new Digits();
  return { json: digits.stringify(change(digits.parse(json))), rounded: digits.rounded };
}

const [A, B, C] = ['1700000000123456789', '1700000000123456790', '1700000000123456800'];
const ROWS = `[{"id":${A},"n":1},{"id":${B},"n":2},{"id":${C},"n":3}]`;

test.each([
  ['spread', `{"origin":${A}}`, (data) => ({ ...data, ok: true }), `{"origin":${A},"ok":true}`],
  ['moved', `{"a":{"b":-${A}}}`, ({ a }) => ({ list: [a.b] }), `{"list":[-${A}]}`],
  ['alone', A, (data) => data, A],
  ['cloned', `{"a":${A}}`, (data) => JSON.parse(JSON.stringify(data)), `{"a":${A}}`],
  ['a long fraction', '{"pi":3.14159265358979323846}', ({ pi }) => [pi], '[3.14159265358979323846]'],
  ['beyond the range of a double', '{"a":1e400,"b":1e-400}', (data) => data, '{"a":1e400,"b":1e-400}'],
  ['with only a plain exponent', '[1e400]', (data) => data, '[1e400]'],
  ['with only a signed exponent', '[1.5E+400]', (data) => data, '[1.5E+400]'],
  ['of just 16 digits', '[9007199254740993]', (data) => data, '[9007199254740993]'],
  ['beside its twin', `{"a":${A},"b":${B}}`, ({ a, b }) => ({ b, a }), `{"b":${B},"a":${A}}`],
  ['in an array of twins', `{"ids":[${A},${B},${C}]}`, (data) => ({ ...data }), `{"ids":[${A},${B},${C}]}`],
  [
    'in rows of twins that are filtered, reversed and copied',
    ROWS,
    (rows) =>
      rows
        .slice(1)
        .reverse()
        .map((row) => ({ ...row, n: undefined })),
    `[{"id":${C}},{"id":${B}}]`,
  ],
])('a number keeps its digits: %s', (_, json, change, expected) => {
  expect(through(json, change)).toEqual({ json: expected, rounded: undefined });
});

test('a function gets plain numbers, and what it computes is left alone', () => {
  const change = ({ at, one }) => [typeof at, Math.floor(at / 1e6), new Date(at / 1e6), -at, one, 1];
  expect(through(`{"at":${A},"one":1.0000000000000000001}`, change).json).toBe(
    `["number",1700000000123,"2023-11-14T22:13:20.123Z",-${C},1,1]`,
  );
});

test('strings and keys are never rewritten', () => {
  const json = `{"${A}":"${A}","text":"a \\" ${A}","n":${A}}`;
  expect(through(json, (data) => data)).toEqual({ json, rounded: undefined });
});

test.each([
  ['picked out of its row', ROWS, (rows) => ({ id: rows[0].id }), `{"id":${C}}`],
  ['shifted in its array', `[${A},${B}]`, (ids) => (ids.shift(), ids), `[${C}]`],
  ['turned into text', `{"id":${A}}`, ({ id }) => ({ id: `${id}` }), `{"id":"${C}"}`],
])('a number that cannot be traced is rounded, and that is said: %s', (_, json, change, expected) => {
  expect(through(json, change)).toEqual({ json: expected, rounded: expect.stringContaining(C) });
});

test('a number is told from its twin in the state', () => {
  const digits = new Digits();
  const [data, last] = [digits.parse(`{"id":${C}}`), digits.parse(`{"id":${A}}`)];
  expect(digits.stringify([{ ...data }, last])).toBe(`[{"id":${C}},{"id":${A}}]`);
});

test('any whole numbers that are passed on in their objects come out as they went in', () => {
  const near = fc.bigInt({ min: 2n ** 62n, max: 2n ** 62n + 2000n });
  fc.assert(
    fc.property(fc.array(fc.tuple(fc.oneof(near, fc.bigInt()), near)), (pairs) => {
      const json = `[${pairs.map(([a, b]) => `{"a":${a},"b":[${b}]}`).join()}]`;
      expect(through(json, (rows) => rows.map((row) => ({ ...row }))).json).toBe(json);
    }),
  );
});

test('any JSON is parsed to the values that JSON.parse gives', () => {
  fc.assert(
    fc.property(fc.json(), (json) => {
      const text = `[${json},${A}]`;
      expect(JSON.stringify(new Digits().parse(text))).toBe(JSON.stringify(JSON.parse(text)));
    }),
  );
});
