// The figure that each objective minimises, and how it is written.
import type { PlacementObjective } from '../api/spec.ts';
import { formatSeconds, significant } from '../api/units.ts';
import type { Evaluation } from './evaluate.ts';

type Totals = Pick<Evaluation, 'aggregateLatencySeconds' | 'costPerMonth' | 'watts'>;

interface Measure {
  /** What it is called in a sentence. */
  readonly noun: string;
  readonly of: (totals: Totals) => number;
  readonly format: (value: number) => string;
}

export const MEASURES: Record<PlacementObjective, Measure> = {
  Latency: { noun: 'aggregate latency', of: (totals) => totals.aggregateLatencySeconds, format: formatSeconds },
  Cost: { noun: 'the monthly cost', of: (totals) => totals.costPerMonth, format: formatMoney },
  Energy: { noun: 'power', of: (totals) => totals.watts, format: formatWatts },
};

/** What a placement's own objective measures. It is infinite wherever latency is, since no price buys a stable queue. */
export function objectiveValueOf(evaluation: Evaluation): number {
  return Number.isFinite(evaluation.aggregateLatencySeconds) ? MEASURES[evaluation.objective].of(evaluation) : Infinity;
}

/** The default prices are in dollars. An amount under a cent keeps two digits, so that it does not read as free. */
export function formatMoney(amount: number): string {
  return `$${amount > 0 && amount < 0.01 ? significant(amount, 2) : amount.toFixed(2)}`;
}

export function formatWatts(watts: number): string {
  return `${significant(watts)} W`;
}
