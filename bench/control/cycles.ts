// Small apps whose best placement changes with the time of day: three that the policy was tuned on, and random others.
import { StreamAppSpec } from '../../src/api/spec.ts';
import { TopologySpec } from '../../src/api/topology.ts';
import { type Cluster, clusterOf } from '../../src/model/cluster.ts';
import type { Random } from '../../src/model/random.ts';

export interface Cycle {
  name: string;
  spec: StreamAppSpec;
  cluster: Cluster;
  /** The load at a time, in days, as a multiple of the profile's. */
  curve: (day: number) => number;
}

const CLOUD = { name: 'cloud', tier: 'cloud', site: 'cloud', speed: 1, cpu: 8, memory: '32Gi' };
const PI = { name: 'pi', tier: 'edge', site: 'plant', speed: 0.15, cpu: 4, memory: '1Gi' };
const LAN = { between: ['plant', 'plant'], latency: '0.4ms', bandwidth: '100M' };
const WAN = { between: ['plant', 'cloud'], latency: '37ms', bandwidth: '100M' };

/** A chain from a source on the Pi to a sink on the Pi, with the default policy but for locality. */
function cycle(name: string, input: object, profiles: object[], topology: object): Cycle {
  const operators = [
    { name: 'sensor', source: { http: {} }, placement: { node: PI.name }, profile: input },
    ...profiles.map((profile, index) => ({
      name: `step-${index + 1}`,
      function: { code: 'export default () => 1' },
      profile,
    })),
    { name: 'alarm', sink: { log: {} }, placement: { node: PI.name } },
  ];
  const streams = operators.slice(1).map((to, index) => ({ from: operators[index]?.name, to: to.name }));
  return {
    name,
    spec: StreamAppSpec.parse({ operators, streams, placement: { locality: 'Anywhere' } }),
    cluster: clusterOf(TopologySpec.parse({ hopOverhead: '0.5ms', ...topology })),
    curve: (day) => 1 - 0.7 * Math.cos(2 * Math.PI * day),
  };
}

export const CYCLES: readonly Cycle[] = [
  // By day one step is too much for a core of the Pi.
  cycle('one-core', { rate: 200, eventBytes: 500 }, [{ cpuPerEvent: '100us' }, { cpuPerEvent: '600us' }], {
    nodes: [CLOUD, PI],
    links: [WAN],
  }),
  // By day the steps together are too much for a small Pi, and the uplink is too thin for raw events.
  cycle(
    'thin-uplink',
    { rate: 200, eventBytes: 4000 },
    [{ cpuPerEvent: '200us', sizeRatio: 0.1 }, { cpuPerEvent: '300us' }, { cpuPerEvent: '400us' }],
    { nodes: [CLOUD, { ...PI, cpu: '1800m' }], links: [{ ...WAN, bandwidth: '8M' }] },
  ),
  // As the day goes on, work passes from the Pi to a gateway in town, and then to the cloud.
  cycle(
    'three-tiers',
    { rate: 200, eventBytes: 500 },
    [{ cpuPerEvent: '50us' }, { cpuPerEvent: '1ms' }, { cpuPerEvent: '50us' }],
    {
      nodes: [CLOUD, PI, { ...PI, name: 'gateway', site: 'town', speed: 0.3 }],
      links: [
        LAN,
        WAN,
        { ...WAN, between: ['plant', 'town'], latency: '10ms' },
        { ...WAN, between: ['town', 'cloud'], latency: '30ms' },
      ],
    },
  ),
];

/** How far the load is from its mean at a time of day, in amplitudes. */
const SHAPES = {
  wave: (day: number) => -Math.cos(2 * Math.PI * day),
  'rush-hours': (day: number) => -(0.45 * Math.cos(2 * Math.PI * day) + 0.75 * Math.cos(4 * Math.PI * day)),
  // A plant's three shifts: the load changes in steps.
  shifts: (day: number) => [-1, 1, 0][Math.floor(3 * (day % 1))] ?? 0,
};
const SHAPE_NAMES = ['wave', 'rush-hours', 'shifts'] as const;

/** A chain of 2 to 4 steps, on hardware and under a load curve that are all drawn at random. */
export function drawCycle(index: number, random: Random): Cycle {
  const [rate, speed] = [random.logUniform(100, 400), random.logUniform(0.1, 0.4)];
  const profiles = Array.from({ length: 2 + random.below(3) }, () => ({
    // At the mean load, it takes this share of a core at the plant.
    cpuPerEvent: `${Math.round((1e6 * random.logUniform(0.05, 1.2) * speed) / rate)}us`,
    selectivity: random.pick([1, 1, 0.5]),
    sizeRatio: random.pick([1, 1, 0.2]),
  }));
  const wanMs = Math.round(random.logUniform(15, 80));
  const link = (between: string[], share: number): object => ({
    between,
    latency: `${Math.round(share * wanMs)}ms`,
    bandwidth: random.pick(['10M', '100M']),
  });
  const hasGateway = random.next() < 0.5;
  const topology = {
    nodes: [
      CLOUD,
      { ...PI, speed, cpu: random.pick([2, 4]) },
      ...(hasGateway ? [{ ...PI, name: 'gateway', site: 'town', speed: 2 * speed }] : []),
    ],
    links: [
      link(['plant', 'cloud'], 1),
      ...(hasGateway ? [link(['plant', 'town'], 0.3), link(['town', 'cloud'], 0.8)] : []),
    ],
  };
  const shape = SHAPE_NAMES[index % SHAPE_NAMES.length] ?? 'wave';
  const input = { rate: Math.round(rate), eventBytes: Math.round(random.logUniform(200, 3000)) };
  const amplitude = random.uniform(0.4, 0.75);
  return {
    ...cycle(`${shape}-${index + 1}`, input, profiles, topology),
    curve: (day) => 1 + amplitude * SHAPES[shape](day),
  };
}
