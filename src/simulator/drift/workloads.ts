// Drifting workloads after the experiment of Kanoun and van der Schaar: a chain of 4 tasks with 5 levels each, through
// 6 concepts. The paper gives no costs or qualities, so they are drawn here, afresh for each seed.
import { Random } from '../../model/random.ts';
import { sum } from '../../qos/numbers.ts';
import type { Preference } from '../../qos/slot.ts';

export const LEVELS = 5;
export const CONCEPT_SLOTS = 200;

/** Concepts 2 and 6 change the input size; 3, 4 and 5 the type of data. */
const CONCEPTS = [
  { size: 1, type: 0 },
  { size: 2, type: 0 },
  { size: 2, type: 1 },
  { size: 2, type: 2 },
  { size: 2, type: 3 },
  { size: 1.4, type: 3 },
];
export const RUN_SLOTS = CONCEPTS.length * CONCEPT_SLOTS;

/** What each type of data takes of the node, at size 1 and full quality, give or take a tenth. */
const TYPE_LOADS = [0.7, 0.52, 0.95, 0.68];
const EVENTS_PER_SECOND = 100;
/** Standard deviations from slot to slot, as shares of the mean. */
const NOISE = { size: 0.015, cost: 0.02, quality: 0.01 };

export interface Family {
  name: string;
  prefer: Preference;
  minThroughput: number;
  /** `Alike`: as the paper implies. `Uneven`: each task has a character. `Shifting`: a new one with each type. */
  tasks: 'Alike' | 'Uneven' | 'Shifting';
  /** The most that another tenant takes of the node. It takes a new share in each concept. */
  maxTenantShare: number;
}

export const PAPER_FAMILY: Family = {
  name: 'paper',
  prefer: 'Quality',
  minThroughput: 0.1,
  tasks: 'Alike',
  maxTenantShare: 0,
};

export const FAMILIES: Family[] = [
  PAPER_FAMILY,
  { name: 'uneven', prefer: 'Throughput', minThroughput: 0.1, tasks: 'Uneven', maxTenantShare: 0 },
  { name: 'floor', prefer: 'Quality', minThroughput: 0.8, tasks: 'Uneven', maxTenantShare: 0 },
  { name: 'shifting', prefer: 'Throughput', minThroughput: 0.1, tasks: 'Shifting', maxTenantShare: 0.3 },
];

/** One task at one level. */
export interface Effect {
  coreSecondsPerEvent: number;
  quality: number;
}

/** The truth about one slot, on a node of one core. */
export interface SlotLoad {
  type: number;
  eventsPerSecond: number;
  tenantCores: number;
  /** By task, then by level less one. */
  tasks: Effect[][];
}

export interface DriftWorkload {
  family: Family;
  slots: SlotLoad[];
}

export interface WorkloadOptions {
  tasks?: number;
  /** The input size of each slot, in place of the concepts' own, which run from 1 to 2. */
  sizes?: readonly number[];
  /** Multiplies all noise. */
  noise?: number;
  /** At size 1. An event's cost is scaled against it, so that the load is the same. */
  eventsPerSecond?: number;
}

interface Character {
  weight: number;
  /** Cost grows with the level to this power. */
  steepness: number;
  /** The share of quality that is lost at level 1. */
  loss: number;
  /** Over 1, the top levels add less than the low ones. */
  bend: number;
}

export function drawWorkload(family: Family, seed: number, options: WorkloadOptions = {}): DriftWorkload {
  const { tasks = 4, sizes, noise = 1, eventsPerSecond = EVENTS_PER_SECOND } = options;
  const random = new Random(seed);
  const characters = Array.from({ length: tasks }, () => drawCharacter(family, random));
  const types = TYPE_LOADS.map((load) =>
    effectsOf(
      characters.map((character) =>
        family.tasks === 'Shifting' ? drawCharacter(family, random) : vary(character, random),
      ),
      (load * random.uniform(0.9, 1.1)) / eventsPerSecond,
      random.uniform(0.8, 1),
    ),
  );

  const slots = CONCEPTS.flatMap(({ size, type }, concept) => {
    const tenantCores = random.uniform(0, family.maxTenantShare);
    return Array.from({ length: CONCEPT_SLOTS }, (_, slot) =>
      withNoise(
        {
          type,
          eventsPerSecond: eventsPerSecond * (sizes?.[concept * CONCEPT_SLOTS + slot] ?? size),
          tenantCores,
          tasks: types[type] ?? [],
        },
        random,
        noise,
      ),
    );
  });
  return { family, slots };
}

/** One slot's draw around a mean load. */
export function withNoise(mean: SlotLoad, random: Random, noise = 1): SlotLoad {
  const jitter = (deviation: number): number => Math.exp(noise * deviation * random.normal());
  return {
    type: mean.type,
    eventsPerSecond: mean.eventsPerSecond * jitter(NOISE.size),
    tenantCores: mean.tenantCores * jitter(NOISE.cost),
    tasks: mean.tasks.map((effects) => scale(effects, jitter(NOISE.cost), jitter(NOISE.quality))),
  };
}

function drawCharacter(family: Family, random: Random): Character {
  if (family.tasks === 'Alike') return { weight: random.uniform(0.7, 1.3), steepness: 1, loss: 0.5, bend: 1 };
  return {
    weight: random.logUniform(0.3, 3),
    steepness: random.uniform(0.6, 2),
    loss: random.uniform(0.05, 0.8),
    bend: random.uniform(1, 2.5),
  };
}

function vary({ weight, steepness, loss, bend }: Character, random: Random): Character {
  return {
    weight: weight * random.logUniform(0.7, 1.4),
    steepness: steepness * random.uniform(0.9, 1.1),
    loss: loss * random.uniform(0.8, 1.2),
    bend,
  };
}

function effectsOf(characters: Character[], bestSeconds: number, bestQuality: number): Effect[][] {
  const secondsPerWeight = bestSeconds / sum(characters, ({ weight }) => weight);
  return characters.map(({ weight, steepness, loss, bend }) =>
    Array.from({ length: LEVELS }, (_, index) => ({
      coreSecondsPerEvent: secondsPerWeight * weight * ((index + 1) / LEVELS) ** steepness,
      quality: bestQuality * (1 - loss * (1 - index / (LEVELS - 1)) ** bend),
    })),
  );
}

function scale(effects: Effect[], cost: number, quality: number): Effect[] {
  return effects.map((effect) => ({
    coreSecondsPerEvent: cost * effect.coreSecondsPerEvent,
    quality: Math.min(1, quality * effect.quality),
  }));
}
