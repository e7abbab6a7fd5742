// The measured figures in the status. Every change is a write to the API server, so they change seldom, and together.
import { type Profile, streamId } from '../../api/spec.ts';
import type { OperatorStatus, StreamStatus } from '../../api/status.ts';
import { formatBytes, formatSeconds, parseQuantity, parseSeconds, significant } from '../../api/units.ts';
import { sum, valueOf } from '../../model/estimators.ts';
import type { Evaluation } from '../../model/evaluate.ts';
import type { OperatorProfile } from '../../model/pipeline.ts';
import { measuredProfile, measuredShare, trusted } from '../estimate/profile.ts';
import type { Turn } from '../turn.ts';

/** The figures are refreshed when one of them is out by more than this factor. */
const TOLERANCE = 1.25;
/** They may be refreshed this many times at once, and then once in so many intervals. */
const REFRESHES = { burst: 4, intervals: 20 };

export interface Figures {
  measuredLatency?: string;
  predictedLatency?: string;
  operators: Pick<OperatorStatus, 'name' | 'profile' | 'measuredLatency' | 'predictedLatency'>[];
  streams: Pick<StreamStatus, 'from' | 'to' | 'carries' | 'profile'>[];
}

/** `isWriting` says that the status changes anyway, and `hasMoved` that the old latencies are no longer true. */
export function refreshFigures(turn: Turn, present: Evaluation, isWriting: boolean, hasMoved: boolean): void {
  const { memory, isDue } = turn;
  if (isDue) memory.refreshCredit = Math.min(REFRESHES.burst, memory.refreshCredit + 1 / REFRESHES.intervals);
  if (!isDue && !isWriting) return;
  const fresh = freshFigures(turn, present, hasMoved);
  const [shown, latest] = [numbersIn(memory.figures), numbersIn(fresh)];
  const isNew = shown.size !== latest.size || [...latest.keys()].some((key) => !shown.has(key));
  const isOut = [...latest].some(([key, value]) => {
    const old = shown.get(key) ?? value;
    return Math.max(old, value) > TOLERANCE * Math.min(old, value);
  });
  if (isWriting || isNew) {
    memory.figures = fresh;
  } else if (isOut && memory.refreshCredit >= 1) {
    memory.figures = fresh;
    memory.refreshCredit--;
  }
}

/** What has not been measured since the controller started is kept as it was. */
function freshFigures({ snapshot: { spec }, memory }: Turn, present: Evaluation, hasMoved: boolean): Figures {
  const { measurements, figures } = memory;
  const oldOperators = new Map(figures.operators.map((operator) => [operator.name, operator]));
  const oldStreams = new Map(figures.streams.map((stream) => [streamId(stream), stream.profile]));
  const predictions = new Map(present.sinks.map(({ name, seconds }) => [name, seconds]));
  const isInformed = hasMoved || [...measurements.keys()].some((name) => trusted(measurements, name));

  const operators = spec.operators.map((operator) => {
    const { name } = operator;
    const old = oldOperators.get(name);
    const profile = { ...old?.profile, ...formatProfile(measuredProfile(spec, operator, measurements)) };
    const measured = duration(valueOf(trusted(measurements, name)?.latency?.steady));
    const predicted = duration(predictions.get(name));
    return {
      name,
      profile: Object.keys(profile).length > 0 ? profile : undefined,
      measuredLatency: predictions.has(name) && !hasMoved ? (measured ?? old?.measuredLatency) : undefined,
      predictedLatency: isInformed || !predictions.has(name) ? predicted : (old?.predictedLatency ?? predicted),
    };
  });
  const total = (figure: 'measuredLatency' | 'predictedLatency'): string | undefined => {
    const parts = operators.flatMap((operator) => operator[figure] ?? []);
    return parts.length > 0 ? formatSeconds(sum(parts.map(parseSeconds))) : undefined;
  };
  const isBounded = present.sinks.every(({ seconds }) => Number.isFinite(seconds));
  return {
    measuredLatency: total('measuredLatency'),
    predictedLatency: isBounded ? total('predictedLatency') : undefined,
    operators,
    streams: spec.streams.map(({ from, to, carries }) => {
      const share = measuredShare({ from, to, carries }, measurements);
      const old = oldStreams.get(streamId({ from, to, carries }));
      return { from, to, carries, profile: share === undefined ? old : { probability: significant(share) } };
    }),
  };
}

function duration(seconds: number | undefined): string | undefined {
  return seconds !== undefined && Number.isFinite(seconds) ? formatSeconds(seconds) : undefined;
}

function formatProfile(profile: Partial<OperatorProfile>): Profile {
  const { eventsPerSecond, eventBytes, cpuSecondsPerEvent, selectivity, sizeRatio, memoryBytes } = profile;
  const within = (value: number, most: number): number => Math.min(most, significant(value));
  return {
    ...(eventsPerSecond !== undefined && { rate: within(eventsPerSecond, 1e9) }),
    ...(eventBytes !== undefined && { eventBytes: within(eventBytes, 1e12) }),
    ...(cpuSecondsPerEvent !== undefined && { cpuPerEvent: formatSeconds(cpuSecondsPerEvent) }),
    ...(selectivity !== undefined && { selectivity: within(selectivity, 1e6) }),
    ...(sizeRatio !== undefined && { sizeRatio: within(sizeRatio, 1e9) }),
    ...(memoryBytes !== undefined && { memory: formatBytes(memoryBytes) }),
  };
}

function numbersIn({ operators, streams }: Figures): Map<string, number> {
  const numbers = new Map<string, number>();
  for (const { name, profile: { memory, ...profile } = {}, measuredLatency, predictedLatency } of operators) {
    const figures = { ...profile, measuredLatency, predictedLatency, memory: memory && parseQuantity(memory) };
    for (const [figure, value] of Object.entries(figures)) {
      if (value !== undefined)
        numbers.set(`${name} ${figure}`, typeof value === 'string' ? parseSeconds(value) : value);
    }
  }
  for (const stream of streams) {
    if (stream.profile?.probability !== undefined) numbers.set(streamId(stream), stream.profile.probability);
  }
  return numbers;
}
