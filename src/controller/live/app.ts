// One app in the live view: what `step` would start from, were it called now.
import type { Operator } from '../../api/spec.ts';
import { whyHeld } from '../../policy/migrate/migrate.ts';
import { absorb, observedPins } from '../../policy/estimate/estimate.ts';
import { Snapshot } from '../../policy/estimate/snapshot.ts';
import { barredNodes } from '../../policy/migrate/backoff.ts';
import { tooSlowFor } from '../../policy/estimate/qos-pressure.ts';
import type { Turn } from '../../policy/turn.ts';
import { findNode } from '../../model/cluster.ts';
import { valueOf } from '../../model/estimators.ts';
import type { Evaluation } from '../../model/evaluate.ts';
import { plan } from '../../placement/plan.ts';
import { LIVE_VERSION, type LiveApp, type LiveOperator } from '../../protocol/live.ts';
import type { App } from '../app.ts';
import { activePod, type PodFacts } from '../agents/pod-facts.ts';
import { type Limits, observe } from '../observe/observe.ts';
import type { World } from '../observe/world.ts';
import { liveTopology, observeEverySite } from './topology.ts';

export interface Look {
  limits: Limits;
  hasEverySite: boolean;
  nowSeconds: number;
}

/** Undefined until a spec of the app has been accepted. It changes nothing that the leader holds. */
export function liveApp(world: World, app: App, { limits, hasEverySite, nowSeconds }: Look): LiveApp | undefined {
  if (!app.accepted) return undefined;
  const { spec, generation } = app.accepted;
  const { observation } = observe(world, app, spec, limits, nowSeconds);
  const pins = observedPins(observation, app.memory);
  const memory = absorb(app.memory, observation, pins, nowSeconds);
  const snapshot = new Snapshot(observation, memory, pins, nowSeconds);
  const turn: Turn = { snapshot, memory, pins, planner: plan, isDue: false, records: [], degraded: [] };
  const present = snapshot.evaluate(pins);
  const pods = world.podsOf(app.ref, nowSeconds);
  const cluster = hasEverySite ? observeEverySite(world, app, nowSeconds) : observation.cluster;
  const { best, holding, measurements } = memory;
  return {
    version: LIVE_VERSION,
    generation,
    pipeline: snapshot.problem.pipeline,
    topology: { ...liveTopology(world, cluster, nowSeconds), hopOverheadSeconds: snapshot.cluster.hopOverheadSeconds },
    minGainPercent: spec.placement.minGainPercent,
    status: app.status,
    operators: spec.operators.map((operator) => ({
      name: operator.name,
      ...restraintsOf(turn, present, operator.name),
      ...measurementsOf(turn, operator.name),
      ...reportOf(operator, activePod(pods.get(operator.name) ?? [])),
    })),
    transits: [...measurements.values()].flatMap(({ transits }) =>
      [...transits].map(([stream, { recent }]) => ({ stream, seconds: valueOf(recent) })),
    ),
    holding,
    best,
  };
}

function restraintsOf(turn: Turn, present: Evaluation, name: string): Partial<LiveOperator> {
  const { snapshot, memory, pins } = turn;
  const keptOff = [
    { nodes: [...barredNodes(turn, name)], why: 'a move there was lately taken back' },
    { nodes: tooSlowFor(snapshot, present, name), why: 'its quality would have to be lowered there' },
  ];
  return {
    homeSite: memory.homes.get(name)?.site,
    onlyNodes: snapshot.seen(name).allowedNodes,
    held: pins.has(name) ? whyHeld(turn, name) : undefined,
    keptOff: keptOff.filter(({ nodes }) => nodes.length > 0),
  };
}

function measurementsOf({ snapshot, memory, pins }: Turn, name: string): Partial<LiveOperator> {
  const known = memory.measurements.get(name);
  const { activeNode } = snapshot.seen(name);
  const cpuSeconds = valueOf(known?.cpuPerEvent?.recent);
  const speed = findNode(snapshot.cluster, activeNode ?? pins.get(name))?.speed;
  return {
    activeNode,
    serviceSeconds: cpuSeconds !== undefined && speed ? cpuSeconds / speed : undefined,
    latencySeconds: valueOf(known?.latency?.recent),
  };
}

function reportOf({ quality, sink }: Operator, active: PodFacts | undefined): Partial<LiveOperator> {
  if (!active?.heard) return {};
  const { boot, counters, quality: level, throughputPercent } = active.heard.report;
  return {
    quality: quality && { level, levels: quality.levels },
    throughputPercent,
    latencyTotal: sink && { boot, seconds: counters.latencySeconds, events: counters.latencyEvents },
  };
}
