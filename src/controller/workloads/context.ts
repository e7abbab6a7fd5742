import type { PodFacts } from '../agents/pod-facts.ts';
import type { PodObject } from '../cluster/objects.ts';
import type { ClusterView } from '../cluster/view.ts';
import type { Rates } from './rates/rates.ts';
import type { WorkloadRegistry } from './registry.ts';

/** The part of the leader's `World` that this folder uses. `observe` imports this folder, and never the reverse. */
export interface WorkloadContext {
  readonly view: ClusterView;
  readonly workloads: WorkloadRegistry;
  readonly rates: Rates;
  factsOf(pod: PodObject, nowSeconds: number): PodFacts;
}
