import type { StreamAppSpec } from '../api/spec.ts';
import { parseSeconds } from '../api/units.ts';

/** The time between two plans for an app. */
export function intervalSecondsOf({ placement }: StreamAppSpec): number {
  return Math.max(1, parseSeconds(placement.interval));
}

/** In RFC 3339. */
export function timeOf(seconds: number): string {
  return new Date(Math.round(seconds * 1000)).toISOString().replace('.000Z', 'Z');
}

/** A time that is absent or unreadable lies in the distant past. */
export function secondsOf(time: string | undefined): number {
  const seconds = Date.parse(time ?? '') / 1000;
  return Number.isNaN(seconds) ? -Infinity : seconds;
}
