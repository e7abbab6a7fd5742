// One round: a new pipeline under load, bursts of overlapping faults, and the checker's verdict.
import { setTimeout as sleep } from 'node:timers/promises';
import { waitFor } from '../../lab/system/wait.ts';
import { Random } from '../../src/model/random.ts';
import { messageOf } from '../../src/system/errors.ts';
import { check, exposure, type Violation } from './check/checker.ts';
import { PARTITIONS } from './check/history.ts';
import { Client, type Receiver, type Send } from './outside.ts';

export const RESHAPE_KINDS = ['fuse', 'split', 'rescale'] as const;
export type ReshapeKind = (typeof RESHAPE_KINDS)[number];
export type ReshapePhase = 'Preparing' | 'Switching';

export const FAULT_KINDS = [
  'powerCut',
  'reboot',
  'shutdown',
  'wanCut',
  'kill',
  'deletion',
  'forcedDeletion',
  'move',
  'codeEdit',
  'rotation',
  'insertOrRemove',
  'reorder',
  ...RESHAPE_KINDS,
] as const;
export type FaultKind = (typeof FAULT_KINDS)[number];

/** Strikes, and lifts what can be lifted. Resolves with what it struck, or nothing if it found no running target. */
export type Fault = (random: Random) => Promise<string | undefined>;

/** A fault that strikes one of some candidates, if there is any. */
export function among<T>(
  candidates: () => T[] | Promise<T[]>,
  strike: (chosen: T, random: Random) => string | Promise<string | undefined>,
): Fault {
  return async (random) => {
    const found = await candidates();
    return found.length === 0 ? undefined : strike(random.pick(found), random);
  };
}

/** The means to change a pipeline's shape. */
export interface Reshapes {
  /** Does not wait for the change to end. */
  begin(random: Random): { kind: ReshapeKind; target: string };
  readonly phase: ReshapePhase | undefined;
}

/** A running pipeline, and the means to harm it. */
export interface Target {
  faults: Partial<Record<FaultKind, Fault>>;
  reshapes?: Reshapes;
  send: Send;
  receiver: Receiver;
  /** The functions that are in every version of its graph. */
  required: string[];
  /** Throws, with what is missing, unless every rollout has ended and every operator is at work. */
  expectSettled(): Promise<void>;
  /** How often a runtime has failed by itself so far. */
  crashes(): number;
}

export interface Pace {
  eventsPerSecond: number;
  /** The faults of a burst begin within this time. */
  burstSeconds: number;
  /** A pipeline that has not recovered by then is hung. */
  recoverySeconds: number;
  pollSeconds: number;
}

export interface Strike {
  kind: FaultKind;
  target: string;
  atMs: number;
  /** Of the change of shape that was under way. */
  phase?: ReshapePhase;
  /** When its burst was over, and new events came through again. */
  recoveredMs: number;
}

export interface RoundResult {
  strikes: Strike[];
  /** Each with the kinds of fault that were in force while its event was under way. */
  violations: (Violation & { during: FaultKind[] })[];
  /** What the round waited for in vain. It then ended early. */
  hang: string | undefined;
  crashes: number;
  acknowledged: number;
  /** Deliveries beyond the first of each event. */
  repeats: number;
}

const BURST_FAULTS = { least: 2, most: 6 };

/** The share of bursts that open with a change of shape, and the faults that follow it. */
const RESHAPE_SHARE = 0.5;
const RESHAPE_FAULTS = { least: 0, most: 5 };

