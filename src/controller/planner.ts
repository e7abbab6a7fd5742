import { Worker } from 'node:worker_threads';
import type { Decision } from '../policy/decision.ts';
import type { PolicyState } from '../policy/state.ts';
import type { Observation } from '../policy/observe/observation.ts';

/** The arguments of the policy's `step`, as the worker thread gets them. */
export interface Question {
  state: PolicyState;
  observation: Observation;
  nowSeconds: number;
}

/** A search has its own, shorter limit. This one ends a thread that has gone wrong. */
const STEP_TIMEOUT_MS = 20_000;

/** Runs the policy's `step` in a worker thread, off the event loop that serves agents and renews the lease. */
export class PlannerWorker {
  #worker: Worker | undefined;
  #last: Promise<unknown> = Promise.resolve();

  /** Runs `work` for one app at a time, so that each decision sees the capacity that all earlier ones have booked. */
  exclusively<T>(work: (step: (question: Question) => Promise<Decision>) => Promise<T>): Promise<T> {
    const result = this.#last.then(() => work((question) => this.#step(question)));
    this.#last = result.catch(() => undefined);
    return result;
  }

  async close(): Promise<void> {
    const worker = this.#worker;
    this.#worker = undefined;
    await worker?.terminate();
  }

  async #step(question: Question): Promise<Decision> {
    const worker = (this.#worker ??= new Worker(new URL('./decide.worker.js', import.meta.url)));
    let timer: NodeJS.Timeout | undefined;
    try {
      return await new Promise<Decision>((resolve, reject) => {
        timer = setTimeout(
          () => reject(new Error(`the planner took over ${STEP_TIMEOUT_MS / 1000} s`)),
          STEP_TIMEOUT_MS,
        );
        worker.removeAllListeners('error').once('error', reject).once('message', resolve).postMessage(question);
      });
    } catch (error) {
      await this.close();
      throw error;
    } finally {
      clearTimeout(timer);
    }
  }
}
