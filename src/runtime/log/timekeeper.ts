import { bootId, monotonicMs } from '../clock.ts';
import type { CommittedState } from './committed-state.ts';
import * as rule from './operator-clock.ts';
import type { RecordHead } from './record.ts';

type ClockFields = Pick<RecordHead, 'skewMs' | 'clock' | 'beginsOutage'>;

/** Reads the node's clocks for a log, and keeps the operator's clock by the rules of operator-clock.ts. */
export class Timekeeper {
  /** Told when the wall clock steps, and of how much of that is counted as time off. */
  onStep: (step: { stepSeconds: number; timeOffSeconds: number }) => void = () => undefined;
  readonly #committed: CommittedState;
  readonly #boot = bootId();
  #clock: rule.OperatorClock;
  /** What the last record has of it. */
  #recorded: rule.OperatorClock | undefined;
  #beginsOutage: boolean;

  /** `committed` has been recovered. */
  constructor(committed: CommittedState) {
    const { clock, beginsOutage } = rule.resume(committed, this.#read());
    this.#committed = committed;
    this.#clock = clock;
    this.#beginsOutage = beginsOutage;
    // A checkpoint may come before the first record.
    committed.apply({ timeMs: 0, ...this.#fields() });
  }

  /** The operator's clock less `monotonicMs()`. */
  get offsetMs(): number {
    return this.#clock.offsetMs;
  }

  /** The time off that has been counted for the last outage. */
  get offMs(): number {
    return this.#clock.outages.at(-1)?.offMs ?? 0;
  }

  get openOutage(): rule.Outage | undefined {
    return rule.openOutage(this.#clock.outages, this.#nowMs());
  }

  backdate(emittedMs: number): number {
    return rule.backdate(this.#clock.outages, emittedMs);
  }

  /** Goes on with the clock of the predecessor whose log has been imported. */
  takeOver(offsetMs: number): void {
    this.#clock = rule.takeOver(this.#committed, offsetMs, this.#read());
  }

  inherit(outage: rule.Outage, shiftMs: number): void {
    this.#clock = rule.inherit(this.#clock, outage, shiftMs);
  }

  /** Looks at the wall clock. Returns what the caller must now record, if there is news or a heartbeat is due. */
  takeNews(): ClockFields | undefined {
    const [{ skewMs }, offMs] = [this.#clock, this.offMs];
    this.#clock = rule.observe(this.#clock, this.#read());
    const [stepMs, countedMs] = [skewMs - this.#clock.skewMs, this.offMs - offMs];
    if (Math.abs(stepMs) > rule.STEP_MS || countedMs > 0)
      this.onStep({ stepSeconds: stepMs / 1e3, timeOffSeconds: countedMs / 1e3 });
    if (this.#clock === this.#recorded && this.#nowMs() - this.#committed.timeMs < rule.HEARTBEAT_MS) return undefined;
    const fields = this.#fields();
    this.#recorded = this.#clock;
    this.#beginsOutage = false;
    return fields;
  }

  #fields(): ClockFields {
    const { skewMs, ...clock } = this.#clock;
    return { skewMs, clock, beginsOutage: this.#beginsOutage || undefined };
  }

  #nowMs(): number {
    return monotonicMs() + this.#clock.offsetMs;
  }

  #read(): rule.Reading {
    return { boot: this.#boot, monotonicMs: monotonicMs(), wallMs: Date.now() };
  }
}
