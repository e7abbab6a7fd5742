import { hostOf } from '../../api/subtask.ts';
import type { PodRoute } from '../../protocol/routes.ts';
import { pause } from '../../system/pause.ts';
import type { Position } from '../log/record.ts';
import type { Pod } from '../pod.ts';
import type { StreamContext } from '../task-context.ts';
import type { Link } from './link.ts';
import type { Message, MessageOf } from './messages.ts';

const MIN_REDIAL_MS = 50;
const MAX_REDIAL_MS = 1000;

/** In place of an address, for a receiver in the same pod. */
const LOCAL = 'local';

export interface UplinkEvents {
  /** A pod has accepted the stream, and has processed it up to `position`. */
  onConnect(position: Position | undefined): void;
  onAck(position: Position): void;
  onDisconnect(reason: string): void;
  /** The receiver has retired, having processed it up to `position`. */
  onMoved(position: Position | undefined): void;
}

/**
 * Keeps a stream connected to the active pod of its receiver. It waits on every one of the receiver's pods,
 * so when one takes over from another, the connection is already there.
 */
export class Uplink {
  readonly #pod: Pod;
  readonly #connect: (address: string) => Link;
  readonly #open: Omit<MessageOf<'open'>, 'pod'>;
  readonly #events: UplinkEvents;
  /** By address. */
  readonly #dialers = new Map<string, AbortController>();
  #successor: PodRoute | undefined;
  #accepted: { channel: Link; epoch: number } | undefined;

  constructor(
    { pod, connect, connectLocally }: StreamContext,
    open: Omit<MessageOf<'open'>, 'pod'>,
    events: UplinkEvents,
  ) {
    this.#pod = pod;
    this.#connect = (address) => (address === LOCAL ? connectLocally() : connect(address));
    this.#open = open;
    this.#events = events;
  }

  get channel(): Link | undefined {
    return this.#accepted?.channel;
  }

  /** Dials the pods that the routes list now, and hangs up on the rest. */
  refresh(): void {
    const { config, directory } = this.#pod;
    const pods = directory.podsOf(this.#open.to);
    if (this.#successor && !directory.find(this.#successor.name) && !directory.isGone(this.#successor)) {
      pods.push(this.#successor);
    }
    const isLocal = hostOf(this.#open.to) === hostOf(config.instance);
    const addresses = new Set(isLocal ? [LOCAL] : pods.flatMap(({ address }) => address ?? []));
    for (const address of this.#dialers.keys()) if (!addresses.has(address)) this.#hangUp(address);
    for (const address of addresses) {
      if (this.#dialers.has(address)) continue;
      const dialer = new AbortController();
      this.#dialers.set(address, dialer);
      void this.#keepDialing(address, dialer.signal);
    }
  }

  close(): void {
    for (const address of this.#dialers.keys()) this.#hangUp(address);
    this.#disconnect('closed');
  }

  #hangUp(address: string): void {
    this.#dialers.get(address)?.abort();
    this.#dialers.delete(address);
  }

  async #keepDialing(address: string, signal: AbortSignal): Promise<void> {
    for (let waitMs = MIN_REDIAL_MS; !signal.aborted; waitMs = Math.min(2 * waitMs, MAX_REDIAL_MS)) {
      const channel = this.#connect(address);
      const hangUp = (): void => channel.close('its pod has left the routes');
      signal.addEventListener('abort', hangUp);
      const pod = this.#pod.directory.self;
      if (pod) channel.send({ ...this.#open, pod });
      else channel.close();
      channel.listen((message) => this.#onMessage(channel, message));
      const reason = await channel.closed;
      signal.removeEventListener('abort', hangUp);
      if (channel === this.channel) {
        this.#disconnect(reason);
        waitMs = MIN_REDIAL_MS;
      } else this.#pod.logger.debug('could not open a stream', { to: this.#open.to, address, reason });
      await pause(waitMs, signal);
    }
  }

  #onMessage(channel: Link, message: Message): void {
    if (message.type === 'accept') {
      if (this.#accepted && message.epoch < this.#accepted.epoch) {
        channel.close('its epoch is over');
        return;
      }
      this.#disconnect('another pod has taken over');
      this.#accepted = { channel, epoch: message.epoch };
      this.#events.onConnect(message.position);
    } else if (message.type === 'ack' && channel === this.channel) {
      this.#events.onAck(message.position);
    } else if (message.type === 'moved') {
      this.#events.onMoved(message.position);
    } else if (message.type === 'dismiss') {
      channel.close('this pod has been given up for lost');
      this.#pod.directory.dismiss();
    } else if (message.type === 'successor') {
      this.#successor = message.pod;
      this.refresh();
    }
  }

  #disconnect(reason: string): void {
    if (!this.#accepted) return;
    this.#accepted.channel.close(reason);
    this.#accepted = undefined;
    this.#events.onDisconnect(reason);
  }
}
