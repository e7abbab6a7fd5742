import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { isIPv6, type Socket } from 'node:net';
import { TLSSocket } from 'node:tls';
import type * as z from 'zod';
import type { HttpSource as HttpSourceSchema } from '../../api/bodies.ts';
import { BodyTooLarge } from '../../protocol/body.ts';
import { RUNTIME_PORTS } from '../../protocol/operator.ts';
import { messageOf } from '../../system/errors.ts';
import { pause } from '../../system/pause.ts';
import { monotonicMs } from '../clock.ts';
import type { Draft } from '../events/event.ts';
import { UnsupportedCharset } from '../events/media.ts';
import { EventTooLarge } from '../events/payload.ts';
import { MAX_BODY_BYTES, post } from '../http-client.ts';
import { fromHttp } from '../http/decode.ts';
import { ACCEPTED_CODINGS, inflate, UnsupportedCoding } from '../http/inflate.ts';
import { type Reply, screen } from '../http/screen.ts';
import { UploadEvicted, Uploads, UploadStalled } from '../http/uploads.ts';
import type { Meter } from '../meter.ts';
import type { Gate, Listener, SourceBody, Surroundings } from './body.ts';
import { type Credentials, currentCredentials } from './credentials.ts';

type Config = z.infer<typeof HttpSourceSchema>;

const FORWARDED_HEADER = 'headwater-forwarded';
const HOP_HEADERS = new Set(['host', 'connection', 'keep-alive', 'transfer-encoding', 'expect']);

/** How long a request is held during a hand-over or a pause. */
const HOLD_MS = 10_000;
const POLL_MS = 20;
const UPLOAD_LIMITS = { maxBodyBytes: MAX_BODY_BYTES, maxHeldBytes: 2 * MAX_BODY_BYTES, stallMs: 30_000 };

/** These refuse data from a sender that has the path and the token, and that may not look at the answer. */
const WARNED_STATUSES = new Set([400, 408, 413, 415, 501]);
const BUSY: Reply = [503, 'the pipeline cannot take events now; try again'];

/** How a pod reaches the one that is active. */
export interface Siblings {
  activeAddress: () => string | undefined;
  dial: (address: string) => Socket;
}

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
  ).on('checkContinue', (request, response) => void this.#serve(request, response, true));
  readonly #uploads = new Uploads(UPLOAD_LIMITS);
  #siblings: Siblings | undefined;
  #gate: Gate | undefined;

  constructor(config: Config, { pod, credentialsDirectory }: Surroundings) {
    this.type = config.type;
    this.#config = config;
    this.#credentials = currentCredentials(credentialsDirectory);
    this.#meter = pod.meter;
  }

  /** Returns the server, for the caller to bind. */
  serve(siblings: Siblings): Server {
    this.#siblings = siblings;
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

  async #serve(request: IncomingMessage, response: ServerResponse, awaitsContinue = false): Promise<void> {
    const early = this.#screen(request);
    if (awaitsContinue && !early) response.writeContinue();
    const [status, text, headers] = early ?? (await this.#receive(request));
    if (WARNED_STATUSES.has(status))
      this.#meter.caution({ kind: 'RequestRefused', message: `a request was refused with ${status}: ${text}` });
    if (status === 503) response.setHeader('retry-after', '1');
    if (!this.#server.listening || status === 408) response.setHeader('connection', 'close');
    request.resume();
    response
      .writeHead(status, { 'content-type': 'text/plain; charset=utf-8', 'cache-control': 'private', ...headers })
      .end(text && `${text}\n`);
  }

  #screen(request: IncomingMessage): Reply | undefined {
    const { path, secretRef } = this.#config;
    const { token } = this.#credentials();
    const reply = screen(request, { path, secret: secretRef && { token } });
    if (reply?.[0] === 401 && secretRef && !token)
      this.#meter.problem({ message: `the Secret ${secretRef.name} has no key named token` });
    return reply;
  }

  #receive(request: IncomingMessage): Promise<Reply> {
    const { headers } = request;
    const take = (body: Buffer, charge: (bytes: number) => void): Promise<Reply> => {
      const inflated = inflate(body, headers['content-encoding']);
      if (inflated !== body) charge(inflated.length);
      return this.#place(request, body, fromHttp(headers, inflated));
    };
    return this.#uploads.read(request, take).catch(refusalOf);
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
  #forward({ headers, url: path }: IncomingMessage, body: Buffer): Promise<Reply | undefined> {
    const siblings = this.#siblings;
    const address = siblings?.activeAddress();
    if (!siblings || address === undefined) return Promise.resolve(undefined);
    let hasConnected = false;
    const createConnection = (): Socket => {
      const socket = siblings.dial(address);
      return socket.once(socket instanceof TLSSocket ? 'secureConnect' : 'connect', () => (hasConnected = true));
    };
    const url = new URL(`http://${isIPv6(address) ? `[${address}]` : address}:${RUNTIME_PORTS.ingest}`);
    const kept = Object.fromEntries(Object.entries(headers).filter(([name]) => !HOP_HEADERS.has(name)));
    const message = { headers: { ...kept, [FORWARDED_HEADER]: '1' }, body };
    return post(url, message, HOLD_MS, { path, createConnection }).then(
      ({ status, body: text }): Reply | undefined => (status === 421 ? undefined : [status, text.toString().trim()]),
      () => (hasConnected ? BUSY : undefined),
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

function refusalOf(error: unknown): Reply {
  const text = messageOf(error);
  if (error instanceof BodyTooLarge || error instanceof EventTooLarge) return [413, text];
  if (error instanceof UnsupportedCoding) return [415, text, { 'accept-encoding': ACCEPTED_CODINGS }];
  if (error instanceof UnsupportedCharset) return [415, text];
  if (error instanceof UploadStalled) return [408, text];
  return [error instanceof UploadEvicted ? 503 : 400, text];
}
