import { expect, test } from '@jest/globals';
import { GapCounter } from '../../../src/runtime/bodies/mqtt/gaps.ts';

/** A negative id is one that is sent again. The counter is saved and restored at each. */
function dropped(packetIds) {
  let saved;
  return packetIds.reduce((sum, packetId) => {
    const counter = new GapCounter(saved);
    const count = counter.next(Math.abs(packetId), packetId < 0);
    saved = counter.toString();
    return sum + count;
  }, 0);
}

test.each([
  ['a gap', [1, 2, 3, 10, 11, 13], 7],
  ['a gap where the ids wrap round', [65_530, 65_531, 65_532, 65_533, 2], 3],
  ['ids that wrap round', [65_532, 65_533, 65_534, 65_535, 1], 0],
  ['messages that are sent again', [1, 2, 3, 4, -3, -4, -5, 6], 0],
  ['a broker that takes the lowest free id', [1, 2, 3, 4, 1, 2, 3, 4, 9], 0],
  ['a broker that counts anew on each connection', [40_000, 40_001, 40_002, 40_003, 1, 2], 0],
  ['a broker that draws ids at random', [500, 9000, 12_000, 30_000, 41_000], 0],
])('%s: %j counts %d as dropped', (_, packetIds, count) => {
  expect(dropped(packetIds)).toBe(count);
});
