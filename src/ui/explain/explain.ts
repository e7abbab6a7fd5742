// Turns facts into a view. Pure.
import { streamId } from '../../api/spec.ts';
import { CORDON } from '../../api/topology.ts';
import { parseQuantity, parseSeconds } from '../../api/units.ts';
import { listMoves } from '../../policy/messages.ts';
import { bitsPerSecond, type Flow, flowOf } from '../../model/flow.ts';
import type { LiveNode } from '../../protocol/live.ts';
import type { LinkView, NodeView, Note, OperatorView, Seconds, SinkView, StreamView, View } from '../view.ts';
import { bottleneckOf } from './bottleneck.ts';
import { costsOf, savingOf } from './costs.ts';
import { type Facts, wantedPlan } from './facts.ts';
import { hopsInto } from './hops.ts';
import { placementReason, reasonFor } from './reasons.ts';
import { bounded, Situation } from './situation.ts';
import { waitsOf } from './waits.ts';

const SUSPENSION_REASONS = new Set(['Suspending', 'Suspended', 'SuspendNeedsStorage']);

export function explain(facts: Facts): View {
  const { name, namespace, source, notice, status, topology } = facts;
  const situation = topology && new Situation(facts, topology);
  const flow = flowOf(facts.pipeline);
  const best = wantedPlan(facts);
  const costs = situation && costsOf(situation);
  return {
    name,
    namespace,
    source,
    notice,
    conditions: (status.conditions ?? [])
      .filter((condition) => condition.status === 'True')
      .map(({ type, reason, message }) => ({ type, reason, message })),
    isSuspended: suspensionOf(facts) !== undefined,
    activity: activityOf(facts),
    waitingFor: waitsOf(status),
    recommendation: best && { migrations: [...best.migrations], gainPercent: best.gainPercent },
    aggregateLatencySeconds: situation && bounded(situation.present.aggregateLatencySeconds),
    objective: facts.pipeline.policy.objective ?? 'Latency',
    costPerMonth: costs && costs.cores + costs.events + costs.overhead + costs.agents,
    costs,
    watts: situation?.present.watts,
    saving: situation && savingOf(situation),
    bottleneck: situation && bottleneckOf(situation),
    violations: situation?.present.violations.map(({ message }) => message) ?? [],
    operators: operatorsOf(facts, flow, situation),
    streams: streamsOf(facts, flow),
    sinks: sinksOf(facts, flow, situation),
    nodes: situation ? nodesOf(situation) : namedNodes(facts),
    links: situation ? linksOf(situation) : [],
    decisions: status.decisions ?? [],
  };
}

/** What the Ready condition says of a suspension, from when the app begins to stop. */
function suspensionOf({ status: { conditions = [] } }: Facts): Note | undefined {
  const ready = conditions.find(({ type, reason }) => type === 'Ready' && SUSPENSION_REASONS.has(reason));
  return ready && { reason: ready.reason, message: ready.message };
}

function activityOf(facts: Facts): Note {
  const { progress, recommendation, conditions } = facts.status;
  if (progress?.plan) {
    const { moving, waiting } = progress.plan;
    const parts = [
      ...(moving.length > 0 ? [`moving ${listMoves(moving)}`] : []),
      ...(waiting.length > 0 ? [`waiting to move ${listMoves(waiting)}`] : []),
    ];
    return { reason: 'Migrating', message: parts.join('; ') };
  }
  const holding = suspensionOf(facts) ?? facts.holding;
  if (holding) return holding;
  const stalled = conditions?.find(({ type, status }) => type === 'Stalled' && status === 'True');
  if (stalled) return { reason: stalled.reason, message: stalled.message };
  if (recommendation) return { reason: 'Recommendation', message: recommendation.message };
  const [wait] = waitsOf({ progress });
  if (wait) return { reason: wait.reason, message: `waiting for ${wait.node}` };
  if (progress?.verification) return { reason: 'Verifying', message: 'the last plan is still on trial' };
  return { reason: 'Unknown', message: 'the status holds no plan and no recommendation' };
}

function operatorsOf(facts: Facts, flow: Flow, situation: Situation | undefined): OperatorView[] {
  const { pipeline, status } = facts;
  const pins = new Map(Object.entries(status.placement ?? {}));
  const seen = new Map(facts.operators.map((operator) => [operator.name, operator]));
  return pipeline.operators.map((operator, index) => {
    const { name, kind, profile } = operator;
    const { activeNode, quality, throughputPercent } = seen.get(name) ?? {};
    const node = pins.get(name);
    const move = status.progress?.plan?.moving.find((one) => one.operator === name);
    const eventsPerSecond = flow.operators[index]?.eventsPerSecond ?? 0;
    const speed = situation?.hostOf(name)?.speed;
    const settled = situation ? reasonFor(situation, operator, index) : placementReason(operator);
    return {
      name,
      kind,
      node,
      movingFrom: move?.from ?? (activeNode === node ? undefined : activeNode),
      why: move ? `it is moving from ${move.from}` : (settled ?? (node ? 'the planner chose it' : 'it has no node')),
      eventsPerSecond,
      cpuCores: speed && (eventsPerSecond * profile.cpuSecondsPerEvent) / speed,
      quality,
      throughputPercent,
      lastError: status.operators?.find((one) => one.name === name)?.lastError,
    };
  });
}

