import { type Algorithm, ALGORITHMS } from '../../src/api/spec.ts';
import { formatSeconds } from '../../src/api/units.ts';
import { formatTable } from '../../src/cli/table.ts';
import { sum } from '../../src/model/estimators.ts';
import type { Report } from '../support/benchmark.ts';
import { mean, quantile } from '../support/statistics.ts';
import type { Comparison, Run } from './compare.ts';
import type { Footprint } from './scale.ts';

const PAPER_OPERATORS = 25;

interface Target {
  key: string;
  title: string;
  value: number;
  unit: string;
  bound: ['at most' | 'at least', number];
}

export function report(comparisons: readonly Comparison[], footprints: readonly Footprint[]): Report {
  const targets = [...searchTargets(comparisons), ...footprintTargets(footprints)].filter(
    ({ value }) => !Number.isNaN(value),
  );
  const tables = [targetTable(targets), algorithmTable(comparisons), familyTable(comparisons)];
  if (footprints.length > 0) tables.push(footprintTable(footprints));
  return {
    text: tables.join('\n\n'),
    figures: { ...Object.fromEntries(targets.map(({ key, value }) => [key, value])), cases: comparisons, footprints },
  };
}

function runsOf(comparisons: readonly Comparison[], algorithm: Algorithm): Run[] {
  return comparisons.flatMap(({ runs }) => runs.filter((run) => run.algorithm === algorithm));
}

/** A plan that gave up a target or a site's loop may well cost less, so its gap says nothing. */
function gapsOf(runs: readonly Run[]): number[] {
  return runs.filter(({ feasible, outranked }) => feasible && !outranked).map(({ gapPercent }) => gapPercent);
}

const worst = (values: readonly number[]): number => quantile(values, 1);
const secondsOf = (runs: readonly Run[]): number[] => runs.map(({ seconds }) => seconds);
export const percent = (value: number): string =>
  Number.isNaN(value) ? '-' : `${value.toFixed(2).replace('-0.00', '0.00')}%`;

function searchTargets(comparisons: readonly Comparison[]): Target[] {
  const where = (test: (comparison: Comparison) => boolean, algorithm: Algorithm = 'mcts'): Run[] =>
    runsOf(comparisons.filter(test), algorithm);
  const all = where(() => true);
  const gaps = gapsOf(where(({ proven }) => proven));
  const smallSeconds = comparisons
    .filter(({ operators }) => operators <= PAPER_OPERATORS)
    .map((one) => quantile(secondsOf(runsOf([one], 'mcts')), 0.5));
  const solved = comparisons.filter(({ runs }) => runs.some(({ algorithm }) => algorithm === 'exact'));
  const total = (algorithm: Algorithm): number => sum(solved.map((one) => mean(secondsOf(runsOf([one], algorithm)))));
  const atMost = (key: string, title: string, value: number, limit: number, unit: string): Target => ({
    ...{ key, title, value, unit },
    bound: ['at most', limit],
  });
  return [
    atMost('meanGapPercent', 'Above the proven optimum, mean', mean(gaps), 0.3, '%'),
    atMost('worstGapPercent', 'Above the proven optimum, worst', worst(gaps), 2, '%'),
    atMost('infeasible', 'Infeasible plans', all.filter(({ feasible }) => !feasible).length, 0, ''),
    atMost('outranked', 'Plans worse on locality or targets', all.filter(({ outranked }) => outranked).length, 0, ''),
    atMost('unprovenGapPercent', 'Above the best known, worst', worst(gapsOf(where(({ proven }) => !proven))), 2, '%'),
    atMost('paperSizeMs', "Search at the paper's size, warm, slowest case", 1000 * worst(smallSeconds), 50, ' ms'),
    {
      ...{ key: 'speedUp', title: 'Faster than exact, over all cases', unit: 'x' },
      value: total('exact') / total('mcts'),
      bound: ['at least', 5],
    },
  ];
}

