// The parts of the benchmark, and the figures that each gives.
import { join } from 'node:path';
import { buildReleased } from '../../lab/released-tree.ts';
import { quantile } from '../support/statistics.ts';
import { bareHop, functionHop } from './hop.ts';
import { idleAnonymousMiB } from './idle.ts';
import type { Settings, Usage } from './measure.ts';
import { LARGE_MOVE, measureMoves, type Moves, RESHAPE, RESHAPE_COUNT, SMALL_MOVE } from './moves.ts';
import { headwaterJob, medianLatencyMs, nodeRedJob } from './mqtt.ts';
import { headwaterLines, syslogNgLines, syslogNgVersion } from './native-peer.ts';
import { installNodeRed } from './node-red.ts';
import { medianRound, pairedRounds, type Round } from './paired-rounds.ts';
import { COMPUTING, replicatedJob, WAITING } from './replicas.ts';

const STEADY_RATE = 5000;
const EXTRA_HOPS = 4;

export interface Findings {
  figures: Record<string, number>;
  usages?: [string, Usage][];
}

export interface Plan {
  rounds: number;
  moves: number;
  /** The commit that `idle` compares with. */
  since: string;
}

type Part = (settings: Settings, plan: Plan) => Promise<Findings>;

function findingsOf(key: string, rounds: readonly Round[], ourName: string, theirName: string): Findings {
  const { ratio, ours, theirs } = medianRound(rounds);
  const ratios = rounds.map((round) => round.ratio);
  const range = { [`${key}Least`]: Math.min(...ratios), [`${key}Most`]: Math.max(...ratios) };
  return {
    figures: { [key]: ratio, ...(rounds.length > 1 && range) },
    usages: [
      [ourName, ours],
      [`${theirName}, beside it`, theirs],
    ],
  };
}

export function merged(all: readonly Findings[]): Required<Findings> {
  return {
    figures: Object.fromEntries(all.flatMap(({ figures }) => Object.entries(figures))),
    usages: all.flatMap(({ usages = [] }) => usages),
  };
}

const hop: Part = async (settings, plan) => {
  const [rounds = []] = await pairedRounds(plan.rounds, [() => functionHop(settings)], () => bareHop(settings));
  return findingsOf('hopRatio', rounds, 'Function hop, full speed', 'Bare HTTP/2 hop');
};

/** What TLS adds to the CPU time of the same build's hop. */
const tls: Part = async (settings, plan) => {
  const plain = { ...settings, pods: { plain: true } };
  const [rounds = []] = await pairedRounds(plan.rounds, [() => functionHop(settings)], () => functionHop(plain));
  const { ours, theirs, ratio } = medianRound(rounds);
  // Small batches pay for a record each, so a job at a steady rate is measured too.
  const job = (each: Settings) => (): Promise<Usage> => headwaterJob(each, STEADY_RATE, {});
  const [steadyRounds = []] = await pairedRounds(plan.rounds, [job(settings)], job(plain));
  const costs = rounds.map((round) => costPercent(round.ratio));
  return {
    figures: {
      tlsHopCostPercent: costPercent(ratio),
      tlsHopCostPercentLeast: Math.min(...costs),
      tlsHopCostPercentMost: Math.max(...costs),
      tlsSteadyCostPercent: costPercent(medianRound(steadyRounds).ratio),
    },
    usages: [
      ['Function hop, with TLS', ours],
      ['The same in the clear, beside it', theirs],
    ],
  };
};

const costPercent = (ratio: number): number => 100 * (1 / ratio - 1);

/** The MQTT job as three pods and as one, in turn with Node-RED. */
async function jobRounds(settings: Settings, count: number, rate: number): Promise<[Round[], Round[], string]> {
  const name = `Node-RED ${await installNodeRed()}`;
  const ours = [true, false].map((isFused) => () => headwaterJob(settings, rate, { isFused }));
  const [fused = [], plain = []] = await pairedRounds(count, ours, () => nodeRedJob(settings, rate));
  return [fused, plain, name];
}