function streamsOf({ pipeline, status }: Facts, flow: Flow): StreamView[] {
  const spools = new Map(status.streams?.map((stream) => [streamId(stream), stream.spooledBytes]));
  return pipeline.streams.map(({ from, to, carries }, index) => {
    const traffic = flow.streams[index];
    const spooled = spools.get(streamId({ from, to, carries }));
    return {
      from,
      to,
      carries,
      eventsPerSecond: traffic?.eventsPerSecond ?? 0,
      bitsPerSecond: traffic ? bitsPerSecond(traffic) : 0,
      spooledBytes: spooled === undefined ? undefined : parseQuantity(spooled),
    };
  });
}

function sinksOf({ pipeline, operators, status }: Facts, flow: Flow, situation: Situation | undefined): SinkView[] {
  return pipeline.operators.flatMap(({ name, isSink, latencyTargetSeconds, latencyPercentile: rank }, index) => {
    if (!isSink) return [];
    const isIt = (other: { name: string }): boolean => other.name === name;
    const [seen, modelled, published] = [
      operators.find(isIt),
      situation?.present.sinks.find(isIt),
      status.operators?.find(isIt),
    ];
    return {
      name,
      measuredSeconds: seen?.latencySeconds,
      predictedSeconds: predictionOf(modelled?.seconds, published?.predictedLatency),
      targetSeconds: latencyTargetSeconds,
      ...(rank !== undefined && {
        percentile: {
          rank,
          measuredSeconds: seen?.percentileSeconds,
          predictedSeconds: predictionOf(modelled?.percentileSeconds, published?.predictedPercentileLatency),
        },
      }),
      hops: situation ? hopsInto(situation, flow, index) : [],
    };
  });
}

/** The model's figure or, with no topology, the one in the status. */
function predictionOf(modelledSeconds: number | undefined, published: string | undefined): Seconds | undefined {
  if (modelledSeconds !== undefined) return bounded(modelledSeconds);
  return published === undefined ? undefined : parseSeconds(published);
}

function namedNodes({ status }: Facts): NodeView[] {
  return [...new Set(Object.values(status.placement ?? {}))].sort().map((name) => ({ name, remarks: [] }));
}

function nodesOf({ topology, present, facts, nodes }: Situation): NodeView[] {
  const used = new Map(present.nodes.map(({ node, cores }) => [node, cores]));
  const gone = namedNodes(facts).filter(({ name }) => !nodes.has(name));
  const known = topology.nodes.map((node) => {
    const { name, tier, site, recognition, speed, cores, headroomPercent, headroomTargetPercent } = node;
    const load = { speed, cores, usedCores: used.get(name) ?? 0, headroomPercent, headroomTargetPercent };
    return { name, tier, site, recognition, remarks: remarksOn(node), ...load };
  });
  return [...known, ...gone.map(({ name }) => ({ name, remarks: ['gone'] }))];
}

function remarksOn({ isNotReady, isGuess, taints }: LiveNode): string[] {
  return [
    ...(isNotReady ? ['not Ready'] : []),
    ...taints.map(({ key }) => (key === CORDON.key ? 'cordoned' : `taint ${key}`)),
    ...(isGuess ? ['speed not measured'] : []),
  ];
}

/** The links between the sites that the app is at, and from those to the cloud. */
function linksOf({ topology, present, nodes }: Situation): LinkView[] {
  const occupied = present.nodes.map(({ node }) => nodes.get(node)?.site);
  const sites = new Set([
    ...occupied,
    ...topology.nodes.filter(({ tier }) => tier === 'cloud').map(({ site }) => site),
  ]);
  const loads = present.links.filter(({ scope }) => scope === 'sites');
  return topology.links
    .filter(({ between: [a, b] }) => a !== b && sites.has(a) && sites.has(b))
    .map(({ between, latencySeconds, bitsPerSecond, reverseBitsPerSecond, isGuess = false }) => {
      const own = loads.filter(({ from, to }) => between.includes(from) && between.includes(to));
      const [busier] = own.toSorted(
        (a, b) => b.bitsPerSecond / b.capacityBitsPerSecond - a.bitsPerSecond / a.capacityBitsPerSecond,
      );
      return {
        between,
        latencySeconds,
        bitsPerSecond: busier?.capacityBitsPerSecond ?? Math.min(bitsPerSecond, reverseBitsPerSecond ?? Infinity),
        usedBitsPerSecond: busier?.bitsPerSecond ?? 0,
        isGuess,
      };
    });
}
