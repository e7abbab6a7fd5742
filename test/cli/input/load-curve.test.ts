import { expect, test } from '@jest/globals';
import { type CurveOptions, parseLoadCurve } from '../../../src/cli/input/load-curve.ts';

function read(text: string, options: CurveOptions = {}) {
  const warnings: string[] = [];
  const curve = parseLoadCurve({ name: 'load.csv', text }, options, (message) => warnings.push(message));
  return { points: curve.map(({ seconds, load }) => [Math.round(seconds), Number(load.toFixed(6))]), warnings };
}

/** The values are 500.5 and 1501.5, half a day apart. */
const CLEAN = {
  points: [
    [0, 0.5],
    [43_200, 1.5],
  ],
  warnings: [],
};

test.each([
  ['commas', 'timestamp,value\n2024-07-13 12:00:00,500.5\n2024-07-14 00:00:00,1501.5\n'],
  ['semicolons and decimal commas', 'Zeit;Wert\n13.07.2024 12:00;500,5\n14.07.2024 00:00;1.501,5'],
  ['no header, semicolons and decimal commas', '13.07.24 12:00;500,5\n14.07.24 00:00;1501,5'],
  ['tabs and spaced thousands', 'time\tload\n2024/07/13 12:00\t500,5\n2024/07/14 00:00\t1\u00a0501,5'],
  ['quotes and an American clock', '"Time","Value"\n"7/13/2024 12:00 PM","500.5"\n"7/14/2024 12:00 AM","1,501.5"'],
  ['zones', 'timestamp,value\n2024-07-13T14:00:00+02:00,500.5\n2024-07-14T00:00:00.000Z,1501.5'],
  ['named months', 'when|value\nSat, 13 Jul 2024 12:00:00 GMT|500.5\nJuly 14th, 2024|1501.5'],
  ['German month names', 'Zeit;Wert\n13. Juli 2024 12:00;500,5\n14. Juli 2024 00:00;1501,5'],
  ['two-digit years across 2000', 'time,value\n31-Dec-99 12:00,500.5\n01-Jan-00 00:00,1501.5'],
  ['compact dates', 'timestamp,value\n20240713120000,500.5\n20240714,1501.5'],
  ['Unix seconds', 'timestamp,value\n1720872000,500.5\n1720915200,1501.5'],
  ['Unix milliseconds', '1720872000000,500.5\n1720915200000,1.5015e3'],
  ["a spreadsheet's day numbers", 'date;value\n45486,5;500,5\n45487;1501,5'],
  ['seconds from the start', 'seconds,value\n0,500.5\n43200,1501.5'],
  ['seconds of the day', 'time,value\n21600,500.5\n64800,1501.5'],
  ['seconds from before the start', 't,value\n-3600,500.5\n39600,1501.5'],
  ['durations', 'at,value\n0,500.5\n12h,1501.5'],
  ['times of day', 'time,value\n06:00,500.5\n18:00,1501.5'],
  ['the date and the time apart', 'date,time,value\n2024-07-13,12:00,500.5\n2024-07-14,00:00,1501.5'],
  ['an index, and columns in another order', ',value,timestamp\n0,500.5,2024-07-13 12:00\n1,1501.5,2024-07-14 00:00'],
  ['the newest row first', 'timestamp,value\n2024-07-14 00:00,1501.5\n2024-07-13 12:00,500.5'],
  [
    'a title, comments and gaps',
    'sep=;\nPlant A\n\n# x\ntime;value\n2024-07-13 12:00;500.5\n;\n2024-07-14 00:00;1501.5',
  ],
])('a file with %s reads as a clean one', (_, text) => {
  expect(read(text)).toEqual(CLEAN);
});

test('values with no times are a minute apart', () => {
  expect(read('value\n0,5\n1,5').points).toEqual([
    [0, 0.5],
    [60, 1.5],
  ]);
});

test('an ambiguous date stops with the line and the flag, and the flag settles it', () => {
  const text = 'date,value\n01/02/2024,1\n01/03/2024,1';
  expect(() => read(text)).toThrow(/load.csv:3: "01\/03\/2024" could have the day or the month first.*--date-order/);
  expect(read(text, { dateOrder: 'mdy' }).points[1][0]).toBe(86_400);
  expect(read(text, { dateOrder: 'dmy' }).points[1][0]).toBe(29 * 86_400);
});

test('an ambiguous number stops with the line and the flag, and the flag settles it', () => {
  const text = 'time;value\n00:00;500\n12:00;1.500';
  expect(() => read(text)).toThrow(/load.csv:3: "1.500" could be thousands or a fraction.*--decimal/);
  expect(read(text, { decimal: 'comma' })).toEqual(CLEAN);
});

test('among several columns of numbers one must be chosen', () => {
  const text = 'time,In,Out\n00:00,1,1\n12:00,1,3';
  expect(() => read(text)).toThrow('choose with --column, from in, out');
  expect(read(text, { column: 'Out' })).toEqual(CLEAN);
});

test('missing values, repeated times and a footer are each warned of', () => {
  const { points, warnings } = read('time,value\n00:00,1\n06:00,n/a\n12:00,2\n12:00,4\nTotal,7');
  expect(points).toEqual(CLEAN.points);
  expect(warnings).toEqual([
    expect.stringContaining(':6:'),
    expect.stringContaining(':3:'),
    expect.stringContaining('repeat'),
  ]);
});

test.each([
  ['time,value\n00:00,1\n01:00,-2', 'load.csv:3: "-2" is below zero'],
  ['time,value\n00:00,1\n01:00,lots\n02:00,1', 'load.csv:3: "lots" is not a number'],
  ['time,value\n2024-02-28,1\n2024-02-30,1\n2024-03-01,1', 'load.csv:3: "2024-02-30" is not a time'],
  ['time,value\n00:00,1,5\n01:00,2,5', 'more cells than the header'],
  ['time,value\n00:00,1\n"01:00,2', 'never closed'],
  ['time,value\n00:00,0', 'no load above zero'],
  ['time,value', 'no rows of numbers'],
])('%j is refused with its cause', (text, message) => {
  expect(() => read(text)).toThrow(message);
});
