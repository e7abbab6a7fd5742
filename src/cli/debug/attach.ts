// Opens a conversation with the active pod of each of an operator's subtasks.
import type { Duplex } from 'node:stream';
import { connect as connectTls } from 'node:tls';
import { instanceOf, replicaOf } from '../../api/subtask.ts';
import type { DebugMessage, DebugMessageOf } from '../../protocol/debug.ts';
import { pskClientOptions, SCOPES } from '../../protocol/tls.ts';
import { Conversation } from '../../runtime/debug/conversation.ts';
import { Channel } from '../../runtime/transport/channel.ts';
import { messageOf } from '../../system/errors.ts';
import { pause } from '../../system/pause.ts';

const RETRY_MS = 500;
const CONNECT_MS = 15_000;

/** One of the operator's pods. */
export interface Endpoint {
  name: string;
  /** For a replica or a fused operator, its subtask there: see api/subtask.ts. */
  subtask?: string | undefined;
  /** Its own address, which both ends sign. */
  address: string;
  /** It is of a release without TLS, which has none of these commands either. */
  isPlain?: boolean;
  key(): Promise<string>;
  /** To its port for streams, on its loopback, and `secured` with the key. */
  connect(key: string): Promise<Duplex>;
}

export function secured(socket: Duplex, key: string, podAddress: string): Duplex {
  return connectTls({ socket, ...pskClientOptions(key, SCOPES.streams(podAddress)) });
}

export interface Target {
  endpoints(): Promise<Endpoint[]>;
  /** How long to wait for a pod to be active. */
  waitSeconds: number;
  /** Takes a remark that is no part of the result. */
  note(message: string): void;
}

/** A pod cannot serve at present. Another may, or this one later. */
export class Unavailable extends Error {}

class Reshaping extends Unavailable {}

class Outdated extends Error {}

/** The pod has stopped serving the request, by a move or a fault. */
export class Interrupted extends Error {}

/** The pod cannot meet the request. With `line`, the input is at fault; 0 is the whole of it. */
export class Refused extends Error {
  readonly line: number | undefined;

  constructor({ message, line }: DebugMessageOf<'refused'>) {
    super(message);
    this.line = line;
  }
}

export class Attachment {
  readonly pod: string;
  /** Empty for an operator that has one pod to itself. */
  readonly subtask: string;
  readonly facts: DebugMessageOf<'attached'>;
  readonly conversation: Conversation;

  constructor({ name, subtask = '' }: Endpoint, facts: DebugMessageOf<'attached'>, conversation: Conversation) {
    this.pod = name;
    this.subtask = subtask;
    this.facts = facts;
    this.conversation = conversation;
  }

  /** The next answer. Throws `Refused` or `Interrupted` in the place of those, and if the connection ends. */
  async next(): Promise<[DebugMessage, Buffer]> {
    const [message, body] = await this.conversation.next().catch((error: unknown) => {
      throw new Interrupted(`the connection to pod ${this.pod} ended (${messageOf(error)})`);
    });
    if (message.type === 'refused') throw new Refused(message);
    if (message.type === 'interrupted') throw new Interrupted(`pod ${this.pod} is handing over or stopping`);
    return [message, body];
  }

  /** Sends a request, passes on its other answers, and returns the count that it ends with. */
  async ask(request: DebugMessage, onMessage?: (message: DebugMessage) => void): Promise<number> {
    this.conversation.send(request);
    for (;;) {
      const [message] = await this.next();
      if (message.type === 'done') return message.count;
      onMessage?.(message);
    }
  }

  /** Sends a request, and gives the lines of its answer a part at a time, at the reader's pace. */
  async *lines(request: DebugMessage, onMessage?: (message: DebugMessage) => void): AsyncGenerator<string[]> {
    this.conversation.send(request);
    for (;;) {
      const [message, body] = await this.next();
      if (message.type === 'done') return;
      onMessage?.(message);
      if (message.type !== 'lines') continue;
      yield body.toString().split('\n').slice(0, -1);
      this.conversation.acknowledge(body);
    }
  }
}

/** One for each of an operator's replicas, in their order. */
export type Attachments = readonly [Attachment, ...Attachment[]];

/** A reshape could undo a change, so that waits for its end. A reading waits only while the keys are between pods. */
export type Intent = 'Read' | 'Change';

