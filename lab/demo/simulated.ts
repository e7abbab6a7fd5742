// The demo with no cluster: the same app and the same decision code, in the discrete-event simulator.
import { readStreamApp } from '../../src/cli/input/resources.ts';
import type { Cluster } from '../../src/model/cluster.ts';
import { median } from '../../src/model/estimators.ts';
import { pipelineOf } from '../../src/model/pipeline.ts';
import { Simulation } from '../../src/simulator/simulation.ts';
import { DEFAULT_LAYOUT } from '../layout.ts';
import { APP_FILE, type DemoResult } from './result.ts';
import { READINGS_PER_SECOND } from './presses.ts';

const SINK = 'alarm';
const RUN_SECONDS = 60;
const LAST_ANSWERS_SECONDS = 2;

/** What the simulated operators do. The controller is not told, and measures it. */
const PROFILE = { eventsPerSecond: READINGS_PER_SECOND, eventBytes: 200, cpuSecondsPerEvent: 100e-6 };

const CLOUD_NODE = { cores: 2, memoryMiB: 2048 };
const LAN = { latencySeconds: 0.2e-3, bitsPerSecond: 1e9 };
const { sites, roundTripMs, megabitsPerSecond } = DEFAULT_LAYOUT;
const WAN = { latencySeconds: roundTripMs / 2e3, bitsPerSecond: megabitsPerSecond * 1e6 };

/** The shape of the lab. */
const CLUSTER: Cluster = {
  nodes: sites.flatMap(({ name: site, tier, nodes }) =>
    nodes.map(({ name, cores = CLOUD_NODE.cores, memoryMiB = CLOUD_NODE.memoryMiB }) => {
      const unused = { reservedCores: 0, reservedBytes: 0, labels: {}, taints: [] };
      return { name, tier, site, speed: 1, cores, memoryBytes: memoryMiB * 2 ** 20, ...unused };
    }),
  ),
  links: sites.flatMap((a, index) =>
    sites.slice(index).map((b) => ({ between: [a.name, b.name] as const, ...(a === b ? LAN : WAN) })),
  ),
  hopOverheadSeconds: 0.5e-3,
};

export async function runSimulated(tell: (message: string) => void): Promise<DemoResult> {
  const { spec } = await readStreamApp(APP_FILE);
  const guessed = pipelineOf(spec);
  const operators = guessed.operators.map((operator) => ({
    ...operator,
    profile: { ...operator.profile, ...PROFILE },
  }));
  const latenciesMs = { before: new Array<number>(), during: new Array<number>(), after: new Array<number>() };
  const simulation: Simulation = new Simulation({
    spec,
    cluster: CLUSTER,
    truth: { ...guessed, operators },
    onDelivery: (sink, seconds) => {
      const phase = simulation.moves.length === 0 ? 'before' : simulation.decision?.moving.length ? 'during' : 'after';
      if (sink === SINK) latenciesMs[phase].push(seconds * 1000);
    },
  });
  simulation.runUntil(0);
  const placementBefore = Object.fromEntries(simulation.placement);
  simulation.runUntil(RUN_SECONDS);
  simulation.load = 0;
  simulation.runUntil(RUN_SECONDS + LAST_ANSWERS_SECONDS);
  for (const { seconds, message } of simulation.records) {
    tell(`After ${seconds.toFixed(0)} simulated seconds the controller says: ${message}`);
  }

  const [beforeP50Ms, afterP50Ms] = [median(latenciesMs.before), median(latenciesMs.after)];
  if (!beforeP50Ms || !afterP50Ms) throw new Error(`nothing moved in ${RUN_SECONDS} simulated seconds`);
  return {
    cluster: 'simulated',
    beforeP50Ms,
    afterP50Ms,
    migrations: simulation.moves.length,
    sent: simulation.network.sent,
    received: Object.values(latenciesMs).flat().length,
    placementBefore,
    placementAfter: Object.fromEntries(simulation.placement),
  };
}
