// The parts that the commands' reports share.
import { formatSeconds } from '../api/units.ts';

/** Null, as in JSON, stands for no bound. */
export function latency(seconds: number | null | undefined): string {
  if (seconds === undefined) return '-';
  return seconds === null || !Number.isFinite(seconds) ? 'unbounded' : formatSeconds(seconds);
}

/** A target, and whether it is met. One that is for a percentile is judged by that, and shows it. */
export function targetText(
  targetSeconds: number | undefined,
  seconds: number | null | undefined,
  percentile?: number,
  percentileSeconds?: number | null,
): string {
  if (percentile !== undefined) {
    const figure = `p${percentile} is ${percentileSeconds === undefined ? 'not measured' : latency(percentileSeconds)}`;
    return targetSeconds === undefined ? figure : `${targetText(targetSeconds, percentileSeconds)} (${figure})`;
  }
  if (targetSeconds === undefined || seconds === undefined) return latency(targetSeconds);
  return `${latency(targetSeconds)}, ${seconds !== null && seconds <= targetSeconds ? 'met' : 'MISSED'}`;
}

export function list(title: string, items: readonly string[]): string {
  return items.length > 0 ? [title, ...items.map((item) => `  ${item}`)].join('\n') : '';
}

export function sections(...parts: string[]): string {
  return parts.filter((part) => part !== '').join('\n\n');
}
