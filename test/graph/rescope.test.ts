import { expect, test } from '@jest/globals';
import { graphOf } from '../../src/controller/children/accepted.ts';
import { rescopeProblems } from '../../src/graph/rescope.ts';
import { specOf } from '../support/graphs.ts';

function accepted({ name = 'a', partitionBy = undefined, ...body }) {
  const spec = specOf(`in ${name} out`);
  Object.assign(spec.operators[1], { partitionBy, function: { ...spec.operators[1].function, ...body } });
  return { generation: 1, spec, instances: { [name]: 'a' } };
}

function problems(before, after, mayHoldState = true) {
  const latest = accepted(after);
  return rescopeProblems(latest.spec, graphOf(accepted(before)), graphOf(latest), () => mayHoldState);
}

test.each([
  [{}, { partitionBy: 'subject' }],
  [{}, { name: 'renamed', partitionBy: 'subject' }],
  [{}, { concurrency: 2 }],
  [{ partitionBy: 'subject' }, { partitionBy: 'data.id' }],
  [{ partitionBy: 'subject' }, {}],
])('going from %j to %j over state needs another stateVersion', (before, after) => {
  expect(problems(before, after)).toEqual([
    {
      path: ['spec', 'operators', 1, 'function', 'stateVersion'],
      message: expect.stringContaining('stateVersion to 1'),
    },
  ]);
  expect(problems(before, { ...after, stateVersion: 1 })).toEqual([]);
  expect(problems(before, after, false)).toEqual([]);
});

test.each([
  [{}, { concurrency: 1 }],
  [{ partitionBy: 'subject' }, { partitionBy: 'subject', concurrency: 8 }],
  [{ concurrency: 8 }, { concurrency: 8, partitionBy: 'subject' }],
])('going from %j to %j loses no state', (before, after) => {
  expect(problems(before, after)).toEqual([]);
});
