// Node flags that change how a runtime's syncs behave. The runtime itself has no switch for either.
import { join } from 'node:path';

export const NO_SYNC = `--require=${join(import.meta.dirname, 'no-sync.cjs')}`;
export const SLOW_SYNC = `--require=${join(import.meta.dirname, 'slow-sync.cjs')}`;
