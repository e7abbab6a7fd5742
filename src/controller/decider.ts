import { Worker } from 'node:worker_threads';
import type { Decision } from '../policy/decision.ts';
import type { PolicyState } from '../policy/state.ts';
import type { Observation } from '../policy/observe/observation.ts';

export interface Question {
  memory: PolicyState;
  observation: Observation;
  nowSeconds: number;
}

/** A search has its own, shorter limit. This one ends a thread that has gone wrong. */
const STEP_TIMEOUT_MS = 20_000;

/** Runs `step` in a worker thread, off the event loop that serves agents and renews the lease. */
export class Decider {
  #worker: Worker | undefined;
  #turn: Promise<unknown> = Promise.resolve();

  /**
   * Decides for one app at a time. `ask` runs when its turn has come, and `settle` before the next turn,
   * so each decision sees the capacity that all earlier ones have claimed.
   */
  decide(ask: () => Question, settle: (decision: Decision) => void): Promise<Decision> {
    const decided = this.#turn.then(async () => {
      const decision = await this.#step(ask());
      settle(decision);
      return decision;
    });
    this.#turn = decided.catch(() => undefined);
    return decided;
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
