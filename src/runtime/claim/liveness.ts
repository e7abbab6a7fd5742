// Which of the processes that have used a claim still run.
//
// Each listens on a Unix socket in the claim, named after a random token. The kernel takes a connection to it, from any
// container, for exactly as long as the process exists, even while that is frozen. No clock or timeout is involved, and
// a token that is dead stays dead.
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { openSync, readdirSync, renameSync, rmSync } from 'node:fs';
import { connect, createServer } from 'node:net';
import { basename, join } from 'node:path';
import { errorCode } from '../http-client.ts';

const SUFFIX = '.sock';

export class Liveness {
  /** This process's. */
  readonly token = randomBytes(8).toString('hex');
  /** A short path to the claim, since a socket's may have only 107 bytes. */
  readonly #folder: string;

  private constructor(folder: string) {
    this.#folder = `/proc/self/fd/${openSync(folder, 'r')}`;
  }

  /** Shows this process as alive until it ends. */
  static async announce(folder: string): Promise<Liveness> {
    const liveness = new Liveness(folder);
    const path = liveness.#socket(liveness.token);
    // A socket refuses connections between bind and listen, so under its own name it could be swept as dead.
    const server = createServer((socket) => socket.destroy()).unref();
    await once(server.listen(`${path}.bound`), 'listening');
    renameSync(`${path}.bound`, path);
    return liveness;
  }

  /** Any doubt, such as a frozen process's full backlog, counts as alive. */
  async isAlive(token: string): Promise<boolean> {
    const socket = connect(this.#socket(token));
    const failure = await once(socket, 'connect').then(() => undefined, errorCode);
    socket.destroy();
    return failure !== 'ECONNREFUSED' && failure !== 'ENOENT';
  }

  /** Removes the sockets of dead processes. */
  async sweep(): Promise<void> {
    for (const name of readdirSync(this.#folder).filter((each) => each.endsWith(SUFFIX))) {
      const token = basename(name, SUFFIX);
      if (token !== this.token && !(await this.isAlive(token))) rmSync(this.#socket(token), { force: true });
    }
  }

  #socket(token: string): string {
    return join(this.#folder, token + SUFFIX);
  }
}
