import { expect, test } from '@jest/globals';
import { parseTemplate } from '../../../src/api/placeholders.ts';
import { fillTemplate } from '../../../src/runtime/events/template.ts';

const data = '{"n": 1700000000123456789, "a": {"b,\\"}": 1, "list": [true, "x/\\u00fc"]}, "none": null}';
const EVENT = { id: '1', type: 't/1', attributes: { tenant: 7 }, payload: { format: 'Json', data } };

const fill = (text: string, event = EVENT, onLiteral?) =>
  fillTemplate(parseTemplate(text), event, (value) => encodeURIComponent(value), onLiteral);

test('values are escaped, literal text is not, and a number keeps its digits', () => {
  expect(fill('/{type}/{tenant}/{data.n}/{data.a.list.0}/{data.a.list[1]}/{{id}}/{A b}')).toBe(
    '/t%2F1/7/1700000000123456789/true/x%2F%C3%BC/{1}/{A b}',
  );
});

test('braces that name no attribute of the event stay, and that is told', () => {
  const told = [];
  expect(fill('{constructor}', EVENT, (message) => told.push(message))).toBe('{constructor}');
  expect(told).toEqual([expect.stringContaining('{constructor} went out as it is written')]);
});

test.each([
  ['{subject}', 'the event has no subject'],
  ['{data.n.x}', 'no such field'],
  ['{data.constructor}', 'no such field'],
  ['{data.none}', 'it is null'],
  ['{data.a}', 'an object or an array'],
])('%s fails with its cause', (text, cause) => {
  expect(() => fill(text)).toThrow(`${text} cannot be filled`);
  expect(() => fill(text)).toThrow(cause);
});

test('text has no fields, but can stand as a whole', () => {
  const event = { ...EVENT, payload: { format: 'Text', data: 'ON' } };
  expect(fill('{data}', event)).toBe('ON');
  expect(() => fill('{data.a}', event)).toThrow('the data is text');
});
