// Empties part of a graph by pausing its senders in waves, from upstream down.
import type { PhysicalGraph, Route } from './compile.ts';

export interface Drain {
  /** The instances to pause now. */
  readonly paused: ReadonlySet<string>;
  /** The routes that are not yet empty for good, in the order of the spec. With none, the drain is over. */
  readonly pending: readonly Route[];
}

/**
 * One step of draining the inputs of `instances`. `isEmpty` says that a route's sender has confirmed its pause, with
 * nothing left in that spool. A sender is paused only once its own inputs are drained, so its confirmation comes after
 * theirs, and reports taken at different times still add up to a consistent cut.
 */
export function drainStep(
  { routes }: PhysicalGraph,
  instances: ReadonlySet<string>,
  isEmpty: (route: Route) => boolean,
): Drain {
  const inputs = routes.filter(({ to, isCarried }) => isCarried && instances.has(to.instance));
  const paused = new Set<string>();
  let pending = inputs;
  for (let size = -1; size < paused.size;) {
    size = paused.size;
    const fed = new Set(pending.map(({ to }) => to.instance));
    for (const { from } of inputs) if (!fed.has(from.instance)) paused.add(from.instance);
    pending = pending.filter((route) => !paused.has(route.from.instance) || !isEmpty(route));
  }
  return { paused, pending };
}
