// A pod's connections to the other pods of its app, each under a key that is in force.
import { existsSync, readFileSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { connect as connectTls, type TLSSocket } from 'node:tls';
import { RUNTIME_PORTS } from '../../protocol/operator.ts';
import { TlsListener } from '../../protocol/tls-listener.ts';
import { type Claimed, keyIdOf, pskClientOptions, pskServerOptions, SCOPES } from '../../protocol/tls.ts';
import type { Directory } from '../directory.ts';
import { Channel } from './channel.ts';
import { isInForce, type Keyring, plainProtection, type Protection, protectionFor } from './keyring.ts';

export function readKeyring(files: { key: string; previousKeys: string }, usesTls: boolean): Keyring {
  const own = readFileSync(files.key, 'utf8');
  const previous = existsSync(files.previousKeys) ? readFileSync(files.previousKeys, 'utf8').split('\n') : [];
  return { own: keyIdOf(own), keys: new Map([own, ...previous].map((key) => [keyIdOf(key), key])), usesTls };
}

export interface Services {
  streams: (channel: Channel, peerAddress: string | undefined) => void;
  /** Takes a connection on which a sibling passes on requests to an `http` source. */
  ingest: (socket: Socket) => void;
  onRefusal: (reason: string, peerAddress: string | undefined) => void;
}

export class PodNetwork {
  readonly #keyring: Keyring;
  readonly #directory: Directory;
  readonly #address: string;
  readonly #open = new Map<Socket, Protection>();

  constructor(keyring: Keyring, directory: Directory, address: string) {
    this.#keyring = keyring;
    this.#directory = directory;
    this.#address = address;
  }

  dial(address: string): Channel {
    const protection = protectionFor(this.#keyring, this.#directory.routes, address);
    const socket = this.#connect(address, 'streams', protection);
    return new Channel(socket, { key: this.#keyOf(protection), side: 'dialer', listenerAddress: address });
  }

  /** A connection to the `http` source of another pod. */
  dialIngest(address: string): Socket {
    return this.#connect(address, 'ingest', protectionFor(this.#keyring, this.#directory.routes, address));
  }

  listener({ streams, ingest, onRefusal }: Services): TlsListener {
    const claims = new WeakMap<TLSSocket, Claimed>();
    const scopes = [SCOPES.streams(this.#address), SCOPES.ingest(this.#address)];
    const keyFor = (claimed: Claimed, socket: TLSSocket): string | undefined => {
      const protection = { keyId: claimed.keyId, isTls: true };
      if (scopes.includes(claimed.scope) && this.#allows(protection)) {
        claims.set(socket, claimed);
        return this.#keyOf(protection);
      }
      onRefusal('its key is not in force, or it is for another pod', socket.remoteAddress);
      return undefined;
    };
    const serve = (socket: Socket, protection: Protection): void => {
      const credentials = { key: this.#keyOf(protection), side: 'listener', listenerAddress: this.#address } as const;
      streams(new Channel(this.#track(socket, protection), credentials), socket.remoteAddress);
    };
    return new TlsListener(pskServerOptions(keyFor), {
      secure: (socket) => {
        const claimed = claims.get(socket);
        const protection = claimed && { keyId: claimed.keyId, isTls: true };
        if (!protection || !this.#allows(protection)) socket.destroy();
        else if (claimed.scope === SCOPES.ingest(this.#address)) ingest(this.#track(socket, protection));
        else serve(socket, protection);
      },
      plain: (socket) => {
        const protection = plainProtection(this.#keyring, this.#directory.routes);
        if (protection) {
          serve(socket, protection);
          return;
        }
        onRefusal('it is not encrypted', socket.remoteAddress);
        socket.destroy();
      },
    });
  }

  /** Ends the connections whose key the routes have withdrawn. A stream dials again, and sends what was not acknowledged. */
  enforce(): void {
    for (const [socket, protection] of this.#open) if (!this.#allows(protection)) socket.destroy();
  }

  #connect(host: string, service: 'streams' | 'ingest', protection: Protection): Socket {
    if (!protection.isTls)
      return this.#track(connect({ host, port: RUNTIME_PORTS[service], noDelay: true }), protection);
    const options = pskClientOptions(this.#keyOf(protection), SCOPES[service](host));
    return this.#track(connectTls({ host, port: RUNTIME_PORTS.streams, ...options }).setNoDelay(), protection);
  }

  #track(socket: Socket, protection: Protection): Socket {
    this.#open.set(socket, protection);
    return socket.on('close', () => this.#open.delete(socket));
  }

  #allows(protection: Protection): boolean {
    return isInForce(this.#keyring, this.#directory.routes, protection);
  }

  #keyOf({ keyId }: Protection): string {
    const key = this.#keyring.keys.get(keyId);
    if (key === undefined) throw new Error(`this pod does not hold the key ${keyId}`);
    return key;
  }
}
