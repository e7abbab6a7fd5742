import type { IPublishPacket, MqttClient } from 'mqtt';
import type * as z from 'zod';
import type { MqttSource } from '../../api/bodies.ts';
import { messageOf } from '../../system/errors.ts';
import { MAX_EVENT_BYTES, NO_PAYLOAD, readPayload } from '../events/payload.ts';
import type { Pod } from '../pod.ts';
import type { Gate, Listener, SourceBody, Surroundings } from './body.ts';
import { connectBroker, leaveBroker } from './mqtt-client.ts';
import { MessageIds } from './mqtt-ids.ts';

type Config = z.infer<typeof MqttSource>;

/** As in MQTT 3.1.1, the session lasts until the broker's own limit. */
const SESSION_NEVER_EXPIRES = 0xffffffff;
const RECEIVE_MAXIMUM = 1024;
const RESUBSCRIBE_MS = 5000;

/** Given an error, MQTT.js reads on without acknowledging the message. */
const WITHOUT_ACK = new Error('the message is not acknowledged yet');

/** A PUBACK is these two bytes and the packet id, in both versions of MQTT. */
const PUBACK = [0x40, 2];

export function mqttSource(config: Config, surroundings: Surroundings): SourceBody {
  return { isReady: true, type: config.type, listen: (gate) => new Subscription(config, surroundings, gate) };
}

/** Takes a topic's messages in a persistent session, and acknowledges each once it is safe in the log. */
class Subscription implements Listener {
  readonly #config: Config;
  readonly #gate: Gate;
  readonly #pod: Pod;
  readonly #client: MqttClient;
  #ids = new MessageIds();
  /** Takes the message that arrived while there was no room. MQTT.js reads no further until then. */
  #held: (() => void) | undefined;
  #resubscribe: NodeJS.Timeout | undefined;
  #closed = false;

  constructor(config: Config, surroundings: Surroundings, gate: Gate) {
    this.#config = config;
    this.#gate = gate;
    this.#pod = surroundings.pod;
    const properties = { sessionExpiryInterval: SESSION_NEVER_EXPIRES, receiveMaximum: RECEIVE_MAXIMUM };
    this.#client = connectBroker(config, surroundings, { clean: false, properties });
    this.#client.handleMessage = (packet, acknowledge) => this.#onMessage(packet, acknowledge);
    // The session's name is part of every id, so it must be safe before the first message is passed on.
    this.#client.on('connect', ({ sessionPresent }) => {
      const { stream } = this.#client;
      gate.whenSafe(() => {
        if (!this.#closed && stream.writable) this.#subscribe(sessionPresent);
      });
    });
    // Messages may follow the broker's answer before MQTT.js says that it has connected.
    this.#client.on('packetreceive', (packet) => {
      if (packet.cmd !== 'connack' || (packet.reasonCode ?? packet.returnCode) !== 0 || this.#closed) return;
      this.#ids = new MessageIds(packet.sessionPresent ? gate.recall('ids') : undefined);
      gate.remember('ids', this.#ids.toString());
      if (!packet.sessionPresent) gate.remember('qos', '');
    });
    this.#client.on('close', () => (this.#held = undefined));
  }

  resume(): void {
    const held = this.#held;
    this.#held = undefined;
    held?.();
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearTimeout(this.#resubscribe);
    this.resume();
    await this.#gate.flush();
    await leaveBroker(this.#client);
  }

  /** A session that goes on has the subscription already, and asking again would repeat the retained messages. */
  #subscribe(sessionPresent: boolean): void {
    const { topic, qos } = this.#config;
    const before = this.#gate.recall('topic');
    clearTimeout(this.#resubscribe);
    if (sessionPresent && before === topic && this.#gate.recall('qos') === String(qos)) return;
    if (before !== undefined && before !== topic) this.#client.unsubscribe(before);
    this.#gate.remember('qos', '');
    this.#client.subscribe(topic, { qos: qos === 0 ? 0 : 1 }, (error) => {
      if (this.#closed) return;
      if (error) {
        this.#pod.meter.problem({ message: `cannot subscribe to ${topic}: ${error.message}` });
        this.#resubscribe = setTimeout(() => this.#subscribe(false), RESUBSCRIBE_MS);
        return;
      }
      this.#gate.remember('topic', topic);
      this.#gate.remember('qos', String(qos));
      this.#pod.logger.info('subscribed', { topic });
    });
  }

  #onMessage(packet: IPublishPacket, acknowledge: (error?: Error) => void): void {
    if (this.#closed) {
      acknowledge(WITHOUT_ACK);
      return;
    }
    if (!this.#gate.hasRoom) {
      this.#held = () => this.#onMessage(packet, acknowledge);
      return;
    }
    if (!packet.retain || this.#config.retained) this.#take(packet);
    if (packet.messageId !== undefined) this.#acknowledgeWhenSafe(packet.messageId);
    acknowledge(WITHOUT_ACK);
  }

  /** MQTT.js reads no message until it has acknowledged the last, which would allow one message to a sync. */
  #acknowledgeWhenSafe(packetId: number): void {
    const { stream } = this.#client;
    this.#gate.whenSafe(() => {
      if (!stream.writable) return;
      stream.cork();
      stream.write(Buffer.from([...PUBACK, packetId >> 8, packetId & 0xff]));
      process.nextTick(() => stream.uncork());
    });
  }

  #take({ topic: subject, payload, messageId, dup }: IPublishPacket): void {
    const bytes = typeof payload === 'string' ? Buffer.from(payload) : payload;
    const id = messageId === undefined ? undefined : this.#ids.next(messageId, dup, bytes);
    if (id !== undefined) this.#gate.remember('ids', this.#ids.toString());
    try {
      this.#gate.offer({ id, subject, payload: readPayload(bytes, this.#config.format) });
    } catch (error) {
      const kept = bytes.length > MAX_EVENT_BYTES ? NO_PAYLOAD : readPayload(bytes, 'Auto');
      this.#gate.refuse({ id, subject, payload: kept }, `a message on ${subject}: ${messageOf(error)}`);
    }
  }
}
