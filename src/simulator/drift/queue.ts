// A real pod's environment: events arrive at random, and those that find the core busy wait in a queue. As in the
// runtime, an event is counted, and perhaps shed, only when its turn comes.
import { Random } from '../../model/random.ts';
import { sum } from '../../qos/numbers.ts';
import { type Environment, observe, slotResultOf } from './run.ts';
import { type DriftWorkload, withNoise } from './workloads.ts';

/** A queue is a backlog once events wait this long, and longer than chance makes them at a low rate. */
const BACKLOG = { seconds: 0.5, events: 30 };

/** The times of a Poisson process at each slot's rate. */
export function poissonArrivals({ slots }: DriftWorkload, seed: number): Float64Array {
  const random = new Random(seed);
  const times: number[] = [];
  for (const [slot, { eventsPerSecond }] of slots.entries()) {
    for (let time = slot; (time += random.exponential(1 / eventsPerSecond)) < slot + 1;) times.push(time);
  }
  return Float64Array.from(times);
}

/**
 * Plays a workload of mean loads, which is one drawn with no noise. A slot's result is what its knobs give at the mean
 * load, since no scheduler can answer for the luck of one second. A slot with a backlog has no headroom.
 */
export function queueing({ slots }: DriftWorkload, arrivals: Float64Array): Environment {
  const random = new Random(arrivals.length);
  const backlogSeconds = Math.max(BACKLOG.seconds, BACKLOG.events / (slots[0]?.eventsPerSecond ?? 1));
  let [end, next, freeAt, credit, lastWaitSeconds] = [0, 0, 0, 0, 0];
  return (mean, setting) => {
    const load = withNoise(mean, random);
    const coreSeconds = sum(setting.levels, (level, task) => load.tasks[task]?.[level - 1]?.coreSecondsPerEvent ?? 0);
    const first = next;
    let [admitted, waitedSeconds] = [0, 0];
    for (end++; next < arrivals.length; next++) {
      const arrival = arrivals[next] ?? 0;
      const start = Math.max(arrival, freeAt);
      if (start >= end) break;
      waitedSeconds += start - arrival;
      if ((credit += setting.throughput) < 1) continue;
      credit--;
      admitted++;
      freeAt = start + coreSeconds / (1 - load.tenantCores);
    }
    const seconds = next > first ? waitedSeconds / (next - first) : 0;
    const waited = { seconds, growth: seconds - lastWaitSeconds };
    lastWaitSeconds = seconds;
    const result = slotResultOf(mean, setting);
    return {
      result: seconds > backlogSeconds ? { ...result, headroomPercent: 0 } : result,
      observations: observe(load, setting, admitted, admitted).map((observed) => ({ ...observed, queueing: waited })),
    };
  };
}
