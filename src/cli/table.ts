import Table from 'cli-table3';
import { markdownTable } from 'markdown-table';

export type Cell = string | number;

const NUMERIC = /^([-+]?[\d.,]+ ?[a-zA-Z%/]{0,7}|-|)$/;

const NO_BORDERS = {
  chars: {
    top: '',
    'top-mid': '',
    'top-left': '',
    'top-right': '',
    bottom: '',
    'bottom-mid': '',
    'bottom-left': '',
    'bottom-right': '',
    left: '',
    right: '',
    middle: '  ',
  },
  style: { border: [], compact: true, 'padding-left': 0, 'padding-right': 0 },
};

/** Aligned columns, as text or as Markdown. A column of figures, with or without units, is set to the right. */
export function formatTable(
  header: readonly string[],
  rows: readonly (readonly Cell[])[],
  style: 'text' | 'markdown' = 'text',
): string {
  const body = rows.map((row) => header.map((_, column) => String(row[column] ?? '')));
  const isNumeric = header.map((_, column) => column > 0 && body.every((row) => NUMERIC.test(row[column] ?? '')));
  if (style === 'markdown') return markdownTable([header, ...body], { align: isNumeric.map((is) => (is ? 'r' : '')) });
  const table = new Table({ ...NO_BORDERS, colAligns: isNumeric.map((is) => (is ? 'right' : 'left')) });
  table.push([...header], ...body);
  return table.toString().replace(/ +$/gm, '');
}
