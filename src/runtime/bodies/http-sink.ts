import { type HttpSinkConfig, splitUrl } from '../../api/http-sink.ts';
import { placeholdersOf } from '../../api/placeholders.ts';
import { messageOf } from '../../system/errors.ts';
import { pause } from '../../system/pause.ts';
import type { StreamEvent } from '../events/event.ts';
import { Destination } from '../http/destination.ts';
import { batchMessage, binaryMessage, dataMessage, type HttpMessage, structuredMessage } from '../http/encode.ts';
import { urlTemplate } from '../http/url.ts';
import { judge, judgeSilence, shown, type Verdict } from '../http/verdict.ts';
import type { Meter } from '../meter.ts';
import type { Processor, ProcessorBody, Surroundings } from './body.ts';
import { backOffMs, deliverInOrder, type Refusals } from './delivery.ts';

const MAX_BATCH_EVENTS = 500;
const ENCODERS = { Binary: binaryMessage, Structured: structuredMessage, Data: dataMessage };

/** Consecutive events for one URL, or one event that has none. */
type Run = { url: string; events: StreamEvent[] } | { url: undefined; fault: string };

/** Sends one request at a time, which keeps the order. */
export class HttpSink implements ProcessorBody {
  readonly isReady = true;
  readonly #config: HttpSinkConfig;
  readonly #destination: Destination;
  readonly #meter: Meter;
  readonly #urlOf: (event: StreamEvent) => string;
  readonly #isFilled: boolean;

  constructor(config: HttpSinkConfig, surroundings: Surroundings) {
    this.#config = config;
    this.#destination = new Destination(config, surroundings);
    this.#meter = surroundings.pod.meter;
    this.#urlOf = urlTemplate(config.url, (message) => this.#meter.caution({ kind: 'LiteralBraces', message }));
    this.#isFilled = placeholdersOf(splitUrl(config.url).target).length > 0;
  }

  open(): Processor {
    return {
      concurrency: 1,
      maxEvents: this.#config.mode === 'Batch' ? MAX_BATCH_EVENTS : 1,
      process: (job, stop) => deliverInOrder(job, (events) => this.#sendAll(events, stop)),
    };
  }

  async #sendAll(events: StreamEvent[], stop: AbortSignal): Promise<Refusals> {
    const refusals: Refusals = [];
    for (const run of this.#runsOf(events)) {
      if (stop.aborted) break;
      refusals.push(...(run.url === undefined ? [run.fault] : await this.#send(new URL(run.url), run.events, stop)));
    }
    return refusals;
  }

  #runsOf(events: StreamEvent[]): Run[] {
    const runs: Run[] = [];
    for (const event of events) {
      try {
        const [url, last] = [this.#urlOf(event), runs.at(-1)];
        if (last?.url === url) last.events.push(event);
        else runs.push({ url, events: [event] });
      } catch (error) {
        runs.push({ url: undefined, fault: `in the url, ${messageOf(error)}` });
      }
    }
    return runs;
  }

  /** A batch that is refused is halved, until the events at fault stand alone. Once stopped, it covers the first few. */
  async #send(url: URL, events: StreamEvent[], stop: AbortSignal): Promise<Refusals> {
    const attempts = events.length > 1 ? 1 : this.#config.giveUp?.attempts;
    const verdict = await this.#insist(url, this.#encode(events), attempts, stop);
    if (!verdict) return [];
    if (verdict.kind === 'Delivered') return events.map(() => undefined);
    if (events.length === 1) return [`${this.#destination.host} ${verdict.cause}`];
    const first = await this.#send(url, events.slice(0, events.length >> 1), stop);
    return stop.aborted ? first : [...first, ...(await this.#send(url, events.slice(events.length >> 1), stop))];
  }

  #encode(events: StreamEvent[]): HttpMessage {
    const [{ mode }, [event]] = [this.#config, events];
    return mode === 'Batch' || !event ? batchMessage(events) : ENCODERS[mode](event);
  }

  /** Tries until the server accepts or refuses the message, `attempts` strikes are used up, or `stop` aborts. */
  async #insist(
    url: URL,
    message: HttpMessage,
    attempts: number | undefined,
    stop: AbortSignal,
  ): Promise<Extract<Verdict, { kind: 'Delivered' | 'Refused' }> | undefined> {
    try {
      for (let failures = 0, strikes = 0; ; failures++) {
        const verdict = await this.#exchange(url, message, stop);
        if (verdict?.kind !== 'Retry') return verdict;
        const { cause, wayOut, waitMs, isStrike } = verdict;
        if (isStrike && ++strikes === attempts)
          return { kind: 'Refused', cause: `was given up on after ${strikes} attempts: ${cause}` };
        this.#meter.block(`cannot deliver to ${this.#destination.host}, and will keep trying: ${cause}; ${wayOut}`);
        if (!(await pause(Math.max(backOffMs(failures), waitMs), stop))) return undefined;
      }
    } finally {
      this.#meter.unblock();
    }
  }

  /** One request, and its redirects. None is remembered, so the configured URL stays the authority on where to send. */
  async #exchange(
    url: URL,
    message: HttpMessage,
    stop: AbortSignal,
    redirects = 0,
  ): Promise<Exclude<Verdict, { kind: 'Redirected' }> | undefined> {
    let hasConnected = false;
    const verdict = await this.#destination
      .send(url, message, () => (hasConnected = true))
      .then(
        (answer) => judge(answer, { url, redirects, isFilled: this.#isFilled }, this.#config, Date.now()),
        (error: unknown) => judgeSilence(messageOf(error), hasConnected, this.#config),
      );
    if (verdict.kind === 'Redirected') {
      if (!(await pause(verdict.waitMs, stop))) return undefined;
      return this.#exchange(verdict.to, message, stop, redirects + 1);
    }
    if (redirects === 0) return verdict;
    const place = `${shown(url)}${this.#destination.isHome(url) ? '' : ', another origin, which gets no credentials'}`;
    if (verdict.kind !== 'Delivered')
      return { ...verdict, cause: `${verdict.cause} (redirected to Location ${place})` };
    this.#meter.caution({ kind: 'Redirected', message: `requests are redirected to ${place}; change the url` });
    return verdict;
  }
}
