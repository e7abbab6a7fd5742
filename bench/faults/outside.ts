// The client and the receiver. They run in this process, where no fault reaches them.
import { Agent, createServer, request } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import { type Delivery, Output, type Sent } from './check/history.ts';

const SENDERS = 8;
const RETRY_MS = 100;
const TIMEOUT_MS = 5000;

const Batch = z.array(Output);
const agent = new Agent({ keepAlive: true });

/** One try. It resolves with whether the event was acknowledged. */
export type Send = (data: { seq: number; attempt: number }) => Promise<boolean>;

/** Resolves with whether an HTTP source has acknowledged these events. */
export function postEvents(url: string, data: readonly { seq: number; pad?: string }[]): Promise<boolean> {
  const events = data.map((each) => ({ specversion: '1.0', id: String(each.seq), data: each }));
  const headers = { 'content-type': 'application/cloudevents-batch+json' };
  return new Promise((resolve) => {
    const call = request(url, { method: 'POST', headers, agent, timeout: TIMEOUT_MS }, (response) => {
      response.on('error', () => undefined).resume();
      resolve(response.statusCode === 202);
    });
    call.on('timeout', () => call.destroy()).on('error', () => resolve(false));
    call.end(JSON.stringify(events));
  });
}

/** Sends numbered events, several at a time, and each until it is acknowledged. */
export class Client {
  readonly sent: Sent[] = [];
  readonly #send: Send;
  #senders: Promise<void>[] = [];
  #isFinishing = false;
  #hasGivenUp = false;

  constructor(send: Send) {
    this.#send = send;
  }

  /** The rate is the most that it sends. */
  start(eventsPerSecond: number): void {
    this.#senders = Array.from({ length: SENDERS }, async () => {
      while (!this.#isFinishing) {
        await sleep((Math.random() * 2000 * SENDERS) / eventsPerSecond);
        await this.sendOne();
      }
    });
  }

  async sendOne(): Promise<number> {
    const event = { sentMs: performance.now(), isAcknowledged: false };
    const seq = this.sent.push(event) - 1;
    for (let attempt = 0; !this.#hasGivenUp; attempt++) {
      event.isAcknowledged = await this.#send({ seq, attempt });
      if (event.isAcknowledged) break;
      await sleep(RETRY_MS);
    }
    return seq;
  }

  /** Begins no more events, and resolves when those in hand are acknowledged. */
  async finish(): Promise<void> {
    this.#isFinishing = true;
    await Promise.all(this.#senders);
  }

  giveUp(): void {
    this.#isFinishing = this.#hasGivenUp = true;
  }
}

/** The server behind an HTTP sink in `Batch` mode. Its caller makes it listen. */
export class Receiver {
  readonly deliveries: Delivery[] = [];
  readonly arrived = new Set<number>();
  /** The highest number so far. */
  latestSeq = -1;
  readonly server = createServer((incoming, response) => {
    json(incoming).then(
      (body) => {
        for (const event of Batch.parse(body)) {
          this.deliveries.push({ atMs: performance.now(), event });
          this.arrived.add(event.data.seq);
          this.latestSeq = Math.max(this.latestSeq, event.data.seq);
        }
        response.writeHead(204).end();
      },
      () => response.destroy(),
    );
  });
}
