/** Exponential backoff with jitter, so that callers that fail together do not retry together. */
export function backoffMs(failures: number, baseMs: number, maxMs: number): number {
  return Math.min(maxMs, baseMs * 2 ** (failures - 1)) * (0.75 + Math.random() / 4);
}
