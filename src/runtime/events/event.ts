import type { Payload } from './payload.ts';

export const DEFAULT_EVENT_TYPE = 'dev.headwater.event';
export const ERROR_EVENT_TYPE = 'dev.headwater.error';

/** Ranks are whole numbers below this. */
export const RANKS = 1000;

/** CloudEvent attributes that the runtime only passes on, such as `datacontenttype` and extensions. */
export type Attributes = Record<string, string | number | boolean>;

export interface CloudEvent {
  id: string;
  source: string;
  type: string;
  subject: string | undefined;
  time: string;
  attributes: Attributes | undefined;
  payload: Payload;
}

/** An event from outside, or from a body. The runtime fills in what it leaves out. */
export type Draft = Partial<CloudEvent> & { payload: Payload };

export interface StreamEvent extends CloudEvent {
  /** When its source took it in, on the clock of the operator that holds it now. */
  bornMs: number;
  /** Given at the source and inherited. An operator at throughput t sheds the ranks from t × RANKS up. */
  rank: number;
}

export function isAttributes(value: unknown): value is Attributes {
  if (typeof value !== 'object' || value === null) return false;
  return Object.values(value).every((each) => ['string', 'number', 'boolean'].includes(typeof each));
}

/**
 * An operator's `index`th output for an input, which gives it what the draft leaves out. Its id depends on nothing
 * else, so an input that is processed twice gives the same ids twice, and a receiver can drop the repeats.
 */
export function outputOf(input: StreamEvent, instance: string, index: number, draft: Draft): StreamEvent {
  return {
    id: index === 0 ? `${input.id}/${instance}` : `${input.id}/${instance}.${index}`,
    source: draft.source ?? input.source,
    type: draft.type ?? input.type,
    subject: draft.subject ?? input.subject,
    time: draft.time ?? input.time,
    attributes: draft.attributes,
    payload: draft.payload,
    bornMs: input.bornMs,
    rank: input.rank,
  };
}

/** Makes ids for events that have no input to derive one from. */
export function idSequence(): () => string {
  const prefix = Buffer.from(crypto.getRandomValues(new Uint8Array(9))).toString('base64url');
  let count = 0;
  return () => `${prefix}-${count++}`;
}
