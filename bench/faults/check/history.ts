// What is seen from outside a pipeline in one round. Times are by `performance.now()`.
import * as z from 'zod';

/** What the client knows of the event whose number is its index. */
export interface Sent {
  sentMs: number;
  isAcknowledged: boolean;
}

/** One change of the counter's state. `token` is random, and `parent` is the token that the state held before. */
export const Step = z.object({ count: z.int(), token: z.string(), parent: z.string().optional() });
export type Step = z.infer<typeof Step>;

export const Output = z.looseObject({
  id: z.string(),
  /** Set by the source, each time that the event enters. */
  time: z.string(),
  data: z.looseObject({
    seq: z.int(),
    /** The functions that it went through. */
    path: z.array(z.string()).default([]),
    step: Step.optional(),
  }),
});
export type Output = z.infer<typeof Output>;

export interface Delivery {
  atMs: number;
  event: Output;
}

export interface History {
  sent: Sent[];
  /** In the order of arrival. The last with a `step` comes from the state that the counter ended with. */
  deliveries: Delivery[];
}
