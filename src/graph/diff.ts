// What an edit does to the physical graph.
import type { PhysicalGraph, TaskPod } from './compile.ts';

export interface GraphDiff {
  readonly added: readonly TaskPod[];
  readonly removed: readonly TaskPod[];
  /** The pods of both graphs. */
  readonly kept: readonly { before: TaskPod; after: TaskPod }[];
  /**
   * The instances whose inputs must be empty when the streams switch. An event that waited there would go on by the new
   * streams, and so skip an operator that both graphs lead it through, or pass one twice.
   */
  readonly reordered: ReadonlySet<string>;
}

export function diffGraphs(before: PhysicalGraph, after: PhysicalGraph): GraphDiff {
  const matchesIn = (graph: PhysicalGraph, { task }: TaskPod): TaskPod[] =>
    graph.pods.filter((pod) => pod.task.instance === task.instance);
  const missingFrom = (graph: PhysicalGraph, pod: TaskPod): boolean => matchesIn(graph, pod).length === 0;
  return {
    added: after.pods.filter((pod) => missingFrom(before, pod)),
    removed: before.pods.filter((pod) => missingFrom(after, pod)),
    kept: before.pods.flatMap((pod) => matchesIn(after, pod).map((match) => ({ before: pod, after: match }))),
    reordered: reorderedInstances(reachOf(before), reachOf(after)),
  };
}

/** For each instance, those that its routes lead to, near or far. */
type Reach = ReadonlyMap<string, ReadonlySet<string>>;

function reachOf({ pods }: PhysicalGraph): Reach {
  const next = new Map(pods.map(({ task, outputs }) => [task.instance, outputs.map(({ to }) => to.instance)]));
  return new Map(
    [...next].map(([instance, first]) => {
      const reached = new Set(first);
      for (const from of reached) for (const to of next.get(from) ?? []) reached.add(to);
      return [instance, reached];
    }),
  );
}

function reorderedInstances(before: Reach, after: Reach): Set<string> {
  const leads = (reach: Reach, from: string, to: string): boolean => reach.get(from)?.has(to) ?? false;
  const all = [...before.keys()];
  const reordered = new Set<string>();
  for (const [early, reached] of before) {
    if (!after.has(early)) continue;
    const senders = all.filter((sender) => leads(before, sender, early));
    for (const late of reached) {
      if (!after.has(late) || leads(after, early, late)) continue;
      // Events that wait for `early` would miss `late`, though their senders still mean them for it.
      if (senders.some((sender) => leads(after, sender, late))) reordered.add(early);
      if (!leads(after, late, early)) continue;
      // The two have changed places, so events between them would pass `early` again.
      reordered.add(early).add(late);
      for (const between of reached) if (leads(before, between, late)) reordered.add(between);
    }
  }
  return reordered;
}
