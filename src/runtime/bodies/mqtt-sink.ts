import { ErrorWithReasonCode, type MqttClient } from 'mqtt';
import type * as z from 'zod';
import type { MqttSink } from '../../api/bodies.ts';
import { pause } from '../../system/pause.ts';
import { monotonicMs } from '../clock.ts';
import type { StreamEvent } from '../events/event.ts';
import type { Job } from '../events/job.ts';
import type { Effects } from '../events/effects.ts';
import { asBuffer, payloadBytes } from '../events/payload.ts';
import type { Meter } from '../meter.ts';
import type { Processor, ProcessorBody, Surroundings } from './body.ts';
import { deliver, type Refusals } from './delivery.ts';
import { connectBroker, leaveBroker } from './mqtt-client.ts';
import { PacketStore } from './mqtt-store.ts';

type Config = z.infer<typeof MqttSink>;

/** How long a hand-over waits for the broker to acknowledge what it has been sent. */
const LAST_ACK_MS = 5000;
const RETRY_MS = 1000;
const SIGN_OF_LIFE_MS = 1000;
const MAX_TOPIC_BYTES = 65_535;
const PACKET_OVERHEAD_BYTES = 16;

/** MQTT 5's reasons that blame the message: its topic's name, its size, its format. */
const REFUSING_CODES = new Set([0x90, 0x95, 0x99]);

/** A broker hangs up on a topic with a wildcard, a control character or a non-character. */
const UNPUBLISHABLE = /[+#\p{Cc}\p{Noncharacter_Code_Point}]/u;

export function mqttSink(config: Config, surroundings: Surroundings): ProcessorBody {
  return { isReady: true, open: () => new Publisher(config, surroundings) };
}

/** Publishes each event's bare data. A job is done when the broker has acknowledged all of it. */
class Publisher implements Processor {
  readonly concurrency = 16;
  readonly maxEvents = 256;
  readonly #config: Config;
  readonly #topicParts: string[];
  readonly #meter: Meter;
  readonly #client: MqttClient;
  /** Ends each job in flight as undone. */
  readonly #abandons = new Set<() => void>();
  /** Publishes that wait for the connection, or for room under the broker's Receive Maximum. */
  readonly #queue: (() => void)[] = [];
  /** Publishes that the broker has refused for now. Nothing more goes out until they have been sent again. */
  readonly #retries: (() => void)[] = [];
  #unacknowledged = 0;
  #limits = { messages: Infinity, packetBytes: Infinity };
  #isWatchingStop = false;
  #heardMs = 0;

  constructor(config: Config, surroundings: Surroundings) {
    this.#config = config;
    this.#topicParts = config.topic.split('{subject}');
    this.#meter = surroundings.pod.meter;
    this.#client = connectBroker(config, surroundings, {
      clean: true,
      reschedulePings: false,
      outgoingStore: new PacketStore(),
    });
    this.#client.on('connect', ({ properties }) => {
      const { receiveMaximum = Infinity, maximumPacketSize = Infinity } = properties ?? {};
      this.#limits = { messages: receiveMaximum, packetBytes: maximumPacketSize };
      this.#flush();
    });
  }

  process(job: Job, stop: AbortSignal): Promise<Effects> {
    if (!this.#isWatchingStop) stop.addEventListener('abort', () => this.#giveUpSoon());
    this.#isWatchingStop = true;
    return deliver(job, (events) => this.#publishAll(events, stop));
  }

  close(): Promise<void> {
    return leaveBroker(this.#client);
  }

  #giveUpSoon(): void {
    const giveUp = (): void => {
      this.#queue.length = 0;
      for (const abandon of this.#abandons) abandon();
    };
    setTimeout(giveUp, this.#client.connected ? LAST_ACK_MS : 0).unref();
  }

  #publishAll(events: StreamEvent[], stop: AbortSignal): Promise<Refusals | undefined> {
    return new Promise((resolve) => {
      const refusals: Refusals = [];
      let left = events.length;
      const abandon = (): void => resolve(undefined);
      this.#abandons.add(abandon);
      events.forEach((event, index) => {
        this.#enqueue(event, stop, (refusal) => {
          if (refusal !== undefined) refusals[index] = refusal;
          if (--left > 0) return;
          this.#abandons.delete(abandon);
          resolve(refusals);
        });
      });
      this.#flush();
    });
  }

  #enqueue(event: StreamEvent, stop: AbortSignal, done: (refusal?: string) => void): void {
    const publish = (): void => {
      const topic = this.#topicParts.join(event.subject ?? '');
      const refusal = this.#refusal(event, topic);
      if (refusal !== undefined) {
        done(refusal);
        return;
      }
      const { data } = event.payload;
      const options = { qos: this.#config.qos === 0 ? 0 : 1, retain: this.#config.retain } as const;
      this.#unacknowledged++;
      this.#client.publish(topic, typeof data === 'string' ? data : asBuffer(data), options, (error) => {
        this.#unacknowledged--;
        if (options.qos === 1) this.#noteSignOfLife();
        if (!error) done();
        else if (error instanceof ErrorWithReasonCode && REFUSING_CODES.has(error.code)) done(error.message);
        else {
          this.#meter.problem({ message: `cannot publish to ${topic}, and will keep trying: ${error.message}` });
          void this.#retry(publish, stop);
        }
        if (this.#queue.length > 0) this.#flush();
      });
    };
    this.#queue.push(publish);
  }

  /** An acknowledgement is as good as an answer to a ping. Left to itself, MQTT.js would make a new timer for each. */
  #noteSignOfLife(): void {
    const nowMs = monotonicMs();
    if (nowMs - this.#heardMs < SIGN_OF_LIFE_MS) return;
    this.#heardMs = nowMs;
    this.#client.reschedulePing(true);
  }

  async #retry(publish: () => void, stop: AbortSignal): Promise<void> {
    if (this.#retries.push(publish) > 1) return;
    await pause(RETRY_MS);
    if (stop.aborted) return;
    this.#queue.unshift(...this.#retries.splice(0));
    this.#flush();
  }

  #flush(): void {
    if (this.#retries.length > 0) return;
    while (this.#client.connected && this.#unacknowledged < this.#limits.messages && this.#queue.length > 0) {
      this.#queue.shift()?.();
    }
  }

  #refusal({ subject, payload }: StreamEvent, topic: string): string | undefined {
    if (this.#topicParts.length > 1 && subject === undefined)
      return 'the topic needs a subject, and the event has none';
    if (UNPUBLISHABLE.test(topic) || Buffer.byteLength(topic) > MAX_TOPIC_BYTES) {
      return `cannot publish to ${JSON.stringify(topic.slice(0, 200))}: a topic may hold no +, # or control character`;
    }
    const { packetBytes } = this.#limits;
    if (
      packetBytes === Infinity ||
      payloadBytes(payload) + Buffer.byteLength(topic) + PACKET_OVERHEAD_BYTES <= packetBytes
    )
      return undefined;
    return `the event is over the broker's limit of ${packetBytes} bytes`;
  }
}
