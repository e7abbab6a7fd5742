import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { connect, Socket } from 'node:net';
import { tmpdir, userInfo } from 'node:os';
import { join } from 'node:path';
import mqtt, { type IClientOptions, type MqttClient } from 'mqtt';
import { freePort } from '../system/ports.ts';
import { waitFor } from '../system/wait.ts';

/** Mosquitto on loopback. */
export class LocalBroker {
  readonly folder = mkdtempSync(join(tmpdir(), 'headwater-broker-'));
  readonly port: number;
  readonly #program: string;
  readonly #clients: MqttClient[] = [];
  #child: ChildProcess | undefined;

  private constructor(program: string, port: number) {
    this.#program = program;
    this.port = port;
  }

  /** `settings` are more lines of its configuration. It lets anonymous clients in. */
  static async start(program: string, settings: string[] = []): Promise<LocalBroker> {
    const broker = new LocalBroker(program, await freePort());
    const lines = [
      `user ${userInfo().username}`,
      'set_tcp_nodelay true',
      'max_queued_messages 1000000',
      `persistence_location ${broker.folder}/`,
      `listener ${broker.port} 127.0.0.1`,
      'allow_anonymous true',
    ];
    writeFileSync(join(broker.folder, 'mosquitto.conf'), `${[...lines, ...settings].join('\n')}\n`);
    await broker.resume();
    return broker;
  }

  get url(): string {
    return `mqtt://127.0.0.1:${this.port}`;
  }

  async resume(): Promise<void> {
    this.#child = spawn(this.#program, ['-c', join(this.folder, 'mosquitto.conf')], { stdio: 'ignore' });
    const probe = async (): Promise<Socket> => {
      const socket = connect(this.port, '127.0.0.1');
      await once(socket, 'connect');
      return socket.destroy();
    };
    await waitFor('Mosquitto to listen', probe, { intervalSeconds: 0.05 });
  }

  /** Has it read its files again. */
  reload(): void {
    this.#child?.kill('SIGHUP');
  }

  async halt(): Promise<void> {
    if (this.#child?.exitCode === null && this.#child.kill()) await once(this.#child, 'exit');
  }

  async client(options: IClientOptions = {}): Promise<MqttClient> {
    // Told that it may retry, a client that never reconnects would wait for ever after a broker's clean hang-up.
    const retries = options.reconnectPeriod !== 0;
    const settings = { reconnectPeriod: 100, log: (): void => undefined, ...options };
    const client = await mqtt.connectAsync(this.url, settings, retries);
    client.on('error', () => undefined);
    if (client.stream instanceof Socket) client.stream.setNoDelay();
    this.#clients.push(client);
    return client;
  }

  async stop(): Promise<void> {
    await Promise.all(this.#clients.map((client) => client.endAsync(true)));
    await this.halt();
    rmSync(this.folder, { recursive: true, force: true });
  }
}
