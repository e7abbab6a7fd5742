import { timeOf } from '../policy/time.ts';

/** Seconds since 1970. */
export function nowSeconds(): number {
  return Date.now() / 1000;
}

/** As Kubernetes writes a time: RFC 3339, to the second. */
export function timestamp(seconds: number): string {
  return timeOf(Math.floor(seconds));
}
