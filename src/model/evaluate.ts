import { type Carries, streamId } from '../api/spec.ts';
import { findLink, findNode } from './cluster.ts';
import { CostModel } from './cost.ts';
import { Eligibility } from './eligibility.ts';
import { sum } from './estimators.ts';
import { bitsPerSecond, type Flow, flowOf, meanLatencies, type Traffic } from './flow.ts';
import { communicationSeconds, computationSeconds, operatorSpeed } from './latency.ts';
import { type Hosts, type LinkLoad, linkLoads, type NodeLoad, nodeLoads } from './load.ts';
import type { Placement, PlacementProblem } from './problem.ts';
import type { Standing } from './standing.ts';
import {
  hostViolations,
  linkViolations,
  missingLink,
  nodeViolations,
  slowOperator,
  slowStream,
  type Violation,
} from './violations.ts';

export interface OperatorTime extends Traffic {
  name: string;
  node: string | undefined;
  seconds: number;
}

export interface StreamTime extends Traffic {
  from: string;
  to: string;
  carries: Carries;
  seconds: number;
}

export interface SinkLatency {
  name: string;
  /** The mean latency of the paths into the sink, weighted by their rates. */
  seconds: number;
  targetSeconds: number | undefined;
}

/** What the model says of one placement. A time is infinite where a queue is unstable or a node or link is missing. */
export interface Evaluation {
  feasible: boolean;
  /** The sum of the latencies of all paths from a source to a sink (Eq. 8). */
  aggregateLatencySeconds: number;
  wanBitsPerSecond: number;
  standing: Standing;
  sinks: SinkLatency[];
  /** In the pipeline's order. */
  operators: OperatorTime[];
  streams: StreamTime[];
  /** Only those in use. */
  nodes: NodeLoad[];
  links: LinkLoad[];
  /** The worst first. */
  violations: Violation[];
  /**
   * The operators between a source and a sink of one edge site that run elsewhere. It is allowed when the site is full.
   */
  displaced: { operator: string; site: string }[];
}

interface Subject {
  problem: PlacementProblem;
  placement: Placement;
  flow: Flow;
  hosts: Hosts;
  violations: Violation[];
}

/** Predicts a placement's latencies and loads, and lists the constraints that it breaks. */
export function evaluate(problem: PlacementProblem, placement: Placement = problem.start): Evaluation {
  const { pipeline, cluster } = problem;
  const flow = flowOf(pipeline);
  const eligibility = new Eligibility(problem, flow.graph);
  const hosts = pipeline.operators.map(({ name }) => findNode(cluster, placement.get(name)));
  const violations = pipeline.operators.flatMap(({ name }, index) => [
    ...hostViolations(eligibility, { index, name, node: placement.get(name) }, hosts[index]),
  ]);
  const subject = { problem, placement, flow, hosts, violations };
  const operators = pipeline.operators.map((_, index) => timeOperator(subject, index));
  const streams = pipeline.streams.map((_, index) => timeStream(subject, index));
  const nodes = nodeLoads(pipeline, flow, hosts);
  const links = linkLoads(pipeline, cluster, flow, hosts);
  for (const [host, load] of nodes) violations.push(...nodeViolations(host, load));
  for (const load of links) violations.push(...linkViolations(load));

  const sinks = sinkLatencies(subject, operators, streams);
  const displaced = pipeline.operators.flatMap(({ name }, index) => {
    const [sites, host] = [eligibility.loopSites(index), hosts[index]];
    return host && sites[0] !== undefined && !sites.includes(host.site) ? [{ operator: name, site: sites[0] }] : [];
  });
  const aggregateLatencySeconds = sum([...operators, ...streams].map(({ paths, seconds }) => paths && paths * seconds));
  const wanBitsPerSecond = sum(links.map((link) => (link.scope === 'sites' ? link.bitsPerSecond : 0)));
  return {
    feasible: violations.length === 0,
    aggregateLatencySeconds,
    wanBitsPerSecond,
    standing: {
      overload: sum(violations.map(({ overload }) => overload)),
      displaced: displaced.length,
      lateness: sum(sinks.map(latenessOf)),
      costSeconds: costOf(subject, operators, streams),
    },
    sinks,
    operators,
    streams,
    nodes: [...nodes.values()],
    links,
    violations: violations.sort((a, b) => b.overload - a.overload),
    displaced,
  };
}

function timeOperator({ problem, placement, flow, hosts, violations }: Subject, index: number): OperatorTime {
  const { name, profile } = problem.pipeline.operators[index]!;
  const [traffic, host] = [flow.operators[index]!, hosts[index]];
  const time = { name, node: placement.get(name), ...traffic, seconds: Infinity };
  if (!host) return time;
  const speed = operatorSpeed(host);
  time.seconds = computationSeconds(profile.cpuSecondsPerEvent, traffic.eventsPerSecond, speed);
  if (time.seconds === Infinity) {
    violations.push(slowOperator(name, host, profile.cpuSecondsPerEvent * traffic.eventsPerSecond, speed));
  }
  return time;
}

function timeStream({ problem: { pipeline, cluster }, flow, hosts, violations }: Subject, index: number): StreamTime {
  const { from, to, carries } = pipeline.streams[index]!;
  const { eventsPerSecond, eventBytes, paths } = flow.streams[index]!;
  const time = { from, to, carries, eventsPerSecond, eventBytes, paths, seconds: Infinity };
  const [sender, receiver] = [hosts[flow.graph.from[index]!], hosts[flow.graph.to[index]!]];
  if (!sender || !receiver) return time;
  if (sender === receiver) return { ...time, seconds: cluster.hopOverheadSeconds };
  const link = findLink(cluster, sender.site, receiver.site);
  if (!link) {
    violations.push(missingLink(streamId(time), sender, receiver));
    return time;
  }
  const seconds = communicationSeconds(eventBytes, eventsPerSecond, link.bitsPerSecond, link.latencySeconds);
  if (seconds === Infinity) violations.push(slowStream(streamId(time), bitsPerSecond(time), link.bitsPerSecond));
  return { ...time, seconds: seconds + cluster.hopOverheadSeconds };
}

function costOf({ problem, flow, hosts }: Subject, operators: OperatorTime[], streams: StreamTime[]): number {
  const cost = new CostModel(problem.pipeline, flow);
  const crossesSites = (stream: number): boolean => {
    const [sender, receiver] = [hosts[flow.graph.from[stream]!], hosts[flow.graph.to[stream]!]];
    return sender !== undefined && receiver !== undefined && sender.site !== receiver.site;
  };
  return sum([
    ...operators.map(({ seconds }, index) => cost.ofOperator(index, seconds)),
    ...streams.map(({ seconds }, index) => cost.ofStream(index, seconds, crossesSites(index))),
  ]);
}

function sinkLatencies({ problem, flow }: Subject, operators: OperatorTime[], streams: StreamTime[]): SinkLatency[] {
  const secondsOf = ({ seconds }: { seconds: number }): number => seconds;
  const latencies = meanLatencies(flow, operators.map(secondsOf), streams.map(secondsOf));
  return problem.pipeline.operators.flatMap(({ name, isSink, latencyTargetSeconds }, index) =>
    isSink ? [{ name, seconds: latencies[index]!, targetSeconds: latencyTargetSeconds }] : [],
  );
}

function latenessOf({ seconds, targetSeconds }: SinkLatency): number {
  return targetSeconds ? Math.max(0, seconds / targetSeconds - 1) : 0;
}
