const PACKET_IDS = 65_535;

/** How many ids in a row show that a broker counts them up. */
const PROOF = 3;
const DISPROVED = -1;

/**
 * Counts the messages that a broker has dropped from a session's queue, of which MQTT tells nothing. Mosquitto numbers a
 * message before it finds the queue full, so each leaves a gap in the packet ids. A broker that is once seen to number
 * its packets in another way is never counted for.
 */
export class GapCounter {
  #last: number;
  #inARow: number;

  /** `saved` is an earlier `toString()`, if the broker still has that session. */
  constructor(saved?: string) {
    const [last = 0, inARow = 0] = saved?.split(' ').map(Number) ?? [];
    this.#last = last;
    this.#inARow = inARow;
  }

  /** Returns how many messages were dropped just before this one. */
  next(packetId: number, isResent: boolean): number {
    const step = (packetId - this.#last + PACKET_IDS) % PACKET_IDS;
    // Some brokers count from 1 again on each connection.
    const isBehind = this.#last > 0 && (step === 0 || step > PACKET_IDS / 2 || (packetId === 1 && step > 1));
    if (this.#inARow === DISPROVED || (isBehind && isResent)) return 0;
    const isProved = this.#inARow >= PROOF;
    this.#last = packetId;
    if (isBehind) this.#inARow = DISPROVED;
    else if (!isProved) this.#inARow = step === 1 ? this.#inARow + 1 : 0;
    return isProved && !isBehind ? step - 1 : 0;
  }

  toString(): string {
    return `${this.#last} ${this.#inARow}`;
  }
}
