import http from 'node:http';
import https from 'node:https';
import type * as z from 'zod';
import type { HttpSink as HttpSinkSchema } from '../../api/bodies.ts';
import { parseSeconds } from '../../api/units.ts';
import { messageOf } from '../../system/errors.ts';
import { pause } from '../../system/pause.ts';
import { batchMessage, binaryMessage, type HttpMessage, structuredMessage } from '../http/encode.ts';
import type { StreamEvent } from '../events/event.ts';
import { type Answer, describeAnswer, isSuccess, post } from '../http-client.ts';
import type { Meter } from '../meter.ts';
import type { Processor, ProcessorBody, Surroundings } from './body.ts';
import { type Credentials, currentCredentials } from './credentials.ts';
import { backOffMs, deliver, type Refusals } from './delivery.ts';

type Config = z.infer<typeof HttpSinkSchema>;

/** These blame the event. Any other answer may be the server's fault or the configuration's, and is waited out. */
const REFUSING_STATUSES = new Set([400, 409, 413, 415, 422]);
const MAX_BATCH_EVENTS = 500;
const MAX_RETRY_AFTER_MS = 60_000;

/** POSTs one request at a time, which keeps the order. */
export class HttpSink implements ProcessorBody {
  readonly isReady = true;
  readonly #config: Config;
  readonly #url: URL;
  readonly #agent: http.Agent;
  readonly #credentials: () => Credentials;
  readonly #meter: Meter;

  constructor(config: Config, { pod, lookup, credentialsDirectory }: Surroundings) {
    this.#config = config;
    this.#url = new URL(config.url);
    this.#agent = new (this.#url.protocol === 'https:' ? https : http).Agent({ keepAlive: true, lookup });
    this.#credentials = currentCredentials(credentialsDirectory);
    this.#meter = pod.meter;
    // The first event may come during an outage, when only a remembered address will do.
    lookup(this.#url.hostname, {}, () => undefined);
  }

  open(): Processor {
    return {
      concurrency: 1,
      maxEvents: this.#config.mode === 'Batch' ? MAX_BATCH_EVENTS : 1,
      process: (job, stop) => deliver(job, (events) => this.#send(events, stop)),
    };
  }

  /** A batch that is refused is halved, until the events at fault stand alone. */
  async #send(events: StreamEvent[], stop: AbortSignal): Promise<Refusals | undefined> {
    const answer = await this.#insist(this.#encode(events), stop);
    if (!answer) return undefined;
    if (isSuccess(answer)) return events.map(() => undefined);
    if (events.length === 1) return [`${this.#url.host} ${describeAnswer(answer)}`];
    const first = await this.#send(events.slice(0, events.length >> 1), stop);
    const second = first && (await this.#send(events.slice(events.length >> 1), stop));
    return first && second && [...first, ...second];
  }

  #encode(events: StreamEvent[]): HttpMessage {
    const [event] = events;
    if (this.#config.mode === 'Batch' || !event) return batchMessage(events);
    return this.#config.mode === 'Binary' ? binaryMessage(event) : structuredMessage(event);
  }

  /** Tries until the server accepts or refuses the message, or `stop` aborts. */
  async #insist({ headers, body }: HttpMessage, stop: AbortSignal): Promise<Answer | undefined> {
    const timeoutMs = parseSeconds(this.#config.timeout) * 1e3;
    for (let failures = 0; ; failures++) {
      const credentials = this.#credentials();
      const message = { headers: { ...headers, ...authorization(credentials) }, body };
      const answer = await post(this.#url, message, timeoutMs, { agent: this.#agent, ...credentials.tls }).catch(
        messageOf,
      );
      if (typeof answer !== 'string' && (isSuccess(answer) || REFUSING_STATUSES.has(answer.status))) return answer;
      const cause = typeof answer === 'string' ? answer : describeAnswer(answer);
      this.#meter.problem({ message: `cannot deliver to ${this.#url.host}, and will keep trying: ${cause}` });
      const askedMs = typeof answer === 'string' ? 0 : Number(answer.headers['retry-after']) * 1e3 || 0;
      await pause(Math.max(backOffMs(failures), Math.min(askedMs, MAX_RETRY_AFTER_MS)), stop);
      if (stop.aborted) return undefined;
    }
  }
}

function authorization({ token, username, password = '' }: Credentials): Record<string, string> {
  if (token !== undefined) return { authorization: `Bearer ${token}` };
  if (username === undefined) return {};
  return { authorization: `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}` };
}
