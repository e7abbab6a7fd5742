import type { Body } from './bodies/body.ts';
import { Engine } from './engine.ts';
import { Intake } from './intake.ts';
import type { TaskContext } from './task-context.ts';
import type { Inbox } from './transport/inbox.ts';

/** Starts and stops a subtask's body. An import of state, a retirement and the pod's own stop take turns. */
export class Runloop {
  readonly #context: TaskContext;
  readonly #inbox: Inbox;
  readonly #body: Body;
  readonly #finishing = new AbortController();
  /** Absent while it inherits, and once it has retired. */
  #work: Engine | Intake | undefined;
  /** Settles when the body has retired, or has started again after an import. */
  #transition: Promise<void> | undefined;

  constructor(context: TaskContext, inbox: Inbox, body: Body) {
    this.#context = context;
    this.#inbox = inbox;
    this.#body = body;
  }

  /** Aborts when it starts to finish, or to retire. */
  get finishing(): AbortSignal {
    return this.#finishing.signal;
  }

  get isStarted(): boolean {
    return this.#work !== undefined;
  }

  /** The body is being stopped, to retire or to start again. */
  get isInTransition(): boolean {
    return this.#transition !== undefined;
  }

  get isSource(): boolean {
    return 'listen' in this.#body;
  }

  get isIdle(): boolean {
    return this.#work?.isIdle ?? true;
  }

  /** Whether it has events that are not yet committed. */
  get isBusy(): boolean {
    return this.#work?.isBusy ?? false;
  }

  /** Gives a body that has yet to start the state so far, so that only the last changes are left for the pause. */
  async warm(): Promise<void> {
    if ('open' in this.#body) await this.#body.warm?.(this.#context.store);
  }

  start(): void {
    this.#work ??= this.#newWork();
  }

  wake(): void {
    this.#work?.wake();
  }

  /** Stops the body for as long as `change` takes, and starts it from the state that is then in the log. */
  restartAfter(change: () => Promise<void> | void): Promise<void> {
    if (this.#transition) throw new Error('another import is under way');
    return this.#stopAnd(async () => {
      try {
        await change();
      } finally {
        this.#work = this.#newWork();
        this.wake();
      }
    });
  }

  /** Stops the body for good. `onStopped` is called once its last work is committed, and before `finish` resolves. */
  retire(onStopped: () => void): void {
    this.#finishing.abort();
    void this.#stopAnd(() => {
      this.#work = undefined;
      onStopped();
    });
  }

  /** Takes no more events, and commits those in hand. */
  async finish(): Promise<void> {
    this.#finishing.abort();
    while (this.#transition) await this.#transition;
    await this.#work?.stop();
  }

  async #stopAnd(action: () => Promise<void> | void): Promise<void> {
    const earlier = this.#transition;
    let settle = (): void => undefined;
    const transition = (this.#transition = new Promise((resolve) => (settle = resolve)));
    try {
      if (earlier) await earlier;
      await this.#work?.stop();
      await action();
    } finally {
      if (this.#transition === transition) this.#transition = undefined;
      settle();
    }
  }

  #newWork(): Engine | Intake {
    const [context, body] = [this.#context, this.#body];
    return 'listen' in body ? new Intake(context, body) : new Engine(context, this.#inbox, body.open(context.store));
  }
}
