// An heir's side of a reshape. See donor.ts for the messages.
import { messageOf } from '../../system/errors.ts';
import { pause } from '../../system/pause.ts';
import type { Change } from '../events/effects.ts';
import { shiftDeadline } from '../functions/deadlines.ts';
import type { RecordHead } from '../log/record.ts';
import type { TaskContext } from '../task-context.ts';
import type { Channel } from '../transport/channel.ts';
import type { MessageOf } from '../transport/messages.ts';
import type { Outbox } from '../transport/outbox.ts';

const RETRY_MS = 200;

export interface HeirEvents {
  /** It has a first copy of its state. It counts as prepared once this resolves. */
  onCopied: () => Promise<void>;
  /** It has all of its state, and may start work. */
  onInherited: () => void;
  /** A stream that was held may send. */
  onUnheld: () => void;
}

interface Donor {
  id: string;
  channel: Channel;
  greeting: MessageOf<'donor'>;
}

/** Takes a subtask's state from its donors, and then holds each of its streams until they have emptied theirs. */
export class Heir {
  readonly donors: readonly string[];
  /** It has each donor's state as of a moment ago, so a switch would be short. */
  isPrepared = false;
  readonly #context: Pick<TaskContext, 'pod' | 'log' | 'store'>;
  readonly #outbox: Outbox;
  readonly #events: HeirEvents;
  readonly #stop = new AbortController();
  /** Each with the name of the pod that it leads to. */
  readonly #channels = new Map<Channel, string>();
  /** By donor. One that has not told yet may have events on any stream. */
  readonly #unsent = new Map<string, readonly string[]>();
  #isReshapeOver = false;

  constructor(
    context: Pick<TaskContext, 'pod' | 'log' | 'store'>,
    outbox: Outbox,
    donors: readonly string[],
    events: HeirEvents,
  ) {
    this.donors = donors;
    this.#context = context;
    this.#outbox = outbox;
    this.#events = events;
    void this.#keepTrying();
  }

  holds(specStream: string): boolean {
    return this.#awaited.some((donor) => this.#unsent.get(donor)?.includes(specStream) ?? true);
  }

  /**
   * Notes that its donors have left the routes, and returns whether it still waits for any. The controller may end a
   * reshape before a donor whose receiver is stuck has flushed.
   */
  outlastsReshape(): boolean {
    this.#isReshapeOver = true;
    return this.#awaited.length > 0;
  }

  /** Hangs up on a donor's pod that has been given up for lost. It may never learn that it is to retire. */
  reroute(): void {
    const { directory } = this.#context.pod;
    for (const [channel, pod] of this.#channels) if (!directory.find(pod)) channel.close('its pod has left the routes');
  }

  /** It writes nothing more to the log. */
  stop(): void {
    this.#stop.abort();
    this.#hangUp();
  }

  /** The donors that may have events to send. After the reshape, only those that have said so and still have a pod. */
  get #awaited(): string[] {
    const { directory } = this.#context.pod;
    return this.donors.filter((donor) => {
      const unsent = this.#unsent.get(donor);
      if (this.#isReshapeOver && (!unsent || directory.podsOf(donor).length === 0)) return false;
      return unsent?.length !== 0;
    });
  }

  async #keepTrying(): Promise<void> {
    const { signal } = this.#stop;
    do {
      try {
        await this.#attempt();
        return;
      } catch (error) {
        if (!signal.aborted) this.#context.pod.meter.warn('cannot inherit yet', { reason: messageOf(error) });
      } finally {
        this.#hangUp();
      }
      this.isPrepared = false;
    } while (await pause(RETRY_MS, signal));
  }

