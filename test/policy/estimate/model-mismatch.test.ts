import { expect, test } from '@jest/globals';
import { parseSeconds } from '../../../src/api/units.ts';
import { pipelineOf } from '../../../src/model/pipeline.ts';
import { loop, Scenario } from '../../support/scenario.ts';

/** An app at its best placement, whose sink reports that each event took `extra()` seconds more. */
function delayed(extra) {
  const run = new Scenario(loop({ initial: 'Planned' }));
  let [events, seconds] = [0, 0];
  run.seeOperator('alarm', ({ counters }) => {
    if (!counters) return {};
    [events, seconds] = [counters.latencyEvents, seconds + (counters.latencyEvents - events) * extra(run.nowSeconds)];
    return { counters: { ...counters, latencySeconds: counters.latencySeconds + seconds } };
  });
  return run;
}

test('a placement is Optimal only while the measurements bear the model out', () => {
  const run = delayed((now) => (now > 100 && now <= 200 ? 25 : 0));
  expect(run.wait(100).decision).toMatchObject({ holding: { reason: 'Optimal' }, degraded: [] });
  expect(run.wait(100).decision).toMatchObject({
    holding: {
      reason: 'ModelMismatch',
      message: expect.stringMatching(/"alarm" is 25s, where 2(\.\d+)?ms is predicted/),
    },
    degraded: [{ reason: 'ModelMismatch', message: expect.stringContaining('"alarm"') }],
  });
  expect(run.reasons.filter((reason) => reason === 'ModelMismatch')).toHaveLength(1);
  expect(run.wait(30).decision).toMatchObject({ holding: { reason: 'Optimal' }, degraded: [] });
});

test('a gap of tens of milliseconds is said, but is no fault', () => {
  expect(delayed(() => 0.05).wait(100).decision).toMatchObject({ holding: { reason: 'ModelMismatch' }, degraded: [] });
});

test('one slow interval is no fault', () => {
  expect(delayed((now) => (now === 100 ? 25 : 0)).wait(200).reasons).not.toContain('ModelMismatch');
});

test('a spool that backs up, with no overload predicted, is not Optimal', () => {
  const run = new Scenario(loop({ initial: 'Planned' }));
  run.seeOperator('clean', ({ counters }) => ({
    counters: counters && {
      ...counters,
      outputs: counters.outputs.map((output) => ({ ...output, spooledBytes: 1e4 * run.nowSeconds })),
    },
  }));
  expect(run.wait(100).decision.holding).toMatchObject({
    reason: 'ModelMismatch',
    message: expect.stringContaining('back up after "clean"'),
  });
});

const WAITING = { profile: { cpuPerEvent: '300us', waitPerEvent: '30ms' } };
const waiting = (concurrency) => {
  const sensor = { source: { generator: { rate: 60 } } };
  const body = { function: { code: 'export default () => 1', concurrency } };
  const truth = pipelineOf(loop({}, { sensor, detect: { ...body, ...WAITING } }));
  // The spec says nothing of the waiting.
  return new Scenario(loop({ initial: 'Planned' }, { sensor, detect: body }), { truth }).wait(100);
};

test('a function that awaits 30 ms for each of 60 events a second is measured, and called overloaded', () => {
  const { decision, moves } = waiting(1);
  expect(parseSeconds(decision.status.operators[2].profile.waitPerEvent)).toBeCloseTo(0.03, 2);
  expect(decision.holding.reason).toBe('NoFeasiblePlacement');
  expect(decision.degraded).toEqual([{ reason: 'Overloaded', message: expect.stringContaining('detect') }]);
  expect(moves).toEqual([]);
});

test('with four calls at once it keeps up, at about the predicted latency', () => {
  const { degraded, evaluation } = waiting(4).decision;
  const [{ measuredSeconds, predictedSeconds }] = evaluation.sinks;
  expect([degraded, Math.abs(measuredSeconds / predictedSeconds - 1) < 0.15]).toEqual([[], true]);
});
