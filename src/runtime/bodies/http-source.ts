import { createHash, timingSafeEqual } from 'node:crypto';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { isIPv6 } from 'node:net';
import type * as z from 'zod';
import type { HttpSource as HttpSourceSchema } from '../../api/bodies.ts';
import { BodyTooLarge, readBody } from '../../protocol/body.ts';
import { RUNTIME_PORTS } from '../../protocol/operator.ts';
import { messageOf } from '../../system/errors.ts';
import { pause } from '../../system/pause.ts';
import { monotonicMs } from '../clock.ts';
import { fromHttp } from '../events/cloudevents.ts';
import type { Draft } from '../events/event.ts';
import { EventTooLarge } from '../events/payload.ts';
import { errorCode, MAX_BODY_BYTES, post } from '../http-client.ts';
import type { Meter } from '../meter.ts';
import type { Gate, Listener, SourceBody, Surroundings } from './body.ts';
import { type Credentials, currentCredentials } from './credentials.ts';

type Config = z.infer<typeof HttpSourceSchema>;
type Reply = [status: number, text: string];

const FORWARDED_HEADER = 'headwater-forwarded';
const HOP_HEADERS = new Set(['host', 'connection', 'keep-alive', 'transfer-encoding', 'expect']);

/** How long a request is held during a hand-over or a pause. */
const HOLD_MS = 10_000;
const POLL_MS = 20;
const MAX_HELD_BYTES = 2 * MAX_BODY_BYTES;

/** What a request that does not give its length counts for. */
const UNSIZED_BODY_BYTES = 256 * 1024;
const BUSY: Reply = [503, 'the pipeline cannot take events now; try again'];

/** Takes POSTs. The Service reaches all of the operator's pods, so one that is not active forwards to the one that is. */
export class HttpSource implements SourceBody {
  readonly isReady = true;
  readonly type: string | undefined;
  readonly #config: Config;
  readonly #credentials: () => Credentials;
  readonly #meter: Meter;
  readonly #server = createServer(
    { keepAliveTimeout: 65_000 },
    (request, response) => void this.#serve(request, response),
  );
  #activeAddress: () => string | undefined = () => undefined;
  #gate: Gate | undefined;
  #heldBytes = 0;

  constructor(config: Config, { pod, credentialsDirectory }: Surroundings) {
    this.type = config.type;
    this.#config = config;
    this.#credentials = currentCredentials(credentialsDirectory);
    this.#meter = pod.meter;
  }

  /** Returns the server, for the caller to bind. */
  serve(activeAddress: () => string | undefined): Server {
    this.#activeAddress = activeAddress;
    return this.#server;
  }

  listen(gate: Gate): Listener {
    this.#gate = gate;
    return { close: () => (this.#gate = undefined) };
  }

  /** Answers the requests in hand, and takes no more. */
  async shutDown(): Promise<void> {
    await Promise.race([new Promise((resolve) => this.#server.close(resolve)), pause(HOLD_MS)]);
  }

  async #serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const [status, text] = this.#screen(request) ?? (await this.#receive(request));
    if (status === 503) response.setHeader('retry-after', '1');
    if (status === 405) response.setHeader('allow', 'POST');
    if (status === 401) response.setHeader('www-authenticate', 'Bearer');
    if (!this.#server.listening) response.setHeader('connection', 'close');
    request.resume();
    response.writeHead(status, { 'content-type': 'text/plain; charset=utf-8' }).end(text && `${text}\n`);
  }

  #screen({ url = '', method, headers }: IncomingMessage): Reply | undefined {
    if (url.split('?')[0] !== this.#config.path) return [404, 'nothing is taken at this path'];
    if (method !== 'POST') return [405, 'send events by POST'];
    if (this.#config.secretRef) {
      const { token } = this.#credentials();
      if (!token) this.#meter.problem({ message: `the Secret ${this.#config.secretRef.name} has no key named token` });
      const given = /^bearer +(.*)$/i.exec(headers.authorization ?? '')?.[1];
      if (!token || given === undefined || !timingSafeEqual(digest(given), digest(token))) {
        return [401, 'send the token as "Authorization: Bearer TOKEN"'];
      }
    }
    if ((headers['content-encoding'] ?? 'identity') !== 'identity') return [415, 'send the body without compression'];
    if (Number(headers['content-length']) > MAX_BODY_BYTES) return [413, new BodyTooLarge(MAX_BODY_BYTES).message];
    return this.#heldBytes > MAX_HELD_BYTES ? BUSY : undefined;
  }

  async #receive(request: IncomingMessage): Promise<Reply> {
    const bytes = Number(request.headers['content-length'] ?? UNSIZED_BODY_BYTES);
    this.#heldBytes += bytes;
    try {
      const body = await readBody(request, MAX_BODY_BYTES);
      return await this.#place(request, body, fromHttp(request.headers, body));
    } catch (error) {
      return [error instanceof BodyTooLarge || error instanceof EventTooLarge ? 413 : 400, messageOf(error)];
    } finally {
      this.#heldBytes -= bytes;
    }
  }

  async #place(request: IncomingMessage, body: Buffer, drafts: Draft[]): Promise<Reply> {
    for (const deadlineMs = monotonicMs() + HOLD_MS; monotonicMs() < deadlineMs;) {
      const gate = this.#gate;
      if (gate?.isPaused) {
        await pause(POLL_MS);
        continue;
      }
      if (gate) {
        if (!gate.hasRoom) break;
        for (const draft of drafts) gate.offer(draft);
        return await confirm(gate);
      }
      // The pod that forwarded it will try again. Two that each took the other for active would never stop.
      if (FORWARDED_HEADER in request.headers) return [421, 'this pod is not active'];
      const reply = await this.#forward(request, body);
      if (reply) return reply;
      await pause(POLL_MS);
    }
    return BUSY;
  }

  /** Returns nothing if the request was surely not taken. */
  #forward({ headers }: IncomingMessage, body: Buffer): Promise<Reply | undefined> {
    const address = this.#activeAddress();
    if (address === undefined) return Promise.resolve(undefined);
    const url = new URL(`http://${isIPv6(address) ? `[${address}]` : address}:${RUNTIME_PORTS.ingest}`);
    const kept = Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_HEADERS.has(name)));
    const message = { headers: { ...kept, [FORWARDED_HEADER]: '1' }, body };
    return post(url, message, HOLD_MS, { path: this.#config.path }).then(
      ({ status, body: text }): Reply | undefined => (status === 421 ? undefined : [status, text.toString().trim()]),
      (error: unknown) => (errorCode(error) === 'ECONNREFUSED' ? undefined : BUSY),
    );
  }
}

/** 202 once the events are safe. On a disk that stays full they never are, and the client must send them again. */
function confirm(gate: Gate): Promise<Reply> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, HOLD_MS, BUSY);
    gate.whenSafe(() => {
      clearTimeout(timer);
      resolve([202, '']);
    });
  });
}

function digest(text: string): Buffer {
  return createHash('sha256').update(text).digest();
}
