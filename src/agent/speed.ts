// The speed of one core, from the CPU time of a fixed piece of work. CPU time leaves out throttling and waiting,
// which the planner accounts for as capacity.
import { quantile } from '../model/estimators.ts';
import { pause } from '../system/pause.ts';

/** The CPU time of one round on the reference core, of speed 1: a virtual core of an AMD EPYC cloud server. */
const REFERENCE_SECONDS = 0.00048;
/** Noise only ever adds time, so the figure comes from the quickest rounds of the last ten minutes or so. */
const QUANTILE = 0.03;
const KEPT_ROUNDS = 400;
const FIRST_ROUNDS = 60;
const GAP_SECONDS = { atFirst: 0.02, later: 2 };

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
  readonly #rounds: number[] = [];

  /** Absent for the first second or two. */
  get speed(): number | undefined {
    const seconds = this.#rounds.length < FIRST_ROUNDS ? undefined : quantile(this.#rounds, QUANTILE);
    return seconds ? REFERENCE_SECONDS / seconds : undefined;
  }

  async run(signal: AbortSignal): Promise<void> {
    do {
      this.#rounds.push(timeRound());
      if (this.#rounds.length > KEPT_ROUNDS) this.#rounds.shift();
    } while (await pause(1e3 * GAP_SECONDS[this.#rounds.length < FIRST_ROUNDS ? 'atFirst' : 'later'], signal));
  }
}
