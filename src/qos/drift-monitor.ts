import { type Counts, DriftDetector, THROUGHPUT_STEP } from './drift.ts';
import { Noise } from './noise.ts';
import { actionsOf, type Projection } from './plan.ts';
import { BAND_PERCENT, type Region } from './region.ts';

/** Lower than the paper's 20 and 10, since a drift is over in a few slots here. */
const LIMITS: Counts = { adjustments: 3, unexplored: 3 };
const COUNTED_SLOTS = 10;
/** A prediction error is significant at this many mean errors, or when it is as wide as the band. */
const SIGNIFICANT_ERROR = 4;
/**
 * For this many slots after a significant error, changes of knobs count towards a drift. It is more than one, since a
 * saturated node reveals its overload only gradually.
 */
const REACTION_SLOTS = 4;

/**
 * Feeds the paper's drift detector with the changes of knobs that follow a significant prediction error, and not with
 * those that follow noise.
 */
export class DriftMonitor {
  readonly #noise = new Noise();
  readonly #detector = new DriftDetector(LIMITS, COUNTED_SLOTS);
  #region: Region = 'B';
  #slotsSinceError = Infinity;
  #slotsSinceDrift = Infinity;

  get noisePercent(): number {
    return this.#noise.size;
  }

  /** Records a slot's prediction error: its measured headroom less the expected one. */
  record(errorPercent: number, region: Region): void {
    const isSignificant = Math.abs(errorPercent) > Math.min(SIGNIFICANT_ERROR * this.#noise.size, 2 * BAND_PERCENT);
    this.#slotsSinceError = isSignificant ? 0 : this.#slotsSinceError + 1;
    this.#region = region;
    this.#noise.add(errorPercent);
  }

  /** Counts the changes of knobs made after that slot, and returns whether they amount to a drift. */
  count(before: Projection, after: Projection): boolean {
    // Changes just after a drift are the recovery from it, and are not counted.
    if (++this.#slotsSinceDrift <= COUNTED_SLOTS) return false;
    const isReaction = this.#region !== 'B' && this.#slotsSinceError < REACTION_SLOTS;
    const drifted = this.#detector.add(isReaction ? countChanges(before, after) : { adjustments: 0, unexplored: 0 });
    if (drifted) this.#slotsSinceDrift = 0;
    return drifted;
  }
}

/** Adjustments are counted in levels and in steps of throughput. */
function countChanges(before: Projection, after: Projection): Counts {
  const old = actionsOf(before);
  const counts = { adjustments: 0, unexplored: 0 };
  for (const { throughput, tasks } of after.pieces.flatMap(({ chains }) => chains)) {
    const was = old.get(tasks[0]?.id ?? '')?.throughput ?? throughput;
    counts.adjustments += Math.floor(Math.abs(Math.log(throughput / was)) / THROUGHPUT_STEP);
    for (const { id, current } of tasks) {
      const steps = Math.abs(current.level - old.get(id)!.level);
      counts.adjustments += steps;
      if (steps > 0 && !current.explored) counts.unexplored++;
    }
  }
  return counts;
}
