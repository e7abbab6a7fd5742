import { codedBodyOf } from '../api/function-bodies.ts';
import type { PodRoute } from '../protocol/routes.ts';
import { ActiveTask } from './active-task.ts';
import { DiskMonitor } from './disk-monitor.ts';
import { Durability } from './durability.ts';
import type { Log } from './log/log.ts';
import { type Member, storeOf } from './member.ts';
import type { Pod } from './pod.ts';
import type { FencingToken } from './transport/fencing.ts';
import { type Link, LocalLink } from './transport/link.ts';
import type { MessageOf } from './transport/messages.ts';
import type { SpareChannels } from './transport/spares.ts';

const TICK_MS = 1000;

/** An active pod's subtasks, at work on its one log. They start and stop together. */
export class TaskGroup {
  readonly tasks: readonly ActiveTask[];
  readonly #log: Log;
  readonly #disk: DiskMonitor;
  readonly #timer = setInterval(() => this.#tick(), TICK_MS);

  constructor(host: Pod, members: readonly Member[], log: Log, fencingToken: FencingToken, spares: SpareChannels) {
    this.#log = log;
    this.#disk = new DiskMonitor(host, log);
    log.time.onStep = (step) => host.logger.info("the node's clock has been set", { ...step });
    if (host.config.fused) log.begin();
    for (const { pod } of members) beginState(pod, log);
    log.syncs.onSync = (seconds) => this.#onSync(seconds);
    const durability = new Durability(host.directory, log);
    const shared = {
      log,
      durability,
      disk: this.#disk,
      fencingToken,
      connectLocally: () => this.#connectLocally(),
      connect: (address: string) => spares.dial(address),
    };
    this.tasks = members.map((member) => new ActiveTask(member, shared));
    this.reroute();
  }

  /** It has left the app's routes, and has passed on all that it will ever get. */
  get isDrained(): boolean {
    return this.tasks.every(({ isDrained }) => isDrained);
  }

  /** All that it has emitted is acknowledged. */
  get isFlushed(): boolean {
    return this.tasks.every(({ isFlushed }) => isFlushed);
  }

  find(subtask: string): ActiveTask | undefined {
    return this.tasks.find(({ pod }) => pod.config.instance === subtask);
  }

  /** A stream for a subtask that is not here is refused by the first. */
  admit(link: Link, open: MessageOf<'open'>): void {
    (this.find(open.to) ?? this.tasks[0])?.inbox.admit(link, open);
  }

  announce(successor: PodRoute): void {
    for (const { inbox } of this.tasks) inbox.announce(successor);
  }

  reroute(): void {
    this.#disk.check();
    for (const task of this.tasks) task.reroute();
  }

  /** Takes no more events, commits those in hand, and syncs them so that they can be acknowledged. */
  async finish(): Promise<void> {
    await Promise.all(this.tasks.map((task) => task.finish()));
    await this.#log.syncs.flush();
  }

  close(): void {
    clearInterval(this.#timer);
    this.#log.syncs.onSync = () => undefined;
    for (const task of this.tasks) task.close();
    this.#log.saveProgress();
  }

  #connectLocally(): Link {
    const link = new LocalLink();
    link.peer.listen((message) => {
      if (message.type === 'open') this.admit(link.peer, message);
    });
    return link;
  }

  #onSync(seconds: number): void {
    for (const task of this.tasks) task.onSync(seconds);
    if (this.#log.isDiskLow) void this.#log.reclaim();
  }

  #tick(): void {
    this.#disk.check();
    this.#log.saveProgress();
    for (const task of this.tasks) task.tick();
    void this.#log.reclaim();
  }
}

/** Makes the log ready for a subtask's records, and counts the state that a new `stateVersion` discards. */
function beginState(pod: Pod, log: Log): void {
  const { config, meter } = pod;
  const store = storeOf(pod, log);
  const keys = store.state.size;
  const stateVersion = config.salvages === undefined ? (codedBodyOf(config)?.body.stateVersion ?? 0) : undefined;
  if (store.tag === undefined) log.begin(stateVersion);
  else if (stateVersion !== store.stateVersion)
    log.append({ timeMs: log.nowMs(), task: store.tag, clears: true, stateVersion });
  meter.lose({ unit: 'keys', cause: 'stateVersion', count: keys - store.state.size });
}
