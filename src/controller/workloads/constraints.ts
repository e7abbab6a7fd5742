// Where a workload's own spec lets it run, and whether a change of its affinity can move it at all. Pure.
import type { NodeObject, PodObject } from '../cluster/objects.ts';
import { isEmpty, type Requirement, type Term } from './affinity.ts';
import type { PodTerm, VolumeObject, Workload } from './objects.ts';

type Labels = Readonly<Record<string, string>>;
type LabelledNode = Pick<NodeObject['metadata'], 'name' | 'labels'>;

/** A workload's PersistentVolumes, by the name of their claim. A claim that is not bound has no entry. */
export type Volumes = ReadonlyMap<string, VolumeObject>;

function labelOf(labels: Labels, key: string): string | undefined {
  return Object.hasOwn(labels, key) ? labels[key] : undefined;
}

function holds({ operator, values = [] }: Requirement, value: string | undefined): boolean {
  const number = /^[-+]?\d+$/.test(value ?? '') ? Number(value) : NaN;
  switch (operator) {
    case 'In':
      return value !== undefined && values.includes(value);
    case 'NotIn':
      return value === undefined || !values.includes(value);
    case 'Exists':
      return value !== undefined;
    case 'DoesNotExist':
      return value === undefined;
    case 'Gt':
      return number > Number(values[0]);
    case 'Lt':
      return number < Number(values[0]);
    default:
      return false;
  }
}

export function selects(requirements: readonly Requirement[], labels: Labels): boolean {
  return requirements.every((requirement) => holds(requirement, labelOf(labels, requirement.key)));
}

function admits(terms: readonly Term[], { name, labels }: LabelledNode): boolean {
  const matches = (term: Term): boolean =>
    !isEmpty(term) &&
    selects(term.matchExpressions ?? [], labels) &&
    selects(term.matchFields ?? [], { 'metadata.name': name });
  return terms.length === 0 || terms.some(matches);
}

/** Whether the workload's nodeSelector, its owner's `terms` and its volumes all allow a node. */
export function allows(workload: Workload, terms: readonly Term[], volumes: Volumes, node: LabelledNode): boolean {
  return (
    (workload.nodeName ?? node.name) === node.name &&
    Object.entries(workload.nodeSelector).every(([key, value]) => labelOf(node.labels, key) === value) &&
    admits(terms, node) &&
    [...volumes.values()].every((volume) => admits(volume.terms, node))
  );
}

/**
 * A test of nodes against required pod affinity and anti-affinity, given the pods that are not the workload's own.
 * Namespaces' labels are not watched, so a term that selects by them is left to the scheduler.
 */
export function neighbourRule(
  { metadata, near, apartFrom }: Workload,
  others: () => { pod: PodObject; node: LabelledNode }[],
): (node: LabelledNode) => boolean {
  const rule = (term: PodTerm, isWanted: boolean): ((node: LabelledNode) => boolean) => {
    const { labelSelector, namespaces = [metadata.namespace], namespaceSelector, topologyKey } = term;
    if (!labelSelector || namespaceSelector !== undefined) return () => true;
    const domains = new Set(
      others()
        .filter(({ pod }) => namespaces.includes(pod.metadata.namespace) && selects(labelSelector, pod.metadata.labels))
        .flatMap(({ node }) => labelOf(node.labels, topologyKey) ?? []),
    );
    return ({ labels }) => {
      const domain = labelOf(labels, topologyKey);
      return (domain !== undefined && domains.has(domain)) === isWanted;
    };
  };
  const rules = [...near.map((term) => rule(term, true)), ...apartFrom.map((term) => rule(term, false))];
  return (node) => rules.every((test) => test(node));
}

/** Why a new pin would not move the workload, or not safely. It completes "it cannot move: ...". */
export function obstacleOf(workload: Workload, kind: string, volumes: Volumes): string | undefined {
  const { nodeName, isPaused, strategy, hostVolume, claims } = workload;
  if (nodeName !== undefined) return 'its pod template sets nodeName; use a nodeSelector instead';
  if (isPaused) return 'its rollouts are paused; resume them';
  if (strategy?.type === 'OnDelete' || (strategy?.rollingUpdate.partition ?? 0) > 0)
    return 'its updateStrategy does not replace its pod; use RollingUpdate with no partition';
  if (hostVolume !== undefined) return `its volume ${hostVolume} is a hostPath, whose files would stay behind`;
  // With one replica, a `maxUnavailable` under 100% rounds down to 0.
  const { maxUnavailable = 0 } = strategy?.rollingUpdate ?? {};
  const stopsFirst = typeof maxUnavailable === 'number' ? maxUnavailable > 0 : maxUnavailable === '100%';
  const overlaps = kind === 'Deployment' && strategy?.type !== 'Recreate' && !stopsFirst;
  for (const claim of claims) {
    const volume = volumes.get(claim);
    if (!volume) return `its claim ${claim} is not bound to a volume`;
    if (volume.isHostPath && volume.terms.length === 0)
      return `its claim ${claim} is bound to a hostPath, whose files would stay behind`;
    if (overlaps && !volume.isShareable)
      return `its claim ${claim} attaches to one node at a time, and its pods overlap; use the Recreate strategy`;
  }
  return undefined;
}
