// Fencing: how a receiver tells the pod that acts for an operator from one that no longer does.

/**
 * The right to act for an instance. A `line` is a chain of hand-overs that began with a fresh start, and each start of
 * work in it has a higher `epoch` than the last.
 */
export interface FencingToken {
  line: string;
  epoch: number;
}
