import { expect, test } from '@jest/globals';
import { fromHttp, MAX_MESSAGE_EVENTS } from '../../../src/runtime/http/decode.ts';
import { BATCH, binaryMessage, STRUCTURED } from '../../../src/runtime/http/encode.ts';

const read = (type: string, body: string | Buffer, headers = {}) =>
  fromHttp({ 'content-type': type, ...headers }, Buffer.from(body));
const NDJSON = 'application/x-ndjson';

test.each([
  ['K%C3%BCche', 'Küche'],
  ['K%c3%bcche', 'Küche'],
  ['K\xfcche', 'Küche'],
  ['K\xc3\xbcche', 'Küche'],
  ['%F0%9F%98%80%20%2525', '😀 %25'],
  ['100% sure', '100% sure'],
  ['"a \\"b\\" %41"', 'a "b" A'],
  ['%22a%22', '"a"'],
  ['a 5" pipe', 'a 5" pipe'],
])('the header value %j is %j', (value, subject) => {
  expect(read('text/plain', 'x', { 'ce-subject': value })).toMatchObject([{ subject }]);
});

test.each(['%C0%A0', 'K%FCche', '%ED%A0%80'])('the header value %s is refused, as it is not UTF-8', (value) => {
  expect(() => read('text/plain', 'x', { 'ce-subject': value })).toThrow('ce-subject is not percent-encoded UTF-8');
});

test("a binary-mode event's Content-Type is its datacontenttype, and bare JSON needs none", () => {
  const headers = { 'ce-specversion': '1.0', 'ce-datacontenttype': 'text/csv' };
  expect(read('application/json', '1', headers)[0].attributes).toEqual({ datacontenttype: 'application/json' });
  expect(read('application/json', '1')[0].attributes).toBeUndefined();
});

test.each([
  ['text/plain; charset=ISO-8859-1', Buffer.from('20 °C', 'latin1'), '20 °C'],
  ['application/json;CHARSET="latin1"', Buffer.from('"°"', 'latin1'), '"°"'],
  ['text/csv; charset=Shift_JIS; header=present', Buffer.of(0x89, 0xb7), '温'],
  ['application/json; charset=utf-16', Buffer.from('\uFEFF[1]', 'utf16le'), '[1]'],
  ['application/json; charset=UTF-16', Buffer.from('\uFEFF[1]', 'utf16le').swap16(), '[1]'],
  ['text/plain; charset=us-ascii', Buffer.from('°'), '°'],
  [`${STRUCTURED}; charset=ISO-8859-1`, Buffer.from('{"data":"°"}', 'latin1'), '"°"'],
  [STRUCTURED, '{"datacontenttype":"text/plain; charset=latin1","data":"°"}', '°'],
  [`${NDJSON}; charset=ISO-8859-1`, Buffer.from('"°"', 'latin1'), '"°"'],
])('%s is decoded, and goes on with a label that is true', (type, body, data) => {
  const [draft] = read(type, body);
  const sent = binaryMessage(draft);
  expect(draft.payload.data).toBe(data);
  expect(fromHttp(sent.headers, Buffer.from(sent.body))[0].payload.data).toBe(data);
});

test('binary data is never decoded, whatever charset it names', () => {
  expect(read('image/png; charset=binary', Buffer.of(255))[0].payload.data).toEqual(Buffer.of(255));
});

test.each([
  ['{"data":null}', { format: 'Json', data: 'null' }],
  ['{"data":"{}"}', { format: 'Json', data: '"{}"' }],
  ['{"data": {"a b": [1.0, 12345678901234567890]}}', { format: 'Json', data: '{"a b":[1.0,12345678901234567890]}' }],
  ['{"datacontenttype":"Text/JSON; x=y","data":"a"}', { format: 'Json', data: '"a"' }],
  ['{"datacontenttype":"application/xml","data":"<a/>"}', { format: 'Text', data: '<a/>' }],
  ['{"data":null,"data_base64":"/w=="}', { format: 'Binary', data: Buffer.of(255) }],
  ['{"data":1,"data_base64":null,"subject":null}', { format: 'Json', data: '1' }],
])('the data of %s', (body, payload) => {
  expect(read(STRUCTURED, body)).toMatchObject([{ payload }]);
  expect(read(BATCH, ` [ ${body} , ${body} ] `)).toMatchObject([{ payload }, { payload }]);
});

