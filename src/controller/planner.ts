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
  readonly #waiting: { start: () => void; isUrgent: () => boolean }[] = [];
  #isBusy = false;

  /**
   * Runs `work` for one app at a time, so that each decision sees the capacity that all earlier ones have booked. Work
   * that `isUrgent` when a turn ends goes first.
   */
  async exclusively<T>(
    work: (step: (question: Question) => Promise<Decision>) => Promise<T>,
    isUrgent: () => boolean = () => false,
  ): Promise<T> {
    if (this.#isBusy) await new Promise<void>((start) => this.#waiting.push({ start, isUrgent }));
    this.#isBusy = true;
    try {
      return await work((question) => this.#step(question));
    } finally {
      const urgent = this.#waiting.findIndex((turn) => turn.isUrgent());
      const [next] = this.#waiting.splice(Math.max(0, urgent), 1);
      this.#isBusy = next !== undefined;
      next?.start();
    }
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
