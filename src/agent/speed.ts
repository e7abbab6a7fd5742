// The speed of one core, from the CPU time of a fixed piece of work. CPU time leaves out throttling and waiting,
// which the planner accounts for as capacity.
import { setImmediate } from 'node:timers/promises';
import { quantile } from '../model/estimators.ts';
import { pause } from '../system/pause.ts';

/** The CPU time of one round on the reference core, of speed 1: a virtual core of an AMD EPYC cloud server. */
const REFERENCE_SECONDS = 0.00048;
/** A Pi idles at a low clock, which its governor raises only once it has seen the core busy for a tenth of a second. */
const RUN_SECONDS = 0.3;
/** A run takes a small node's whole quota for a moment, so after the first few they are rare. */
const GAP_SECONDS = { atFirst: 2, later: 3600 };
/** Noise only ever adds time, so the figure comes from the quickest rounds of the best of the last runs. */
const QUANTILE = 0.03;
const KEPT_RUNS = 3;

const table = new Int32Array(4096);

/** Arithmetic, loads, stores and branches. It allocates nothing, so the collector plays no part. */
function work(): void {
  table.fill(1);
  let random = 1;
  for (let step = 0; step < 100_000; step++) {
    random ^= random << 13;
    random ^= random >>> 17;
    random ^= random << 5;
    const seen = table[random & 4095] ?? 0;
    table[(random >>> 12) & 4095] = step & 3 ? seen + step : Math.imul(seen, random);
    random = (random + seen) | 1;
  }
}

function timeRound(): number {
  const before = process.cpuUsage();
  work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1e6;
}

/** Benchmarks one core in the background, for the planner's `speed`. */
export class SpeedMeter {
  readonly #timeRound: () => number;
  /** For each of the last runs, the time of its quickest rounds. */
  readonly #runs: number[] = [];

  constructor(timer = timeRound) {
    this.#timeRound = timer;
  }

  /** Absent until the first run has ended. */
  get speed(): number | undefined {
    return this.#runs.length > 0 ? REFERENCE_SECONDS / Math.min(...this.#runs) : undefined;
  }

  async run(signal: AbortSignal): Promise<void> {
    const gapSeconds = (): number => GAP_SECONDS[this.#runs.length < KEPT_RUNS ? 'atFirst' : 'later'];
    do await this.measure();
    while (await pause(1e3 * gapSeconds() * (0.5 + Math.random()), signal));
  }

  /** Keeps the core busy for one run. Between rounds it yields to the agent's other work, but never sleeps. */
  async measure(): Promise<void> {
    const rounds: number[] = [];
    for (let spentSeconds = 0; spentSeconds < RUN_SECONDS;) {
      const seconds = this.#timeRound();
      spentSeconds += seconds;
      if (seconds > 0) rounds.push(seconds);
      await setImmediate();
    }
    this.#runs.push(quantile(rounds, QUANTILE) ?? RUN_SECONDS);
    if (this.#runs.length > KEPT_RUNS) this.#runs.shift();
  }
}
