// Rules on a Topology that its schema cannot state.
import { parse, type Parsed } from '../api/parse.ts';
import { didYouMean, type Problem } from '../api/problem.ts';
import { Topology, type TopologyLink, type TopologySpec } from '../api/topology.ts';
import { parseQuantity, parseSeconds } from '../api/units.ts';

/** Bounds the time spent on "did you mean" hints, each of which compares a name with every site. */
const MAX_PROBLEMS = 100;

export function checkTopology(value: unknown): Parsed<Topology> {
  const parsed = parse(Topology, value);
  if (!parsed.ok) return parsed;
  const problems: Problem[] = [];
  for (const check of [nodeProblems, linkProblems]) {
    for (const problem of check(parsed.value.spec)) if (problems.push(problem) >= MAX_PROBLEMS) break;
  }
  return problems.length > 0 ? { ok: false, problems } : parsed;
}

function* nodeProblems({ nodes }: TopologySpec): Iterable<Problem> {
  const firsts = new Map<string, number>();
  for (const [index, { name }] of nodes.entries()) {
    const first = firsts.get(name);
    if (first === undefined) {
      firsts.set(name, index);
    } else {
      const message = `the name "${name}" is repeated (nodes[${first}] has it too); give each node its own`;
      yield { path: ['spec', 'nodes', index, 'name'], message };
    }
  }
}

function* linkProblems({ nodes, links }: TopologySpec): Iterable<Problem> {
  const sites = new Map([...new Set(nodes.map(({ site }) => site))].map((site, index) => [site, index]));
  const firsts = new Map<number, number>();
  for (const [index, link] of links.entries()) {
    const { between } = link;
    const path = ['spec', 'links', index];
    const [a, b] = between.map((site) => sites.get(site));
    if (a === undefined || b === undefined) {
      const end = a === undefined ? 0 : 1;
      const message = `no node is at site "${between[end]}"${didYouMean(between[end], [...sites.keys()])}`;
      yield { path: [...path, 'between', end], message };
      continue;
    }
    if (a === b && link.reverseBandwidth !== undefined) {
      yield {
        path: [...path, 'reverseBandwidth'],
        message: "a site's own network has no direction; give only bandwidth",
      };
    }
    const pair = Math.min(a, b) * sites.size + Math.max(a, b);
    const first = links[firsts.get(pair) ?? -1];
    if (!first) {
      firsts.set(pair, index);
    } else if (figuresOf(first, between[0]) !== figuresOf(link, between[0])) {
      const other = `links[${firsts.get(pair) ?? 0}]`;
      yield { path, message: `${other} gives other figures for ${between.join(' and ')}; one link serves both ways` };
    }
  }
}

/** A link's figures as seen from one of its sites, in a form that can be compared. */
function figuresOf(link: TopologyLink, site: string): string {
  const { between, latency, bandwidth, reverseBandwidth = bandwidth, pricePerGigabyte } = link;
  const bandwidths = between[0] === site ? [bandwidth, reverseBandwidth] : [reverseBandwidth, bandwidth];
  return [parseSeconds(latency), ...bandwidths.map(parseQuantity), pricePerGigabyte].join(' ');
}

/** What is allowed, but is unlikely to be what the author wants. */
export function topologyWarnings({ spec: { nodes, links } }: Topology): Problem[] {
  const warnings: Problem[] = [];
  const wired = new Set(links.filter(({ between: [a, b] }) => a === b).map(({ between: [site] }) => site));
  const seen = new Set<string>();
  for (const [index, { site, memory }] of nodes.entries()) {
    if (seen.has(site) && !wired.has(site)) {
      const message = `the nodes of site "${site}" cannot exchange events; add a link between: [${site}, ${site}]`;
      warnings.push({ path: ['spec', 'nodes', index, 'site'], message });
      wired.add(site);
    }
    seen.add(site);
    if (isMilli(memory)) {
      warnings.push({ path: ['spec', 'nodes', index, 'memory'], message: 'm means thousandths; mebibytes are Mi' });
    }
  }
  for (const [index, { bandwidth }] of links.entries()) {
    if (!isMilli(bandwidth)) continue;
    warnings.push({ path: ['spec', 'links', index, 'bandwidth'], message: 'm means thousandths; megabits are M' });
  }
  return warnings;
}

function isMilli(quantity: string | number): boolean {
  return typeof quantity === 'string' && quantity.endsWith('m');
}
