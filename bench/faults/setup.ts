import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT } from '../../scripts/paths.ts';
import type { SyncMode } from '../../src/api/spec.ts';
import type { ViolationKind } from './check/checker.ts';
import type { RoundResult } from './round.ts';

/** What one round is played with. */
export interface Setup {
  part: 'loopback' | 'lab';
  seed: number;
  /** The least to strike. */
  faults: number;
  sync: SyncMode;
  source: 'http' | 'mqtt';
  /** The logs are on claims, and not in an `emptyDir`. */
  onClaim: boolean;
  /** The runtime's syncs of its log do nothing. */
  isMutant?: boolean;
}

const LOOPBACK_ROUND_FAULTS = 64;
const LAB_ROUND_FAULTS = 25;

/** A round's setup follows from its seed, so that it can be played again alone. Eight in a row cover every setup. */
export function planRounds(part: Setup['part'], faults: number, firstSeed: number): Setup[] {
  const rounds = Math.ceil(faults / (part === 'lab' ? LAB_ROUND_FAULTS : LOOPBACK_ROUND_FAULTS));
  return Array.from({ length: rounds }, (_, index) => {
    const seed = firstSeed + index;
    return {
      part,
      seed,
      faults: Math.ceil(faults / rounds),
      sync: seed & 1 ? 'BeforeAck' : 'BeforeSend',
      onClaim: part === 'lab' || (seed & 2) !== 0,
      source: part === 'loopback' && seed & 4 ? 'mqtt' : 'http',
    };
  });
}

export function describe({ part, seed, sync, source, onClaim, isMutant }: Setup): string {
  return `${part}${isMutant ? ' mutant' : ''}, seed ${seed}, ${sync}, ${source}, ${onClaim ? 'claims' : 'emptyDir'}`;
}

/** Only `BeforeSend` promises that a repeat is the same as the first delivery. */
export function isForbidden(kind: ViolationKind, sync: SyncMode): boolean {
  return kind !== 'changedRepeats' || sync === 'BeforeSend';
}

export function hasFailed({ sync }: Setup, { hang, violations }: RoundResult): boolean {
  return hang !== undefined || violations.some(({ kind }) => isForbidden(kind, sync));
}

/** For a round that failed, writes its result into a new folder, and returns that for the pods' logs. */
export function keepLogsIn(setup: Setup, result: RoundResult): string | undefined {
  if (setup.isMutant || !hasFailed(setup, result)) return undefined;
  const folder = join(ROOT, '.cache', 'faults', `${setup.part}-${setup.seed}`);
  const timeOf = (ms: number): string => new Date(performance.timeOrigin + ms).toISOString();
  const strikes = result.strikes.map(({ atMs, kind, target }) => `${timeOf(atMs)} ${kind} ${target}`);
  rmSync(folder, { recursive: true, force: true });
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'round.json'), JSON.stringify({ setup, ...result, strikes }, undefined, 2));
  console.error(`The round failed. Its faults and logs are in ${folder}`);
  return folder;
}
