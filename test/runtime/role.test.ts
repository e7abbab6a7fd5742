import { expect, test } from '@jest/globals';
import fc from 'fast-check';
import { decide, type Role, type ReplicaStatus } from '../../src/runtime/handover/role.ts';

const VIEW = ['a', 'b', 'c'];

function status(name: string, createdSeconds: number, role: Role, rest: Partial<ReplicaStatus> = {}): ReplicaStatus {
  const pod = { instance: 'f', name, node: 'n', site: 's', createdSeconds, terminating: false };
  return { pod, role, willing: true, taking: false, view: VIEW, ...rest };
}

const EMPTY = { kind: 'Empty' } as const;
const active = { kind: 'Active', line: 'a', epoch: 5, origin: 'Fresh' } as const;

test('a pod whose predecessor does not answer waits, and does not start afresh', () => {
  expect(decide(status('b', 2, EMPTY), [undefined])).toEqual({ action: 'Wait' });
});

test('a pod waits while a sibling has other routes, which may list an active pod that its own do not', () => {
  const sibling = status('a', 1, EMPTY, { view: [...VIEW, 'd'] });
  expect(decide(status('b', 2, EMPTY), [sibling])).toEqual({ action: 'Wait' });
});

test('a newer pod takes over only if its body works, and an older one only from a pod that is terminating', () => {
  const holder = status('b', 2, active);
  const leaving = { ...holder, pod: { ...holder.pod, terminating: true } };
  expect(decide(status('c', 3, EMPTY), [holder])).toMatchObject({ take: true });
  expect(decide(status('c', 3, EMPTY, { willing: false }), [holder])).toMatchObject({ take: false });
  expect(decide(status('a', 1, EMPTY), [holder])).toMatchObject({ take: false });
  expect(decide(status('a', 1, EMPTY), [leaving])).toMatchObject({ take: true });
});

test('among pods of which none is active, exactly one becomes so', () => {
  const epoch = fc.integer({ min: 1, max: 3 });
  const role = fc.oneof(
    fc.constant(EMPTY),
    fc.record({ kind: fc.constant('Prepared'), line: fc.constant('a'), epoch }),
    fc.record({
      kind: fc.constant('Retired'),
      line: fc.constant('a'),
      epoch,
      to: fc.constantFrom(...VIEW),
      confirmed: fc.boolean(),
    }),
  );
  const pods = fc.array(fc.tuple(fc.nat(2), role), { minLength: 3, maxLength: 3 });
  const property = fc.property(pods, (drawn) => {
    const all = drawn.map(([created, each], index) => status(VIEW[index], created, each as Role));
    const retiredAt = all.flatMap(({ role }) => (role.kind === 'Retired' ? [role.epoch] : []));
    const latest = Math.max(...all.map(({ role }) => (role.kind === 'Empty' ? 0 : role.epoch)));
    // An epoch is granted once, and a pod that is granted one has used it before any later one exists.
    const isUnused = (to, epoch) =>
      all.some(({ pod, role }) => pod.name === to && role.kind === 'Prepared' && role.epoch === epoch);
    fc.pre(new Set(retiredAt).size === retiredAt.length);
    fc.pre(all.every(({ role }) => role.kind !== 'Retired' || role.epoch === latest || !isUnused(role.to, role.epoch)));
    const decisions = all.map((self) =>
      decide(
        self,
        all.filter((other) => other !== self),
      ),
    );
    expect(decisions.filter(({ action }) => action === 'Activate')).toHaveLength(1);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test('a pod does not start afresh beside a claim that it does not mount, though that is on its own node', () => {
  const mounting = (claim) => ({ ...status('b', 2, EMPTY), pod: { ...status('b', 2, EMPTY).pod, claim } });
  expect(decide(mounting(undefined), [], ['old'])).toEqual({ action: 'Wait', forClaims: ['old'] });
  expect(decide(mounting('new'), [], ['new', 'old'])).toEqual({ action: 'Wait', forClaims: ['old'] });
  expect(decide(mounting('old'), [], ['old']).action).toBe('Activate');
});