test('extensions keep their types and their digits, and a leap second can be read by Date', () => {
  const body = '{"n":5,"ok":false,"none":null,"seq":12345678901234567891,"time":"2016-12-31T23:59:60Z"}';
  const [{ attributes, time }] = read(STRUCTURED, body);
  expect(attributes).toEqual({ n: 5, ok: false, seq: '12345678901234567891' });
  expect(time).toBe('2016-12-31T23:59:59.999999999Z');
});

test('an event whose data is an event is not mistaken for that one', () => {
  const [outer] = read(STRUCTURED, `{"id":"outer","datacontenttype":"${STRUCTURED}","data":{"id":"inner"}}`);
  const { headers, body } = binaryMessage(outer);
  expect(fromHttp(headers, Buffer.from(body))).toEqual([outer]);
});

test('each line of NDJSON is an event: a whole one, or data under the attributes of the request', () => {
  const body = '\uFEFF{"a":1}\r\n\n{"specversion":"1.0","type":"own","data":2}\n{"b":{"specversion":3}}';
  expect(read(NDJSON, body, { 'ce-type': 'shared' }).map(({ type, payload }) => [type, payload.data])).toEqual([
    ['shared', '{"a":1}'],
    ['own', '2'],
    ['shared', '{"b":{"specversion":3}}'],
  ]);
  expect(read(NDJSON, body, { 'ce-id': 'one' })).toHaveLength(1);
});

test('an empty batch has no events', () => {
  expect([read(BATCH, '[ ]'), read(NDJSON, '\n')]).toEqual([[], []]);
});

test.each(
  [
    [STRUCTURED, '{"data":1,"data_base64":"AA=="}', 'not both'],
    [STRUCTURED, '{"data_base64":"not base64!"}', 'not a string in Base64'],
    [STRUCTURED, '{"data_base64":"AA==AA=="}', 'not a string in Base64'],
    [STRUCTURED, '{"data_base64":7}', 'not a string in Base64'],
    [STRUCTURED, '{"datacontenttype":7}', 'datacontenttype must be a string'],
    [STRUCTURED, '{"datacontenttype":"text/plain","data":"\\ud800"}', 'half of a surrogate pair'],
    [STRUCTURED, '{"time":"2025-02-30T00:00:00Z"}', 'time must be as in'],
    [STRUCTURED, '{"time":"2025-02-01T24:00:00Z"}', 'time must be as in'],
    [STRUCTURED, `{"data":${'['.repeat(513)}${']'.repeat(513)}}`, 'limit of 512 levels'],
    [STRUCTURED, `{"data":[${'{},'.repeat(1e6)}unparsed]}`, 'over the limit of 1048576'],
    [STRUCTURED, `{"data":"${'\\"'.repeat(4e6)} "}`, 'over the limit of 1048576'],
    [BATCH, '{}', 'must be a JSON array'],
    [BATCH, '[{},{"id":1}]', 'event 2: id must be a string'],
    [BATCH, '[{},]', 'event 2: '],
    [BATCH, '[,{}]', 'event 1: '],
    [BATCH, '[{} {}]', 'event 1: '],
    [BATCH, '[{}][{}]', 'do not close at its end'],
    [BATCH, '[{}}', 'do not close at its end'],
    [BATCH, '[{}', 'do not close at its end'],
    [BATCH, `[${'{},'.repeat(MAX_MESSAGE_EVENTS)}{}]`, 'over 100000 events'],
    [NDJSON, '1\n\n{"a":nan}\n', 'line 3: the payload is not JSON'],
    [NDJSON, '1\n'.repeat(MAX_MESSAGE_EVENTS + 1), 'over 100000 events'],
    ['text/plain', Buffer.of(0xb0), 'name its charset'],
    ['text/plain; charset=Shift_JIS', Buffer.of(0x89), 'not valid shift_jis'],
    ['text/plain; charset=klingon', 'x', '"klingon" is not known'],
  ].map(([type, body, cause]) => ({ type, body, cause })),
)('$type is refused: $cause', ({ type, body, cause }) => {
  expect(() => read(type, body)).toThrow(cause);
});
