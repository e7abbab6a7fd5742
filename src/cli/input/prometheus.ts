// The answer of Prometheus's `/api/v1/query_range`, which is the only export that it has, as a table.
import * as z from 'zod';
import { InputError } from '../errors.ts';
import type { Table } from './csv/layout.ts';
import type { TextFile } from './text.ts';

const Matrix = z.array(
  z.object({ metric: z.record(z.string(), z.string()), values: z.array(z.tuple([z.number(), z.string()])) }),
);
/** `promtool query range -o json` prints the matrix alone. */
const Answer = z.union([Matrix, z.object({ data: z.object({ result: Matrix }) }).transform(({ data }) => data.result)]);

export function isJson({ text }: TextFile): boolean {
  return /^\s*(\{\s*"|\[\s*[[{])/.test(text);
}

/** A row for each sample: its time, its value and its labels. */
export function prometheusTable({ name: file, text }: TextFile): Table {
  const matrix = parseMatrix(text);
  if (!matrix) {
    const message = "is JSON, but not the whole answer of Prometheus's query_range; export it as CSV";
    throw new InputError([{ file, message }]);
  }
  if (matrix.length === 0) throw new InputError([{ file, message: 'holds no series; the query matched nothing' }]);
  const labels = [...new Set(matrix.flatMap(({ metric }) => Object.keys(metric)))];
  const rows = matrix.flatMap(({ metric, values }) => {
    const labelCells = labels.map((label) => metric[label] ?? '');
    return values.map(([seconds, value]) => ({ cells: [String(seconds), value, ...labelCells] }));
  });
  return { file, headings: ['seconds', 'value', ...labels], rows };
}

function parseMatrix(text: string): z.infer<typeof Matrix> | undefined {
  try {
    return Answer.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}
