import { Worker } from 'node:worker_threads';
import { formatSeconds } from '../../api/units.ts';
import { monotonicMs } from '../clock.ts';
import type { Failure } from '../events/effects.ts';
import type { Request, Response } from './function.worker.ts';
import { MAX_OLD_HEAP_MIB, watchJobMemory } from './memory.ts';
import { PROGRESS } from './runner.ts';
import { lineInProgress } from './stack-sampler.ts';

const YOUNG_HEAP_MIB = 3;

/** A loop fills about a megabyte of new memory a millisecond. Most jobs are over before the first look. */
const WATCH_MS = 10;

export type Answer = Exclude<Response, { type: 'stray' | 'leak' }>;

/** A function's thread, from the outside. It is ended if a call hangs or it leaks, and is of no use once it is broken. */
export class Thread {
  readonly progress = new Int32Array(new SharedArrayBuffer(3 * Int32Array.BYTES_PER_ELEMENT));
  isBroken = false;
  readonly #worker: Worker;
  #settle: ((answer: Answer) => void) | undefined;

  constructor(onStray: (failure: Failure) => void) {
    this.#worker = new Worker(new URL('function.worker.js', import.meta.url), {
      resourceLimits: { maxOldGenerationSizeMb: MAX_OLD_HEAP_MIB, maxYoungGenerationSizeMb: YOUNG_HEAP_MIB },
    });
    const onEnd = (message: string): void => {
      if (!this.isBroken && !this.#settle) onStray({ message });
      this.#break({ message });
    };
    this.#worker.on('error', (error) => onEnd(`the function crashed: ${error.message}`));
    this.#worker.on('exit', (code) => onEnd(`the function called process.exit(${code})`));
    this.#worker.on('message', (response: Response) => {
      if (response.type === 'stray') onStray(response.failure);
      else if (response.type === 'leak') {
        onStray(response.failure);
        // A job that is under way is let finish, so that no event is blamed.
        this.isBroken = true;
        if (!this.#settle) void this.end();
      } else if (response.type === 'broken') this.#break(response.failure);
      else this.#settle?.(response);
    });
  }

  /** `timeoutMs` is for each call of the function, however many the request makes. */
  ask(request: Request, timeoutMs: number): Promise<Answer> {
    let calls = this.#calls();
    let sinceMs = monotonicMs();
    const checkMemory = request.type === 'job' ? watchJobMemory() : undefined;
    const watch = (): void => {
      const failure = checkMemory?.();
      if (failure) this.#break(failure);
      else if (this.#calls() !== calls) [calls, sinceMs] = [this.#calls(), monotonicMs()];
      else if (monotonicMs() - sinceMs > timeoutMs) {
        sinceMs = Infinity;
        void this.#breakOff(calls, timeoutMs);
      }
    };
    this.#worker.postMessage(request);
    const watchdog = setInterval(watch, WATCH_MS);
    return new Promise((resolve) => {
      // V8 puts a function literal that is assigned straight to a property in its old generation, where it would
      // hold the answer's buffers until a full collection.
      const settle = (answer: Answer): void => {
        clearInterval(watchdog);
        this.#settle = undefined;
        if (this.isBroken) void this.end();
        resolve(answer);
      };
      this.#settle = settle;
    });
  }

  async end(): Promise<void> {
    this.isBroken = true;
    await this.#worker.terminate();
  }

  #calls(): number {
    return Atomics.load(this.progress, PROGRESS.calls);
  }

  /** A call that returns while it is being looked for is let be. */
  async #breakOff(calls: number, timeoutMs: number): Promise<void> {
    const settle = this.#settle;
    const line = await lineInProgress(this.#worker);
    if (this.#settle !== settle || this.#calls() !== calls) return;
    this.#break({ message: `the function did not return within ${formatSeconds(timeoutMs / 1e3)}`, line });
  }

  #break(failure: Failure): void {
    void this.end();
    this.#settle?.({ type: 'broken', failure });
  }
}
