// Finds the header and the data of a table, among titles, repeated headers and footers.
import { InputError } from '../../errors.ts';
import { isNumber } from './numbers.ts';
import type { Row } from './rows.ts';
import { isDateOrClock, isTime, isTimeHeading, isUnixTime } from './times.ts';

export interface Table {
  file: string;
  /** As they are written. Empty where there is no header. */
  headings: string[];
  rows: Row[];
  /** The first row after the data. */
  footer?: Row;
}

const NO_VALUE = /^(|-+|[–—?]|n\/?a|#n\/a|#nv|nan|[-+]?inf(inity)?|null|none|undefined|unavailable|unknown|no data)$/i;
const ROWS_SAMPLED = 9;

/** Whether a cell says that there is no value, in the words of any spreadsheet or dashboard. */
export function isMissing(cell: string): boolean {
  return NO_VALUE.test(cell);
}

export function isValueHeading(cell: string): boolean {
  return /^_?value$/i.test(cell);
}

export function cellsOf({ rows }: Table, column: number): string[] {
  return rows.map(({ cells }) => cells[column] ?? '');
}

const isFigure = (cell: string): boolean => isNumber(cell) || isTime(cell);
const isTimestamp = (cell: string): boolean => isDateOrClock(cell) || isUnixTime(cell);
const figuresIn = ({ cells }: Row): number => cells.filter((cell) => cell !== '' && isFigure(cell)).length;

export function tableOf(file: string, written: Row[]): Table {
  const all = upright(written);
  const middle = all.slice(all.length >> 1, (all.length >> 1) + ROWS_SAMPLED);
  const typical = middle.toSorted((a, b) => figuresIn(b) - figuresIn(a))[0] ?? { line: 0, cells: [] };
  const leastFigures = Math.max(1, Math.min(2, figuresIn(typical)));
  const isLikeTypical = shapeOf(typical);
  const isData = (row: Row): boolean => figuresIn(row) >= leastFigures || isLikeTypical(row);
  const startsWithFigure = ({ cells }: Row): boolean => isFigure(cells.find(Boolean) ?? '');

  // A header may hold numbers, as `Time,200,500` does, and a title may hold dates.
  const firstTypical = all.findIndex(isLikeTypical);
  const timeHeading = all[firstTypical - 1]?.cells.find(isTimeHeading);
  const startsBlock = (row: Row, index: number): boolean =>
    index === firstTypical || (isHeader(all[index - 1], timeHeading) && isData(row));
  const first = all.findIndex(
    timeHeading === undefined ? (row) => isData(row) || (startsWithFigure(row) && row.cells.length > 1) : startsBlock,
  );
  if (first < 0)
    throw new InputError([{ file, message: 'holds no rows of numbers; write a time and a value on each line' }]);

  const above = all.slice(0, first);
  const header = above.findLast((row) => row.cells.some(isValueHeading)) ?? above.at(-1);
  const isStamped = stampOf(typical);
  const isTotal = ({ cells }: Row): boolean =>
    /^(totals?|sum|mean|average)\b/i.test(cells[0] ?? '') && !cells.some(isDateOrClock) && !isStamped(cells);
  const isDated = typical.cells.some(isTimestamp);
  const last = all.findLastIndex((row) => (isData(row) && !(isDated && isTotal(row))) || startsWithFigure(row));
  return { file, ...joinBlocks(header?.cells ?? [], all.slice(first, last + 1)), footer: all[last + 1] };
}

function isHeader(row: Row | undefined, timeHeading: string | undefined): boolean {
  return row !== undefined && timeHeading !== undefined && row.cells.includes(timeHeading) && figuresIn(row) === 0;
}

/** A test for cells with a timestamp where `typical` has its own, and of the same length. A sum of Unix times is longer. */
function stampOf(typical: Row): (cells: string[]) => boolean {
  const column = typical.cells.findIndex(typical.cells.some(isDateOrClock) ? isDateOrClock : isUnixTime);
  const length = typical.cells[column]?.length;
  return ({ [column]: cell = '' }) => cell.length === length && isTimestamp(cell);
}

/**
 * A test for rows that have times and numbers where `typical` has them. Some of the numbers may be missing. In a table
 * with labels they may be words, since another series can hold states such as `on`.
 */
function shapeOf(typical: Row): (row: Row) => boolean {
  const columns = [...typical.cells.entries()].filter(([, cell]) => isFigure(cell));
  const tests = columns.map(([column, cell]) => ({
    column,
    fits: isDateOrClock(cell) ? isFigure : (other: string) => isMissing(other) || isNumber(other),
  }));
  const isStamped = stampOf(typical);
  const hasLabels = typical.cells.some((cell) => cell !== '' && !isFigure(cell));
  const isOtherSeries = (cells: string[]): boolean =>
    hasLabels &&
    cells.length === typical.cells.length &&
    cells.every((cell, column) => cell !== '' || typical.cells[column] === '') &&
    isStamped(cells);
  return ({ cells }) =>
    (tests.every(({ column, fits }) => fits(cells[column] ?? '')) &&
      tests.some(({ column }) => isFigure(cells[column] ?? ''))) ||
    isOtherSeries(cells);
}

/** Transposes a table whose times run along its first row, with a series on each row below. */
function upright(rows: Row[]): Row[] {
  const [top, ...series] = rows;
  if (!top || series.length === 0) return rows;
  const dated = [...top.cells.keys()].filter((column) => isDateOrClock(top.cells[column] ?? ''));
  if (dated.length < 3 || series.some(({ cells }) => cells.some(isDateOrClock))) return rows;
  const names = series.map(({ cells }, index) => (dated[0] === 0 ? `row ${index + 2}` : (cells[0] ?? '')));
  const turned = dated.map((column) => rows.map(({ cells }) => cells[column] ?? ''));
  return [['time', ...names], ...turned].map((cells) => ({ line: top.line, cells }));
}

/** InfluxDB starts a block with its own header whenever the columns change. This lines the blocks up by heading. */
function joinBlocks(header: string[], written: Row[]): Pick<Table, 'headings' | 'rows'> {
  const headings = [...header];
  const [firstHeader, timeHeading] = [header.join(), header.find(isTimeHeading)];
  const rows: Row[] = [];
  let block: string[] | undefined;
  for (const row of written) {
    if (row.cells.join() === firstHeader) {
      block = undefined;
    } else if (isHeader(row, timeHeading)) {
      block = row.cells;
      headings.push(...block.filter((heading) => !headings.includes(heading)));
    } else {
      const own = block;
      rows.push(own ? { ...row, cells: headings.map((heading) => row.cells[own.indexOf(heading)] ?? '') } : row);
    }
  }
  return { headings, rows };
}
