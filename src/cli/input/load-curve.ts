// Reads a load curve from a CSV file: a column of values and, as a rule, one of times.
import { didYouMean } from '../../api/problem.ts';
import { sum } from '../../model/estimators.ts';
import type { LoadPoint } from '../../simulator/replay.ts';
import { InputError } from '../errors.ts';
import { printWarning } from '../output.ts';
import { type DecimalMark, decimalMarkOf, isNumber, parseNumber } from './csv/numbers.ts';
import { readRows, type Row } from './csv/table.ts';
import { type DateOrder, dateOrderOf, isTime, parseTimes } from './csv/times.ts';
import { readText, type TextFile } from './text.ts';

/** The flags that resolve an ambiguous file. */
export interface CurveOptions {
  column?: string;
  decimal?: DecimalMark;
  dateOrder?: DateOrder;
}

/** The gap between rows in a file that has no times. */
const UNTIMED_STEP_SECONDS = 60;
const TIME_HEADING = /^(time ?stamp|date ?time|date|time|ts|t|seconds|epoch|unix)(?![a-z])/;
const NO_VALUE = /^(|-+|[–—?]|n\/?a|#n\/a|nan|null|none)$/i;

interface Table {
  file: string;
  /** In lower case. Empty where there is no header. */
  headings: string[];
  rows: Row[];
  warn: (row: Row, message: string) => void;
}

/** The curve from time 0, in order, with each value as a multiple of their mean. */
export async function readLoadCurve(path: string, options: CurveOptions = {}): Promise<LoadPoint[]> {
  return parseLoadCurve(await readText(path), options, printWarning);
}

export function parseLoadCurve(text: TextFile, options: CurveOptions, warn: (message: string) => void): LoadPoint[] {
  const table = tableOf(text, warn);
  const timeColumns = timeColumnsOf(table);
  const column = valueColumnOf(table, timeColumns, options.column);
  const [gap, ...gaps] = table.rows.filter(({ cells }) => NO_VALUE.test(cells[column] ?? ''));
  if (gap)
    table.warn(gap, `has no value${gaps.length > 0 ? `, like ${gaps.length} more rows` : ''}; the one before goes on`);

  const values = valuesOf(table, column, options.decimal);
  const times = timeColumns.length > 0 ? timesOf(table, timeColumns, options.dateOrder) : undefined;
  if (!times && table.headings.length > 1) warn(`${table.file}: has no column of times, so rows are a minute apart`);
  const byTime = new Map<number, number[]>();
  for (const [index, value] of values.entries()) {
    if (value === undefined) continue;
    const seconds = times?.[index] ?? index * UNTIMED_STEP_SECONDS;
    const same = byTime.get(seconds) ?? [];
    byTime.set(seconds, same);
    same.push(value);
  }
  const repeats = values.filter((value) => value !== undefined).length - byTime.size;
  if (repeats > 0) warn(`${table.file}: ${repeats} rows repeat an earlier time; the values of each time are averaged`);

  const points = [...byTime].map(([seconds, same]) => ({ seconds, load: sum(same) / same.length }));
  points.sort((a, b) => a.seconds - b.seconds);
  const mean = sum(points.map(({ load }) => load / points.length));
  if (!(mean > 0)) throw new InputError([{ file: table.file, message: 'holds no load above zero' }]);
  return points.map(({ seconds, load }) => ({ seconds: seconds - (points[0]?.seconds ?? 0), load: load / mean }));
}

/** Finds the data among titles, repeated headers and footers. */
function tableOf(text: TextFile, warn: (message: string) => void): Table {
  const file = text.name;
  const all = readRows(text);
  const filled = ({ cells }: Row): string[] => cells.filter(Boolean);
  const isFigure = (cell: string): boolean => isNumber(cell) || isTime(cell);
  const widest = filled(all[all.length >> 1] ?? { line: 0, cells: [] }).filter(isFigure).length;
  const isData = (row: Row): boolean => filled(row).filter(isFigure).length >= Math.max(1, Math.min(2, widest));
  const isDated = (row: Row): boolean => filled(row).slice(0, 1).some(isFigure);
  const first = all.findIndex((row) => isData(row) || (isDated(row) && row.cells.length > 1));
  if (first < 0)
    throw new InputError([{ file, message: 'holds no rows of numbers; write a time and a value on each line' }]);

  const above = all.slice(0, first);
  const header = above.findLast((row) => row.cells.some((cell) => /^value$/i.test(cell))) ?? above.at(-1);
  const last = all.findLastIndex((row) => isData(row) || isDated(row));
  const table: Table = {
    file,
    headings: header?.cells.map((cell) => cell.toLowerCase()) ?? [],
    rows: all.slice(first, last + 1).filter(({ cells }) => cells.join() !== header?.cells.join()),
    warn: ({ line }, message) => warn(`${file}:${line}: ${message}`),
  };
  const footer = all[last + 1];
  if (footer) table.warn(footer, 'is not data, so the file is read up to here');
  return table;
}

/** A date and a time of day may stand in two columns. */
function timeColumnsOf({ headings, rows }: Table): number[] {
  // A first time of 0 may have no unit.
  const cells = rows[0]?.cells.map((cell, column) => (cell === '0' ? (rows[1]?.cells[column] ?? cell) : cell)) ?? [];
  const filled = [...cells.keys()].filter((column) => cells[column]);
  const dated = filled.filter((column) => !isNumber(cells[column] ?? '') && isTime(cells[column] ?? ''));
  const isSplit =
    dated.length > 1 &&
    isTime(
      dated
        .slice(0, 2)
        .map((column) => cells[column])
        .join(' '),
    );
  if (dated.length > 0) return dated.slice(0, isSplit ? 2 : 1);
  const headed = filled.filter((column) => TIME_HEADING.test(headings[column] ?? ''));
  if (headed.length > 0) return headed.slice(0, 1);
  const isText = (column: number): boolean => !isNumber(cells[column] ?? '');
  return filled.length === 2 && (headings.length === 0 || filled.some(isText)) ? filled.slice(0, 1) : [];
}

function valueColumnOf({ file, headings, rows }: Table, timeColumns: number[], wanted?: string): number {
  const named = headings.indexOf(wanted?.toLowerCase() ?? 'value');
  if (named >= 0) return named;
  const width = Math.max(...rows.slice(0, 100).map(({ cells }) => cells.length));
  if (wanted !== undefined) {
    if (/^[1-9]\d*$/.test(wanted) && Number(wanted) <= width) return Number(wanted) - 1;
    throw new InputError([{ file, message: `has no column named "${wanted}"${didYouMean(wanted, headings)}` }]);
  }
  const numeric = Array.from({ length: width }, (_, column) => column).filter(
    (column) => !timeColumns.includes(column) && rows.some(({ cells }) => isNumber(cells[column] ?? '')),
  );
  const [only, ...others] = numeric;
  if (only !== undefined && others.length === 0) return only;
  const choices = numeric.map((column) => headings[column] || String(column + 1)).join(', ');
  const message =
    only === undefined
      ? 'has no column of numbers'
      : `has several columns of numbers; choose with --column, from ${choices}`;
  throw new InputError([{ file, message }]);
}

function valuesOf({ file, headings, rows }: Table, column: number, given?: DecimalMark): (number | undefined)[] {
  const cells = rows.map((row) => row.cells[column] ?? '');
  const refuse = (index: number, fault: string): never => {
    throw new InputError([{ file, line: rows[index]?.line, message: `"${cells[index] ?? ''}" ${fault}` }]);
  };
  const mark = given ?? decimalMarkOf(cells);
  if (typeof mark !== 'string') {
    return refuse(mark.cell, 'could be thousands or a fraction; name the decimal mark with --decimal point or comma');
  }
  return cells.map((cell, index) => {
    if (headings.length > 0 && rows[index]?.cells.slice(headings.length).some(isNumber)) {
      refuse(index, 'is followed by more cells than the header has; put a number that holds a comma in quotes');
    }
    if (NO_VALUE.test(cell)) return undefined;
    const value = parseNumber(cell, mark) ?? refuse(index, `is not a number with a decimal ${mark}`);
    return value < 0 ? refuse(index, 'is below zero, which a load cannot be') : value;
  });
}

function timesOf({ file, rows, headings }: Table, columns: number[], given?: DateOrder): number[] {
  const cells = rows.map((row) => columns.map((column) => row.cells[column] ?? '').join(' '));
  const refuse = (index: number, fault: string): never => {
    throw new InputError([{ file, line: rows[index]?.line, message: `"${cells[index] ?? ''}" ${fault}` }]);
  };
  const order = given ?? dateOrderOf(cells);
  if (typeof order !== 'string') {
    return refuse(order.cell, 'could have the day or the month first; say which with --date-order dmy or mdy');
  }
  return parseTimes(cells, order, headings[columns[0] ?? 0]).map(
    (seconds, index) =>
      seconds ?? refuse(index, 'is not a time like the others; write times as in 2024-07-01 13:30:00'),
  );
}
