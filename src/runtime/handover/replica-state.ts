import { closeSync, existsSync, fsyncSync, openSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { readStored } from '../../protocol/stored.ts';
import type { Body } from '../bodies/body.ts';
import { ActiveTask } from '../active-task.ts';
import { Log } from '../log/log.ts';
import type { Pod } from '../pod.ts';
import type { Channel } from '../transport/channel.ts';
import type { MessageOf } from '../transport/messages.ts';
import { Role } from './role.ts';

const ROLE_VERSION = 1;
const StoredRole = z.object({ version: z.literal(ROLE_VERSION), role: Role });

/** What a pod holds: its role and its log, on disk, and while it is at work, its active task. */
export class ReplicaState {
  readonly #pod: Pod;
  readonly #body: Body;
  readonly #directory: string;
  /** Streams that wait for this pod to start work. */
  readonly #callers = new Map<Channel, MessageOf<'open'>>();
  #role: Role;
  #log: Log;
  #task: ActiveTask | undefined;

  constructor(pod: Pod, body: Body, directory: string, segmentBytes?: number) {
    this.#pod = pod;
    this.#body = body;
    this.#directory = directory;
    this.#role = readRole(join(directory, 'role.json'));
    this.#log = new Log(join(directory, 'log'), segmentBytes);
    const { damagedRecords } = this.#log;
    pod.meter.damagedRecords = damagedRecords;
    if (damagedRecords > 0) pod.meter.problem({ message: `skipped ${damagedRecords} damaged records of the log` });
  }

  get role(): Role {
    return this.#role;
  }

  get log(): Log {
    return this.#log;
  }

  get task(): ActiveTask | undefined {
    return this.#task;
  }

  /** Returns once the role would survive a power cut. */
  assume(role: Role): void {
    const file = join(this.#directory, 'role.json');
    writeFileSync(`${file}.new`, JSON.stringify({ version: ROLE_VERSION, role }), { flush: true });
    renameSync(`${file}.new`, file);
    const directory = openSync(this.#directory, 'r');
    fsyncSync(directory);
    closeSync(directory);
    this.#role = role;
  }

  /** Forgets whatever copy it has. */
  vacate(): void {
    if (this.#role.kind !== 'Empty') this.assume({ kind: 'Empty' });
    this.#log = this.#log.wipe();
  }

  /** Each start has an epoch of its own, so that nothing sent before a crash can be confused with what follows. */
  startWork(role: Extract<Role, { kind: 'Active' }>): void {
    const epoch = role.epoch + 1;
    this.assume({ ...role, epoch });
    this.#task = new ActiveTask(this.#pod, this.#body, this.#log, { line: role.line, epoch });
    for (const [channel, open] of this.#callers) if (channel.isOpen) this.#task.inbox.admit(channel, open);
    this.#callers.clear();
  }

  /** Afterwards the log holds everything, and nothing more is written to it. */
  async stopWork(): Promise<void> {
    await this.#task?.finish();
    this.#task?.close();
    this.#task = undefined;
  }

  admit(channel: Channel, open: MessageOf<'open'>): void {
    if (this.#task) {
      this.#task.inbox.admit(channel, open);
      return;
    }
    this.#callers.set(channel, open);
    void channel.closed.then(() => this.#callers.delete(channel));
  }
}

function readRole(file: string): Role {
  const role = existsSync(file) ? readStored(file, StoredRole)?.role : { kind: 'Empty' as const };
  if (!role) throw new Error(`${file} is damaged or not in format ${ROLE_VERSION}; delete the pod to start afresh`);
  return role;
}
