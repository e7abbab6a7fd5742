// Numbers as spreadsheets of any country, and dashboards, write them.

export type DecimalMark = 'point' | 'comma';

/** Says that a column can be read in two ways. `cell` is the index of the first cell on which they differ. */
export interface Ambiguity {
  cell: number;
}

const GROUPED = { point: /^[1-9]\d{0,2}(?:,\d{2,3})*,\d{3}$/, comma: /^[1-9]\d{0,2}(?:\.\d{3})+$/ };

export function parseNumber(text: string, mark: DecimalMark): number | undefined {
  const bare = text.replace(/^\u2212/, '-').replace(/(?<=\d)(?<!\d{4})[ '’_](?=\d{3}(?!\d))/g, '');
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

/** Splits a formatted value such as `1.2 K req/s`. The unit loses its spaces. Undefined if there is no unit. */
export function splitUnit(cell: string): { amount: string; unit: string } | undefined {
  const [, amount = '', unit = ''] =
    /^([-+\u2212]?\d(?:[\d.,'’ ]*\d)?) ?([\p{L}%°/][\p{L}%°/ ]*[23]?)$/u.exec(cell) ?? [];
  return isNumber(amount) && !isNumber(cell) ? { amount, unit: unit.replaceAll(' ', '') } : undefined;
}

/** SI and binary prefixes, and Grafana's words for large counts. */
const PREFIXES = Object.entries({
  ...{ '': 1, μ: 1e-6, m: 1e-3, k: 1e3, K: 1e3, M: 1e6, G: 1e9, T: 1e12, Mil: 1e6, Bil: 1e9, Tri: 1e12 },
  ...{ Ki: 2 ** 10, Mi: 2 ** 20, Gi: 2 ** 30, Ti: 2 ** 40 },
});

/**
 * The factor of each unit in a column, where a dashboard has scaled each value apart: `950 B/s`, `1.2 kB/s`. The base
 * unit is the one that explains the most cells; a unit that is not a multiple of it gets no factor.
 */
export function unitFactors(units: readonly string[]): Map<string, number> {
  const [first = '', last = ''] = [units[0], units.at(-1)];
  const bases = [first, last].flatMap((unit) =>
    PREFIXES.filter(([prefix]) => unit.startsWith(prefix)).map(([prefix]) => unit.slice(prefix.length)),
  );
  // The shortest comes first, so that KiB and MiB are not taken for thousands and millions of "iB".
  bases.sort((a, b) => a.length - b.length);
  const readings = [...new Set(bases)].map((base) => {
    const factors = new Map(PREFIXES.map(([prefix, factor]) => [prefix + base, factor]));
    return { factors, explained: units.filter((unit) => factors.has(unit)).length };
  });
  return readings.sort((a, b) => b.explained - a.explained)[0]?.factors ?? new Map<string, number>();
}
