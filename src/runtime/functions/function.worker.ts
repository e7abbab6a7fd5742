// The thread that runs a user's function, so that the runtime can stop one that hangs.
import { parentPort } from 'node:worker_threads';
import type { Job } from '../events/job.ts';
import type { Change, Failure } from '../events/effects.ts';
import { failureOf, loadModule, type UserModule } from './module.ts';
import { type Result, Runner, type Strike } from './runner.ts';
import { State } from './state.ts';

export type Request =
  | { type: 'load'; code: string }
  | { type: 'restore'; entries: Change[]; maxStateBytes: number; retries: number; progress: Int32Array }
  | { type: 'job'; job: Job; strike: Strike | undefined };

export type Response =
  | { type: 'loaded' }
  | { type: 'result'; result: Result }
  /** The request could not be met. */
  | { type: 'broken'; failure: Failure }
  /** The user's code threw outside any call. */
  | { type: 'stray'; failure: Failure };

let userModule: UserModule | undefined;
let runner: Runner | undefined;

function respond(response: Response, givenAway?: ArrayBuffer[]): void {
  parentPort?.postMessage(response, givenAway);
}

async function serve(request: Request): Promise<void> {
  if (request.type === 'load') {
    userModule = await loadModule(request.code);
    respond({ type: 'loaded' });
  } else if (request.type === 'restore' && userModule) {
    runner = new Runner(
      userModule,
      new State(request.entries, request.maxStateBytes),
      request.retries,
      request.progress,
    );
  } else if (request.type === 'job' && runner) {
    const result = await runner.run(request.job, request.strike);
    const buffers = result.effects.batches
      .map(({ bytes }) => bytes.buffer)
      .filter((each) => each instanceof ArrayBuffer);
    respond({ type: 'result', result }, buffers);
  }
}

process.on('uncaughtException', (thrown) => respond({ type: 'stray', failure: failureOf(thrown) }));
parentPort?.on('message', (request: Request) => {
  serve(request).catch((thrown: unknown) => respond({ type: 'broken', failure: failureOf(thrown) }));
});
