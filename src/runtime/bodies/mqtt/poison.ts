// Tells a poison message, one that a broker hangs up on or ignores, from a broker or a link that fails on any message.
// MQTT 3.1.1 has no refusal, so this is found by experiment: the message is sent alone, and so is a control.
import type { Message } from './message.ts';

/** A message that was in flight on this many lost connections is sent alone. */
const LOSSES_TO_SUSPECT = 2;
/** After failing alone this often, it lets a control go before it. */
const STRIKES_TO_CONTROL = 2;

type Shape = Pick<Message, 'topic' | 'bytes'>;

/** A message, and what has become of its attempts. */
export interface Attempted {
  readonly message: Shape;
  losses: number;
  strikes: number;
  /** The broker has since taken a control. */
  isSingledOut: boolean;
}

/** Whatever a broker has against a message's topic or size, it has against this one too. */
function isLike(message: Shape, other: Shape): boolean {
  return message.topic === other.topic && message.bytes >= other.bytes;
}

function needsControl({ strikes, isSingledOut }: Attempted): boolean {
  return strikes >= STRIKES_TO_CONTROL && !isSingledOut;
}

export class PoisonDetector {
  /** The last poison message. One like it needs no more than one attempt. */
  #precedent: Shape | undefined;

  /** Whether a message must be the only one in flight, on a connection that has answered a ping. */
  isSuspect({ message, losses }: Attempted): boolean {
    return losses >= LOSSES_TO_SUSPECT || (this.#precedent !== undefined && isLike(message, this.#precedent));
  }

  /** The index of the message to send next. It is 0, unless the first needs a control and one is waiting. */
  next(queue: readonly Attempted[]): number {
    const first = queue[0];
    if (!first || !needsControl(first)) return 0;
    return Math.max(
      0,
      queue.findIndex((other) => !needsControl(other) && !isLike(other.message, first.message)),
    );
  }

  /** Returns whether the message has served as a control for one of those that wait. */
  onAcknowledged({ message }: Attempted, queue: readonly Attempted[]): boolean {
    if (this.#precedent && isLike(message, this.#precedent)) this.#precedent = undefined;
    if (!queue[0] || !needsControl(queue[0])) return false;
    const singledOut = queue.filter((other) => needsControl(other) && !isLike(message, other.message));
    for (const other of singledOut) other.isSingledOut = true;
    return singledOut.length > 0;
  }

  /** Counts a suspect's failure. Returns whether that proves it to be poison. */
  onStrike(suspect: Attempted): boolean {
    suspect.strikes++;
    if (this.#precedent && isLike(suspect.message, this.#precedent)) return true;
    if (suspect.isSingledOut) this.#precedent = { topic: suspect.message.topic, bytes: suspect.message.bytes };
    return suspect.isSingledOut;
  }
}
