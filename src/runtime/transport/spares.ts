// Connections that a successor opens to its receivers while it copies the log, so that their handshakes, which take
// several round trips, are no part of the hand-over's pause. They carry nothing until a stream takes one.
import { hostOf } from '../../api/subtask.ts';
import type { Directory } from '../directory.ts';
import type { Pod } from '../pod.ts';
import type { Channel } from './channel.ts';
import { planOutputs } from './outputs.ts';

/** An address for each connection that the host's streams will make. */
function receiverAddresses(directory: Directory, host: string): string[] {
  const { routes } = directory;
  if (!routes) return [];
  return directory
    .hosted(host)
    .flatMap(({ name }) => [...planOutputs(name, new Map(), routes, () => false).values()])
    .filter(({ route }) => hostOf(route.to) !== host)
    .flatMap(({ route }) => directory.podsOf(route.to).flatMap(({ address }) => address ?? []));
}

export class SpareChannels {
  readonly #pod: Pod;
  /** With the address of each. */
  readonly #spares = new Map<Channel, string>();

  constructor(pod: Pod) {
    this.#pod = pod;
  }

  open(): void {
    const { config, directory, dial } = this.#pod;
    for (const address of receiverAddresses(directory, config.instance)) this.#spares.set(dial(address), address);
  }

  /** A spare if there is one, and otherwise a new channel. */
  dial(address: string): Channel {
    const [spare] = [...this.#spares].find(([channel, to]) => to === address && channel.isOpen) ?? [];
    if (!spare) return this.#pod.dial(address);
    this.#spares.delete(spare);
    return spare;
  }

  /** Closes those that no stream has taken. */
  close(): void {
    for (const channel of this.#spares.keys()) channel.close();
    this.#spares.clear();
  }
}
