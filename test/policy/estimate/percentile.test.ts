import { expect, test } from '@jest/globals';
import { parseSeconds } from '../../../src/api/units.ts';
import { inspect } from '../../../src/policy/inspect.ts';
import { KEEP_ALIVE_BYTES_PER_SECOND } from '../../../src/model/wire-bytes.ts';
import { loop, Scenario } from '../../support/scenario.ts';

/** On the Pi `detect` takes 25 ms, for a mean of about 35 ms and a p99 of 155. In the cloud they are 85 and 105. */
function alarmed(target, placement = {}) {
  const changes = { detect: { profile: { cpuPerEvent: '5ms' } }, alarm: { latencyTarget: '130ms', ...target } };
  return new Scenario(loop({ initial: 'Planned', ...placement }, changes));
}

const alarmOf = (run) => run.decision.status.operators.find(({ name }) => name === 'alarm');

test('a target for the mean keeps the work at the plant, and the same target for p99 sends it to the cloud', () => {
  const [mean, tail] = [alarmed({}).wait(300), alarmed({ latencyPercentile: 99 }).wait(300)];
  expect([mean.nodes('detect'), tail.nodes('detect')]).toEqual([['pi-1'], ['cloud-1']]);
  expect(alarmOf(mean).measuredPercentileLatency).toBeUndefined();
  const { measuredPercentileLatency: measured, predictedPercentileLatency: predicted } = alarmOf(tail);
  expect(parseSeconds(measured) / parseSeconds(predicted)).toBeCloseTo(1, 0.5);
  expect(tail.decision.degraded).toEqual([]);
});

test('a sink whose mean is within its target, and whose p99 is not, is Degraded', () => {
  const changes = {
    detect: { profile: { cpuPerEvent: '5ms' }, placement: { node: 'pi-1' } },
    alarm: { latencyTarget: '80ms', latencyPercentile: 99 },
  };
  const { degraded, evaluation } = new Scenario(loop({ initial: 'Planned' }, changes)).wait(200).decision;
  expect(evaluation.sinks[0].measuredSeconds).toBeLessThan(0.08);
  expect(degraded).toEqual([
    { reason: 'LatencyTargetMissed', message: '"alarm" misses its latency target of 80ms at p99' },
  ]);
});

test('measured variability and wire bytes reach the model', () => {
  const run = alarmed({});
  run.seeOperator('detect', ({ counters }) => ({
    counters: counters && {
      ...counters,
      variability: 0.3,
      wireBytes:
        counters.receivedBytes + 450 * counters.received + KEEP_ALIVE_BYTES_PER_SECOND * counters.uptimeSeconds,
    },
  }));
  const { distort } = run;
  let seen;
  run.distort = (observation) => (seen = distort(observation));
  const { snapshot } = inspect(run.wait(100).state, seen, run.nowSeconds);
  expect(snapshot.problem.pipeline.operators[2].profile.variability).toBeCloseTo(0.3, 6);
  expect(snapshot.cluster.eventOverheadBytes).toBe(450);
});