/** Runs `work` once every key of the operator has an active pod, and hangs up. */
export async function withActivePods<Result>(
  target: Target,
  intent: Intent,
  work: (attachments: Attachments) => Promise<Result>,
): Promise<Result> {
  let hasNoted = false;
  for (const deadlineMs = performance.now() + target.waitSeconds * 1e3; ; await pause(RETRY_MS)) {
    const hangUp = new AbortController();
    try {
      const attempts = (await target.endpoints()).map((endpoint) => attachTo(endpoint, intent, hangUp.signal));
      const whole = await firstWhole(attempts);
      if (whole) return await work(whole);
      const outcomes = await Promise.all(attempts.map((attempt) => attempt.catch((error: unknown) => error)));
      const failure = failureOf(outcomes, performance.now() >= deadlineMs);
      if (failure) throw failure;
      if (hasNoted || !outcomes.some((outcome) => outcome instanceof Reshaping)) continue;
      target.note('the operator is in a reshape; waiting for it');
      hasNoted = true;
    } finally {
      hangUp.abort();
    }
  }
}

/** The first set of pods to answer that are all the replicas of one shape. It does not wait for any others. */
function firstWhole(attempts: Promise<Attachment>[]): Promise<Attachments | undefined> {
  const byShape = new Map<string, Map<number, Attachment>>();
  const add = (attachment: Attachment): Attachments => {
    const { index, count } = replicaOf(attachment.subtask) ?? { index: 0, count: 1 };
    const shape = `${instanceOf(attachment.subtask)} ${count}`;
    const replicas = (byShape.get(shape) ?? new Map<number, Attachment>()).set(index, attachment);
    byShape.set(shape, replicas);
    const [first, ...others] = [...replicas].sort(([a], [b]) => a - b).map(([, replica]) => replica);
    if (!first || replicas.size < count) throw new Unavailable('some replicas have yet to answer');
    return [first, ...others];
  };
  return Promise.any(attempts.map((attempt) => attempt.then(add))).catch(() => undefined);
}

/** Undefined while there is hope. An outdated pod is waited for only beside one that may take over from it. */
function failureOf(outcomes: unknown[], isLate: boolean): Error | undefined {
  const attached = outcomes.filter((outcome) => outcome instanceof Attachment);
  const errors = outcomes.filter((outcome) => !(outcome instanceof Attachment));
  const fatal = errors.find((error) => !(error instanceof Unavailable || error instanceof Outdated));
  if (fatal instanceof Error) return fatal;
  const causes = errors.map(messageOf).join('; ');
  if (outcomes.length > 0 && outcomes.every((outcome) => outcome instanceof Outdated)) return new Error(causes);
  if (!isLate) return undefined;
  if (errors.some((error) => error instanceof Reshaping))
    return new Error('the operator is still in a reshape; see headwater explain, and try again or raise --wait');
  if (attached.length === 0) return new Error(`no pod of the operator is at work: ${causes || 'none is running'}`);
  const subtasks = attached
    .map(({ subtask }) => subtask)
    .sort()
    .join(', ');
  return new Error(`of the operator's replicas, only ${subtasks} can be reached: ${causes || 'no other is running'}`);
}

async function attachTo(endpoint: Endpoint, intent: Intent, hangUp: AbortSignal): Promise<Attachment> {
  const { name, address, isPlain } = endpoint;
  if (isPlain)
    throw new Outdated(`pod ${name} runs a release of Headwater from before this command; upgrade Headwater`);
  const channel = await open(endpoint, address, hangUp).catch((error: unknown) => {
    throw error instanceof Unavailable ? new Unavailable(`pod ${name}: ${error.message}`) : error;
  });
  const conversation = new Conversation(channel);
  conversation.attach(endpoint.subtask);
  const [answer] = await conversation.next().catch((error: unknown) => {
    throw new Unavailable(`pod ${name}: ${messageOf(error)}`);
  });
  const isReshaping = 'isReshaping' in answer && answer.isReshaping;
  if (isReshaping && (intent === 'Change' || answer.type === 'standby'))
    throw new Reshaping(`pod ${name}: it is in a reshape`);
  if (answer.type !== 'attached') throw new Unavailable(`pod ${name}: it is not active, or its code has not loaded`);
  return new Attachment(endpoint, answer, conversation);
}

async function open(endpoint: Endpoint, listenerAddress: string, hangUp: AbortSignal): Promise<Channel> {
  const key = await endpoint.key();
  const opening = endpoint.connect(key).then((socket) => {
    const channel = new Channel(socket, { key, side: 'dialer', listenerAddress });
    if (hangUp.aborted) channel.close();
    else hangUp.addEventListener('abort', () => channel.close());
    return channel;
  });
  const channel = await Promise.race([opening, pause(CONNECT_MS, hangUp)]);
  if (typeof channel === 'boolean') throw new Unavailable('its node does not answer');
  return channel;
}
