import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import { checkSpec } from '../../src/api/check.ts';
import { compile } from '../../src/graph/compile.ts';
import { diffGraphs } from '../../src/graph/diff.ts';
import { drainStep } from '../../src/graph/drain.ts';
import { assignInstances, renameProblems } from '../../src/graph/rename.ts';
import { specOf } from '../support/graphs.ts';

const graphOf = (paths) => compile(specOf(paths));
const names = (pods) => pods.map(({ name }) => name);

test('each operator that Headwater runs gets one pod, which holds the spools of its carried routes', () => {
  const spec = specOf('in a out, a out2');
  spec.operators.push({ name: 'db', external: {} });
  spec.streams.push({ ...spec.streams[0], from: 'out', to: 'db' });
  const { tasks, pods, routes } = compile(spec, { a: 'old' });
  expect(tasks.map(({ instance }) => instance)).toEqual(['in', 'old', 'out', 'out2', 'db']);
  expect(pods.map(({ name, outputs }) => [name, outputs.map(({ to }) => to.instance)])).toEqual([
    ['in', ['old']],
    ['a', ['out', 'out2']],
    ['out', []],
    ['out2', []],
  ]);
  expect(routes.map(({ isCarried }) => isCarried)).toEqual([true, true, true, false]);
});

test('an operator may be named like a property of every object', () => {
  expect(graphOf('in constructor out').tasks[1].instance).toBe('constructor');
});

test.each([
  ['an insertion', 'in a out', 'in x a y out', ['x', 'y'], [], []],
  ['a removal', 'in a b out', 'in b out', [], ['a'], []],
  ['a new branch', 'in a out', 'in a out, in out2', ['out2'], [], []],
  ['a branch that is cut', 'in a out, in2 out, a out2', 'in a out2, in2 out', [], [], []],
  ['a swap of neighbours', 'in a b out', 'in b a out', [], [], ['a', 'b']],
  ['a swap over a third', 'in p a b c q out', 'in p c b a q out', [], [], ['a', 'b', 'c']],
  ['a chain made parallel', 'in a b out', 'in a out, in b out', [], [], ['a']],
])('%s adds, removes and reorders what it should', (_, before, after, added, removed, reordered) => {
  const diff = diffGraphs(graphOf(before), graphOf(after));
  expect([names(diff.added), names(diff.removed), [...diff.reordered].sort()]).toEqual([added, removed, reordered]);
});

test('after any reordering of a chain, an event outside the drained part passes each operator once', () => {
  const steps = ['a', 'b', 'c', 'd', 'e'];
  const chain = (order) => graphOf(['in', ...order, 'out'].join(' '));
  fc.assert(
    fc.property(fc.shuffledSubarray(steps, { minLength: steps.length }), (order) => {
      const { reordered } = diffGraphs(chain(steps), chain(order));
      for (const [index, next] of steps.entries()) {
        if (reordered.has(next)) continue;
        expect([...steps.slice(0, index), ...order.slice(order.indexOf(next))].sort()).toEqual(steps);
      }
    }),
    { seed: 1, numRuns: 300 },
  );
});

test('a drain pauses a sender only after its own inputs are empty', () => {
  const step = (...empty) => {
    const isEmpty = ({ from }) => empty.includes(from.instance);
    const { paused, pending } = drainStep(graphOf('in a b out'), new Set(['a', 'b']), isEmpty);
    return [[...paused], pending.map(({ to }) => to.instance)];
  };
  expect(step()).toEqual([['in'], ['a', 'b']]);
  expect(step('a')).toEqual([['in'], ['a', 'b']]);
  expect(step('in')).toEqual([['in', 'a'], ['b']]);
  expect(step('in', 'a')).toEqual([['in', 'a'], []]);
});

describe('instance ids', () => {
  /** Applies each spec in turn, and gives the last one's ids. */
  const after = (...edits) => {
    let [graph, ids] = [undefined, {}];
    for (const [index, paths] of edits.entries()) {
      ids = assignInstances(specOf(paths), index + 1, graph);
      graph = compile(specOf(paths), ids);
    }
    return ids;
  };

  test.each([
    ['an app with no rename has none of its own', ['in a out', 'in a b out'], {}],
    ['a rename keeps the id', ['in a out', 'in b<a out'], { b: 'a' }],
    ['it stays once renamedFrom is deleted', ['in a out', 'in b<a out', 'in b out'], { b: 'a' }],
    ['it stays through a second rename', ['in a out', 'in b<a out', 'in c<b out'], { c: 'a' }],
    ['the old manifest takes a rename back', ['in a out', 'in b<a out', 'in a out'], {}],
    ['also the second rename', ['in a out', 'in b<a out', 'in c<b out', 'in b<a out'], { b: 'a' }],
    ['a new operator under the old name starts afresh', ['in a out', 'in b<a out', 'in b a out'], { b: 'a', a: 'a.3' }],
    ['an app that is applied anew goes by the former name', ['in b<a out'], { b: 'a' }],
  ])('%s', (_, edits, ids) => expect(after(...edits)).toEqual(ids));

  test('a misspelt renamedFrom is refused where it would discard state', () => {
    expect(renameProblems(specOf('in hourly<taly out'), graphOf('in tally out'))).toEqual([
      {
        path: ['spec', 'operators', 1, 'renamedFrom'],
        message: 'no running operator is named "taly"; did you mean "tally"?',
      },
    ]);
    expect(renameProblems(specOf('in hourly<tally out'), graphOf('in tally out'))).toEqual([]);
    expect(renameProblems(specOf('in hourly<tally out'), graphOf('in hourly x out'))).toEqual([]);
  });

  test.each([
    ['in b<a a out', 'an operator is still named "a"'],
    ['in b<a c<a out', 'operators[1] is renamed from "a" too'],
  ])('%s is invalid', (paths, message) => {
    expect(checkSpec(specOf(paths)).problems[0].message).toContain(message);
  });
});
