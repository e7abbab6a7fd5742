// What one operator's pod says to another. Each message is the head of a frame.
import * as z from 'zod';
import { Carries } from '../../api/streams.ts';
import { PodRoute } from '../../protocol/routes.ts';
import { ReplicaStatus } from '../handover/role.ts';
import { Outage } from '../log/operator-clock.ts';
import { Changes, Position } from '../log/record.ts';

export const WIRE_VERSION = 1;

const Count = z.number().min(0);

export const Message = z.discriminatedUnion('type', [
  // Both ends open with `hello`, answer it with `proof` that they hold the app's key, and then keep in touch.
  z.object({ type: z.literal('hello'), version: z.int(), nonce: z.string(), sentMs: z.number() }),
  z.object({ type: z.literal('proof'), signature: z.string(), echoMs: z.number(), sentMs: z.number() }),
  z.object({ type: z.literal('ping'), sentMs: z.number() }),
  z.object({ type: z.literal('pong'), echoMs: z.number(), sentMs: z.number() }),

  // A stream. Only the receiver's active pod answers `open`, so a sender may wait on all of its pods.
  z.object({
    type: z.literal('open'),
    pod: PodRoute,
    from: z.string(),
    /** The sender's name for users, for a receiver whose routes do not have it. */
    operator: z.string().optional(),
    /** From a salvage pod: the instance that emitted these events. */
    salvages: z.string().optional(),
    to: z.string(),
    carries: Carries,
    line: z.string(),
    epoch: Count,
  }),
  z.object({ type: z.literal('accept'), epoch: Count, position: Position.optional() }),
  z.object({ type: z.literal('batch'), epoch: Count, seq: Count, count: Count, emittedMs: z.number() }),
  z.object({ type: z.literal('ack'), position: Position }),
  /** The sender's pod has been given up for lost. Back from a partition, it may hear this before its routes say so. */
  z.object({ type: z.literal('dismiss') }),
  /** The stream has been removed, and everything on it has been acknowledged. */
  z.object({ type: z.literal('end') }),
  /** The receiver has retired in a reshape, having come so far. The rest is for the subtasks that take its place. */
  z.object({ type: z.literal('moved'), position: Position.optional() }),
  /** This pod is about to take over from the receiver, and the sender's routes may not list it yet. */
  z.object({ type: z.literal('successor'), pod: PodRoute }),

  // Between the pods of one instance.
  z.object({ type: z.literal('ask'), pod: PodRoute }),
  z.object({ type: z.literal('standing'), standing: ReplicaStatus }),
  z.object({ type: z.literal('take'), pod: PodRoute, logVersion: z.int() }),
  z.object({ type: z.literal('begin') }),
  z.object({ type: z.literal('records'), segment: z.int().min(0) }),
  z.object({ type: z.literal('sync') }),
  z.object({ type: z.literal('synced') }),
  z.object({ type: z.literal('seal'), line: z.string(), epoch: Count, clockOffsetMs: z.number() }),
  z.object({ type: z.literal('prepared') }),
  z.object({ type: z.literal('commit') }),
  z.object({ type: z.literal('committed') }),

  // From an heir to its donor, and back: see reshape/donor.ts.
  z.object({
    type: z.literal('inherit'),
    donor: z.string(),
    heir: z.string(),
    routingKey: z.string().optional(),
    needsState: z.boolean(),
  }),
  z.object({ type: z.literal('donor'), stateVersion: Count, clockOffsetMs: z.number(), outage: Outage.optional() }),
  z.object({ type: z.literal('state'), changes: Changes, predatesOutage: z.boolean().optional() }),
  z.object({ type: z.literal('copied') }),
  z.object({ type: z.literal('letters'), count: Count }),
  z.object({ type: z.literal('released') }),
  z.object({ type: z.literal('unsent'), edges: z.array(z.string()) }),

  // Between a user's command and a pod. Its `DebugMessage` is parsed by code that is loaded on demand.
  z.object({ type: z.literal('debug'), message: z.unknown(), subtask: z.string().optional() }),
]);
export type Message = z.infer<typeof Message>;
export type MessageOf<Type extends Message['type']> = Extract<Message, { type: Type }>;

export function isMessage<Type extends Message['type']>(message: Message, type: Type): message is MessageOf<Type> {
  return message.type === type;
}
