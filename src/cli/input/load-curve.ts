// Reads a load curve from a table: a column of values and, as a rule, one of times.
import { sum } from '../../model/estimators.ts';
import type { LoadPoint } from '../../simulator/replay.ts';
import { formatDiagnostics, InputError } from '../errors.ts';
import { printWarning } from '../output.ts';
import { findColumn, timeColumnsOf, valueColumnOf } from './csv/columns.ts';
import { cellsOf, isMissing, type Table, tableOf } from './csv/layout.ts';
import { type DecimalMark, decimalMarkOf, parseNumber, isNumber, splitUnit, unitFactors } from './csv/numbers.ts';
import { readRows } from './csv/rows.ts';
import { selectRows, seriesMixOf } from './csv/series.ts';
import { type DateOrder, dateOrderOf, parseTimes } from './csv/times.ts';
import { isJson, prometheusTable } from './prometheus.ts';
import { readText, type TextFile } from './text.ts';

/** The flags that resolve an ambiguous file. */
export interface CurveOptions {
  column?: string;
  timeColumn?: string;
  where?: string[];
  counter?: boolean;
  decimal?: DecimalMark;
  dateOrder?: DateOrder;
}

/** The gap between rows in a file that has no times. */
const UNTIMED_STEP_SECONDS = 60;
/** A curve of this many points that never falls is more likely a counter than a ramp. */
const COUNTER_POINTS = 20;

/** The curve from time 0, in order, with each value as a multiple of their mean. */
export async function readLoadCurve(path: string, options: CurveOptions = {}): Promise<LoadPoint[]> {
  return parseLoadCurve(await readText(path), options, printWarning);
}

export function parseLoadCurve(text: TextFile, options: CurveOptions, warn: (message: string) => void): LoadPoint[] {
  const file = text.name;
  const warnAt = (line: number | undefined, message: string): void =>
    warn(formatDiagnostics([{ file, line, message }]));
  const whole = isJson(text) ? prometheusTable(text) : tableOf(file, readRows(text));
  if (whole.footer) warnAt(whole.footer.line, 'is not data, so the file is read up to here');
  const table = selectRows(whole, options.where ?? []);
  const chosen = options.column === undefined ? undefined : findColumn(table, options.column);
  const timeColumns =
    options.timeColumn === undefined ? timeColumnsOf(table, chosen) : [findColumn(table, options.timeColumn)];
  const column = chosen ?? valueColumnOf(table, timeColumns, warn);

  const isTimed = timeColumns.length > 0;
  const times = isTimed
    ? timesOf(table, timeColumns, options.dateOrder)
    : table.rows.map((_, row) => row * UNTIMED_STEP_SECONDS);
  if (!isTimed && (table.rows[0]?.cells.filter(Boolean).length ?? 0) > 1)
    warnAt(undefined, 'has no column of times, so rows are a minute apart; --time-column names one');
  const mix = isTimed ? seriesMixOf(table, times, [...timeColumns, column]) : undefined;
  if (mix && (!mix.canMerge || options.counter)) throw new InputError([{ file, line: mix.line, message: mix.message }]);

  const [gap, ...gaps] = table.rows.filter(({ cells }) => isMissing(cells[column] ?? ''));
  if (gap)
    warnAt(gap.line, `has no value${gaps.length > 0 ? `, like ${gaps.length} more rows` : ''}; the one before goes on`);
  const values = valuesOf(table, column, options.decimal);
  const written = averageByTime(times, values);
  const repeats = values.filter((value) => value !== undefined).length - written.length;
  if (mix) warnAt(mix.line, `${mix.message}; until then they make one curve, averaged where they share a time`);
  else if (repeats > 0) {
    const seen = new Set<number>();
    const { cells = [] } = table.rows[times.findIndex((seconds) => seen.has(seconds) || !seen.add(seconds))] ?? {};
    const example = `such as "${timeColumns.map((each) => cells[each]).join(' ')}"`;
    const advice = 'the values of each time are averaged, unless --where or --time-column tells them apart';
    warnAt(undefined, `${repeats} rows repeat an earlier time, ${example}; ${advice}`);
  }

  if (!options.counter && looksLikeCounter(table, column, written)) {
    const first = cellsOf(table, column).find((cell) => !isMissing(cell)) ?? '';
    warnAt(undefined, `the values rise from "${first}" and never fall; if they are a running total, add --counter`);
  }
  const points = options.counter ? ratesOf(written) : written;
  const mean = sum(points.map(({ load }) => load / points.length));
  if (!(mean > 0)) throw new InputError([{ file, message: 'holds no load above zero' }]);
  return points.map(({ seconds, load }) => ({ seconds: seconds - (points[0]?.seconds ?? 0), load: load / mean }));
}

