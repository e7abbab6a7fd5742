import { describe, expect, test } from '@jest/globals';
import { readFileSync } from 'node:fs';
import { Scrape } from '../../../src/api/workload.ts';
import { readingsOf } from '../../../src/controller/workloads/rates/exposition.ts';
import { fetchPage } from '../../../src/controller/workloads/rates/fetch.ts';
import { endpointOf } from '../../../src/controller/workloads/rates/presets.ts';
import { targetOf } from '../../../src/controller/workloads/rates/target.ts';
import { accumulate } from '../../../src/controller/workloads/rates/totals.ts';
import { serve } from '../../support/workloads.ts';

const fixture = (name) => readFileSync(new URL(`fixtures/${name}.txt`, import.meta.url), 'utf8');

function figures(page, scrape) {
  const total = ({ counters }) => [...counters.values()].reduce((sum, value) => sum + value);
  const readings = [...readingsOf(page, endpointOf(scrape).measures)];
  return Object.fromEntries(readings.map(([signal, reading]) => [signal, reading.counters ? total(reading) : reading]));
}

test.each(Scrape.shape.preset.unwrap().options)('the manual says what %s must enable to be scraped', (preset) => {
  const [, table] = readFileSync('docs/workloads.md', 'utf8').split("| What the runtime's own configuration needs |");
  expect(table).toContain(`\n| \`${preset}\` | `);
});

describe('a page', () => {
  const bytes = { receivedBytes: 80000, emittedBytes: 10000 };

  test.each([
    ['bento', 'bento', { cpuSeconds: 2 }],
    ['bento', 'bento-histogram', { cpuSeconds: 2 }],
    ['vector', 'vector', { ...bytes, cpuSeconds: { perSecond: 0.125 } }],
    ['ekuiper', 'ekuiper', { cpuSeconds: 2 }],
    ['fluent-bit', 'fluent-bit', bytes],
    ['opentelemetry-collector', 'collector', { cpuSeconds: 2 }],
    ['opentelemetry-collector', 'collector-total', { cpuSeconds: 2 }],
  ])('is read by the preset %s in the fixture %s', (preset, name, more) => {
    expect(figures(fixture(name), { preset })).toEqual({ received: 1000, emitted: 250, ...more });
  });

  test('is read by a named metric in place of its preset', () => {
    const received = 'input_received{path="root.input.broker.inputs.1"}';
    expect(figures(fixture('bento'), { preset: 'bento', received })).toMatchObject({ received: 100, emitted: 250 });
  });

  test('may have CRLF, a BOM, escapes, exemplars and broken lines', () => {
    const page = [
      '\uFEFFn{topic="a \\"b\\" }",} 1',
      'n { topic = "a \\"b\\" }", other="x" }\t2 # {trace="7"} 9',
      'n{topic="a \\"b\\" }",bad="y"} NaN',
      'n{topic="unfinished 5',
      'n{topic="other"} 8',
      'n_created{topic="a \\"b\\" }"} 16',
    ].join('\r\n');
    expect(figures(page, { port: 1, received: 'n{topic="a \\"b\\" }"}' })).toEqual({ received: 3 });
  });

  test('without the metric gives no figure, and not zero', () => {
    expect(figures('<html>in_total 5</html>\nin_total\n', { port: 1, received: 'in_total' })).toEqual({});
  });
});

describe('totals', () => {
  const poll = (atSeconds, counters, pod = 'one') => ({
    pod,
    atSeconds,
    readings: new Map([['received', { counters: new Map(Object.entries(counters)) }]]),
  });
  const rate = (atSeconds, perSecond) => ({ pod: 'one', atSeconds, readings: new Map([['received', { perSecond }]]) });
  const after = (...polls) => {
    const { startSeconds, sums } = polls.reduce(accumulate, undefined);
    return [startSeconds, sums.get('received')];
  };

  test('grow with the counters, whatever series come and go', () => {
    expect(after(poll(0, { a: 5, b: 50 }), poll(1, { a: 7, c: 900 }), poll(2, { a: 8, c: 910 }))).toEqual([0, 13]);
  });

  test('start again when one counter is reset, though their sum has grown', () => {
    expect(after(poll(0, { a: 5, b: 5 }), poll(1, { a: 100, b: 1 }), poll(2, { a: 101, b: 2 }))).toEqual([1, 2]);
  });

  test('start again with another pod', () => {
    expect(after(poll(0, { a: 5 }), poll(1, { a: 100 }, 'two'))).toEqual([1, 0]);
  });

  test('take a rate over the time since the last, but not over a long gap', () => {
    expect(after(rate(0, 10), rate(2, 10), rate(5, 20))).toEqual([0, 80]);
    expect(after(rate(0, 10), rate(600, 10))).toEqual([600, 0]);
  });
});

describe('the address to scrape', () => {
  const pod = (address, uid = 'own') => ({ address, node: 'pi-1', metadata: { uid } });
  const target = (address, path = '/metrics', neighbours = []) =>
    targetOf(pod(address), { port: 9100, path }, { ranges: ['10.42.1.0/24', 'fd00:1::/64'], neighbours });

  test("is the pod's, in either family", () => {
    expect([target('10.42.1.7').host, target('fd00:1::7').host]).toEqual(['10.42.1.7:9100', '[fd00:1::7]:9100']);
  });

  test.each(['//example.org/', '/@example.org', '/\\example.org', '/..//example.org'])(
    'is not changed by the path %s',
    (path) => {
      expect(target('10.42.1.7', path).host).toBe('10.42.1.7:9100');
    },
  );

  test.each(['10.42.2.7', 'fd00:2::7', 'example.org', undefined])(
    "is never %s, outside its node's ranges",
    (address) => {
      expect(() => target(address)).toThrow('outside the pod ranges of pi-1');
    },
  );

  test("is never another pod's", () => {
    expect(() => target('10.42.1.7', '/', [pod('10.42.1.7', 'other')])).toThrow('shares its address');
  });
});

test.each([
  ['never ends', (response) => response.write('n 1\n'), 0.05, 'did not answer in 0.05 s'],
  ['is too large', (response) => response.end(Buffer.alloc(2 * 2 ** 20 + 1)), 60, 'sent more than the limit of 2 MiB'],
  ['is not HTTP', (response) => response.socket.end('private\n'), 60, /^could not be read \(HPE_\w+\)$/],
])('an answer that %s is given up', async (_, listener, seconds, message) => {
  const { port, close } = await serve('127.0.0.1', listener);
  const fetching = fetchPage(new URL(`http://127.0.0.1:${port}/`), new AbortController().signal, seconds);
  await expect(fetching.finally(close)).rejects.toThrow(message);
});
