import type { Phase } from '../protocol/operator.ts';
import type { PodRoute } from '../protocol/routes.ts';
import { messageOf } from '../system/errors.ts';
import { pause } from '../system/pause.ts';
import type { ActiveTask } from './active-task.ts';
import { Adopter } from './claim/adopter.ts';
import { type Folder, isCommitted, unclaimedFolder } from './claim/adoption.ts';
import type { Claim } from './claim/claim.ts';
import { monotonicMs } from './clock.ts';
import { decide, epochOf, keepsState, type Role, type ReplicaStatus } from './handover/role.ts';
import { ReplicaState } from './handover/replica-state.ts';
import { pollSiblings, viewOf } from './handover/siblings.ts';
import { countSuperseded } from './handover/superseded.ts';
import { give, take } from './handover/transfer.ts';
import type { Lifecycle } from './lifecycle.ts';
import { LOG_VERSION } from './log/segment.ts';
import { areReady, type Member } from './member.ts';
import type { Pod } from './pod.ts';
import type { Channel } from './transport/channel.ts';
import type { MessageOf } from './transport/messages.ts';

const STANDBY_STEP_MS = 250;
const STEP_MS = 1000;
const MAX_RETAKE_WAIT_MS = 15_000;

/** A sibling that is told that this pod's body is not ready may act on that until its own poll has timed out. */
const YIELD_MS = 10_000;

/**
 * Where a forwarded port's connections come from. A command needs both this and the app's key: the app's other pods have the
 * key, and a user's container shares the loopback.
 */
const LOOPBACK = new Set(['127.0.0.1', '::1', '::ffff:127.0.0.1']);

/** One pod of an operator, or of several that are fused, from its start to its exit. Every change of role is made by the one loop in `run`. */
export class Operator implements Lifecycle {
  readonly replica: ReplicaState;
  readonly #pod: Pod;
  readonly #members: readonly Member[];
  /** Absent in an `emptyDir`. */
  readonly #adopter: Adopter | undefined;
  /** By the sibling that was told that the body is not ready. */
  readonly #yieldsUntilMs = new Map<string, number>();
  #activeName = '';
  #signalled = false;
  #rest = new AbortController();
  #giving: { channel: Channel; successor: PodRoute } | undefined;
  #taking: Channel | undefined;
  #failedTakes = 0;
  #retakeAtMs = 0;
  #superseded = false;
  /** At the last poll, no pod of the instance held anything. */
  #isInstanceEmpty = false;

