import { describe, expect, test } from '@jest/globals';
import { Reports } from '../../src/controller/agents/reports.ts';
import { faultNotices, faultOf } from '../../src/controller/status/faults.ts';
import { isAtWork } from '../../src/controller/status/operators.ts';
import { isStartUpSpool } from '../../src/controller/status/streams.ts';
import { reportOf } from '../support/reports.ts';

const DETECT = { name: 'detect', function: {} };
const lastError = { message: 'TypeError: no', file: 'detect.ts', line: 4 };

/** Follows a pod that reports every 2 s. Each period is [seconds, events a report, failures a report]. */
function follow(periods, { spec = {}, from = {}, last = undefined } = {}) {
  const reports = new Reports();
  const counters = { received: 0, failed: 0, shed: 0, emitted: 0, timersFailed: 0, ...from.counters };
  let uptimeSeconds = from.uptimeSeconds ?? 0;
  return periods.map(([seconds, received, failed, timersFailed = 0]) => {
    for (let elapsed = 0; elapsed < seconds; elapsed += 2) {
      counters.received += received;
      counters.failed += failed;
      counters.timersFailed += timersFailed;
      uptimeSeconds += 2;
      const report = reportOf('detect', { counters: { ...counters }, uptimeSeconds, lastError });
      const heard = reports.takePod({ metadata: { uid: 'u' } }, report, uptimeSeconds);
      last = { pod: report.pod, fault: faultOf({ streams: [], ...spec }, DETECT, { heard, last }) };
    }
    return last.fault;
  });
}

const failing = (periods, options?) => follow(periods, options).map((fault) => fault?.reason === 'EventsFailing');

describe('EventsFailing', () => {
  test("holds from the first report of a function that throws on every event, and names the author's line", () => {
    expect(follow([[2, 20, 20]])).toEqual([
      { reason: 'EventsFailing', message: '"detect" fails on all of its latest events: TypeError: no (detect.ts:4)' },
    ]);
  });

  // prettier-ignore
  test.each([
    ['comes within seconds, however long all was well', [[3600, 20, 0], [4, 20, 20]], [false, true]],
    ['does not come for one bad event in a busy stream', [[60, 20, 0], [2, 20, 1], [60, 20, 0]], [false, false, false]],
    ['outlasts a silence, and ends once events pass', [[4, 1, 1], [3600, 0, 0], [2, 1, 0]], [true, true, false]],
    ['does not flap around its threshold', [[60, 100, 6], [60, 100, 4], [60, 100, 2]], [true, true, false]],
    ['comes for windows that cannot be closed', [[60, 20, 0], [2, 20, 0, 1]], [false, true]],
  ])('%s', (_, periods, expected) => {
    expect(failing(periods)).toEqual(expected);
  });

  test('allows for what a stream of errors carries, and for maxFailedPercent, but never for all', () => {
    const routed = { streams: [{ from: 'detect', to: 'audit', carries: 'Errors' }] };
    expect(failing([[60, 10, 2]], { spec: routed })).toEqual([false]);
    expect(failing([[60, 10, 6]], { spec: routed })).toEqual([true]);
    expect(failing([[60, 10, 2]], { spec: { rollout: { maxFailedPercent: 30 } } })).toEqual([false]);
    expect(failing([[60, 10, 10]], { spec: { rollout: { maxFailedPercent: 100 } } })).toEqual([true]);
  });

  test('is neither raised nor ended by a new leader on totals that it cannot date', () => {
    const from = { uptimeSeconds: 9000, counters: { received: 1000, failed: 500 } };
    const last = { pod: 'detect-1', fault: { reason: 'EventsFailing' } };
    expect(failing([[10, 0, 0]], { from })).toEqual([false]);
    expect(failing([[10, 0, 0]], { from, last })).toEqual([true]);
    expect(faultOf({}, DETECT, { heard: undefined, last })).toBe(last.fault);
  });
});

