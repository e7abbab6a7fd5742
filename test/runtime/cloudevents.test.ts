import { expect, test } from '@jest/globals';
import { toStructured } from '../../src/runtime/events/cloudevents.ts';
import { MAX_EVENT_BYTES, type Payload, readPayload } from '../../src/runtime/events/payload.ts';
import { fromHttp } from '../../src/runtime/http/decode.ts';
import { batchMessage, binaryMessage, structuredMessage } from '../../src/runtime/http/encode.ts';

const EVENT = {
  id: '1',
  source: '/plant',
  type: 'reading',
  subject: 'Grüße 100% "sure"\r\n😀',
  time: '2025-01-31T12:00:00.123456789+01:00',
  attributes: { traceparent: '00-ab-01' },
};

const PAYLOADS: Payload[] = [
  { format: 'Json', data: '{"a":[1,"é"]}' },
  { format: 'Json', data: '"a string"' },
  { format: 'Json', data: '' },
  { format: 'Text', data: '{not json' },
  { format: 'Binary', data: Buffer.of(0, 255, 1) },
];

const MODES = { binary: binaryMessage, structured: structuredMessage, batch: (event) => batchMessage([event]) };

test.each(Object.keys(MODES))('an event comes back from the %s mode as it was, whatever its payload', (mode) => {
  for (const payload of PAYLOADS) {
    const { headers, body } = MODES[mode]({ ...EVENT, payload });
    expect(Object.values(headers).join()).toMatch(/^[ -~]*$/);
    expect(fromHttp(headers, Buffer.from(body))).toMatchObject([{ ...EVENT, payload }]);
  }
});

test('JSON is passed on as it was written, so a large integer keeps its digits', () => {
  const payload = readPayload(Buffer.from('\uFEFF{\r\n"id": 12345678901234567890}'), 'Auto');
  expect(toStructured({ ...EVENT, payload })).toContain('"data":{"id": 12345678901234567890}}');
});

test.each([
  ['21.5', 'Json'],
  ['ON', 'Text'],
  ['', 'Text'],
  ['\xff\xfe', 'Binary'],
])('Auto reads %j as %s', (bytes, format) => {
  expect(readPayload(Buffer.from(bytes, 'latin1'), 'Auto').format).toBe(format);
});

test('a request with no CloudEvent headers is bare data, also under the type that curl gives it', () => {
  const [draft] = fromHttp({ 'content-type': 'application/x-www-form-urlencoded' }, Buffer.from('{"a":1}'));
  expect(draft).toMatchObject({ id: undefined, attributes: undefined, payload: { format: 'Json', data: '{"a":1}' } });
});

test.each([
  ['[]', 'must be a JSON object'],
  ['{"specversion":"0.3"}', 'specversion must be "1.0"'],
  ['{"id":7}', 'id must be a string'],
  ['{"time":"yesterday"}', 'time must be as in'],
  ['{"__proto__":"x"}', 'cannot name an attribute'],
  ['{"reading":{"celsius":1}}', 'put the rest in data'],
  [`{"data":"${'x'.repeat(MAX_EVENT_BYTES)}"}`, 'over the limit'],
])('a malformed structured event is refused with its cause (%#)', (body, cause) => {
  expect(() => fromHttp({ 'content-type': 'application/cloudevents+json; charset=utf-8' }, Buffer.from(body))).toThrow(
    cause,
  );
});
