// A shared machine's speed wanders, so a ratio is taken over several rounds, with the two sides in turn.
import type { Usage } from './measure.ts';

export type Sides = Record<'ours' | 'theirs', () => Promise<Usage>>;

export interface Round {
  ours: Usage;
  theirs: Usage;
  /** Of events a CPU-second. */
  ratio: number;
}

/** Gives the rounds in order of their ratio. */
export async function pairedRounds(count: number, sides: Sides): Promise<Round[]> {
  const rounds: Round[] = [];
  while (rounds.length < count) {
    const [ours, theirs] = [await sides.ours(), await sides.theirs()];
    rounds.push({ ours, theirs, ratio: ours.eventsPerCpuSecond / theirs.eventsPerCpuSecond });
  }
  return rounds.sort((a, b) => a.ratio - b.ratio);
}

/** Of an even number, the worse of the two in the middle. */
export function medianRound(rounds: readonly Round[]): Round {
  const median = rounds[Math.floor((rounds.length - 1) / 2)];
  if (!median) throw new Error('no round was run');
  return median;
}
