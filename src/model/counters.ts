// Differences of cumulative counters. Pods report totals since their process started, so that a lost or repeated report
// does no harm. The policy, the agent, the status and the page all take their rates from two such reports here.

export interface CounterReport {
  /** Changes when the totals start again. */
  boot: string;
  /** When the report was made, by a clock that is never set. */
  uptimeSeconds: number;
}

/** What happened between two reports of one process. */
export class CounterDelta<Report extends CounterReport> {
  readonly seconds: number;
  readonly #earlier: Report;
  readonly #later: Report;

  /** Undefined if the process restarted in between, or if the reports are repeated or out of order. */
  static between<Report extends CounterReport>(
    earlier: Report | undefined,
    later: Report,
  ): CounterDelta<Report> | undefined {
    const isComparable = earlier?.boot === later.boot && later.uptimeSeconds > earlier.uptimeSeconds;
    return isComparable ? new CounterDelta(earlier, later) : undefined;
  }

  private constructor(earlier: Report, later: Report) {
    this.seconds = later.uptimeSeconds - earlier.uptimeSeconds;
    this.#earlier = earlier;
    this.#later = later;
  }

  /** How much a figure grew, which is negative if it fell. Undefined unless both reports give it. */
  of(figure: (report: Report) => number): number;
  of(figure: (report: Report) => number | undefined): number | undefined;
  of(figure: (report: Report) => number | undefined): number | undefined {
    const [before, after] = [figure(this.#earlier), figure(this.#later)];
    return before === undefined || after === undefined ? undefined : after - before;
  }

  /** The same, for each second. */
  rateOf(figure: (report: Report) => number): number;
  rateOf(figure: (report: Report) => number | undefined): number | undefined;
  rateOf(figure: (report: Report) => number | undefined): number | undefined {
    const growth = this.of(figure);
    return growth === undefined ? undefined : growth / this.seconds;
  }
}
