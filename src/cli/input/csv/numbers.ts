// Numbers as spreadsheets of any country write them.

export type DecimalMark = 'point' | 'comma';

/** Says that a column can be read in two ways. `cell` is the index of the first cell on which they differ. */
export interface Ambiguity {
  cell: number;
}

const GROUPED = { point: /^[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}$/, comma: /^[1-9]\d{0,2}(?:\.\d{3})+$/ };

export function parseNumber(text: string, mark: DecimalMark): number | undefined {
  const bare = text.replace(/^\u2212/, '-').replace(/(?<=\d)[ '’_](?=\d{3}(?!\d))/g, '');
  const pattern =
    mark === 'point' ? /^([-+]?)([\d,]*)(?:\.(\d*))?(e[-+]?\d+)?$/i : /^([-+]?)([\d.]*)(?:,(\d*))?(e[-+]?\d+)?$/i;
  const [, sign = '', whole = '', fraction = '', exponent = ''] = pattern.exec(bare) ?? [];
  if (whole + fraction === '' || !(/^\d*$/.test(whole) || GROUPED[mark].test(whole))) return undefined;
  const value = Number(`${sign}${whole.replace(/\D/g, '')}.${fraction}0${exponent}`);
  return Number.isFinite(value) ? value : undefined;
}

export function isNumber(text: string): boolean {
  return (parseNumber(text, 'point') ?? parseNumber(text, 'comma')) !== undefined;
}

/**
 * Detects the decimal mark, as the one that parses more of a column. If both parse it all, as with `1,234`, it is
 * ambiguous only if some values have no mark: a load curve is relative to its mean, so a common factor cancels.
 */
export function decimalMarkOf(cells: readonly string[]): DecimalMark | Ambiguity {
  const [point, comma] = [
    cells.map((cell) => parseNumber(cell, 'point')),
    cells.map((cell) => parseNumber(cell, 'comma')),
  ];
  const [byPoint, byComma] = [point, comma].map((values) => values.filter((value) => value !== undefined).length);
  if (byPoint !== byComma) return (byPoint ?? 0) > (byComma ?? 0) ? 'point' : 'comma';
  const differs = point.map((value, index) => value !== comma[index]);
  const cell = differs.indexOf(true);
  const isUniform = differs.every((differ, index) => differ || !point[index]);
  return cell < 0 || isUniform ? 'point' : { cell };
}
