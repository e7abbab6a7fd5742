import { randomBytes, randomInt } from 'node:crypto';
import { createSocket, type RemoteInfo, type Socket } from 'node:dgram';
import { once } from 'node:events';
import { isIP } from 'node:net';
import { nowSeconds } from '../time.ts';
import { decode, encode, type Packet, PACKET_BYTES } from './packet.ts';

/** The size of a car (one datagram of a packet train). It fits the MTU of a tunnel inside a tunnel. */
export const CAR_BYTES = 1200;
export const MAX_TRAIN_CARS = 112;
const MAX_TRAINS = 16;
const TIMEOUT_MS = { ping: 3000, train: 400 };
const TRAIN_ASKS = 8;

/**
 * The bytes and duration of a train's second half. The first half is ignored, since a shaper may pass it as a burst.
 */
export interface Arrival {
  bytes: number;
  seconds: number;
}

/** The probes that `Links` uses. Each resolves to undefined when no answer came. */
export interface Prober {
  ping(address: string): Promise<number | undefined>;
  sendTrain(address: string, cars: number): Promise<Arrival | undefined>;
}

/** Sends this agent's probes and answers those of others. It ignores whatever is not signed with the probe key. */
export class ProbeSocket implements Prober {
  sentBytes = 0;
  readonly #socket: Socket;
  readonly #key: () => string | undefined;
  readonly #waiting = new Map<number, (answer: Packet) => void>();
  /** When each car of the latest trains came in. */
  readonly #trains = new Map<number, number[]>();
  /** Random, so that a link which compresses gains nothing. */
  readonly #padding = randomBytes(CAR_BYTES - PACKET_BYTES);
  #closed = false;

  /** Peers listen on the same port. With no `host` it takes both IP families where the node has both. */
  static async open(host: string | undefined, port: number, key: () => string | undefined): Promise<ProbeSocket> {
    const socket = await (host ? bind(host, port) : bind('::', port).catch(() => bind('0.0.0.0', port)));
    return new ProbeSocket(socket, key);
  }

  private constructor(socket: Socket, key: () => string | undefined) {
    this.#socket = socket;
    this.#key = key;
    socket.on('message', (datagram, from) => this.#receive(datagram, from));
    // A datagram that cannot be sent is a lost one, which the meters expect.
    socket.on('error', () => undefined);
  }

  close(): void {
    this.#closed = true;
    this.#socket.close();
  }

  async ping(address: string): Promise<number | undefined> {
    const startSeconds = nowSeconds();
    const answer = await this.#ask(address, randomInt(2 ** 32), TIMEOUT_MS.ping);
    return answer && nowSeconds() - startSeconds;
  }

  async sendTrain(address: string, cars: number): Promise<Arrival | undefined> {
    const id = randomInt(2 ** 32);
    this.#send({ kind: 'Car', id, bytes: 0, microseconds: 0 }, address, this.#port, cars);
    // The `Ask` is retried: it queues behind the train, and is dropped with its tail if the queue is short.
    for (let asked = 0; asked < TRAIN_ASKS; asked++) {
      const answer = await this.#ask(address, id, TIMEOUT_MS.train);
      if (answer) return answer.microseconds ? { bytes: answer.bytes, seconds: answer.microseconds / 1e6 } : undefined;
    }
    return undefined;
  }

  get #port(): number {
    return this.#closed ? 0 : this.#socket.address().port;
  }

  #ask(address: string, id: number, timeoutMs: number): Promise<Packet | undefined> {
    return new Promise((resolve) => {
      const settle = (answer?: Packet): void => {
        clearTimeout(timer);
        this.#waiting.delete(id);
        resolve(answer);
      };
      const timer = setTimeout(settle, timeoutMs).unref();
      this.#waiting.set(id, settle);
      this.#send({ kind: 'Ask', id, bytes: 0, microseconds: 0 }, address, this.#port);
    });
  }

  #send(packet: Packet, address: string, port: number, copies = 1): void {
    const key = this.#key();
    if (key === undefined || this.#closed || port === 0 || !isIP(address)) return;
    const signed = encode(key, packet);
    const datagram = packet.kind === 'Car' ? Buffer.concat([signed, this.#padding]) : signed;
    const mapped = this.#socket.address().family === 'IPv6' && isIP(address) === 4 ? `::ffff:${address}` : address;
    for (let sent = 0; sent < copies; sent++) this.#socket.send(datagram, port, mapped);
    this.sentBytes += copies * datagram.length;
  }

  #receive(datagram: Buffer, from: RemoteInfo): void {
    const atSeconds = nowSeconds();
    const key = this.#key();
    const packet = key === undefined ? undefined : decode(key, datagram);
    if (packet?.kind === 'Answer') this.#waiting.get(packet.id)?.(packet);
    else if (packet?.kind === 'Car') this.#noteCar(packet.id, atSeconds);
    else if (packet?.kind === 'Ask') this.#send(this.#answer(packet.id), from.address, from.port);
  }

  #noteCar(id: number, atSeconds: number): void {
    const times = this.#trains.get(id) ?? [];
    if (times.length < MAX_TRAIN_CARS) times.push(atSeconds);
    this.#trains.set(id, times);
    const [oldest] = this.#trains.keys();
    if (this.#trains.size > MAX_TRAINS && oldest !== undefined) this.#trains.delete(oldest);
  }

  #answer(id: number): Packet {
    const times = this.#trains.get(id) ?? [];
    const tail = times.slice(Math.floor(times.length / 2));
    const microseconds = Math.round(((tail.at(-1) ?? 0) - (tail[0] ?? 0)) * 1e6);
    return { kind: 'Answer', id, bytes: Math.max(0, tail.length - 1) * CAR_BYTES, microseconds };
  }
}

async function bind(host: string, port: number): Promise<Socket> {
  const socket = createSocket({ type: isIP(host) === 6 ? 'udp6' : 'udp4', recvBufferSize: 2 ** 20 });
  try {
    await once(socket.bind(port, host), 'listening');
    return socket;
  } catch (error) {
    socket.close();
    throw error;
  }
}
