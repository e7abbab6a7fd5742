import { join } from 'node:path';
import { Log } from '../log/log.ts';
import { type Member, storeOf } from '../member.ts';
import type { Pod } from '../pod.ts';
import { TaskGroup } from '../task-group.ts';
import type { Channel } from '../transport/channel.ts';
import type { MessageOf } from '../transport/messages.ts';
import { SpareChannels } from '../transport/spares.ts';
import { readRole, UNREADABLE_ROLE, writeRole } from './role-file.ts';
import type { Role } from './role.ts';

/** What a pod holds: its role and its log, on disk, and while it is at work, its tasks. */
export class ReplicaState {
  readonly spares: SpareChannels;
  readonly #pod: Pod;
  readonly #members: readonly Member[];
  readonly #segmentBytes: number | undefined;
  /** Streams that wait for this pod to start work. */
  readonly #callers = new Map<Channel, MessageOf<'open'>>();
  #directory: string;
  #role: Role;
  #log: Log;
  #group: TaskGroup | undefined;

  constructor(pod: Pod, members: readonly Member[], directory: string, segmentBytes?: number) {
    this.spares = new SpareChannels(pod);
    this.#pod = pod;
    this.#members = members;
    this.#directory = directory;
    this.#segmentBytes = segmentBytes;
    [this.#role, this.#log] = this.#recover();
  }

  get role(): Role {
    return this.#role;
  }

  get log(): Log {
    return this.#log;
  }

  get group(): TaskGroup | undefined {
    return this.#group;
  }

  /** Returns once the role would survive a power cut. */
  assume(role: Role): void {
    writeRole(this.#directory, this.#pod.directory.podName, role);
    this.#role = role;
  }

  /** Goes on with the role and the log in another folder. The pod must not be at work. */
  moveTo(directory: string): void {
    this.#log.close();
    this.#directory = directory;
    [this.#role, this.#log] = this.#recover();
  }

  /** Forgets whatever copy it has. */
  vacate(): void {
    if (this.#role.kind !== 'Empty') this.assume({ kind: 'Empty' });
    this.#log = this.#log.wipe();
  }

  /** Gives the bodies the state that has been copied so far, while the predecessor is still at work. */
  async warm(): Promise<void> {
    for (const { pod, body } of this.#members) if ('open' in body) await body.warm?.(storeOf(pod, this.#log));
  }

  /** Each start has an epoch of its own, so that nothing sent before a crash can be confused with what follows. */
  startWork(role: Extract<Role, { kind: 'Active' }>): void {
    const epoch = role.epoch + 1;
    this.assume({ ...role, epoch });
    this.#group = new TaskGroup(this.#pod, this.#members, this.#log, { line: role.line, epoch }, this.spares);
    for (const [channel, open] of this.#callers) if (channel.isOpen) this.#group.admit(channel, open);
    this.#callers.clear();
  }

  /** Afterwards the log holds everything, and nothing more is written to it. */
  async stopWork(): Promise<void> {
    await this.#group?.finish();
    this.#group?.close();
    this.#group = undefined;
  }

  /** Stops work for good. Afterwards the log is on the disk, as far as that has room. */
  async close(): Promise<void> {
    await this.stopWork();
    await this.#log.syncs.flush();
  }

  admit(channel: Channel, open: MessageOf<'open'>): void {
    if (this.#group) {
      this.#group.admit(channel, open);
      return;
    }
    this.#callers.set(channel, open);
    void channel.closed.then(() => this.#callers.delete(channel));
  }

  #recover(): [Role, Log] {
    const { directory, meter } = this.#pod;
    const role = readRole(this.#directory, directory.podName);
    if (!role) {
      throw new Error(
        `${this.#directory}/role.json ${UNREADABLE_ROLE}; delete the pod, and its claim if it has one, to start afresh`,
      );
    }
    const log = new Log(join(this.#directory, 'log'), this.#segmentBytes);
    // With no role, the log is at most a copy that was broken off.
    if (role.kind !== 'Empty') meter.recordDamage(log.damage);
    return [role, log];
  }
}
