// What an operator's own placement and tolerations ask of a node.
import { SITE_LABEL, TIER_LABEL } from '../api/names.ts';
import type { Toleration } from '../api/pod.ts';
import type { OperatorPlacement } from '../api/spec.ts';
import type { Taint } from '../api/topology.ts';
import type { ClusterNode } from './cluster.ts';

/** The fields of a node that a `placement` can select on. */
type Labelled = Pick<ClusterNode, 'name' | 'site' | 'tier' | 'labels'>;

export interface Rule<Node = ClusterNode> {
  allows(node: Node): boolean;
  /** Why a node is refused, as a clause about the operator. */
  why(node: Node): string;
}

export function allowedBy<Node>(rules: readonly Rule<Node>[], node: Node): boolean {
  for (const rule of rules) if (!rule.allows(node)) return false;
  return true;
}

export function placementRules({ node, site, tier, nodeSelector = {} }: OperatorPlacement): Rule<Labelled>[] {
  const rules: Rule<Labelled>[] = [];
  const demand = (what: string, allows: (node: Labelled) => boolean): void => {
    rules.push({ allows, why: () => `its placement asks for ${what}` });
  };
  if (node !== undefined) demand(`node ${node}`, ({ name }) => name === node);
  if (site !== undefined) demand(`site ${site}`, (candidate) => candidate.site === site);
  if (tier !== undefined) demand(`tier ${tier}`, (candidate) => candidate.tier === tier);
  for (const [key, value] of Object.entries(nodeSelector)) {
    demand(`the label ${key}=${value}`, (candidate) => labelOf(candidate, key) === value);
  }
  return rules;
}

/**
 * A label's value. The tier and site labels fall back on the node's tier and site, which may have been recognised from
 * a platform's own labels or given in a Topology.
 */
function labelOf({ labels, tier, site }: Labelled, key: string): string | undefined {
  if (Object.hasOwn(labels, key)) return labels[key];
  if (key === TIER_LABEL) return tier;
  return key === SITE_LABEL ? site : undefined;
}

export function taintRule(tolerations: readonly Toleration[]): Rule {
  const repels = (taint: Taint): boolean =>
    taint.effect !== 'PreferNoSchedule' && !tolerations.some((toleration) => tolerates(toleration, taint));
  return {
    allows: ({ taints }) => !taints.some(repels),
    why: ({ name, taints }) => `it does not tolerate the taint ${taints.find(repels)?.key ?? ''} of ${name}`,
  };
}

function tolerates({ key, operator, value = '', effect }: Toleration, taint: Taint): boolean {
  if (effect !== undefined && effect !== taint.effect) return false;
  if (operator === 'Exists') return !key || key === taint.key;
  return key === taint.key && value === (taint.value ?? '');
}
