import { describe, expect, test } from '@jest/globals';
import { conditionsOf } from '../../src/controller/status/conditions.ts';
import { spoolNote, spoolOf } from '../../src/controller/status/streams.ts';
import { urgencyOf } from '../../src/controller/status/urgency.ts';

const HEALTHY = { stalled: [], unready: [], reconciling: [], degraded: [] };
const note = (reason) => ({ reason, message: reason.toLowerCase() });
const holding = (conditions) => conditions.filter(({ status }) => status === 'True').map(({ type }) => type);

test.each([
  [{}, ['Ready']],
  [{ degraded: [note('SiteCutOff')] }, ['Ready', 'Degraded']],
  [{ reconciling: [note('Migrating')] }, ['Ready', 'Reconciling']],
  [{ unready: [note('Starting')] }, ['Reconciling']],
  [{ stalled: [note('InvalidSpec')], unready: [note('Starting')] }, ['Stalled']],
])('%j makes %j true', (health, types) => {
  expect(holding(conditionsOf({ ...HEALTHY, ...health }, [], 1, 0))).toEqual(types);
});

test('a condition keeps its time of transition until its status changes', () => {
  const later = conditionsOf({ ...HEALTHY, degraded: [note('Shedding')] }, conditionsOf(HEALTHY, [], 1, 0), 2, 60);
  expect(later.map(({ lastTransitionTime }) => Date.parse(lastTransitionTime) / 1000)).toEqual([0, 0, 0, 60]);
});

test('a pin is written at once, a figure soon, and an undefined field never', () => {
  const written = { placement: { smooth: 'pi-1' }, measuredLatency: '5ms' };
  expect(urgencyOf(written, { ...written, placement: { smooth: 'pi-2' } })).toBe('Now');
  expect(urgencyOf(written, { ...written, measuredLatency: '9ms' })).toBe('Soon');
  expect(urgencyOf(written, { recommendation: undefined, ...written })).toBe('Never');
});

describe('a spool of 1 MB that takes in 1 kB a second', () => {
  const route = { from: 'smooth', to: 'archive', carries: 'Output', maxBytes: 1e6, whenFull: 'Block' };
  const report = (uptimeSeconds, spooledBytes) => ({
    uptimeSeconds,
    outputs: [{ to: 'archive', carries: 'Output', bytes: uptimeSeconds * 1000, spooledBytes, connected: true }],
  });
  const sender = (before, after) => ({ earlier: report(0, before), report: report(10, after), atSeconds: 0 });

  test('is not shown while it holds only the events in flight', () => {
    expect(spoolOf(route, sender(0, 500), false, 1)).toBeUndefined();
  });

  test('gives the time left at the pace that it grows, and none while it drains', () => {
    expect(spoolOf(route, sender(95e3, 100e3), false, 1)).toEqual({
      bytes: 100e3,
      secondsUntilFull: 1800,
      isEstimate: false,
    });
    expect(spoolOf(route, sender(120e3, 100e3), false, 1).secondsUntilFull).toBeUndefined();
  });

  test('is carried forward while its sender is cut off, up to its bound', () => {
    expect(spoolOf(route, sender(0, 0), true, 100)).toEqual({ bytes: 100e3, secondsUntilFull: 900, isEstimate: true });
    expect(spoolNote({ ...route, buffer: { whenFull: 'Block' } }, spoolOf(route, sender(0, 0), true, 5000))).toEqual({
      reason: 'SpoolFull',
      message: 'stream smooth -> archive has filled its buffer, and holds up "smooth"',
    });
  });

  test('is not guessed at when only the reports have stopped', () => {
    expect(spoolOf(route, sender(0, 0), false, 100)).toBeUndefined();
  });
});
