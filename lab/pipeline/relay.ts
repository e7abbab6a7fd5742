import { connect, createServer, type Server, type Socket } from 'node:net';

export interface RelayOptions {
  /** Each way. Opening a connection costs a round trip too. */
  delayMs: number;
  /** While the link from this address is cut, a promise of its healing. */
  outage: (from: string | undefined) => Promise<void> | undefined;
}

/** Relays a port to the same port of `target`, as a long link would. A cut holds everything back, and tells neither end. */
export function relay(target: string, port: number, { delayMs, outage }: RelayOptions): Server {
  return createServer({ noDelay: true }, (near) => {
    const { remoteAddress } = near;
    let queue = Promise.resolve();
    const later = (ms: number, action: () => unknown): void => {
      const enqueue = (): void => {
        queue = queue.then(() => outage(remoteAddress)).then(() => void action());
      };
      if (ms > 0) setTimeout(enqueue, ms);
      else enqueue();
    };
    const carry = (from: Socket, to: Socket): void => {
      from.on('data', (chunk) => later(delayMs, () => to.write(chunk)));
      from.on('close', () => later(delayMs, () => to.end()));
      from.on('error', () => undefined);
    };
    near.on('error', () => undefined);
    later(2 * delayMs, () => {
      const far = connect({ host: target, port, noDelay: true });
      carry(near, far);
      carry(far, near);
      if (near.destroyed) far.destroy();
    });
  });
}
