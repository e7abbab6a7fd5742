// What `step` would start from, were it called now. It is for the live view, and decides nothing.
import { estimate } from './estimate/estimate.ts';
import type { LoadVariation } from './estimate/hysteresis.ts';
import { tooSlowFor } from './estimate/qos-pressure.ts';
import { Snapshot } from './estimate/snapshot.ts';
import { backedOffNodes } from './migrate/backoff.ts';
import { whyHeld } from './migrate/holds.ts';
import type { Observation } from './observe/observation.ts';
import { observe } from './observe/observe.ts';
import type { PolicyState } from './state.ts';

/** What the policy takes into account when it judges a move of one operator. `--what-if` judges by the same. */
export interface MoveFactors {
  homeSite?: string;
  onlyNodes?: readonly string[];
  held?: string;
  keptOff: { nodes: string[]; why: string }[];
  isStranded: boolean;
  stateBytes: number;
  loadVariation?: LoadVariation;
}

export function inspect(
  state: PolicyState,
  observation: Observation,
  nowSeconds: number,
): { snapshot: Snapshot; factorsOf: (operator: string) => MoveFactors } {
  const observed = observe(state, observation, nowSeconds);
  const snapshot = new Snapshot(observed, estimate(state, observed));
  const [{ pins }, { progress }] = [observed, state];
  const present = snapshot.evaluate(pins);
  const factorsOf = (operator: string): MoveFactors => ({
    homeSite: snapshot.homes.get(operator)?.site,
    onlyNodes: snapshot.seen(operator).allowedNodes,
    held: pins.has(operator) ? whyHeld(snapshot, { pins, progress }, operator) : undefined,
    keptOff: [
      { nodes: [...backedOffNodes(snapshot, progress, operator)], why: 'a move there was lately taken back' },
      { nodes: tooSlowFor(snapshot, present, operator), why: 'its quality would have to be lowered there' },
    ].filter(({ nodes }) => nodes.length > 0),
    isStranded: snapshot.isStranded(operator, pins),
    stateBytes: snapshot.stateBytesOf(operator),
    loadVariation: snapshot.loadVariations.get(operator),
  });
  return { snapshot, factorsOf };
}
