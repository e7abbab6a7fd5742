// This app's entry in the one account of capacity that all apps share.
import { findNode } from '../../model/cluster.ts';
import type { Evaluation } from '../../model/evaluate.ts';
import type { Claims, NodeClaim } from '../decision.ts';
import { intendedPins } from '../migrate/migrate.ts';
import { demandOf } from '../estimate/qos-pressure.ts';
import type { Turn } from '../turn.ts';

/** An operator claims the greater of what it requests and what it would use at full quality. */
export function claimsOf(turn: Turn, present: Evaluation): Claims {
  const { snapshot, memory, pins } = turn;
  const { moving = [], waiting = [] } = memory.progress.plan ?? {};
  const nodes = new Map<string, NodeClaim>();
  const workloadCores = new Map<string, number>();
  for (const { name, workload } of snapshot.spec.operators) {
    const { activeNode } = snapshot.seen(name);
    if (snapshot.spec.suspend && activeNode === undefined) continue;
    const moves = [...moving, ...waiting].filter(({ operator }) => operator === name);
    const hosts = new Set([pins.get(name), activeNode, ...moves.flatMap(({ from, to }) => [from, to])]);
    const need = snapshot.need(name);
    for (const node of [...hosts].flatMap((host) => findNode(snapshot.cluster, host) ?? [])) {
      const { cpuCores = 0, memoryBytes = 0, pods = 0 } = nodes.get(node.name) ?? {};
      const usedCores = Math.min(1, node.cores, demandOf(snapshot, present, name) / node.speed);
      nodes.set(node.name, {
        cpuCores: cpuCores + Math.max(need.cpuCores, usedCores),
        memoryBytes: memoryBytes + need.memoryBytes,
        pods: pods + Number(snapshot.needsPod(name)),
      });
      if (workload && node.name === activeNode) {
        workloadCores.set(activeNode, (workloadCores.get(activeNode) ?? 0) + usedCores);
      }
    }
  }

  const links = new Map<string, Claims['links'][number]>();
  const coming = waiting.length > 0 ? snapshot.evaluate(intendedPins(turn)).links : [];
  for (const { scope, from, to, bitsPerSecond } of snapshot.spec.suspend ? [] : [...present.links, ...coming]) {
    const key = JSON.stringify([from, to]);
    const isLarger = bitsPerSecond > (links.get(key)?.bitsPerSecond ?? 0);
    if (scope === 'sites' && isLarger) links.set(key, { from, to, bitsPerSecond });
  }
  return { nodes, workloadCores, links: [...links.values()] };
}
