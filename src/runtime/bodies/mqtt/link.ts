import type { IClientOptions, MqttClient } from 'mqtt';
import { defaultClientId, type MqttConfig } from '../../../api/mqtt.ts';
import { backoffMs } from '../../../system/backoff.ts';
import { messageOf } from '../../../system/errors.ts';
import type { Surroundings } from '../body.ts';
import { closed, disconnected, type Ending, sentenceOf } from './causes.ts';
import { connectBroker, leaveBroker } from './client.ts';

const FIRST_RETRY_MS = 250;
const LAST_RETRY_MS = 5000;

/** A connection that lasts this long resets the back-off. Two clients that share an id take turns faster than that. */
const STABLE_MS = 10_000;

export interface LinkOwner {
  options: IClientOptions;
  /** Each connection has a client of its own, which is given here before it has heard from the broker. */
  onClient(client: MqttClient): void;
  /** Returns the ending as it should be shown, since the owner may know its cause better. */
  onEnd(ending: Ending): Ending;
}

/** Keeps a connection to a broker, with back-off, and shows in the status why there is none or it is of no use. */
export class BrokerLink {
  readonly clientId: string;
  readonly host: string;
  readonly #config: MqttConfig;
  readonly #surroundings: Surroundings;
  readonly #owner: LinkOwner;
  #client: MqttClient | undefined;
  #ending: Ending | undefined;
  /** Since a connection was last stable: the attempts that failed, and those of them that had been accepted. */
  #failures = { all: 0, accepted: 0 };
  #faults: { link?: string | undefined; owner?: string | undefined } = {};
  /** For the next attempt, or for the connection to count as stable. */
  #timer: NodeJS.Timeout | undefined;
  #isClosed = false;

  constructor(config: MqttConfig, surroundings: Surroundings, owner: LinkOwner) {
    const { app, instance, clusterId } = surroundings.pod.config;
    this.clientId = config.clientId ?? defaultClientId(app, instance, clusterId);
    this.host = new URL(config.url).host;
    this.#config = config;
    this.#surroundings = surroundings;
    this.#owner = owner;
    this.#timer = setTimeout(() => this.#connect());
  }

  /** Ends the connection, and makes another after the back-off. */
  drop(cause: string, wayOut: string): void {
    this.#ending ??= { kind: 'Dropped', cause, wayOut };
    this.#client?.stream.destroy();
  }

  /** Shows what holds the owner up across connections, until it is called with nothing. */
  setFault(fault: Omit<Ending, 'kind'> | undefined): void {
    this.#faults.owner = fault && this.#describe(fault);
    if (this.#faults.owner !== undefined) this.#surroundings.pod.meter.block(this.#faults.owner);
    else if (this.#faults.link === undefined) this.#surroundings.pod.meter.unblock();
  }

  /** For when the failures so far were not the broker's fault, or are over. */
  resetBackOff(): void {
    this.#failures = { all: 0, accepted: 0 };
    this.#clearLinkFault();
  }

  async close(): Promise<void> {
    const { meter } = this.#surroundings.pod;
    this.#isClosed = true;
    clearTimeout(this.#timer);
    if (this.#client) await leaveBroker(this.#client);
    meter.connections.isOpen = false;
    meter.unblock();
  }

  #connect(): void {
    this.#ending = undefined;
    try {
      const options = { ...this.#owner.options, clientId: this.clientId };
      this.#client = connectBroker(this.#config, this.#surroundings, options);
    } catch (error) {
      this.#end({ kind: 'Refused', cause: messageOf(error), wayOut: 'check the url, and the Secret of secretRef' });
      return;
    }
    this.#watch(this.#client);
    this.#owner.onClient(this.#client);
  }

  #watch(client: MqttClient): void {
    let firstError: Error | undefined;
    let wasAccepted = false;
    const onError = (error: Error): void => void (firstError ??= error);
    client.on('error', onError);
    // MQTT.js passes on only those errors of the stream that have a code.
    client.stream.on('error', onError);
    client.on('packetreceive', (packet) => {
      if (packet.cmd !== 'connack' || (packet.reasonCode ?? packet.returnCode) !== 0 || this.#isClosed) return;
      wasAccepted = true;
      this.#onAccepted();
    });
    client.on('disconnect', (packet) => {
      if (client !== this.#client) return;
      this.#ending ??= disconnected(packet);
      client.stream.destroy();
    });
    client.once('close', () => this.#end(this.#ending ?? closed(firstError, wasAccepted, this.clientId)));
  }

  #onAccepted(): void {
    const { logger, meter } = this.#surroundings.pod;
    logger.info('connected to the broker', { broker: this.host, clientId: this.clientId });
    meter.connections.isOpen = true;
    // A broker that keeps hanging up is not mended by one more connection.
    if (this.#failures.accepted < 2) this.#clearLinkFault();
    this.#timer = setTimeout(() => this.resetBackOff(), STABLE_MS);
  }

  #end(ending: Ending): void {
    if (this.#isClosed) return;
    const { meter } = this.#surroundings.pod;
    this.#client = undefined;
    clearTimeout(this.#timer);
    meter.connections.isOpen = false;
    meter.connections.failed++;
    this.#faults.link = this.#describe(this.#owner.onEnd(ending));
    meter.block(this.#faults.link);
    if (ending.kind !== 'Refused') this.#failures.accepted++;
    this.#timer = setTimeout(() => this.#connect(), backoffMs(++this.#failures.all, FIRST_RETRY_MS, LAST_RETRY_MS));
  }

  #clearLinkFault(): void {
    this.#faults.link = undefined;
    if (this.#faults.owner === undefined) this.#surroundings.pod.meter.unblock();
  }

  #describe(fault: Omit<Ending, 'kind'>): string {
    return `the broker ${this.host}: ${sentenceOf(fault)}`;
  }
}
