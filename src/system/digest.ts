import { createHash } from 'node:crypto';

/** A 64-bit hash of a value's JSON, in hexadecimal. */
export function digestOf(value: unknown): string {
  return createHash('sha256').update(JSON.stringify(value)).digest('hex').slice(0, 16);
}
