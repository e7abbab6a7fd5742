import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { evaluate } from '../../src/model/evaluate.ts';
import { Heap } from '../../src/placement/heap.ts';
import { MAX_SITES, NOWHERE, Space } from '../../src/placement/space.ts';
import { startingState } from '../../src/placement/start.ts';
import { link, node, pricedProblems, problemFrom, smallProblems } from '../support/placement.ts';

test('the incremental score agrees with the full one after any moves', () => {
  const steps = fc.array(fc.tuple(fc.nat(), fc.nat(), fc.boolean()), { maxLength: 30, size: 'max' });
  fc.assert(
    fc.property(fc.oneof(smallProblems, pricedProblems), steps, (problem, moves) => {
      const space = new Space(problem);
      const state = startingState(space);
      for (const [which, where, isLiftedFirst] of moves) {
        const operator = which % space.operatorCount;
        if (isLiftedFirst) state.move(operator, NOWHERE);
        state.move(operator, space.domains[operator][where % space.domains[operator].length]);
      }
      const { feasible, standing } = evaluate(problem, space.placementOf(state.at));
      expect(state.feasible).toBe(feasible);
      expect(state.overload).toBeCloseTo(standing.overload, 8);
      expect(state.displaced).toBe(standing.displaced);
      if (standing.costSeconds === Infinity) return;
      expect(state.costSeconds / standing.costSeconds).toBeCloseTo(1, 8);
      expect(state.lateness).toBeCloseTo(standing.lateness, 7);
    }),
    { numRuns: 300 },
  );
});

test('among too many sites, those that are needed, the cloud and the nearest are kept', () => {
  const shops = Array.from({ length: MAX_SITES + 50 }, (_, index) => `shop${index}`);
  const last = shops.at(-1);
  const space = new Space(
    problemFrom({
      operators: { in: { placement: { site: last } }, mid: {}, out: { placement: { site: last } } },
      streams: 'in>mid mid>out',
      topology: {
        nodes: [...shops, 'cloud'].map((site) => node(`${site}-1`)),
        links: shops.map((shop, index) => link(shop, last, `${shops.length - index}ms`)),
      },
    }),
  );
  const sites = space.nodes.map(({ site }) => site);
  expect(sites).toHaveLength(MAX_SITES);
  expect(sites).toEqual(expect.arrayContaining([last, 'cloud', shops.at(-2)]));
  expect(sites).not.toContain('shop10');
});

test('the heap has the highest priority on top through any changes', () => {
  const change = fc.tuple(fc.nat(15), fc.option(fc.integer()));
  fc.assert(
    fc.property(fc.array(change, { maxLength: 60, size: 'max' }), (changes) => {
      const [heap, priorities] = [new Heap(), new Map()];
      return changes.every(([item, priority]) => {
        for (const target of [heap, priorities]) {
          if (priority === null) target.delete(item);
          else target.set(item, priority);
        }
        return (priorities.get(heap.top) ?? -Infinity) === Math.max(...priorities.values());
      });
    }),
  );
});
