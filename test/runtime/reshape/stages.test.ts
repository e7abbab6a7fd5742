import { expect, test } from '@jest/globals';
import { fusedHostId } from '../../../src/api/subtask.ts';
import { hostsOf, PLAIN_LAYOUT } from '../../../src/graph/layout.ts';
import { awaitedSubtasks, beginReshape, callOffReshape, nextPhase } from '../../../src/graph/reshape.ts';
import { shiftDeadline } from '../../../src/runtime/functions/deadlines.ts';
import { activityOf, stageOf } from '../../../src/runtime/reshape/stage.ts';

const graph = { pods: ['in', 'count', 'out'].map((instance) => ({ task: { instance } })) };
const replicas = (count: number) => ({ fused: [], replicas: { count } });
const describeHosts = (layout) =>
  hostsOf(graph, layout).map(({ role = 'Stays', subtasks }) =>
    [role, ...subtasks.map(({ id, donors }) => (donors ? `${id} from ${donors.join('+')}` : id))].join(' '),
  );

test('in a rescale, each heir takes from the donors whose key groups it overlaps', () => {
  expect(describeHosts(beginReshape({ serial: 1, shape: replicas(2) }, replicas(3)))).toEqual([
    'Stays in',
    'Donor count@1of2',
    'Donor count@2of2',
    'Stays out',
    'Heir count@1of3 from count@1of2',
    'Heir count@2of3 from count@1of2+count@2of2',
    'Heir count@3of3 from count@2of2',
  ]);
});

test('in a fusion, one heir runs a subtask for each donor', () => {
  const host = fusedHostId(['in', 'count']);
  expect(describeHosts(beginReshape(PLAIN_LAYOUT, { fused: [['count', 'in']], replicas: {} }))).toEqual([
    'Donor in',
    'Donor count',
    'Stays out',
    `Heir in${host} from in count${host} from count`,
  ]);
});

test('each phase waits for every subtask, and the serial stays whether the reshape ends or is called off', () => {
  const preparing = beginReshape(PLAIN_LAYOUT, replicas(2));
  const switching = nextPhase(preparing);
  const stages = { in: 'Prepared', count: 'Switched', out: 'Done', 'count@1of2': 'Preparing' };
  expect(awaitedSubtasks(graph, preparing, (id) => stages[id])).toEqual(['count', 'count@1of2', 'count@2of2']);
  expect(awaitedSubtasks(graph, switching, (id) => stages[id])).toEqual(['in', 'count', 'count@1of2', 'count@2of2']);
  expect(nextPhase(switching)).toEqual({ serial: 1, shape: replicas(2) });
  expect(callOffReshape(preparing)).toEqual({ ...PLAIN_LAYOUT, serial: 1 });
});

test.each([
  ['an ordinary subtask works', undefined, {}, 'Work'],
  ['a removed one works off what it has', undefined, undefined, 'Work'],
  ['a new heir inherits', undefined, { donors: ['a'] }, 'Inherit'],
  ['an heir that was stopped in mid-copy inherits again', 'Inheriting', { donors: ['a'] }, 'Inherit'],
  ['an heir with all of its state works', 'Inherited', { donors: ['a'] }, 'Work'],
  ['an heir whose reshape was called off rests', 'Inheriting', undefined, 'Rest'],
  ['an heir whose donors have gone works with what it has', 'Inheriting', {}, 'Work'],
  ['a former heir retires in its turn', 'Inherited', { retiring: true }, 'Release'],
  ['a donor that has retired rests, though its routes are from before', 'Released', {}, 'Rest'],
])('%s', (_, ownership, route, activity) => {
  expect(activityOf(ownership, route)).toBe(activity);
});

test.each([
  ['Donor', {}, 'Prepared'],
  ['Donor', { isFlushed: true }, 'Prepared'],
  ['Donor', { ownership: 'Released' }, 'Switched'],
  ['Donor', { ownership: 'Released', isFlushed: true }, 'Done'],
  ['Heir', { ownership: 'Inheriting', hasLeftDonors: true }, 'Preparing'],
  ['Heir', { ownership: 'Inheriting', hasLeftDonors: true, isPrepared: true }, 'Prepared'],
  ['Heir', { ownership: 'Inherited', hasLeftDonors: true }, 'Done'],
  ['Bystander', { isFlushed: true }, 'Prepared'],
  ['Bystander', { hasLeftDonors: true }, 'Done'],
])('a %s with %j is %s', (role, progress, stage) => {
  expect(stageOf({ role, ...progress })).toBe(stage);
});

test("times move to an heir's clock, but values that never expire and ripe windows stay as they are", () => {
  const dues = [0, 0.5016, 1, 5000, 90_000];
  const shifted = (shiftMs: number) => dues.map((dueMs) => shiftDeadline(['key', '1', dueMs], shiftMs)[2]);
  expect(shifted(250)).toEqual([0, 0.5016, 1, 5250, 90_250]);
  expect(shifted(-60_000)).toEqual([0, 0.5016, 1, 2, 30_000]);
});
