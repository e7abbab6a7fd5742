// Tables in long format, where the rows of several series share one column of values and labels tell them apart.
import { didYouMean } from '../../../api/problem.ts';
import { InputError } from '../../errors.ts';
import { columnsOf, findColumn, nameOf } from './columns.ts';
import { cellsOf, type Table } from './layout.ts';
import { isNumber } from './numbers.ts';
import { isTime } from './times.ts';

/** Headings of labels that say what is measured. The values of two such series cannot be averaged. */
const QUANTITY_HEADING = /^(_field|_measurement|__name__|entity_id|metric_?name|measure_name|itemid)$/i;
/** Headings of labels that say where it is measured, or that may say either. */
const SOURCE_HEADING =
  /^(name|series|metric|query|group|tags|result|table|host(name)?|instance|job|pod|node|topic|(device|sensor)(_?id)?)$/i;
const MOST_CHOICES = 12;

/** Keeps the rows that meet each `COLUMN=VALUE`. */
export function selectRows(table: Table, conditions: readonly string[]): Table {
  return conditions.reduce((left, condition) => {
    const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(condition) ?? [];
    if (name === undefined) throw new InputError(`--where takes COLUMN=VALUE, not "${condition}"`);
    const column = findColumn(left, name);
    const rows = left.rows.filter(({ cells }) => (cells[column] ?? '') === value.normalize('NFKC'));
    if (rows.length > 0) return { ...left, rows };
    const hint = didYouMean(value, [...new Set(cellsOf(left, column))].slice(0, 1000));
    throw new InputError([{ file: left.file, message: `has no row with "${value}" in the column ${name}${hint}` }]);
  }, table);
}

export interface SeriesMix {
  /** The first row of the second series. */
  line: number | undefined;
  /** Quotes the label, and names the flag that picks a series. */
  message: string;
  /** They measure one thing, so that one curve through them all may be what is wanted. */
  canMerge: boolean;
}

/** Finds a label that splits the rows into series which overlap in time. `used` are the columns of times and values. */
export function seriesMixOf(table: Table, times: readonly number[], used: readonly number[]): SeriesMix | undefined {
  const distinctTimes = new Set(times).size;
  const sharesTimes = distinctTimes <= 0.75 * times.length;
  const heading = (column: number): string => table.headings[column] ?? '';
  const isQuantity = (column: number): boolean => QUANTITY_HEADING.test(heading(column));
  const isLabel = (column: number): boolean => {
    if (isQuantity(column) || SOURCE_HEADING.test(heading(column))) return true;
    if (!sharesTimes) return false;
    const cells = cellsOf(table, column);
    const [first = ''] = cells;
    const pairs = new Set(cells.map((cell, row) => `${times[row] ?? ''} ${cell}`));
    return !isNumber(first) && !isTime(first) && pairs.size > distinctTimes;
  };
  // The label to quote is the one that says most: Flux's `table` is only a number.
  const rank = (column: number): number => (isQuantity(column) ? 0 : heading(column) === 'table' ? 2 : 1);
  const [column] = columnsOf(table)
    .filter((each) => !used.includes(each) && isLabel(each) && overlapInTime(cellsOf(table, each), times))
    .sort((a, b) => rank(a) - rank(b));
  if (column === undefined) return undefined;

  const cells = cellsOf(table, column);
  const labels = [...new Set(cells)];
  const [first = '', second = ''] = labels;
  const choices = [...labels.slice(0, MOST_CHOICES), ...(labels.length > MOST_CHOICES ? ['...'] : [])].join(', ');
  const flag = `--where ${shellWord(`${nameOf(table, column)}=${first}`)}`;
  return {
    line: table.rows[cells.indexOf(second)]?.line,
    message: `"${second}" starts a second series; choose one as in ${flag}, from ${choices}`,
    canMerge: !isQuantity(column),
  };
}

/** Series that follow one another, as the pods of one Deployment do, make one curve. */
function overlapInTime(labels: readonly string[], times: readonly number[]): boolean {
  const spans = new Map<string, { from: number; to: number }>();
  for (const [row, label] of labels.entries()) {
    const time = times[row] ?? 0;
    const { from = time, to = time } = spans.get(label) ?? {};
    spans.set(label, { from: Math.min(from, time), to: Math.max(to, time) });
  }
  const sorted = [...spans.values()].sort((a, b) => a.from - b.from);
  return sorted.some(({ from }, index) => from <= (sorted[index - 1]?.to ?? -Infinity));
}

function shellWord(text: string): string {
  return /^[\w.=:/-]+$/.test(text) ? text : `'${text.replaceAll("'", String.raw`'\''`)}'`;
}