/** The seed fixes the faults and their delays. What each finds running depends on the machine's timing. */
export async function playRound(target: Target, pace: Pace, faults: number, seed: number): Promise<RoundResult> {
  const { receiver } = target;
  const client = new Client(target.send);
  const random = new Random(seed);
  const strikes: Strike[] = [];
  const patience = patienceOf(pace);
  const recover = async (): Promise<string | undefined> => {
    try {
      await waitFor('the pipeline to settle', () => target.expectSettled().then(() => true), patience);
      const next = client.sent.length;
      await waitFor('a new event to come through', () => receiver.latestSeq >= next, patience);
      return undefined;
    } catch (error) {
      return messageOf(error);
    }
  };
  client.start(pace.eventsPerSecond);
  let hang: string | undefined;
  try {
    hang = await recover();
    while (hang === undefined && strikes.length < faults) {
      const struck = await burst(target, pace, random);
      hang = await recover();
      const recoveredMs = performance.now();
      strikes.push(...struck.map((strike) => ({ ...strike, recoveredMs })));
    }
    hang ??= await drain(client, receiver, pace);
  } finally {
    client.giveUp();
  }
  const history = { sent: client.sent, deliveries: receiver.deliveries };
  const violations = check(history, target.required).map((violation) => {
    const { fromMs, toMs } = exposure(history, violation.seq);
    const inForce = strikes.filter(({ atMs, recoveredMs }) => atMs <= toMs && recoveredMs >= fromMs);
    return { ...violation, during: [...new Set(inForce.map(({ kind }) => kind))] };
  });
  const acknowledged = client.sent.filter(({ isAcknowledged }) => isAcknowledged).length;
  const repeats = receiver.deliveries.length - receiver.arrived.size;
  return { strikes, violations, hang, crashes: target.crashes(), acknowledged, repeats };
}

type Struck = Omit<Strike, 'recoveredMs'>;

async function burst({ faults, reshapes }: Target, pace: Pace, random: Random): Promise<Struck[]> {
  const kinds = FAULT_KINDS.filter((kind) => faults[kind]);
  const isReshape = reshapes !== undefined && random.next() < RESHAPE_SHARE;
  const opening = isReshape ? [{ atMs: performance.now(), ...reshapes.begin(random) }] : [];
  const { least, most } = isReshape ? RESHAPE_FAULTS : BURST_FAULTS;
  const attempts = Array.from({ length: least + random.below(most - least + 1) }, async (): Promise<Struck[]> => {
    const [kind, own] = [random.pick(kinds), new Random(random.below(2 ** 30))];
    // The switch is short, and comes only once new pods have started, so half of the faults wait for it.
    if (isReshape && own.next() < 0.5) await untilSwitch(reshapes, pace);
    await sleep(own.uniform(0, pace.burstSeconds * 1000));
    const [atMs, phase] = [performance.now(), reshapes?.phase];
    const target = await faults[kind]?.(own);
    return target === undefined ? [] : [{ kind, target, atMs, phase }];
  });
  // No fault may still be at work when the caller cleans up after one that failed.
  await Promise.allSettled(attempts);
  return [...opening, ...(await Promise.all(attempts)).flat()].sort((a, b) => a.atMs - b.atMs);
}

/** If it never comes, the wait for recovery reports the hang. */
async function untilSwitch(reshapes: Reshapes, pace: Pace): Promise<void> {
  await waitFor('the switch', () => reshapes.phase !== 'Preparing', patienceOf(pace)).catch(() => undefined);
}

function patienceOf({ recoverySeconds, pollSeconds }: Pace): { timeoutSeconds: number; intervalSeconds: number } {
  return { timeoutSeconds: recoverySeconds, intervalSeconds: pollSeconds };
}

/**
 * Each key keeps its order, so once a last event of each is through, whatever has not arrived never will. One more then
 * shows the counter's final state.
 */
async function drain(client: Client, receiver: Receiver, pace: Pace): Promise<string | undefined> {
  const pass = async (what: string, events: number): Promise<void> => {
    let last: number[] | undefined;
    const send = async (): Promise<number[]> => Promise.all(Array.from({ length: events }, () => client.sendOne()));
    void client.finish().then(async () => (last = await send()));
    await waitFor(what, () => last?.every((seq) => receiver.arrived.has(seq)), patienceOf(pace));
  };
  try {
    await pass('the last event of each key', PARTITIONS);
    await pass('the last event', 1);
    return undefined;
  } catch (error) {
    return messageOf(error);
  }
}
