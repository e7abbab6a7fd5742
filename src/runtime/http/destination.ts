import http from 'node:http';
import https from 'node:https';
import { headerFile, type HttpSinkConfig } from '../../api/http-sink.ts';
import { parseSeconds } from '../../api/units.ts';
import type { Surroundings } from '../bodies/body.ts';
import { type Credentials, currentCredentials, readSecretKey, reread } from '../bodies/credentials.ts';
import { type Answer, post } from '../http-client.ts';
import type { HttpMessage } from './encode.ts';

/** Enough of an answer's body to quote in an error. */
const EXCERPT_BYTES = 64 * 1024;

/** The server of an HTTP sink. Credentials and the configured headers go to its origin, and to no other. */
export class Destination {
  readonly #config: HttpSinkConfig;
  readonly #home: URL;
  readonly #agents: { plain: http.Agent; secure: https.Agent };
  readonly #credentials: () => Credentials;
  readonly #headers: () => [name: string, value: string | undefined][];

  constructor(config: HttpSinkConfig, { lookup, credentialsDirectory, headersDirectory }: Surroundings) {
    const options = { keepAlive: true, lookup };
    this.#config = config;
    this.#home = new URL(config.url);
    this.#agents = { plain: new http.Agent(options), secure: new https.Agent(options) };
    this.#credentials = currentCredentials(credentialsDirectory);
    this.#headers = reread(() =>
      (config.headers ?? []).map((header) => [
        header.name.toLowerCase(),
        header.value ?? readSecretKey(headersDirectory, headerFile(header)),
      ]),
    );
    // The first event may come during an outage, when only a remembered address will do.
    lookup(this.#home.hostname, {}, () => undefined);
  }

  get host(): string {
    return this.#home.host;
  }

  isHome(url: URL): boolean {
    return url.origin === this.#home.origin;
  }

  async send(url: URL, { headers, body }: HttpMessage, onConnect: () => void): Promise<Answer> {
    const isHome = this.isHome(url);
    const credentials = this.#credentials();
    const { username = '', password = '' } = isHome ? this.#home : {};
    const own = isHome ? { ...authorization(credentials), ...this.#configuredHeaders() } : this.#contentType();
    const message = { headers: { 'user-agent': 'headwater', 'accept-encoding': 'identity', ...headers, ...own }, body };
    return await post(
      Object.assign(new URL(url), { username, password }),
      message,
      parseSeconds(this.#config.timeout) * 1e3,
      {
        method: this.#config.method,
        agent: url.protocol === 'https:' ? this.#agents.secure : this.#agents.plain,
        ...(isHome ? credentials.tls : { ca: credentials.tls.ca }),
        excerptBytes: EXCERPT_BYTES,
        onConnect,
      },
    );
  }

  #configuredHeaders(): Record<string, string> {
    const entries = this.#headers().map(([name, value]) => {
      if (value === undefined) throw new Error(`the Secret for the header ${name} lacks its key`);
      if (/[^\t -~]/.test(value))
        throw new Error(`the Secret for the header ${name} holds more than one line of ASCII`);
      return [name, value] as const;
    });
    return Object.fromEntries(entries);
  }

  /** The one configured header that describes the body, and so goes wherever that does. */
  #contentType(): Record<string, string> {
    const value = this.#config.headers?.find(({ name }) => name.toLowerCase() === 'content-type')?.value;
    return value === undefined ? {} : { 'content-type': value };
  }
}

function authorization({ token, username, password = '' }: Credentials): Record<string, string> {
  if (token !== undefined) return { authorization: `Bearer ${token}` };
  if (username === undefined) return {};
  return { authorization: `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}` };
}
