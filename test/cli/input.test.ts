import { readFileSync } from 'node:fs';
import { describe, expect, jest, test } from '@jest/globals';
import { parse } from 'yaml';
import { formatDiagnostics } from '../../src/cli/errors.ts';
import { Manifest, STREAM_APP, TOPOLOGY } from '../../src/cli/input/resources.ts';
import { decode } from '../../src/cli/input/text.ts';

const APP = readFileSync('examples/plan/app.yaml', 'utf8');
const SITES = readFileSync('examples/plan/topology.yaml', 'utf8');
const OTHER = 'apiVersion: v1\nkind: ConfigMap\nmetadata: {name: other}\n';

const check = (content, kind = STREAM_APP) =>
  new Manifest({ name: 'f.yaml', text: decode(Buffer.from(content), 'f.yaml') }).check(kind);
const errors = (content, kind) => formatDiagnostics(check(content, kind).errors);
const lineOf = (text, part) => text.slice(0, text.indexOf(part)).split('\n').length;
const indented = (text) => text.replace(/^#.*\n/gm, '').replace(/\n(?=.)/g, '\n    ');
const utf16 = (text) => Buffer.from(text, 'utf16le');

const SAVED_AS = {
  CRLF: (text) => text.replaceAll('\n', '\r\n'),
  'CR alone': (text) => text.replaceAll('\n', '\r'),
  'a BOM': (text) => `\uFEFF${text}`,
  'UTF-16 with a BOM and CRLF': (text) => utf16(`\uFEFF${text.replaceAll('\n', '\r\n')}`),
  'big-endian UTF-16': (text) => utf16(`\uFEFF${text}`).swap16(),
  'UTF-16 with no BOM': utf16,
  'several documents': (text) => `---\n# empty\n---\n${OTHER}---\n${text}...\n---\n`,
  'files joined with their BOMs': (text) => `\uFEFF${OTHER}---\n\uFEFF${text}`,
  'a List': (text) => `apiVersion: v1\nkind: List\nitems:\n  - ${indented(OTHER)}  - ${indented(text)}`,
  'JSON with tabs': (text) => JSON.stringify(parse(text), undefined, '\t'),
  'a JSON array': (text) => JSON.stringify([parse(OTHER), parse(text)], undefined, 1),
  'anchors and merges': (text) =>
    text
      .replace('{ cpuPerEvent: 40us, memory: 64Mi }', '&light { cpuPerEvent: 40us, memory: 64Mi }')
      .replaceAll('profile: { cpuPerEvent: 40us, memory: 64Mi }', 'profile: *light')
      .replace('selectivity: 0.01, memory: 64Mi', 'selectivity: 0.01, <<: *light'),
  'empty fields': (text) => `${text}  qos:\nstatus: null\n`,
};

describe.each(Object.entries(SAVED_AS))('a file saved with %s', (_, save) => {
  test('reads like a clean one', () => {
    expect(check(save(APP))).toEqual({ resources: [check(APP).resources[0]], errors: [], warnings: [] });
  });

  test('has its faults placed on the right line', () => {
    const content = save(APP.replace('latencyTarget', 'latencyTaget'));
    const line = lineOf(decode(Buffer.from(content), ''), 'latencyTaget');
    expect(errors(content)).toBe(
      `f.yaml:${line}: spec.operators[3].latencyTaget: unknown field "latencyTaget"; did you mean "latencyTarget"?`,
    );
  });
});

test('Windows-1252 is read, with a warning', () => {
  const stderr = jest.spyOn(process.stderr, 'write').mockReturnValue(true);
  expect(decode(Buffer.from([0x31, 0xb5, 0x73, 0x80]), 'f.yaml')).toBe('1µs€');
  expect(stderr).toHaveBeenCalledWith('warning: f.yaml: is not UTF-8, so it is read as Windows-1252\n');
  stderr.mockRestore();
});

test('UTF-16 that is cut short in a character is read with a warning', () => {
  const stderr = jest.spyOn(process.stderr, 'write').mockReturnValue(true);
  expect(decode(utf16('\uFEFF12').subarray(0, -1), 'f.csv')).toBe('1\uFFFD');
  expect(stderr).toHaveBeenCalledWith(expect.stringContaining('f.csv: has damaged characters'));
  stderr.mockRestore();
});

test.each([
  ['20ms', '20', 'spec.operators[3].latencyTarget: 20 is not a duration'],
  ['to: alarm', 'to: alram', 'no operator is named "alram"; did you mean "alarm"?'],
  ['kind: StreamApp', 'kind: StreamAp', 'kind: must be "StreamApp"'],
  ['headwater.dev/v1alpha1', 'headwatr.dev/v1alpha1', 'apiVersion: must be "headwater.dev/v1alpha1"'],
  ['latencyTarget: 20ms', '__proto__: 1', 'unknown field "__proto__"'],
])('%s written as %s is refused on its line', (right, wrong, message) => {
  const found = errors(APP.replace(right, wrong));
  expect(found).toContain(message);
  expect(found).toContain(`f.yaml:${lineOf(APP, right)}: `);
});

test.each([
  ['name: cloud-2', 'name: cloud-1', 'the name "cloud-1" is repeated'],
  ['[plant-b, eu-west]', '[plant-b, eu-wst]', 'no node is at site "eu-wst"; did you mean "eu-west"?'],
  ['[plant-b, eu-west]', '[eu-west, plant-a]', 'links[2] gives other figures for eu-west and plant-a'],
])('a Topology with %s written as %s is refused on its line', (right, wrong, message) => {
  const found = errors(SITES.replace(right, wrong), TOPOLOGY);
  expect(found).toContain(message);
  expect(found).toContain(`f.yaml:${lineOf(SITES, right)}: `);
});

test('a site with no network of its own, and a bandwidth in thousandths, draw warnings', () => {
  const text = SITES.replace(/.*\[plant-a, plant-a\].*\n/, '').replace('50M', '50m');
  expect(check(text, TOPOLOGY).warnings.map(({ message }) => message)).toEqual([
    'the nodes of site "plant-a" cannot exchange events; add a link between: [plant-a, plant-a]',
    'm means thousandths; megabits are M',
  ]);
});

test("another project's Topology is passed over", () => {
  expect(check('apiVersion: kueue.x-k8s.io/v1alpha1\nkind: Topology\n', TOPOLOGY)).toMatchObject({
    resources: [],
    errors: [],
  });
});

const tenfold = (level) =>
  `a${level}: &a${level} [${Array(10)
    .fill(level === 0 ? 'x' : `*a${level - 1}`)
    .join(',')}]`;

test.each([
  ['a repeated key', 'a: 1\nb: 2\na: 3\n', 'f.yaml:3: is not valid YAML: duplicated mapping key'],
  ['a tab for indentation', 'a:\n  b: 1\n\tc: 2\n', 'f.yaml:3: is not valid YAML'],
  ['a no-break space', 'a: 1\nb:\u00A02\nc: 3\n', 'there is a no-break space here'],
  ['a Markdown fence', '```yaml\na: 1\n```\n', 'remove the Markdown fence'],
  ['an alias of itself', 'a: &a [*a]', 'over the limit of 100 levels'],
  ['aliases of aliases', [...Array(10).keys()].map(tenfold).join('\n'), /over the limit of \d+ values/],
  ['binary data', Buffer.from([0x1f, 0x8b, 8, 0, 0]), 'f.yaml: is not text'],
])('%s is refused', (_, content, message) => {
  expect(() => check(content)).toThrow(message);
});