test.each([
  [{ source: {} }, 'SourceDisconnected'],
  [{ sink: {} }, 'SinkFailing'],
  [{ function: {} }, 'OperatorBlocked'],
])('%j that is held up is %s, until its node goes silent', (body, reason) => {
  const heard = { report: reportOf('a', { blockedBy: 'connection refused' }) };
  const operator = { name: 'a', ...body };
  expect(faultOf({}, operator, { heard })).toEqual({ reason, message: expect.stringContaining('connection refused') });
  expect(faultOf({}, operator, { heard, silentNode: 'pi-1' }).reason).toBe('NodeSilent');
  expect(faultOf({ suspend: true }, operator, { heard })).toBeUndefined();
});

test('a blocked sink is still so in a new pod, until that has passed an event or had time to say', () => {
  const last = { fault: { reason: 'SinkFailing', message: 'refused' } };
  const faultAt = (uptimeSeconds, received) => {
    const report = reportOf('a', { uptimeSeconds });
    const heard = { report: { ...report, counters: { ...report.counters, received, emitted: 0 } } };
    return faultOf({}, { name: 'a', sink: {} }, { heard, last })?.reason;
  };
  expect([faultAt(5, 0), faultAt(5, 1), faultAt(31, 0)]).toEqual(['SinkFailing', undefined, undefined]);
});

test('each fault has one Event, also behind another, and their end has one', () => {
  const sink = { name: 'out', fault: { reason: 'SinkFailing', message: 'refused' } };
  const silent = ['a', 'b'].map((name) => ({ name, fault: { reason: 'NodeSilent', message: 'pi-1' } }));
  const reasons = (before, after) => faultNotices(before, after).map(({ reason }) => reason);
  expect(reasons([sink], [{ ...sink, fault: { ...sink.fault, message: 'reset' } }, ...silent])).toEqual(['NodeSilent']);
  expect(reasons([sink, ...silent], [sink, { name: 'a' }, { name: 'b' }])).toEqual([]);
  expect(reasons([sink], [{ name: 'out' }])).toEqual(['FaultsCleared']);
  expect(reasons([{ name: 'out' }], [{ name: 'out' }])).toEqual([]);
});

test('what gathers while a receiver starts is no backlog, unless it fills the buffer, lasts, or is cut off', () => {
  const spool = { bytes: 1e4, secondsUntilFull: 900, isEstimate: false };
  const since = (state, seconds) => ({ state, sinceSeconds: -seconds });
  expect(isStartUpSpool(spool, since('Rolling', 40), 0)).toBe(true);
  expect(isStartUpSpool(spool, since('Settled', 5), 0)).toBe(true);
  expect(isStartUpSpool(spool, since('Settled', 20), 0)).toBe(false);
  expect(isStartUpSpool(spool, since('Failing', 1), 0)).toBe(false);
  expect(isStartUpSpool({ ...spool, secondsUntilFull: 0 }, since('Rolling', 1), 0)).toBe(false);
  expect(isStartUpSpool({ ...spool, isEstimate: true }, since('Rolling', 1), 0)).toBe(false);
});

test("an idle pod has no part in its node's want of headroom", () => {
  const at = (uptimeSeconds, serviceSeconds) => ({ uptimeSeconds, counters: { levels: [{ serviceSeconds }] } });
  expect(isAtWork([{ earlier: at(0, 3), report: at(10, 3.01) }])).toBe(false);
  expect(isAtWork([{ earlier: at(0, 3), report: at(10, 6) }])).toBe(true);
});

test('a silence ends when the node is heard, also if the pod there never starts', () => {
  const last = { fault: { reason: 'NodeSilent' } };
  expect(faultOf({}, DETECT, { last, isNodeHeard: false })).toBe(last.fault);
  expect(faultOf({}, DETECT, { last, isNodeHeard: true })).toBeUndefined();
});
