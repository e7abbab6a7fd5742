import { expect, test } from '@jest/globals';
import { clusterWith, loop, node, Scenario } from '../../support/scenario.ts';

test("an app wholly at one site is predicted within 10%, though its CPU times overlap its streams' times", () => {
  const pinned = { placement: { node: 'pi-1' } };
  const cluster = { ...clusterWith([node('pi-1', 'plant')]), hopOverheadSeconds: 0.001 };
  const run = new Scenario(loop({ initial: 'Planned' }, { clean: pinned, detect: pinned }), { cluster });
  // Each pod reports 0.6 ms an event more than it held the event for, as it does for logging and sending.
  const withSending = (level) => ({ ...level, serviceSeconds: level.serviceSeconds + 0.0006 * level.events });
  run.distort = (observation) => ({
    ...observation,
    operators: new Map(
      [...observation.operators].map(([name, { counters, ...seen }]) => [
        name,
        { ...seen, counters: counters && { ...counters, levels: counters.levels.map(withSending) } },
      ]),
    ),
  });
  const [{ predictedSeconds, measuredSeconds }] = run.wait(200).decision.evaluation.sinks;
  expect(Math.abs(predictedSeconds / measuredSeconds - 1)).toBeLessThan(0.1);
});
