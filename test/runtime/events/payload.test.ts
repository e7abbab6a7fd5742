import { expect, test } from '@jest/globals';
import { MAX_JSON_DEPTH, readPayload } from '../../../src/runtime/events/payload.ts';

const auto = (bytes: string) => readPayload(Buffer.from(bytes, 'latin1'), 'Auto');
const nested = (depth: number) => '['.repeat(depth) + ']'.repeat(depth);

test.each([
  ['{"celsius":20}\0', 'Text', 'NUL'],
  ['[20]\0', 'Text', 'NUL'],
  ['21.5\0', 'Text', 'NUL'],
  ['{"celsius":nan}', 'Text', 'not valid JSON'],
  ['[nan, 1]', 'Text', 'not valid JSON'],
  ["{'celsius': 20}", 'Text', 'JSON'],
  ['{celsius: 20}', 'Text', 'JSON'],
  [' {"celsius":2', 'Text', 'JSON'],
  ['{"a":1}\n{"a":2}', 'Text', 'JSON'],
  ['{"unit":"\xb0C"}', 'Binary', 'not UTF-8'],
  ['\xff\xfe{\0"\0a\0"\0', 'Binary', 'not UTF-8'],
])('%j is passed on unchanged as %s, and marked as failed JSON', (bytes, format, cause) => {
  const payload = auto(bytes);
  expect(payload).toMatchObject({ format, notJson: expect.stringContaining(cause) });
  expect(Buffer.from(payload.data).toString('latin1')).toBe(bytes);
});

test.each(['ON', '[INFO] started', '[12:00] started', '[3] started', '{name} is here', '{\xff\x01', '{"a":1}'])(
  '%j is not marked',
  (bytes) => {
    expect(auto(bytes).notJson).toBeUndefined();
  },
);

test('JSON may nest to the limit and no further, and brackets in strings do not count', () => {
  expect(auto(nested(MAX_JSON_DEPTH)).format).toBe('Json');
  expect(auto(`"${nested(MAX_JSON_DEPTH + 1)}"`).format).toBe('Json');
  expect(auto(nested(MAX_JSON_DEPTH + 1))).toMatchObject({ format: 'Text', notJson: expect.stringContaining('512') });
  expect(() => readPayload(Buffer.from(nested(MAX_JSON_DEPTH + 1)), 'Json')).toThrow('limit of 512 levels');
});
