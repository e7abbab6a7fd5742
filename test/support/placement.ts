// Small placement problems for the tests of the model and the searches.
import fc from 'fast-check';
import { StreamAppSpec } from '../../src/api/spec.ts';
import { TopologySpec } from '../../src/api/topology.ts';
import { clusterOf } from '../../src/model/cluster.ts';
import { evaluate } from '../../src/model/evaluate.ts';
import { pipelineOf } from '../../src/model/pipeline.ts';
import { migrationsTo, type PlacementProblem } from '../../src/model/problem.ts';
import { Random } from '../../src/model/random.ts';
import { compareStandings } from '../../src/model/standing.ts';

const BODIES = ['source', 'sink', 'function', 'external'];

/** A node named `plant-1` is at the site `plant`. Sites whose name starts with `cloud` are the cloud tier. */
export function node(name, fields = {}) {
  const site = name.replace(/-\d+$/, '');
  return { name, site, tier: site.startsWith('cloud') ? 'cloud' : 'edge', speed: 1, cpu: 1, memory: '1Gi', ...fields };
}

export function link(a, b, latency, bandwidth = '1G') {
  return { between: [a, b], latency, bandwidth };
}

export const TWO_SITES = {
  nodes: [node('cloud-1'), node('cloud-2'), node('plant-1'), node('plant-2')],
  links: [link('cloud', 'cloud', '0.1ms'), link('plant', 'plant', '0.5ms'), link('cloud', 'plant', '40ms')],
};

/** Operators are given by name, and streams as `a>b b>c` or as in a spec. Locality is `Anywhere` unless it is given. */
export function problemFrom({ operators, streams, topology = TWO_SITES, policy = {}, start = {}, restrictions = {} }) {
  const spec = StreamAppSpec.parse({
    operators: Object.entries(operators).map(([name, fields]) => ({
      name,
      ...(!BODIES.some((body) => body in fields) && { workload: { kind: 'Deployment', name } }),
      ...fields,
    })),
    streams: Array.isArray(streams)
      ? streams
      : streams.split(' ').map((arc) => ({ from: arc.split('>')[0], to: arc.split('>')[1] })),
    placement: { locality: 'Anywhere', ...policy },
  });
  return {
    pipeline: pipelineOf(spec),
    cluster: clusterOf(TopologySpec.parse(topology)),
    start: new Map(Object.entries(start)),
    restrictions: new Map(Object.entries(restrictions)),
  } as PlacementProblem;
}

/** A chain of diamonds, each of which doubles the count of paths. */
export function ladder(rungs) {
  const operators = { j0: { placement: { node: 'plant-1' }, profile: { rate: 10 } } };
  const streams = [];
  for (let rung = 1; rung <= rungs; rung++) {
    for (const side of [`l${rung}`, `r${rung}`]) {
      operators[side] = { profile: { selectivity: 0.5 } };
      streams.push({ from: `j${rung - 1}`, to: side }, { from: side, to: `j${rung}` });
    }
    operators[`j${rung}`] = rung === rungs ? { placement: { node: 'plant-1' } } : {};
  }
  return { operators, streams };
}

