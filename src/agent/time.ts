/** A monotonic clock. A Pi's wall clock steps when it first reaches a time server. */
export function nowSeconds(): number {
  return performance.now() / 1000;
}
