import { sum } from '../../qos/numbers.ts';
import { regionOf } from '../../qos/region.ts';
import { qualityThroughputReward } from '../../qos/reward.ts';
import type { Preference } from '../../qos/slot.ts';
import { type SlotResult, TARGET_PERCENT } from './run.ts';
import { CONCEPT_SLOTS, LEVELS } from './workloads.ts';

/** One slot in the band may be luck on the way through it, so a recovery takes this many in a row. */
const RECOVERED_SLOTS = 3;
/** The load counts as steady from this many slots after a drift. */
const SETTLING_SLOTS = 60;

export interface DriftScore {
  slots: number;
  slotsInBand: number;
  /** The sum of Eq. 3, with none for a slot under the band. */
  reward: number;
  /** For each drift, the slots from it until the band held; a whole concept's if it never did. */
  recoverySlots: number[];
  /** The same until the headroom stayed out of region A, for each drift that put it there. */
  reliefSlots: number[];
  /** Slots whose levels differ from those of the slot before. */
  levelChanges: number;
  steadySlots: number;
  steadyLevelChanges: number;
}

/** Within α ± ζ, or above that with every knob at full. */
function isInBand({ headroomPercent, setting }: SlotResult): boolean {
  const region = regionOf(headroomPercent, TARGET_PERCENT);
  const isFull = setting.throughput === 1 && setting.levels.every((level) => level === LEVELS);
  return region === 'B' || (region === 'C' && isFull);
}

function hasHeadroom({ headroomPercent }: SlotResult): boolean {
  return regionOf(headroomPercent, TARGET_PERCENT) !== 'A';
}

/** For each drift, the slots until all was well again. */
function slotsToRecover(isWell: boolean[]): number[] {
  const recoverySlots: number[] = [];
  for (let start = CONCEPT_SLOTS; start < isWell.length; start += CONCEPT_SLOTS) {
    const concept = isWell.slice(start, start + CONCEPT_SLOTS);
    const slots = concept.findIndex((_, slot) => concept.slice(slot, slot + RECOVERED_SLOTS).every(Boolean));
    // A drift that never left the band needed no recovery, and would only flatter the median.
    if (slots !== 0) recoverySlots.push(slots < 0 ? CONCEPT_SLOTS : slots);
  }
  return recoverySlots;
}

export function score(results: SlotResult[], prefer: Preference): DriftScore {
  const inBand = results.map(isInBand);
  const changed = results.map(({ setting }, slot) =>
    setting.levels.some((level, task) => level !== (results[slot - 1]?.setting.levels[task] ?? level)),
  );
  const steady = changed.filter((_, slot) => slot % CONCEPT_SLOTS >= SETTLING_SLOTS);
  return {
    slots: results.length,
    slotsInBand: inBand.filter(Boolean).length,
    reward: sum(results, (result) =>
      hasHeadroom(result) ? qualityThroughputReward(prefer, result.throughput, result.quality) : 0,
    ),
    recoverySlots: slotsToRecover(inBand),
    reliefSlots: slotsToRecover(results.map(hasHeadroom)),
    levelChanges: changed.filter(Boolean).length,
    steadySlots: steady.length,
    steadyLevelChanges: steady.filter(Boolean).length,
  };
}

export function pool(scores: DriftScore[]): DriftScore {
  return {
    slots: sum(scores, ({ slots }) => slots),
    slotsInBand: sum(scores, ({ slotsInBand }) => slotsInBand),
    reward: sum(scores, ({ reward }) => reward),
    recoverySlots: scores.flatMap(({ recoverySlots }) => recoverySlots),
    reliefSlots: scores.flatMap(({ reliefSlots }) => reliefSlots),
    levelChanges: sum(scores, ({ levelChanges }) => levelChanges),
    steadySlots: sum(scores, ({ steadySlots }) => steadySlots),
    steadyLevelChanges: sum(scores, ({ steadyLevelChanges }) => steadyLevelChanges),
  };
}
