// Fencing: how a receiver tells the pod that acts for an operator from one that no longer does.

/**
 * The right to act for an instance. A `line` is a chain of hand-overs that began with a fresh start, and each start of
 * work in it has a higher `epoch` than the last.
 */
export interface FencingToken {
  line: string;
  epoch: number;
}

/**
 * Why a sender with this token is refused, if it is, given the latest that the receiver has seen. A new line starts from
 * the API server's clock, which may have been set back, so one with a lower epoch is let in if the routes vouch for it.
 */
export function whyFenced(
  token: FencingToken,
  known: FencingToken | undefined,
  isVouchedFor: boolean,
): string | undefined {
  if (!known || token.epoch > known.epoch) return undefined;
  if (token.line === known.line) return token.epoch === known.epoch ? undefined : 'its epoch is over';
  return isVouchedFor ? undefined : 'another line has taken its place';
}
