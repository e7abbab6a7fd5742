// A backlog too small to show in a spool still delays events by seconds, and must not outlive itself in the estimates.
import { expect, test } from '@jest/globals';
import { parseSeconds } from '../../../src/api/units.ts';
import { loop, Scenario } from '../../support/scenario.ts';

const BACKLOG_SECONDS = 20;
const CLEARED_AFTER_SECONDS = 30;

/** sensor -> clean -> alarm at two events a second. The first events wait before each of `slowed`, for ever less long. */
function afterBacklog(slowed, mode) {
  const spec = loop({ interval: '2s', mode }, { sensor: { source: { generator: { rate: 2 } } } });
  spec.operators.splice(2, 1);
  spec.streams.splice(1, 2, { ...spec.streams[1], to: 'alarm' });
  const run = new Scenario(spec);
  const waited = () => {
    const seconds = Math.min(run.nowSeconds, CLEARED_AFTER_SECONDS);
    return 2 * BACKLOG_SECONDS * (seconds - seconds ** 2 / (2 * CLEARED_AFTER_SECONDS));
  };
  const delay = (name, counters) => ({
    ...counters,
    latencySeconds: counters.latencySeconds + (name === 'alarm' ? slowed.length * waited() : 0),
    inputs: counters.inputs.map((input) => ({
      ...input,
      transitSeconds: input.transitSeconds + (slowed.includes(name) ? waited() : 0),
    })),
  });
  run.distort = (seen) => ({
    ...seen,
    operators: new Map(
      [...seen.operators].map(([name, one]) => [name, { ...one, counters: one.counters && delay(name, one.counters) }]),
    ),
  });
  return run;
}

test('a backlog on one of two streams is not taken for the overhead of a hop', () => {
  expect(afterBacklog(['clean'], 'Hold').wait(20).decision.state.hopOverheadSeconds).toBeLessThan(0.002);
});

test('a backlog on every stream does not go on hiding the gain of a move', () => {
  expect(afterBacklog(['clean', 'alarm'], 'Migrate').wait(100).nodes('clean')).toEqual(['pi-1']);
});

test('the measured latency comes down when a backlog has cleared', () => {
  const { measuredLatency } = afterBacklog(['clean'], 'Hold').wait(120).decision.status;
  expect(parseSeconds(measuredLatency)).toBeLessThan(0.1);
});
