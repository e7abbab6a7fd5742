// `main.ts` imports this first. A container's first process never gets a SIGTERM that comes before its handler, so a pod
// that is deleted while it starts would wait out its whole grace period. Any other process would die with its state.

/** Resolves when the process is told to terminate. */
export const terminationRequested = new Promise<unknown>((resolve) => {
  for (const signal of ['SIGTERM', 'SIGINT']) process.on(signal, resolve);
});
