// Decides which columns of a table hold the times and the values.
import { didYouMean } from '../../../api/problem.ts';
import { InputError } from '../../errors.ts';
import { cellsOf, isMissing, isValueHeading, type Table } from './layout.ts';
import { isNumber, splitUnit } from './numbers.ts';
import { isDateOrClock, isTime, isTimeHeading, isUnixTime } from './times.ts';

const ROWS_SAMPLED = 100;

export function columnsOf({ headings, rows }: Table): number[] {
  const width = Math.max(headings.length, ...rows.slice(0, ROWS_SAMPLED).map(({ cells }) => cells.length));
  return Array.from({ length: width }, (_, column) => column);
}

/** What a flag may call a column: its heading, or its number from 1 if that would not tell it apart. */
export function nameOf({ headings }: Table, column: number): string {
  const heading = headings[column]?.toLowerCase() ?? '';
  const isUnique = headings.filter((other) => other.toLowerCase() === heading).length === 1;
  return heading !== '' && isUnique ? heading : String(column + 1);
}

/** The column that a flag names. */
export function findColumn(table: Table, name: string): number {
  const headings = table.headings.map((heading) => heading.toLowerCase());
  const named = headings.indexOf(name.normalize('NFKC').toLowerCase());
  if (named >= 0) return named;
  if (/^[1-9]\d*$/.test(name) && Number(name) <= columnsOf(table).length) return Number(name) - 1;
  throw new InputError([{ file: table.file, message: `has no column named "${name}"${didYouMean(name, headings)}` }]);
}

/** One column, two if the date and the time of day stand apart, or none. `chosen` is known to hold values. */
export function timeColumnsOf(table: Table, chosen?: number): number[] {
  const { headings, rows } = table;
  // A first time of 0 may have no unit.
  const cells = rows[0]?.cells.map((cell, column) => (cell === '0' ? (rows[1]?.cells[column] ?? cell) : cell)) ?? [];
  const cell = (column: number): string => cells[column] ?? '';
  const filled = [...cells.keys()].filter(cell);
  const dated = filled.filter((column) => !isNumber(cell(column)) && isTime(cell(column)));
  if (dated.length > 1 && isTime(dated.slice(0, 2).map(cell).join(' '))) return dated.slice(0, 2);

  const headed = filled.filter((column) => isTimeHeading(headings[column] ?? ''));
  // Counts of bytes can look like Unix time. Of two columns with no header, the first is the time.
  const mayBeTime = (column: number): boolean => column !== chosen && !isValueHeading(headings[column] ?? '');
  const unix = filled.filter((column) => mayBeTime(column) && cellsOf(table, column).every(isUnixTime));
  const candidates = [
    // Flux puts the bounds of the query or the window, `_start` and `_stop`, before `_time`.
    ...headed.filter((column) => headings[column] === '_time'),
    ...dated.filter((column) => isDateOrClock(cell(column))),
    ...headed.filter((column) => isNumber(cell(column)) || dated.includes(column)),
    ...(filled.length > (headings.length > 0 ? 1 : 2) ? unix : []),
    ...dated,
    ...headed,
  ];
  const varies = (column: number): boolean => rows.some((row) => row.cells[column] !== cell(column));
  const best = candidates.find(varies) ?? candidates[0];
  if (best !== undefined) return [best];
  const hasText = filled.some((column) => !isNumber(cell(column)));
  return filled.length === 2 && (headings.length === 0 || hasText) ? filled.slice(0, 1).filter(mayBeTime) : [];
}

/** The column named `value`, or the only one of numbers. */
export function valueColumnOf(table: Table, timeColumns: number[], warn: (message: string) => void): number {
  const { file, headings, rows } = table;
  const others = columnsOf(table).filter((column) => !timeColumns.includes(column));
  const named = others.filter((column) => isValueHeading(headings[column] ?? ''));
  // Flux numbers its series in the column `table`.
  const isFlux = headings.includes('result') && headings.includes('table');
  const candidates = named.length > 0 ? named : others.filter((column) => !(isFlux && headings[column] === 'table'));
  const example = (column: number): string => cellsOf(table, column).find((cell) => !isMissing(cell)) ?? '';
  const plain = candidates.filter((column) => named.length > 0 || cellsOf(table, column).some(isNumber));
  const withUnits = candidates.filter((column) => !plain.includes(column) && splitUnit(example(column)));
  const numeric = plain.length > 0 ? plain : withUnits;

  const [only, ...rivals] = numeric;
  if (only === undefined) {
    const message = `has no column of numbers in "${rows[0]?.cells.join('", "') ?? ''}"; name the values with --column`;
    throw new InputError([{ file, line: rows[0]?.line, message }]);
  }
  if (rivals.length > 0) {
    const examples = numeric.slice(0, 2).map(example).join('" and "');
    const names = numeric.map((column) => nameOf(table, column)).join(', ');
    const message = `has several columns of numbers, such as "${examples}"; choose with --column, from ${names}`;
    throw new InputError([{ file, message }]);
  }
  for (const column of withUnits.filter((other) => other !== only)) {
    warn(`${file}: the column ${nameOf(table, only)} is read, and not "${example(column)}"; --column chooses another`);
  }
  return only;
}
