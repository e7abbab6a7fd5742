// A percentile of a sink's latency. Each delay is a constant plus an exponential, and independent of the others. A path's
// sum is fitted by a shifted gamma distribution with the same first three cumulants, and a sink's latency is the mixture
// of its paths by their rates.
import type { Flow } from './flow.ts';
import { gammaSurvival } from './gamma.ts';

/** The mean and the standard deviation of each operator's time, or of each stream's, by index. */
export interface Delays {
  readonly seconds: ArrayLike<number>;
  readonly deviations: ArrayLike<number>;
}

/** A path, or several alike: its share of the events, and the first three cumulants of its latency. */
interface Path {
  readonly share: number;
  readonly mean: number;
  readonly variance: number;
  readonly third: number;
}

/** Paths can be exponentially many, so past this count the closest are merged. */
const MOST_PATHS = 16;
const PRECISION = 1e-10;
const MOST_STEPS = 100;

/** The latency that `percentile` percent of the events into `sink` stay within. */
export function percentileSeconds(
  flow: Flow,
  operators: Delays,
  streams: Delays,
  sink: number,
  percentile: number,
): number {
  const known = new Map<number, Path[]>();
  const pathsInto = (operator: number): Path[] => {
    let paths = known.get(operator);
    if (paths) return paths;
    const inputs = flow.graph.inputs[operator]!;
    paths = inputs.length === 0 ? [{ share: 1, mean: 0, variance: 0, third: 0 }] : [];
    for (const stream of inputs) {
      const { share } = flow.streams[stream]!;
      if (share === 0) continue;
      for (const path of pathsInto(flow.graph.from[stream]!)) paths.push(extended(path, streams, stream, share));
    }
    paths = fewPaths(paths).map((path) => extended(path, operators, operator, 1));
    known.set(operator, paths);
    return paths;
  };
  const paths = pathsInto(sink);
  return paths.every(({ mean }) => Number.isFinite(mean)) ? quantileOf(paths, 1 - percentile / 100) : Infinity;
}

function extended(path: Path, { seconds, deviations }: Delays, index: number, share: number): Path {
  const deviation = deviations[index]!;
  return {
    share: path.share * share,
    mean: path.mean + seconds[index]!,
    variance: path.variance + deviation * deviation,
    third: path.third + 2 * deviation * deviation * deviation,
  };
}

function fewPaths(paths: Path[]): Path[] {
  if (paths.length <= MOST_PATHS) return paths;
  const unstable = paths.find(({ mean }) => !Number.isFinite(mean));
  if (unstable) return [unstable];
  const sorted = paths.toSorted((a, b) => a.mean - b.mean);
  while (sorted.length > MOST_PATHS) {
    const gapAfter = (index: number): number => sorted[index + 1]!.mean - sorted[index]!.mean;
    let closest = 0;
    for (let index = 1; index < sorted.length - 1; index++) if (gapAfter(index) < gapAfter(closest)) closest = index;
    sorted.splice(closest, 2, merged(sorted[closest]!, sorted[closest + 1]!));
  }
  return sorted;
}

/** One path with the cumulants of the mixture of two. */
function merged(a: Path, b: Path): Path {
  const share = a.share + b.share;
  const average = (valueOf: (path: Path) => number): number => (a.share * valueOf(a) + b.share * valueOf(b)) / share;
  const mean = average((path) => path.mean);
  return {
    share,
    mean,
    variance: average((path) => path.variance + (path.mean - mean) ** 2),
    third: average((path) => path.third + 3 * path.variance * (path.mean - mean) + (path.mean - mean) ** 3),
  };
}

/** A merged path may lean either way, and a gamma distribution only to the right. */
const LEAST_SKEWNESS = 0.1;

function survivalOf({ mean, variance, third }: Path, seconds: number): number {
  if (variance < 1e-30) return seconds < mean ? 1 : 0;
  const scale = Math.max(third / variance, LEAST_SKEWNESS * Math.sqrt(variance)) / 2;
  const shape = variance / (scale * scale);
  return gammaSurvival(shape, shape + (seconds - mean) / scale);
}

/**
 * The time that a share `tail` of the events exceed. The logarithm of a tail is nearly straight, so the root is found by
 * false position on that (the Illinois method), and by bisection where the tail has ended.
 */
function quantileOf(paths: readonly Path[], tail: number): number {
  const excessAt = (seconds: number): number => {
    let survival = 0;
    for (const path of paths) survival += path.share * survivalOf(path, seconds);
    return Math.log(survival / tail);
  };
  // No path's median is a deviation under its mean, and no gamma tail is much heavier than an exponential one.
  let low = Math.min(...paths.map(({ mean, variance }) => mean - Math.sqrt(variance)));
  let high = Math.max(...paths.map(({ mean, variance }) => mean - 2 * Math.log(tail) * Math.sqrt(variance)));
  let lowExcess = excessAt(low);
  let highExcess = excessAt(high);
  if (lowExcess <= 0) return Math.max(0, low);
  for (let step = 0, side = 0; step < MOST_STEPS && high - low > PRECISION * high; step++) {
    const seconds = low + (high - low) * (Number.isFinite(highExcess) ? lowExcess / (lowExcess - highExcess) : 0.5);
    const excess = excessAt(seconds);
    if (Math.abs(excess) < PRECISION) return Math.max(0, seconds);
    if (excess > 0) {
      if (side > 0) highExcess /= 2;
      [low, lowExcess, side] = [seconds, excess, 1];
    } else {
      if (side < 0) lowExcess /= 2;
      [high, highExcess, side] = [seconds, excess, -1];
    }
  }
  return Math.max(0, high);
}
