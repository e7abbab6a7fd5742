// One connection to a broker. MQTT.js neither reconnects nor sends anything again here: link.ts and publisher.ts do.
import { connect as connectTcp, isIP, type Socket } from 'node:net';
import { connect as connectTls } from 'node:tls';
import mqtt, { type IClientOptions, type IStore, type MqttClient } from 'mqtt';
import { isVersion5, type MqttConfig } from '../../../api/mqtt.ts';
import { parseSeconds } from '../../../api/units.ts';
import { pause } from '../../../system/pause.ts';
import type { Surroundings } from '../body.ts';
import { readCredentials } from '../credentials.ts';

const GOODBYE_MS = 2000;

/**
 * Keeps no packets. MQTT.js's own store is a Map, and a busy Map keeps replacing its table in V8's old generation. The
 * dead tables then hold every packet until a full collection, which takes a quarter of a sink's time.
 */
const NO_STORE: IStore = {
  put: (_, done) => (done(), NO_STORE),
  get: (_, done) => (done(), NO_STORE),
  del: (_, done) => (done(), NO_STORE),
  createStream: () => new mqtt.Store().createStream(),
  close: (done) => done(),
};

/** Starts to connect, with the credentials as they are now. Throws if they are malformed. */
export function connectBroker(
  config: MqttConfig,
  { lookup, credentialsDirectory }: Surroundings,
  own: IClientOptions,
): MqttClient {
  const url = new URL(config.url);
  const { username, password, tls } = readCredentials(credentialsDirectory);
  const options: IClientOptions = {
    protocolVersion: isVersion5(config) ? 5 : 4,
    keepalive: parseSeconds(config.keepAlive ?? '10s'),
    connectTimeout: 5000,
    reconnectPeriod: 0,
    resubscribe: false,
    outgoingStore: NO_STORE,
    // The cache is 65,536 buffers.
    writeCache: false,
    log: () => undefined,
    manualConnect: true,
    wsOptions: { lookup, ...tls },
    ...own,
  };

  // MQTT.js's own TCP connector takes no `lookup`.
  function dial(): Socket {
    const host = url.hostname.replace(/^\[|\]$/g, '');
    const socket =
      url.protocol === 'mqtt:'
        ? connectTcp({ host, port: Number(url.port || 1883), lookup })
        : connectTls({
            host,
            port: Number(url.port || 8883),
            lookup,
            servername: isIP(host) ? undefined : host,
            ...tls,
          });
    return socket.once('connect', () => socket.setNoDelay());
  }

  const client = url.protocol.startsWith('ws') ? mqtt.connect(config.url, options) : new mqtt.MqttClient(dial, options);
  client.options.username = username ?? (decodeURIComponent(url.username) || undefined);
  client.options.password = password ?? (decodeURIComponent(url.password) || undefined);
  return client.connect();
}

/** Waits for the broker to hang up, which shows that it has read all that was sent. */
export async function leaveBroker(client: MqttClient): Promise<void> {
  const { stream, connected } = client;
  const closed = new AbortController();
  stream.once('close', () => closed.abort());
  client.end(!connected);
  if (connected) await pause(GOODBYE_MS, closed.signal);
  stream.destroy();
}