/** A point for each time that has a value, in order. */
function averageByTime(times: readonly number[], values: readonly (number | undefined)[]): LoadPoint[] {
  const byTime = new Map<number, number[]>();
  for (const [row, seconds] of times.entries()) {
    const value = values[row];
    if (value === undefined) continue;
    const same = byTime.get(seconds) ?? [];
    byTime.set(seconds, same);
    same.push(value);
  }
  const points = [...byTime].map(([seconds, same]) => ({ seconds, load: sum(same) / same.length }));
  return points.sort((a, b) => a.seconds - b.seconds);
}

function looksLikeCounter({ headings, rows }: Table, column: number, points: readonly LoadPoint[]): boolean {
  const isNamedSo = [headings[column] ?? '', ...(rows[0]?.cells ?? [])].some((name) => /_total$|_total\{/.test(name));
  const neverFalls = points.every(({ load }, index) => load >= (points[index - 1]?.load ?? 0));
  const levels = new Set(points.map(({ load }) => load)).size;
  return neverFalls && levels >= (isNamedSo ? 2 : COUNTER_POINTS);
}

/** A counter's rate from each point to the next. As in Prometheus, a fall means that it began again from zero. */
function ratesOf(totals: readonly LoadPoint[]): LoadPoint[] {
  return totals.flatMap(({ seconds, load: total }, index) => {
    const next = totals[index + 1];
    if (!next) return [];
    return [{ seconds, load: (next.load >= total ? next.load - total : next.load) / (next.seconds - seconds) }];
  });
}

function refuser({ file, rows }: Table, cells: readonly string[]): (row: number, fault: string) => never {
  return (row, fault) => {
    throw new InputError([{ file, line: rows[row]?.line, message: `"${cells[row] ?? ''}" ${fault}` }]);
  };
}

function valuesOf(table: Table, column: number, given?: DecimalMark): (number | undefined)[] {
  const { headings, rows } = table;
  const cells = cellsOf(table, column);
  const refuse = refuser(table, cells);
  const parts = cells.map((cell) => splitUnit(cell) ?? { amount: cell, unit: '' });
  const mark = given ?? decimalMarkOf(parts.map(({ amount }) => amount));
  if (typeof mark !== 'string') {
    return refuse(mark.cell, 'could be thousands or a fraction; name the decimal mark with --decimal point or comma');
  }
  const amounts = parts.map(({ amount }, row) => {
    if (headings.length > 0 && rows[row]?.cells.slice(headings.length).some(isNumber)) {
      refuse(row, 'is followed by more cells than the header has; put a number that holds a comma in quotes');
    }
    if (isMissing(amount)) return undefined;
    const value = parseNumber(amount, mark) ?? refuse(row, `is not a number with a decimal ${mark}`);
    return value < 0 ? refuse(row, 'is below zero, which a load cannot be') : value;
  });
  const factors = unitFactors(parts.filter((_, row) => amounts[row]).map(({ unit }) => unit));
  return amounts.map((amount, row) => {
    if (!amount) return amount;
    const factor = factors.get(parts[row]?.unit ?? '');
    return amount * (factor ?? refuse(row, 'is not a number in the unit of the others; export it with no formatting'));
  });
}

function timesOf(table: Table, columns: number[], given?: DateOrder): number[] {
  const cells = table.rows.map((row) => columns.map((column) => row.cells[column] ?? '').join(' '));
  const refuse = refuser(table, cells);
  const order = given ?? dateOrderOf(cells);
  if (typeof order !== 'string') {
    return refuse(order.cell, 'could have the day or the month first; say which with --date-order dmy or mdy');
  }
  const advice = 'write times as in 2024-07-01 13:30:00, or name another column with --time-column';
  const times = parseTimes(cells, order, table.headings[columns[0] ?? 0]).map(
    (seconds, row) => seconds ?? refuse(row, `is not a time like the others; ${advice}`),
  );
  const rounded = cells.findIndex((cell, row) => /^\d[.,]?\d{0,5}e\+\d\d$/i.test(cell) && cell === cells[row + 1]);
  if (rounded >= 0) refuse(rounded, `is a time that a spreadsheet has rounded; ${advice}`);
  if (times.length > 1 && times.every((seconds) => seconds === times[0]))
    refuse(0, 'is the time of every row; export a range of times, or name another column with --time-column');
  return times;
}
