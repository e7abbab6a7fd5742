// A relay on loopback that records all that passes, and can alter it, as a host on the path could.
import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { portOf } from '../../lab/system/ports.ts';

export class Wiretap {
  /** The next so many chunks of at least `leastBytes` have one bit flipped. */
  tampering = { chunks: 0, leastBytes: 0 };
  connections = 0;
  readonly #seen: Buffer[] = [];
  readonly #sockets = new Set<Socket>();
  readonly #server;

  constructor(target: { host: string; port: number }) {
    this.#server = createServer({ noDelay: true }, (near) => {
      const far = connect({ ...target, noDelay: true });
      this.connections++;
      this.#carry(near, far);
      this.#carry(far, near);
    });
  }

  /** Both directions. */
  get seen() {
    return Buffer.concat(this.#seen).toString('latin1');
  }

  async listen(port = 0, host = '127.0.0.1') {
    await once(this.#server.listen(port, host), 'listening');
    return portOf(this.#server);
  }

  /** Replaces what it carries. */
  rewrite = (chunk: Buffer) => chunk;

  close() {
    this.#server.close();
    for (const socket of this.#sockets) socket.destroy();
  }

  #carry(from: Socket, to: Socket) {
    this.#sockets.add(from);
    from.on('error', () => undefined).on('close', () => to.end());
    from.on('data', (chunk: Buffer) => {
      this.#seen.push(Buffer.from(chunk));
      if (this.tampering.chunks > 0 && chunk.length >= this.tampering.leastBytes) {
        this.tampering.chunks--;
        chunk[chunk.length - 40] ^= 1;
      }
      to.write(this.rewrite(chunk));
    });
  }
}
