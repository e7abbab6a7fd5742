// Splits a CSV file into cells, whichever separator it was saved with.
import { CsvError, parse } from 'csv-parse/sync';
import { InputError } from '../../errors.ts';
import type { TextFile } from '../text.ts';

export interface Row {
  /** Absent for a row that comes from JSON. */
  line?: number;
  cells: string[];
}

/** In order of preference. The comma is last, since it may also be a decimal mark. */
const SEPARATORS = ['\t', ';', '|', ','];
const LINES_SAMPLED = 200;
const MAX_ROWS = 1_000_000;

/** A comment, one of InfluxDB's annotations, or a rule such as `+----+----+` in a table printed for a terminal. */
const NOT_A_ROW = /^[ \t]*(#.*|(?=.*--)[-+|: ]+)$/gm;

/** The rows that hold anything, with each cell trimmed. */
export function readRows({ name: file, text: whole }: TextFile): Row[] {
  // Excel may name the separator in the first line. Rows are blanked and not removed, so that lines keep their numbers.
  const [directive = '', named] = /^"?sep=(.)"?(?=\n)/i.exec(whole) ?? [];
  const text = withResultNames(whole.slice(directive.length)).replace(NOT_A_ROW, '');
  const delimiter = named ?? separatorOf(text);
  const rows: Row[] = [];
  try {
    parse(delimiter === ' ' ? text.replace(/ {2,}/g, ' ').replace(/^ | $/gm, '') : text, {
      delimiter,
      record_delimiter: '\n',
      relax_column_count: true,
      relax_quotes: true,
      on_record: (record: string[], { lines }) => {
        const cells = record.map(plain);
        if (cells.some(Boolean)) rows.push({ line: lines, cells });
        if (rows.length > MAX_ROWS) throw new InputError([{ file, message: 'is over the limit of a million rows' }]);
        return undefined;
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    const line = (rows.at(-1)?.line ?? 0) + 1;
    const message = error.code === 'CSV_QUOTE_NOT_CLOSED' ? 'a quote is opened and never closed' : error.message;
    throw new InputError([{ file, line, message }]);
  }
  return rows;
}

/** InfluxDB names a block's result once, in its `#default` annotation, and leaves that cell of each row empty. */
function withResultNames(text: string): string {
  const blocks = text.split(/^(?=#default,)/m);
  const nameOf = (block: string): string => /^#default,([-\w ]*),/.exec(block)?.[1] ?? '';
  return blocks.map((block) => block.replace(/^,,(?=\d)/gm, `,${nameOf(block)},`)).join('');
}

/** Detects the separator, as the one that splits the most lines into an equal number of cells. */
function separatorOf(text: string): string {
  const lines = text.split('\n', LINES_SAMPLED).map((line) => line.replace(/"[^"]*"/g, ''));
  const filled = lines.filter((line) => line.trim() !== '');
  const agreements = SEPARATORS.map((separator) => {
    const counts = filled.map((line) => line.trim().split(separator).length).filter((count) => count > 1);
    return Math.max(0, ...[...new Set(counts)].map((count) => counts.filter((other) => other === count).length));
  });
  const best = Math.max(...agreements);
  const [header = ''] = filled;
  // The `influx` shell lines its columns up with spaces.
  if (/^ *(\d{10,}|\d{4}-[\d-]+T[\d:.Z+-]+) [^\t;|,]+$/.test(filled.at(-1) ?? '')) return ' ';
  // One column of numbers with decimal commas has no separator at all.
  const isOneColumn = !header.includes(',') && filled.slice(1).every((line) => /^\s*[\d.]+(,\d+)?\s*$/.test(line));
  return isOneColumn ? ';' : (SEPARATORS.find((_, index) => (agreements[index] ?? 0) >= 0.8 * best && best > 0) ?? ',');
}

/** Without the spaces, quotes and marks that spreadsheets put around a value. */
function plain(cell: string): string {
  const text = cell
    .normalize('NFKC')
    .replace(/\p{Cf}/gu, '')
    .trim();
  return text
    .replace(/^=?"(.*)"$/s, '$1')
    .replace(/^'(.*?)'?$/s, '$1')
    .trim();
}