/** Six operators on five nodes, drawn so that each kind of constraint binds in some and nothing is feasible in others. */
function drawProblem(seed) {
  const random = new Random(seed);
  const sometimes = (chance, fields) => (random.next() < chance ? fields : {});
  const names = ['cloud-1', 'a-1', 'a-2', 'a-3', 'b-1'];
  const board = () => ({ speed: random.pick([0.2, 0.5]), cpu: random.pick([0.5, 2]), memory: random.pick([3, 6]) });
  const nodes = names.map((name) =>
    node(name, name === 'cloud-1' ? { cpu: random.pick([0.05, 2, 2]), memory: 20 } : board()),
  );
  const links = ['a a', 'a cloud', 'b cloud', 'a b']
    .filter((pair) => pair !== 'a b' || random.next() < 0.6)
    .map((pair) => {
      const ms = pair === 'a a' ? random.uniform(0.1, 1) : random.uniform(5, 60);
      return link(...pair.split(' '), `${ms.toFixed(3)}ms`, random.pick(['1.5M', '3M', '20M']));
    });
  const profile = () => ({
    cpuPerEvent: `${random.logUniform(10, 5000).toFixed(1)}us`,
    selectivity: random.uniform(0.2, 1.2),
    sizeRatio: random.uniform(0.3, 1.2),
    memory: 1 + random.below(3),
  });
  const sink = random.pick(['cloud-1', 'a-2', 'a-2', 'b-1']);
  const operators = {
    in: { placement: { node: 'a-1' }, profile: { rate: 100, eventBytes: 1000, memory: 1 } },
    ...Object.fromEntries(['p', 'q', 'r', 's'].map((name) => [name, { profile: profile() }])),
    out: { placement: { node: sink }, ...sometimes(0.3, { latencyTarget: `${5 + random.below(80)}ms` }) },
  };
  const startOf = (name) => operators[name].placement?.node ?? random.pick(['cloud-1', 'cloud-1', ...names]);
  return problemFrom({
    operators,
    streams: random.pick(['in>p p>q q>r r>s s>out', 'in>p p>q p>r q>s r>s s>out', 'in>p in>q p>r q>r q>s r>out s>out']),
    topology: { nodes, links, ...sometimes(0.5, { hopOverhead: '0.2ms' }) },
    policy: {
      ...sometimes(0.4, { locality: 'PreferSite' }),
      ...sometimes(0.2, { maxMoves: 1 + random.below(2) }),
      ...sometimes(0.2, { wanCostPerMegabit: '20ms' }),
    },
    start: Object.fromEntries(Object.keys(operators).map((name) => [name, startOf(name)])),
  });
}

export const smallProblems = fc.nat().map(drawProblem);

/** The same, with an objective, prices, waiting, CPU limits, uneven links and a target that is often a percentile. */
export const pricedProblems = fc.nat().map((seed) => {
  const { pipeline, cluster, ...rest } = drawProblem(seed);
  const random = new Random(seed + 1);
  const maybe = (value) => (random.next() < 0.4 ? value : undefined);
  const operators = pipeline.operators.map((operator) => ({
    ...operator,
    concurrency: maybe(4),
    limitCores: maybe(0.7),
    profile: { ...operator.profile, waitSecondsPerEvent: maybe(random.uniform(0, 0.003)), variability: maybe(0.3) },
    ...(operator.isSink && {
      latencyTargetSeconds: random.logUniform(0.02, 0.3),
      latencyPercentile: random.pick([undefined, 50, 95, 99]),
    }),
  }));
  const cpuQuotaPeriodSeconds = maybe(0.1);
  const nodes = cluster.nodes.map((one) => ({
    ...one,
    cpuQuotaPeriodSeconds,
    pricePerCoreHour: maybe(random.uniform(0, 0.2)),
    wattsPerCore: maybe(random.uniform(0.1, 3)),
  }));
  const links = cluster.links.map((one) => ({
    ...one,
    pricePerGigabyte: maybe(random.uniform(0, 0.05)),
    reverseBitsPerSecond: one.between[0] === one.between[1] ? undefined : maybe(5e6),
  }));
  const policy = { ...pipeline.policy, objective: random.pick(['Latency', 'Cost', 'Cost', 'Energy']) };
  return { ...rest, pipeline: { ...pipeline, operators, policy }, cluster: { ...cluster, nodes, links } };
});

/** Every placement within the limit on moves that puts no operator where it may not run, the best first. */
export function bruteForce(problem) {
  let placements = [new Map()];
  for (const { name, placement } of problem.pipeline.operators) {
    const nodes = placement.node ? [placement.node] : problem.cluster.nodes.map((one) => one.name);
    placements = placements.flatMap((partial) => nodes.map((one) => new Map(partial).set(name, one)));
  }
  const staysPut = (placement, name) => placement.get(name) === problem.start.get(name);
  const forced = evaluate(problem).violations.filter(({ constraint }) => constraint === 'Placement');
  const limit = Math.max(problem.pipeline.policy.maxMoves ?? Infinity, forced.length);
  return placements
    .filter((placement) => forced.every(({ subject }) => !staysPut(placement, subject)))
    .map((placement) => ({ placement, moves: migrationsTo(problem, placement).length }))
    .filter(({ moves }) => moves <= limit)
    .map((option) => ({ ...option, ...evaluate(problem, option.placement) }))
    .filter(({ violations }) => violations.every(({ constraint }) => constraint !== 'Placement'))
    .sort((a, b) => compareStandings(a.standing, b.standing));
}