function footprintTargets([fleet, ...larger]: readonly Footprint[]): Target[] {
  if (!fleet) return [];
  const growth = (figure: 'processSeconds' | 'peakMegabytes'): number =>
    worst(larger.map((footprint) => footprint[figure] / fleet[figure]));
  const rows = [
    ['fleetSeconds', 'Fleet, the whole command', fleet.processSeconds, 2, ' s'],
    ['fleetMegabytes', 'Fleet, peak memory', fleet.peakMegabytes, 300, ' MB'],
    ['timeGrowth', 'Ten times the nodes, time', growth('processSeconds'), 10, 'x'],
    ['memoryGrowth', 'Ten times the nodes, memory', growth('peakMegabytes'), 10, 'x'],
  ] as const;
  return rows.map(([key, title, value, limit, unit]) => ({ key, title, value, unit, bound: ['at most', limit] }));
}

function targetTable(targets: readonly Target[]): string {
  const rows = targets.map(({ title, value, unit, bound: [relation, limit] }) => [
    title,
    `${Number(value.toFixed(Math.abs(value) < 10 ? 2 : 0))}${unit}`,
    `${relation} ${limit}${unit}`,
    (relation === 'at most' ? value <= limit : value >= limit) ? 'met' : 'MISSED',
  ]);
  return formatTable(['`mcts`', 'Measured', 'Target', 'Result'], rows, 'markdown');
}

function algorithmTable(comparisons: readonly Comparison[]): string {
  const rows = ALGORITHMS.flatMap((algorithm) => {
    const runs = runsOf(comparisons, algorithm);
    const gaps = gapsOf(runs);
    const row = [
      `\`${algorithm}\``,
      runs.length,
      ...[mean(gaps), quantile(gaps, 0.5), worst(gaps)].map(percent),
      runs.filter(({ feasible }) => !feasible).length,
      runs.filter(({ feasible, outranked }) => feasible && outranked).length,
      mean(runs.map(({ moves }) => moves)).toFixed(1),
      formatSeconds(quantile(secondsOf(runs), 0.5)),
    ];
    return runs.length > 0 ? [row] : [];
  });
  const header = [
    'Algorithm',
    'Runs',
    'Mean gap',
    'Median',
    'Worst',
    'Infeasible',
    'Outranked',
    'Moves',
    'Median time',
  ];
  return formatTable(header, rows, 'markdown');
}

function familyTable(comparisons: readonly Comparison[]): string {
  const familyOf = ({ name }: Comparison): string => name.replace(/-\d+$/, '');
  const rows = [...new Set(comparisons.map(familyOf))].map((family) => {
    const members = comparisons.filter((comparison) => familyOf(comparison) === family);
    const gaps = gapsOf(runsOf(members, 'mcts'));
    const time = (algorithm: Algorithm): string => {
      const runs = runsOf(members, algorithm);
      return runs.length > 0 ? formatSeconds(mean(secondsOf(runs))) : '-';
    };
    return [
      family,
      worst(members.map(({ operators }) => operators)),
      worst(members.map(({ nodes }) => nodes)),
      `${members.filter(({ proven }) => proven).length} of ${members.length}`,
      ...[mean(gaps), worst(gaps), mean(gapsOf(runsOf(members, 'mcts-best-uct')))].map(percent),
      time('mcts'),
      time('exact'),
    ];
  });
  const gapTitles = ['`mcts` gap', 'Worst', '`mcts-best-uct` gap'];
  const header = ['Family', 'Operators', 'Nodes', 'Proven', ...gapTitles, '`mcts` time', '`exact` time'];
  return formatTable(header, rows, 'markdown');
}

function footprintTable(footprints: readonly Footprint[]): string {
  const rows = footprints.map(({ name, nodes, links, searchSeconds, processSeconds, peakMegabytes }) => [
    name,
    nodes,
    links,
    formatSeconds(searchSeconds),
    formatSeconds(processSeconds),
    `${peakMegabytes.toFixed(0)} MB`,
  ]);
  return formatTable(['`headwater plan` on', 'Nodes', 'Links', 'Search', 'Whole command', 'Peak'], rows, 'markdown');
}
