import { expect, test } from '@jest/globals';
import { withDeadline } from '../../../src/policy/plan/planner.ts';

test('the searches of one step share two seconds, and a late one still gets a tenth', () => {
  let nowSeconds = 100;
  const planner = withDeadline(
    (_, { timeLimitSeconds }) => {
      nowSeconds += 1.5;
      return timeLimitSeconds;
    },
    () => nowSeconds,
  );
  expect([1, 2, 3].map(() => planner({}, {}))).toEqual([2, 0.5, 0.1]);
});
