import { expect, test } from '@jest/globals';
import { CpuBound } from '../../src/runtime/bodies/container-cpu.ts';

/** The CPU time that is put down to a call of 30 ms, after 30 s of them at 25 a second beside each of these loads. */
function millisecondsAfter(...busyCores: number[]) {
  let [nowMs, nodeSeconds, seconds] = [0, 0, 0];
  const bound = new CpuBound(() => nodeSeconds);
  for (const cores of busyCores) {
    for (let call = 0; call < 750; call++) {
      nowMs += 40;
      nodeSeconds += 0.04 * cores;
      seconds = bound.cpuSecondsOf(0.03, nowMs);
    }
  }
  return seconds * 1e3;
}

test("a container's calls count as computing only as far as its node was busy", () => {
  expect(millisecondsAfter(0.05)).toBeCloseTo(2);
  expect(millisecondsAfter(0.75)).toBeCloseTo(30);
  expect(millisecondsAfter(3)).toBeCloseTo(30);
  expect(millisecondsAfter(3, 0.05)).toBeLessThan(2.5);
});

test('where the node does not tell, they all count as computing', () => {
  expect(millisecondsAfter(NaN)).toBe(30);
});
