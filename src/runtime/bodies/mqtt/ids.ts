import { crc32 } from 'node:zlib';
import { idSequence } from '../../events/event.ts';

const HALF_OF_PACKET_IDS = 32_768;

/**
 * Names QoS 1 messages so that one which the broker sends again gets the id that it had. MQTT has only a 16-bit
 * packet id, so this counts its laps, and adds a checksum in case a broker reuses packet ids sooner.
 */
export class MessageIds {
  readonly #session: string;
  #lap: number;
  #lastPacketId: number;

  /** `saved` is an earlier `toString()`, if the broker still has that session. */
  constructor(saved?: string) {
    const [session = idSequence()(), lap = 0, lastPacketId = 0] = saved?.split(' ') ?? [];
    this.#session = session;
    this.#lap = Number(lap);
    this.#lastPacketId = Number(lastPacketId);
  }

  next(packetId: number, isResent: boolean, payload: Uint8Array): string {
    return `${this.#session}.${this.#lapOf(packetId, isResent)}.${packetId}.${crc32(payload).toString(36)}`;
  }

  toString(): string {
    return `${this.#session} ${this.#lap} ${this.#lastPacketId}`;
  }

  #lapOf(packetId: number, isResent: boolean): number {
    const ahead = packetId - this.#lastPacketId;
    if (isResent && ahead > HALF_OF_PACKET_IDS) return this.#lap - 1;
    if (isResent && ahead <= 0 && ahead > -HALF_OF_PACKET_IDS) return this.#lap;
    if (ahead <= 0) this.#lap++;
    this.#lastPacketId = packetId;
    return this.#lap;
  }
}