const mqtt: Part = async (settings, plan) => {
  const [fused, plain, peer] = await jobRounds(settings, plan.rounds, Infinity);
  return merged([
    findingsOf('fusedNodeRedRatio', fused, 'MQTT job, fused, full speed', peer),
    findingsOf('nodeRedRatio', plain, 'MQTT job, three pods, full speed', peer),
  ]);
};

const steady: Part = async (settings, plan) => {
  const longer = { ...settings, seconds: 1.5 * settings.seconds };
  const [fused, plain, peer] = await jobRounds(longer, plan.rounds, STEADY_RATE);
  return merged([
    findingsOf('fusedSteadyNodeRedRatio', fused, 'MQTT job, fused, steady', peer),
    findingsOf('steadyNodeRedRatio', plain, 'MQTT job, three pods, steady', peer),
    { figures: { residentMiB: Math.max(...plain.map(({ ours }) => ours.residentMiB)) } },
  ]);
};

const resident: Part = async (settings) => {
  const usage = await headwaterJob(settings, STEADY_RATE, { hops: 1 + EXTRA_HOPS, isFused: true });
  return { figures: { fusedResidentMiB: usage.totalResidentMiB }, usages: [['Five functions, fused, steady', usage]] };
};

const latency: Part = async (settings) => {
  const [short, long] = [await medianLatencyMs(settings, 1), await medianLatencyMs(settings, 1 + EXTRA_HOPS)];
  return { figures: { hopP50Ms: (long - short) / EXTRA_HOPS, jobP50Ms: short } };
};

const replicas: Part = async (settings) => {
  const speedup = async (code: string, count: number): Promise<number> =>
    (await replicatedJob(settings, code, count)).eventsPerSecond /
    (await replicatedJob(settings, code, 1)).eventsPerSecond;
  return {
    figures: { replicaSpeedup: await speedup(WAITING, 4), computingReplicaSpeedup: await speedup(COMPUTING, 2) },
  };
};

const moves: Part = async (settings, { moves: count }) => {
  const { pausesMs, events, lost, repeated, miscounted } = await measureMoves(settings, SMALL_MOVE, count);
  const pauses = { movePauseMs: Math.max(...pausesMs), medianMovePauseMs: quantile(pausesMs, 0.5) };
  return { figures: { ...pauses, moves: count, eventsDuringMoves: events, lost, repeated, miscounted } };
};

const faultsOf = ({ lost, repeated, miscounted }: Moves): number => lost + repeated + miscounted;

const large: Part = async (settings, plan) => {
  const found = await measureMoves(settings, LARGE_MOVE, plan.rounds);
  return { figures: { largeMovePauseMs: Math.max(...found.pausesMs), largeMoveWrongEvents: faultsOf(found) } };
};

const reshapes: Part = async (settings) => {
  const found = await measureMoves(settings, RESHAPE, RESHAPE_COUNT);
  return { figures: { reshapePauseMs: Math.max(...found.pausesMs), reshapeWrongEvents: faultsOf(found) } };
};

const peer: Part = async (settings, plan) => {
  const name = `syslog-ng ${await syslogNgVersion()}`;
  const ours = [() => headwaterLines(settings, STEADY_RATE)];
  const [rounds = []] = await pairedRounds(plan.rounds, ours, () => syslogNgLines(settings, STEADY_RATE));
  return findingsOf('syslogNgRatio', rounds, 'Lines to HTTP, fused, steady', name);
};

const idle: Part = async (settings, { since }) => {
  const dist = join(await buildReleased(since), 'dist');
  const [before, now] = await Promise.all([idleAnonymousMiB(settings, dist), idleAnonymousMiB(settings)]);
  const growth = ['Source', 'Function', 'Sink'].map((kind, index): [string, number] => [
    `idle${kind}GrowthMiB`,
    (now[index] ?? NaN) - (before[index] ?? NaN),
  ]);
  return { figures: Object.fromEntries(growth) };
};

export const DEFAULT_PARTS = { hop, tls, mqtt, steady, resident, latency, replicas, moves, large, reshapes, peer };

/** `idle` has to build another commit first. */
export const PARTS = new Map(Object.entries({ ...DEFAULT_PARTS, idle }));
