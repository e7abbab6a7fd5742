/** The constants of `mcts`. `npm run bench -- placement --seeds 10` shows what a change to one of them does. */
export const TUNING = {
  /** The default budget is this many iterations for each pair of movable operators, within the bounds below. */
  iterationsPerPair: 2.5,
  minIterations: 400,
  maxIterations: 5000,
  /** An iteration takes longer among more sites, so their product is bounded too. */
  maxSiteIterations: 50_000,

  /** The number of restarts, and their share of the budget. The main tree grows from the best of them. */
  restarts: 6,
  restartShare: 0.55,
  /** The share of the budget for the last phase, which minimises migrations. */
  trimShare: 0.1,
  /** The constant C of UCT. A reward of 0.01 is about 1% of the cost. */
  exploration: 0.003,

  /** Added to a cost before its logarithm, as a share of the highest charge: a free placement is not endlessly good. */
  chargeFloor: 0.001,

  /** The probability of each kind of action; the rest place one connected group again. */
  wholeChance: 0.01,
  swapChance: 0.05,
  crossoverChance: 0.15,
  forceChance: 0.2,
  ejectChance: 0.4,
  maxGroup: 20,
  /** How many random sites an action considers beside its neighbours', and the probability that it considers all. */
  drawnSites: 3,
  allSitesChance: 0.1,

  /** The probability that capacity is soft in an action, and the range of its penalty, in mean operator costs. */
  softChance: 0.5,
  minSoftPenalty: 0.1,
  maxSoftPenalty: 12,
  repairSteps: 8,
  localSearchSteps: 3,
  /** A rollout skips repair, or local search, when the reward is this far under its parent's. */
  repairMargin: 0.01,
  localSearchMargin: 0.05,
  /** The largest perturbation of a site's cost in a restart, in mean operator costs. */
  maxPerturbation: 0.5,
} as const;
