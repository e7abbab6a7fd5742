import type { MqttSinkConfig } from '../../../api/mqtt.ts';
import { messageOf } from '../../../system/errors.ts';
import type { Effects } from '../../events/effects.ts';
import type { StreamEvent } from '../../events/event.ts';
import type { Job } from '../../events/job.ts';
import type { Processor, ProcessorBody, Surroundings } from '../body.ts';
import { deliver, type Refusals } from '../delivery.ts';
import { type Message, messageMaker } from './message.ts';
import { Publisher } from './publisher.ts';

/** How long a hand-over waits for the broker to acknowledge what it has been sent. */
const LAST_ACK_MS = 5000;

const JOBS = 16;
const MAX_JOB_EVENTS = 256;

/** Under `maxRate`, the jobs in hand take this long, so that a hand-over finishes them and repeats none. */
const IN_HAND_SECONDS = 3;

export function mqttSink(config: MqttSinkConfig, surroundings: Surroundings): ProcessorBody {
  return { isReady: true, open: () => new MqttSink(config, surroundings) };
}

/** Publishes each event's bare data. A job is done when the broker has acknowledged all of it. */
class MqttSink implements Processor {
  readonly concurrency = JOBS;
  readonly maxEvents: number;
  readonly #publisher: Publisher;
  readonly #messageOf: (event: StreamEvent) => Message;
  /** Ends each job in flight as undone. */
  readonly #abandons = new Set<() => void>();
  #isWatchingStop = false;

  constructor(config: MqttSinkConfig, surroundings: Surroundings) {
    const { meter } = surroundings.pod;
    const inHand = (config.maxRate ?? Infinity) * IN_HAND_SECONDS;
    this.maxEvents = Math.min(MAX_JOB_EVENTS, Math.ceil(inHand / JOBS));
    this.#publisher = new Publisher(config, surroundings);
    this.#messageOf = messageMaker(config, (message) => meter.caution({ kind: 'LiteralBraces', message }));
  }

  process(job: Job, stop: AbortSignal): Promise<Effects> {
    if (!this.#isWatchingStop) stop.addEventListener('abort', () => this.#giveUpSoon());
    this.#isWatchingStop = true;
    return deliver(job, (events) => this.#publishAll(events));
  }

  close(): Promise<void> {
    return this.#publisher.close();
  }

  #giveUpSoon(): void {
    const giveUp = (): void => {
      for (const abandon of this.#abandons) abandon();
    };
    setTimeout(giveUp, this.#publisher.isConnected ? LAST_ACK_MS : 0).unref();
  }

  #publishAll(events: StreamEvent[]): Promise<Refusals | undefined> {
    return new Promise((resolve) => {
      const refusals: Refusals = [];
      let left = events.length;
      const abandon = (): void => resolve(undefined);
      this.#abandons.add(abandon);
      events.forEach((event, index) => {
        const done = (refusal?: string): void => {
          if (refusal !== undefined) refusals[index] = refusal;
          if (--left > 0) return;
          this.#abandons.delete(abandon);
          resolve(refusals);
        };
        try {
          this.#publisher.add(this.#messageOf(event), done);
        } catch (error) {
          done(messageOf(error));
        }
      });
      this.#publisher.flush();
    });
  }
}
