// From a pod's running totals to what the scheduler observes.
import { CounterDelta } from '../../model/counters.ts';
import type { OperatorReport } from '../../protocol/operator.ts';
import type { OperatorRoute } from '../../protocol/routes.ts';
import { clamp, sum } from '../../qos/numbers.ts';
import type { Observation } from '../../qos/slot.ts';

/** A shorter span between two reports is mostly noise. */
const LEAST_SPAN_SECONDS = 0.2;
/** Bounds on reported rates. Reports come from users' pods, and an overflow in one would corrupt other apps' shares. */
const PER_SECOND = { least: 1e-3, most: 1e9 };

/** A pod's rates between two reports. All figures but `transitSeconds` are per second. */
export interface Usage {
  admitted: number;
  /** The CPU of the runtime's own process, without a `container` beside it. */
  cores: number;
  busyShare: number;
  /** The mean time from an event's sending until work on it began. Absent if it took none from a stream. */
  transitSeconds?: number;
  levels: { level: number; events: number; serviceCores: number; quality: number }[];
}

/** Undefined unless both reports come from one process, and are far enough apart. */
export function usageBetween(earlier: OperatorReport, later: OperatorReport): Usage | undefined {
  const delta = CounterDelta.between(earlier, later);
  if (!delta || delta.seconds < LEAST_SPAN_SECONDS) return undefined;
  const rate = (total: (counters: OperatorReport['counters']) => number | undefined): number => {
    const perSecond = delta.rateOf(({ counters }) => total(counters) ?? 0);
    return clamp(perSecond, 0, PER_SECOND.most);
  };
  const rateAt = (level: number, total: 'events' | 'serviceSeconds' | 'qualitySum'): number =>
    rate(({ levels }) => levels.find((other) => other.level === level)?.[total]);
  const overInputs = (total: 'transitSeconds' | 'transitEvents'): number =>
    clamp(delta.rateOf(({ inputs }) => sum(inputs, (input) => input[total])) || 0, 0, PER_SECOND.most);
  const inputEvents = overInputs('transitEvents');
  return {
    transitSeconds: inputEvents >= PER_SECOND.least ? overInputs('transitSeconds') / inputEvents : undefined,
    admitted: rate(({ received, shed }) => received - shed),
    cores: rate(({ cpuSeconds }) => cpuSeconds),
    busyShare: Math.min(
      1,
      rate(({ busySeconds }) => busySeconds),
    ),
    levels: later.counters.levels
      .map(({ level }) => ({
        level,
        events: rateAt(level, 'events'),
        serviceCores: rateAt(level, 'serviceSeconds'),
        quality: rateAt(level, 'qualitySum'),
      }))
      .filter(({ events }) => events >= PER_SECOND.least),
  };
}

/** The service time that the runtime's own CPU time does not explain, which is attributed to a `container` body. */
function containerCores({ levels, cores }: Usage): number {
  return Math.max(0, sum(levels, ({ serviceCores }) => serviceCores) - cores);
}

/**
 * The share of containers' service time that can have been CPU time, given how busy the node was. It is under 1 when
 * they mostly wait, and it keeps a pod that overstates its load from taking the others' share.
 */
export function containerCpuShare(usages: Usage[], busyCores: number): number {
  const claimed = sum(usages, containerCores);
  return claimed > 0 ? clamp((busyCores - sum(usages, ({ cores }) => cores)) / claimed, 0, 1) : 1;
}

/** `throughput` is that of the operator's chain, and `cpuShare` comes from `containerCpuShare`. */
export function observationOf(
  usage: Usage,
  operator: OperatorRoute,
  throughput: number,
  cpuShare: number,
): Observation {
  const cores = usage.cores + cpuShare * containerCores(usage);
  const busyShare = Math.min(1, Math.max(usage.busyShare, cores / (operator.cpuLimit ?? Infinity)));
  const seen = { throughput, eventsPerSecond: usage.admitted, busyShare };
  const [main] = usage.levels.toSorted((first, second) => second.events - first.events);
  // With no events to attribute it to, the pod's CPU counts as another tenant's.
  if (!main) return { ...seen, level: operator.qualityLevels, cores: 0 };

  // An event's cost includes all the pod's CPU, transport too. If several levels ran in the slot, the busiest is
  // charged its own service time plus an equal share, per event, of the overhead.
  const events = sum(usage.levels, (level) => level.events);
  const serviceCores = sum(usage.levels, (level) => level.serviceCores);
  const weight = main.serviceCores / main.events + Math.max(0, cores - serviceCores) / events;
  const perEvent = (total: number): number => (cores > 0 ? (total * weight) / Math.max(cores, serviceCores) : 0);
  const work = {
    coreSecondsPerEvent: perEvent(cores),
    busySecondsPerEvent: perEvent(busyShare),
    quality: clamp(main.quality / main.events, 0, 1),
  };
  return { ...seen, level: main.level, cores, work };
}
