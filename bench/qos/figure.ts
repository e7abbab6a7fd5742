// Figure 6 of the paper, redrawn from one run of the published scheduler and one of ours.
import { PaperScheduler } from '../../src/qos/paper/scheduler.ts';
import { SspScheduler } from '../../src/qos/scheduler.ts';
import type { Scheduler } from '../../src/qos/slot.ts';
import { type SlotResult, run } from '../../src/simulator/drift/run.ts';
import type { DriftWorkload } from '../../src/simulator/drift/workloads.ts';
import { lineChart } from '../support/plot.ts';

interface Recording {
  outcomes: SlotResult[];
  updates: number[];
}

function record(workload: DriftWorkload, scheduler: Scheduler & { status: { policyUpdates: number } }): Recording {
  const updates: number[] = [];
  const outcomes = run(workload, {
    decide(slot) {
      updates.push(scheduler.status.policyUpdates);
      return scheduler.decide(slot);
    },
  });
  return { outcomes, updates };
}

function panel(title: string, yLabel: string, series: Record<string, number[]>): string {
  return lineChart(
    { title, yLabel, xLabel: 'Slot' },
    Object.entries(series).map(([name, values]) => ({ name, points: values.map((value, slot) => [slot, value]) })),
  );
}

function results(title: string, { outcomes }: Recording): string {
  return panel(title, 'Percent', {
    Throughput: outcomes.map(({ throughput }) => 100 * throughput),
    Quality: outcomes.map(({ quality }) => 100 * quality),
    'Headroom (band: 10 to 20)': outcomes.map(({ headroomPercent }) => headroomPercent),
  });
}

/** One SVG of several, each under the last. */
function stack(label: string, charts: string[]): string {
  const [width = 0, height = 0] =
    /viewBox="0 0 (\d+) (\d+)"/
      .exec(charts[0] ?? '')
      ?.slice(1)
      .map(Number) ?? [];
  const placed = charts.map((svg, row) =>
    svg.replace('<svg', `<svg y="${row * height}" width="${width}" height="${height}"`),
  );
  const box = `0 0 ${width} ${charts.length * height}`;
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="${box}" role="img" aria-label="${label}">\n${placed.join('')}</svg>\n`;
}

export function drawFigure(workload: DriftWorkload): string {
  const [ours, published] = [record(workload, new SspScheduler()), record(workload, new PaperScheduler())];
  return stack('Input, policy updates and results through six concepts, simulated', [
    panel('(a) Input rate', 'Events a second', { Offered: workload.slots.map((slot) => slot.eventsPerSecond) }),
    panel('(b) Type of data', 'Type', { Type: workload.slots.map(({ type }) => type + 1) }),
    panel('(c) Policy updates so far', 'Updates', { SSP: ours.updates, 'SSP as published': published.updates }),
    results('(d) Results of SSP', ours),
    results('(d) Results of SSP as published', published),
  ]);
}
