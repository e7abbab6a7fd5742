import { describe, expect, test } from '@jest/globals';
import { X509Certificate } from 'node:crypto';
import { appChildName } from '../../src/controller/children/metadata.ts';
import { issueCertificate, serverNameOf } from '../../src/controller/keys/certificate.ts';
import { appKeyOf, keySecretName, withMaster, withoutMasters } from '../../src/controller/keys/ring.ts';
import { keyNotes, keysHeld, keysInForce, unusedMasters } from '../../src/controller/keys/usage.ts';
import { keyIdOf } from '../../src/protocol/tls.ts';

const app = { uid: 'u', namespace: 'default', name: 'press' };
const ringOf = (...masters) => masters.reduce(withMaster, undefined);
const idOf = (master) => keyIdOf(appKeyOf(master, app));
const pod = (master, node = 'pi-1') => ({ keyId: master && idOf(master), node });
const RING = ringOf('a', 'b', 'c');

describe('the ring', () => {
  test('takes a changed master key as a rotation, and the same one as none', () => {
    expect(ringOf('a', 'a', 'b', 'c', 'c')).toEqual({ version: 1, current: 'c', previous: ['b', 'a'], rotations: 2 });
  });

  test("keeps the released name of an app's Secret until a rotation, and never uses a name twice", () => {
    const names = [['a'], ['a', 'b'], ['a', 'b', 'c'], ['a', 'b', 'c', 'b']].map((masters) =>
      keySecretName(ringOf(...masters), app),
    );
    expect(names[0]).toBe(appChildName(app, 'key'));
    expect(new Set(names).size).toBe(4);
    expect(keySecretName(withoutMasters(RING, ['a', 'b']), app)).toBe(names[2]);
  });
});

test('a certificate is the same from every replica, and holds whatever a clock says', async () => {
  const [one, again, other] = await Promise.all(['a', 'a', 'b'].map(issueCertificate));
  expect([again, other.key === one.key]).toEqual([one, false]);
  const { validFrom, validTo } = new X509Certificate(one.cert);
  expect([validFrom, validTo]).toEqual(['Jan  1 00:00:00 1970 GMT', 'Dec 31 23:59:59 9999 GMT']);
});

test('only keys that a pod has are in force, and pods without TLS have the oldest', () => {
  expect(keysInForce(RING, app, [pod('c'), pod(undefined)])).toEqual({ tls: [idOf('c')], plain: idOf('a') });
  expect(keysHeld(RING, app, [pod('b'), pod('lost')])).toEqual({ key: undefined, keys: [appKeyOf('b', app)] });
});

test.each([
  ['nothing has it', [pod('c')], ['c'], ['b', 'a']],
  ['a pod has it', [pod('b')], ['c'], ['a']],
  ['a pod without TLS has it', [pod(undefined)], ['c'], ['b']],
  ['an agent trusts it', [], ['c', 'a'], ['b']],
  ['an agent has not said what it trusts', [], ['c', undefined], []],
])('what is forgotten when %s', (_, holders, trusts, unused) => {
  const trusted = trusts.map((master) => master && serverNameOf(master));
  expect(unusedMasters(RING, { apps: [{ app, holders }], trusted })).toEqual(unused);
});

test("an app's conditions name the nodes whose pods are behind", () => {
  expect(keyNotes(RING, app, [pod('c')])).toEqual({ reconciling: [], degraded: [] });
  const shops = Array.from({ length: 7 }, (_, index) => pod('a', `shop-${index}`));
  expect(keyNotes(RING, app, [pod('c'), pod(undefined, 'pi-2'), pod('lost', 'pi-3'), ...shops])).toEqual({
    reconciling: [
      { reason: 'Upgrading', message: 'pods on pi-2 still speak in the clear' },
      { reason: 'RotatingKey', message: expect.stringContaining('shop-4 and 2 more still have an earlier key') },
    ],
    degraded: [{ reason: 'KeyLost', message: expect.stringContaining('pods on pi-3 have a key that') }],
  });
});