  async #attempt(): Promise<void> {
    const { log, store, pod } = this.#context;
    const needsState = store.ownership !== 'Inherited';
    const donors = await Promise.all(this.#awaited.map((id) => this.#connect(id, needsState)));
    if (needsState) {
      const { end } = log.committed.span(store.deadLetterStream);
      this.#write({ clears: true, spans: [[store.deadLetterStream, end, end]] });
      let copied = 0;
      const onCopied = async (): Promise<void> => {
        if (++copied < donors.length) return;
        await this.#events.onCopied();
        this.isPrepared = donors.every(({ channel }) => channel.isOpen);
      };
      const discarded = await Promise.all(donors.map((donor) => this.#receiveState(donor, onCopied)));
      this.#write({ ownership: 'Inherited' });
      for (const count of discarded) pod.meter.lose({ unit: 'keys', cause: 'stateVersion', count });
      pod.logger.info('inherited', { from: this.donors, keys: store.state.size });
      this.#events.onInherited();
    }
    await Promise.all(donors.map((donor) => this.#followUnsent(donor)));
  }

  /** Only the donor's active pod answers. */
  async #connect(id: string, needsState: boolean): Promise<Donor> {
    const { config, directory, dial } = this.#context.pod;
    const routingKey = directory.operator(config.instance)?.routingKey;
    const ask = async (pod: string, address: string): Promise<Donor> => {
      const channel = dial(address);
      this.#channels.set(channel, pod);
      channel.send({ type: 'inherit', donor: id, heir: config.instance, routingKey, needsState });
      return { id, channel, greeting: await channel.expect('donor') };
    };
    const answers = directory.podsOf(id).flatMap(({ name, address }) => (address ? [ask(name, address)] : []));
    return Promise.any(answers).catch(() => Promise.reject(new Error(`no pod of ${id} answers`)));
  }

  /** Returns how many keys it has left behind, for being of an earlier `stateVersion`. */
  async #receiveState({ id, channel, greeting }: Donor, onCopied: () => Promise<void>): Promise<number> {
    const { log, store } = this.#context;
    if (greeting.stateVersion > store.stateVersion) throw new Error(`${id} has a later stateVersion than this pod`);
    const discarded = new Set<string>();
    // One shift for all, so that timers keep their order.
    const shiftMs = log.clockOffsetMs - greeting.clockOffsetMs - channel.peerOffsetMs;
    const rebase = (change: Change): Change => shiftDeadline(change, shiftMs);
    if (greeting.outage) {
      this.#stop.signal.throwIfAborted();
      log.time.inherit(greeting.outage, shiftMs);
      log.saveProgress();
    }
    for (;;) {
      const [message, bytes] = await channel.next();
      if (!channel.isOpen) throw new Error(`the connection to ${id} has closed`);
      if (message.type === 'released') return discarded.size;
      if (message.type === 'copied') await onCopied();
      else if (message.type === 'letters') {
        const letters = { stream: store.deadLetterStream, count: message.count, bytes };
        this.#outbox.append({ timeMs: log.nowMs() }, [letters]);
      } else if (message.type !== 'state') throw new Error(`${message.type} was not expected from ${id}`);
      else if (greeting.stateVersion === store.stateVersion)
        this.#write({ changes: message.changes.map(rebase), backdatedMs: message.predatesOutage ? 0 : undefined });
      else for (const [key, value] of message.changes) discarded[value === null ? 'delete' : 'add'](key);
    }
  }

  async #followUnsent({ id, channel }: Donor): Promise<void> {
    while (this.#unsent.get(id)?.length !== 0) {
      this.#unsent.set(id, (await channel.expect('unsent')).edges);
      this.#stop.signal.throwIfAborted();
      this.#events.onUnheld();
    }
  }

  #write(head: Omit<RecordHead, 'timeMs'>): void {
    const { log, store } = this.#context;
    this.#stop.signal.throwIfAborted();
    log.append({ timeMs: log.nowMs(), task: store.tag, ...head });
  }

  #hangUp(): void {
    for (const channel of this.#channels.keys()) channel.close();
    this.#channels.clear();
  }
}
