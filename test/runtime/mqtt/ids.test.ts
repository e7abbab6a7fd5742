import { expect, test } from '@jest/globals';
import { MessageIds } from '../../../src/runtime/bodies/mqtt/ids.ts';

const PAYLOAD = Buffer.from('1');

test('messages sent again after a restart keep their ids, also where the packet id wraps', () => {
  const before = new MessageIds();
  const first = [65_534, 65_535, 1, 2].map((packetId) => before.next(packetId, false, PAYLOAD));
  const after = new MessageIds(before.toString());
  const again = [65_534, 65_535, 1, 2, 3].map((packetId) => after.next(packetId, true, PAYLOAD));
  expect(again.slice(0, 4)).toEqual(first);
  expect(new Set(again).size).toBe(5);
});

test('equal messages get different ids, when packet ids are used again and when the session is new', () => {
  const ids = new MessageIds();
  const given = [1, 1, 2, 1, 2].map((packetId) => ids.next(packetId, false, PAYLOAD));
  expect(new Set([...given, new MessageIds().next(1, false, PAYLOAD)]).size).toBe(6);
});
