import { afterAll, expect, jest, test } from '@jest/globals';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const [MINUTE, HOUR] = [60_000, 3_600_000];
const node = { boot: 0, monotonicMs: 0, wallMs: Date.parse('2027-01-01') };
jest.unstable_mockModule('../../src/runtime/clock.ts', () => ({
  bootId: () => `boot-${node.boot}`,
  monotonicMs: () => node.monotonicMs,
}));
jest.spyOn(Date, 'now').mockImplementation(() => node.wallMs);
const { Log } = await import('../../src/runtime/log/log.ts');
const { backdateState, owesTimeOff } = await import('../../src/runtime/time-off.ts');

const root = mkdtempSync(join(tmpdir(), 'headwater-time-off-'));
afterAll(() => rmSync(root, { recursive: true }));

function open(folder = mkdtempSync(join(root, 'log-'))) {
  const log = new Log(folder);
  log.begin();
  return log;
}

function reopen(log) {
  log.close();
  return open(log.directory);
}

/** The node boots with the time at which it went off. */
function reboot(log) {
  Object.assign(node, { boot: node.boot + 1, monotonicMs: 0 });
  return reopen(log);
}

function set(log, key: string, task?: string) {
  log.append({ timeMs: log.nowMs(), task, changes: [[key, '1', log.nowMs() + 10 * HOUR]] });
}

/** Steps the wall clock, and returns the minutes that each key then has left. */
function step(log, ms: number, task?: string) {
  node.wallMs += ms;
  log.saveProgress();
  const store = log.committed.store(task);
  backdateState(log, store);
  expect(owesTimeOff(log, store)).toBe(false);
  return Object.fromEntries([...store.state.values()].map(([key, , dueMs]) => [key, (dueMs - log.nowMs()) / MINUTE]));
}

test.each([undefined, 'fused'])('deadlines are backdated once, in steps, over checkpoints (task: %s)', (task) => {
  let log = open();
  for (const key of ['old', 'renewed']) set(log, key, task);
  log = reboot(log);
  for (const key of ['new', 'renewed']) set(log, key, task);
  log = reopen(log);
  expect(step(log, 5 * MINUTE, task)).toEqual({ old: 595, new: 600, renewed: 600 });
  log.checkpoint();
  log = reopen(log);
  expect(step(log, 55 * MINUTE, task)).toEqual({ old: 540, new: 600, renewed: 600 });
  log = reopen(log);
  expect(step(log, HOUR, task)).toEqual({ old: 540, new: 600, renewed: 600 });
  expect(log.committed.store(task).state.predating.isEmpty).toBe(true);
  log.close();
});

test('an idle log notes the time, so that a stale clock does not pass for one that has been set', () => {
  let log = open();
  set(log, 'old');
  node.monotonicMs += HOUR;
  step(log, HOUR);
  log = reboot(log);
  expect(step(log, HOUR)).toEqual({ old: 480 });
  log.close();
});

test('an outage is forgotten once an earlier release has written to the log', () => {
  let log = open();
  set(log, 'old');
  log = reboot(log);
  log.append({ timeMs: log.nowMs(), skewMs: log.committed.skewMs });
  log = reopen(log);
  expect(step(log, HOUR)).toEqual({ old: 600 });
  log.close();
});