  /** `volume` is an `emptyDir`'s path, or a claim. */
  constructor(pod: Pod, members: readonly Member[], volume: string | Claim, segmentBytes?: number) {
    this.#pod = pod;
    this.#members = members;
    this.replica = new ReplicaState(pod, members, typeof volume === 'string' ? volume : volume.path, segmentBytes);
    this.#adopter = typeof volume === 'string' ? undefined : new Adopter(pod, volume, this.replica);
    pod.directory.onChange = () => this.#wake();
    for (const { body } of members) void body.prepare?.().then(() => this.#wake());
  }

  get phase(): Phase {
    const { config, directory } = this.#pod;
    const { role, group } = this.replica;
    if (role.kind === 'Retired' || (role.kind === 'Active' && !directory.self)) return 'Retired';
    if (role.kind === 'Active') return group?.isDrained ? 'Drained' : 'Active';
    return this.#isInstanceEmpty && directory.self && directory.hosted(config.instance).length === 0
      ? 'Drained'
      : 'Starting';
  }

  get isBodyReady(): boolean {
    return areReady(this.#members);
  }

  get isReady(): boolean {
    return this.replica.role.kind === 'Active' && this.#pod.directory.self !== undefined && this.isBodyReady;
  }

  /** Of the sibling that was last seen active, while it is listed. */
  get activeAddress(): string | undefined {
    return this.#pod.directory.find(this.#activeName)?.address;
  }

  async run(): Promise<void> {
    while (!this.#mayExit()) {
      this.#rest = new AbortController();
      const { signal } = this.#rest;
      await this.#step();
      const restMs = this.phase === 'Starting' || this.#signalled ? STANDBY_STEP_MS : STEP_MS;
      if (!this.#mayExit()) await pause(restMs, signal);
    }
    await this.replica.close();
    this.#adopter?.leave();
  }

  terminate(): void {
    this.#signalled = true;
    if (this.replica.role.kind !== 'Prepared') this.#taking?.close('this pod is terminating');
    this.#wake();
  }

  #wake(): void {
    const { directory } = this.#pod;
    if (this.#giving && !(directory.self && directory.find(this.#giving.successor.name))) {
      this.#giving.channel.close('a pod has left the routes');
    }
    this.replica.group?.reroute();
    this.#rest.abort();
  }

  async accept(channel: Channel, peerAddress = ''): Promise<void> {
    const message = (await channel.next().catch(() => undefined))?.[0];
    if (message?.type === 'open') this.replica.admit(channel, message);
    else if (message?.type === 'ask') await this.#answer(channel, message.pod);
    else if (message?.type === 'take') this.#consider(channel, message);
    else if (message?.type === 'inherit') await this.#serveHeir(channel, message);
    else if (message?.type === 'debug' && LOOPBACK.has(peerAddress))
      await (await import('./debug/serve.ts')).serveCommand(channel, this.#taskFor(message.subtask));
    else channel.close();
  }

  #taskFor(subtask = this.#pod.config.instance): ActiveTask | undefined {
    return this.replica.group?.find(subtask);
  }

  async #serveHeir(channel: Channel, request: MessageOf<'inherit'>): Promise<void> {
    const task = this.#taskFor(request.donor);
    try {
      if (task) await (await import('./reshape/donor.ts')).serveHeir(task, channel, request);
    } catch (error) {
      this.#pod.logger.info('an heir has yet to get its state', { heir: request.heir, reason: messageOf(error) });
    }
    channel.close();
  }

  /** A terminating pod stays while it holds something that another pod needs, unless a claim keeps that for later. */
  #mayExit(): boolean {
    const { directory } = this.#pod;
    const { role } = this.replica;
    if (!this.#signalled) return false;
    if (role.kind === 'Empty' || !directory.find(directory.podName)) return true;
    if (this.#adopter && directory.routes?.suspended) return true;
    return role.kind === 'Retired' ? role.confirmed : this.phase === 'Drained';
  }

  async #step(): Promise<void> {
    const { role, group } = this.replica;
    if (!this.#pod.directory.self || this.#superseded) return this.#standDown();
    if (role.kind !== 'Active') return this.#standBy();
    if (this.#giving) return this.#give(this.#giving.channel, this.#giving.successor);
    if (!group && this.isBodyReady) this.replica.startWork(role);
    void pollSiblings(this.#pod).then((siblings) => {
      const isLater = (sibling?: ReplicaStatus): boolean =>
        sibling?.role.kind === 'Active' && epochOf(sibling) > epochOf(this.replica);
      if (this.replica.role.kind === 'Active' && siblings.some(isLater)) this.#superseded = true;
    });
    this.#adopter?.prune(await this.#adopter.scan(), []);
  }

  async #standDown(): Promise<void> {
    if (this.replica.group) this.#pod.logger.warn('stopping work: this pod has been given up for lost, or replaced');
    await this.replica.stopWork();
    if (this.#superseded && this.replica.role.kind === 'Active') {
      countSuperseded(this.replica.log, this.#pod.meter);
      this.replica.vacate();
    }
    this.#superseded = false;
  }

  async #give(channel: Channel, successor: PodRoute): Promise<void> {
    const { logger } = this.#pod;
    logger.info('handing over', { to: successor.name });
    try {
      await give(this.replica, channel, successor);
      this.#activeName = successor.name;
      logger.info('handed over', { to: successor.name });
    } catch (error) {
      logger.warn('the hand-over broke off', {
        to: successor.name,
        role: this.replica.role.kind,
        reason: messageOf(error),
      });
    }
    channel.close();
    this.#giving = undefined;
    this.#rest.abort();
  }

  /** The step of a pod that is not active. */
  async #standBy(): Promise<void> {
    const { config, directory, meter } = this.#pod;
    const view = viewOf(this.#pod).join();
    const hasYielded = this.#yields();
    const found = (await this.#adopter?.scan()) ?? [];
    const siblings = await pollSiblings(this.#pod);
    const pod = directory.self;
    if (!pod || viewOf(this.#pod).join() !== view) return;

    const answered = siblings.filter((sibling) => sibling !== undefined);
    const folders = this.#adopter?.prune(found, answered) ?? [];
    const self = this.#status(pod, folders);
    const { role } = self;
    this.#isInstanceEmpty = [self, ...siblings].every((each) => each?.role.kind === 'Empty' && !each.taking);
    if (this.#adopter?.adoptIfDue(folders, self, answered)) {
      this.#rest.abort();
      return;
    }
    if (role.kind === 'Prepared' && isCommitted(folders, self)) {
      this.#activate({ kind: 'Active', line: role.line, epoch: role.epoch, origin: 'HandOver' });
      return;
    }

    const [route] = directory.hosted(config.instance);
    const decision = decide(self, siblings, route?.claims);
    if (decision.action === 'Follow') return this.#follow(pod, decision.active, decision.take);
    if (decision.action === 'Wait') {
      if (decision.forClaims)
        meter.warn('waiting for a pod on each claim that may hold the log', { claims: decision.forClaims });
    } else if (role.kind !== 'Empty' || (route && !hasYielded && !this.#yields())) this.#activate(decision.role);
  }

  #activate(role: Extract<Role, { kind: 'Active' }>): void {
    this.#pod.logger.info('becoming active', { origin: role.origin, was: this.replica.role.kind });
    if (this.replica.role.kind === 'Empty') this.replica.vacate();
    if (this.isBodyReady) this.replica.startWork(role);
    else this.replica.assume(role);
  }

  async #follow(self: PodRoute, active: PodRoute, shouldTake: boolean): Promise<void> {
    const { role } = this.replica;
    this.#activeName = active.name;
    if (role.kind === 'Prepared') this.replica.vacate();
    if (role.kind === 'Retired' && !role.confirmed) this.replica.assume({ ...role, confirmed: true });
    if (!shouldTake || active.address === undefined || monotonicMs() < this.#retakeAtMs) return;
    const channel = (this.#taking = this.#pod.dial(active.address));
    this.replica.spares.open();
    try {
      await take(this.replica, channel, self);
      this.#failedTakes = 0;
      this.#pod.logger.info('took over', { from: active.name });
    } catch (error) {
      channel.close();
      // Only an attempt that got as far as copying can have cost the active pod anything.
      const waitMs = this.replica.log.isBegun ? Math.min(STEP_MS * this.#failedTakes++, MAX_RETAKE_WAIT_MS) : 0;
      this.#retakeAtMs = monotonicMs() + waitMs;
      this.#pod.logger.info('could not take over yet', { from: active.name, reason: messageOf(error) });
    }
    this.replica.spares.close();
    this.#taking = undefined;
  }

  /** Whether a sibling may be starting afresh because this pod could not. */
  #yields(): boolean {
    const { directory } = this.#pod;
    return [...this.#yieldsUntilMs].some(([name, untilMs]) => directory.find(name) && monotonicMs() < untilMs);
  }

  async #answer(channel: Channel, asker: PodRoute): Promise<void> {
    const folders = this.#adopter ? await this.#adopter.scan() : [];
    const pod = this.#pod.directory.self;
    if (!pod) {
      channel.close();
      return;
    }
    // A successor that asks has given up on its attempt, and will act on the answer.
    if (this.#giving?.successor.name === asker.name) this.#giving.channel.close('the successor has started again');
    if (this.isBodyReady) this.#yieldsUntilMs.delete(asker.name);
    else this.#yieldsUntilMs.set(asker.name, monotonicMs() + YIELD_MS);
    channel.send({ type: 'standing', standing: this.#status(pod, folders) });
  }

  /** The successor must be in this pod's own routes: only then does its absence from them mean that it is gone. */
  #consider(channel: Channel, { pod, logVersion }: MessageOf<'take'>): void {
    const { config, directory, meter } = this.#pod;
    const successor = directory.find(pod.name);
    if (
      this.replica.role.kind !== 'Active' ||
      this.#giving ||
      !directory.self ||
      successor?.instance !== config.instance ||
      keepsState(this.#status(directory.self).pod, successor)
    ) {
      channel.close();
      return;
    }
    if (logVersion < LOG_VERSION) {
      meter.problem({ message: `${pod.name} cannot take over: it reads log format ${logVersion}, not ${LOG_VERSION}` });
      channel.close();
      return;
    }
    this.#giving = { channel, successor };
    this.#rest.abort();
  }

  #status(listed: PodRoute, folders: readonly Folder[] = []): ReplicaStatus {
    const terminating = listed.terminating || this.#signalled;
    const status = {
      pod: { ...listed, terminating },
      role: this.replica.role,
      willing: this.isBodyReady && !terminating,
      taking: this.#taking !== undefined,
      view: viewOf(this.#pod),
    };
    return unclaimedFolder(folders, status) ? { ...status, taking: true } : status;
  }
}
