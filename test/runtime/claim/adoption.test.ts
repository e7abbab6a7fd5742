import { describe, expect, test } from '@jest/globals';
import fc from 'fast-check';
import {
  foldersToDiscard,
  folderToAdopt,
  isCommitted,
  isLater,
  latestOf,
  planSalvage,
  unclaimedFolder,
} from '../../../src/runtime/claim/adoption.ts';

const EMPTY = { kind: 'Empty' };
const active = (epoch, line = 'a') => ({ kind: 'Active', line, epoch, origin: 'Fresh' });
const prepared = (epoch, pod?) => ({ kind: 'Prepared', line: 'a', epoch, pod });
const retired = (epoch, to, confirmed = false) => ({ kind: 'Retired', line: 'a', epoch, to, confirmed });

const dead = (pod, role) => ({ name: `id@${pod}@token`, pod, role, isAlive: false });
const alive = (pod, role) => ({ ...dead(pod, role), isAlive: true });
const route = (name, rest = {}) => ({ name, node: 'here', createdSeconds: 2, terminating: false, ...rest });
const status = (name, role, rest = {}) => ({ pod: route(name), role, willing: true, view: [name], ...rest });

describe('of the two copies that a broken hand-over leaves', () => {
  test("the giver's is the later until it has retired, even after it has started work again", () => {
    for (const giver of [active(5), active(6)]) {
      const copies = [dead('old', giver), dead('new', prepared(6))];
      expect([latestOf(copies).pod, latestOf(copies.toReversed()).pod]).toEqual(['old', 'old']);
    }
  });

  test("the taker's is the later once the giver has retired to it, whichever pod has adopted it since", () => {
    const giver = dead('old', retired(6, 'new'));
    expect(isLater(dead('new', prepared(6)), giver)).toBe(true);
    expect(isLater(dead('adopter', prepared(6, 'new')), giver)).toBe(true);
    expect(isLater(dead('rival', prepared(6)), giver)).toBe(false);
  });

  test("a prepared pod learns from a dead giver's folder that the hand-over was committed", () => {
    const self = status('new', prepared(6));
    expect(isCommitted([dead('old', retired(6, 'new'))], self)).toBe(true);
    expect(isCommitted([dead('old', active(5))], self)).toBe(false);
    expect(isCommitted([dead('old', retired(6, 'rival'))], self)).toBe(false);
  });
});

describe('a folder is adopted', () => {
  const left = dead('old', active(5));
  const self = status('new', EMPTY);

  test('only if it is the latest, and its process has died', () => {
    expect(folderToAdopt([dead('older', active(3)), left], self, [], [])).toBe(left);
    expect(folderToAdopt([dead('older', active(3)), alive('old', active(5))], self, [], [])).toBeUndefined();
    expect(folderToAdopt([left], self, [status('far', active(6))], [])).toBeUndefined();
  });

  test('from a listed pod only by one that would have taken over from it', () => {
    expect(folderToAdopt([left], self, [], [route('old', { createdSeconds: 1 })])).toBe(left);
    expect(folderToAdopt([left], self, [], [route('old', { createdSeconds: 3 })])).toBeUndefined();
  });

  test('by a pod whose code does not load only to pass it to another node', () => {
    const broken = status('new', EMPTY, { willing: false });
    const taker = (node) => status('taker', EMPTY, { pod: route('taker', { node }) });
    expect(folderToAdopt([left], broken, [], [])).toBeUndefined();
    expect(folderToAdopt([left], broken, [taker('here')], [])).toBeUndefined();
    expect(folderToAdopt([left], broken, [taker('far')], [])).toBe(left);
  });
});

test('a folder whose role cannot be read is neither adopted, passed over nor deleted', () => {
  const folders = [dead('old', active(5)), dead('damaged', undefined)];
  const self = status('new', EMPTY);
  expect(folderToAdopt(folders, self, [], [])).toBeUndefined();
  expect(unclaimedFolder(folders.slice(1), self)).toBe(folders[1]);
  expect(foldersToDiscard(folders.slice(1), active(9), [])).toEqual([]);
  expect(planSalvage(folders.slice(1))).toEqual({ redundant: [], next: undefined });
});

test('a live process holds a pod up only if no listed sibling answers for it', () => {
  const holder = alive('old', active(5));
  expect(unclaimedFolder([holder], status('new', EMPTY))).toBe(holder);
  expect(unclaimedFolder([holder], status('new', EMPTY, { view: ['new', 'old'] }))).toBeUndefined();
});

test('deleting a folder is a loss only if the line that goes on never got its content', () => {
  const isLoss = (role, own) => foldersToDiscard([dead('old', role)], own, [])[0].isLoss;
  expect(isLoss(retired(6, 'new'), active(7))).toBe(false);
  expect(isLoss(prepared(6), active(5))).toBe(false);
  expect(isLoss(active(5), active(1e6, 'fresh'))).toBe(true);
  expect(isLoss(retired(6, 'new'), active(1e6, 'fresh'))).toBe(true);
});

test('a salvage pod sends the oldest line first, and no copy that a later one of its line holds', () => {
  const [first, copy, second] = [dead('a', active(5)), dead('b', prepared(6)), dead('c', active(1e6, 'fresh'))];
  expect(planSalvage([second, copy, first])).toEqual({ redundant: [copy], next: first });
  expect(planSalvage([first, copy, alive('c', active(1e6, 'fresh'))])).toEqual({ redundant: [], next: undefined });
});

test('while no live pod holds a copy, the latest folder is never deleted, and no pod starts afresh beside it', () => {
  const epoch = fc.integer({ min: 1, max: 4 });
  const pod = fc.constantFrom('a', 'b', 'c');
  const role = fc.oneof(
    epoch.map((each) => active(each)),
    epoch.map((each) => prepared(each)),
    fc.tuple(epoch, pod).map(([each, to]) => retired(each, to)),
  );
  const claim = fc.uniqueArray(fc.tuple(pod, role), { minLength: 1, selector: ([name]) => name });
  fc.assert(
    fc.property(claim, (copies) => {
      const folders = copies.map(([name, each]) => dead(name, each));
      expect(foldersToDiscard(folders, EMPTY, [EMPTY])).toEqual([]);
      expect(unclaimedFolder(folders, status('new', EMPTY))).toBeDefined();
      expect(planSalvage(folders).next).toBeDefined();
    }),
    { numRuns: 2000 },
  );
});
