import { readFileSync } from 'node:fs';
import { describe, expect, test } from '@jest/globals';
import { parse, stringify } from 'yaml';
import { headwater } from '../support/cli.ts';

const [APP_FILE, TOPOLOGY_FILE] = ['examples/plan/app.yaml', 'examples/plan/topology.yaml'];
const APP = readFileSync(APP_FILE, 'utf8');
const TOPOLOGY = readFileSync(TOPOLOGY_FILE, 'utf8');

const plan = (input, ...flags) => headwater(['plan', '-', '--topology', TOPOLOGY_FILE, ...flags], input);
const planned = async (input, ...flags) => JSON.parse((await plan(input, '-o', 'json', ...flags)).stdout);

describe('headwater plan', () => {
  test('prints what the manual shows for the example', async () => {
    const { status, stdout, stderr } = await headwater(['plan', APP_FILE, '--topology', TOPOLOGY_FILE]);
    expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
    expect(stdout).toMatch(/^features +cloud-1 +plant-a-2$/m);
    expect(readFileSync('docs/cli.md', 'utf8')).toContain(stdout);
  });

  test('in JSON, mcts agrees with exact, which runs from the bundle', async () => {
    const [searched, exact] = [await planned(APP), await planned(APP, '--algorithm', 'exact')];
    expect(exact).toMatchObject({ algorithm: 'exact', proven: true, startSeconds: searched.startSeconds });
    expect(searched.aggregateLatencySeconds / exact.aggregateLatencySeconds).toBeCloseTo(1, 2);
    expect(searched.aggregateLatencySeconds).toBeLessThan(searched.startSeconds / 2);
    expect(searched.migrations).toContainEqual({ operator: 'detect', from: 'cloud-1', to: searched.placement.detect });
    expect(searched.searchSeconds).toBeGreaterThan(0);
    expect(searched.controller.wouldAct).toBe(true);
  });

  test('with --objective Cost, it gives the money and the power, and leaves out the moves that save none', async () => {
    const result = await planned(APP, '--objective', 'Cost');
    expect(result).toMatchObject({
      objective: 'Cost',
      costPerMonth: expect.closeTo(33.12),
      watts: expect.closeTo(1.43),
    });
    expect(result.migrations.map(({ operator }) => operator)).toEqual(['features', 'detect']);
  });

  test('reads what kubectl prints, starts from its placement, and prefers its measurements', async () => {
    const { placement } = await planned(APP);
    const live = (operators) => {
      const app = parse(APP);
      const metadata = {
        ...app.metadata,
        namespace: 'plant',
        uid: 'a1',
        generation: 3,
        managedFields: [{ fieldsV1: {} }],
      };
      const items = [{ ...app, metadata, status: { observedGeneration: 3, placement, operators } }];
      return stringify({ apiVersion: 'v1', items, kind: 'List', metadata: { resourceVersion: '' } });
    };
    expect(await planned(live([]))).toMatchObject({ migrations: [], controller: { wouldAct: false } });
    const heavier = await planned(live([{ name: 'features', profile: { cpuPerEvent: '2ms' } }]));
    expect(heavier).toMatchObject({ startSeconds: null, feasible: true, placement: { features: 'cloud-1' } });
    expect(heavier.displaced).toEqual([{ operator: 'features', site: 'plant-a' }]);
  });

  test('takes both resources from one UTF-16 stream, and chooses among apps with --app', async () => {
    const other = APP.replace('name: press-line', 'name: other').replace(
      'spec:',
      'spec:\n  placement: {mode: Recommend}',
    );
    const input = Buffer.from(`\uFEFF${[APP, TOPOLOGY, other].join('---\n')}`, 'utf16le');
    const args = ['plan', '-', '--topology', '-', '-o', 'json'];
    expect(await headwater(args, input)).toMatchObject({
      status: 2,
      stderr: '<stdin>: holds several StreamApps; choose with --app, from press-line, other\n',
    });
    const chosen = JSON.parse((await headwater([...args, '--app', 'other'], input)).stdout);
    expect(chosen).toMatchObject({ app: 'other', controller: { wouldAct: false, reason: 'Recommend' } });
  });

  test('with no feasible plan, prints the least overloaded one, names the constraint and exits with 1', async () => {
    const { status, stdout, stderr } = await plan(APP.replace('256Mi', '64Gi'), '-o', 'json');
    expect(status).toBe(1);
    expect(JSON.parse(stdout)).toMatchObject({ feasible: false, violations: [{ constraint: 'Memory' }] });
    expect(stderr).toMatch(
      /^error: no feasible placement was found: node cloud-\d is short of memory: 64Gi for summarise/,
    );
  });
});

test.each([
  [['plan', APP_FILE], /required option '--topology/],
  [['plan', APP_FILE, '--topology', APP_FILE], /^examples\/plan\/app.yaml: holds no Topology, only StreamApp$/],
  [['plan', APP_FILE, '--topology', TOPOLOGY_FILE, '--algorithm', 'best'], /Allowed choices are mcts,/],
  [['plan', APP_FILE, '--topology', TOPOLOGY_FILE, '--budget', '-1'], /Give a whole number from 1/],
  [['validate', 'absent.yaml'], /^absent.yaml: no such file$/],
  [['validate', '-'], /^<stdin>: holds no StreamApp or Topology/],
  [['plna'], /Did you mean plan\?/],
])('headwater %j exits with 2 and no stack trace', async (args, message) => {
  const { status, stdout, stderr } = await headwater(args);
  expect({ status, stdout }).toEqual({ status: 2, stdout: '' });
  expect(stderr.trim()).toMatch(message);
  expect(stderr).not.toMatch(/^\s+at /m);
});

describe('headwater validate', () => {
  test('passes the example, and warns where a full buffer could stall a target', async () => {
    const blocking = APP.replace('summarise, buffer: { whenFull: DropOldest }', 'summarise');
    const { status, stdout, stderr } = await headwater(['validate', '-', TOPOLOGY_FILE], blocking);
    expect({ status, stdout }).toEqual({
      status: 0,
      stdout: 'StreamApp press-line is valid.\nTopology two-plants is valid.\n',
    });
    expect(stderr).toMatch(/^warning: <stdin>:\d+: spec.streams\[3\]: .* would stall "alarm"/);
  });

  test('reports faults as JSON too, and keeps control characters off the terminal', async () => {
    const { status, stdout, stderr } = await headwater(['validate', '-', '-o', 'json'], `${APP}"\\e[2J": 1\n`);
    expect(status).toBe(2);
    const line = APP.split('\n').length;
    expect(JSON.parse(stdout)).toMatchObject({ valid: false, errors: [{ file: '<stdin>', line, field: '\x1b[2J' }] });
    expect(stderr).toContain('unknown field "\\x1b[2J"');
  });

  test('refuses a file past the limit', async () => {
    const result = await headwater(['validate', '-'], Buffer.alloc(65 * 2 ** 20, '#'));
    expect(result).toMatchObject({ status: 2, stderr: '<stdin>: is over the limit of 64 MiB\n' });
  });
});
