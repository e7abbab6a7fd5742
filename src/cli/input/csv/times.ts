// Dates and times as people and spreadsheets write them. A time with no zone is read as UTC, which keeps the gaps
// between rows right except across a change of daylight saving.
import { utc } from '@date-fns/utc';
import { isValid } from 'date-fns/isValid';
import { parse } from 'date-fns/parse';
import { Duration, parseSeconds } from '../../../api/units.ts';
import { type Ambiguity, isNumber, parseNumber } from './numbers.ts';

export type DateOrder = 'dmy' | 'mdy';

/** A year of two digits is the one nearest to this date: from 1970 to 2069. */
const CENTURY_MIDDLE = Date.UTC(2020, 0);
const DAY_SECONDS = 86_400;
const CLOCK =
  /(?:^|[t\s,_]+)(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*(?:([ap])\.?m\.?)?\s*(?:z|utc|gmt)?\s*(?:([-+])(\d\d):?(\d\d)?)?(?=$|\s)/;
const WEEKDAY = /^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,?\s+/;
/** Spreadsheets count days from 1900; these are the years 1954 to 2119. Seconds of a day can be the same numbers. */
const SERIAL_DAYS = { least: 20_000, most: 80_000, longestSpan: 3653 };
/** The years 2001 to 2096. */
const UNIX_TIME = /^[1-3]\d{9}(\d{3}){0,3}([.,]\d+)?$/;
/** Hours ahead of UTC. CST is taken as in the US; in a file with one zone, any offset gives the same gaps. */
const ZONES = new Map(
  Object.entries({
    ...{ wet: 0, west: 1, bst: 1, cet: 1, cest: 2, mez: 1, mesz: 2, eet: 2, eest: 3 },
    ...{ est: -5, edt: -4, cst: -6, cdt: -5, mst: -7, mdt: -6, pst: -8, pdt: -7 },
  }),
);
const TIME_HEADING = /^[_@]?(time ?stamp|date ?time|date|time|ts|t|seconds|epoch|unix)(?![a-z])/i;
const SECONDS_HEADING = /^[ts]$|sec|[(_[]s\b/i;

/**
 * Parses a column of times to seconds, from an origin common to the column. Undefined for a cell that is not a time.
 */
export function parseTimes(cells: readonly string[], order: DateOrder, heading = ''): (number | undefined)[] {
  const numbers = cells.map((cell) =>
    isCompactDate(cell) ? undefined : (parseNumber(cell, 'point') ?? parseNumber(cell, 'comma')),
  );
  const [first] = numbers;
  if (first === undefined || (first === 0 && numbers[1] === undefined))
    return unwrapMidnight(cells.map((cell) => parseTime(cell, order)));
  const { least, most, longestSpan } = SERIAL_DAYS;
  const isSerial =
    !SECONDS_HEADING.test(heading) &&
    numbers.every((value = first) => value >= least && value <= most && Math.abs(value - first) <= longestSpan);
  // Unix time may be in seconds, milliseconds, microseconds or nanoseconds; its magnitude tells which.
  const unitSeconds = isSerial ? DAY_SECONDS : 1000 ** -Math.max(0, Math.ceil((Math.log10(Math.abs(first)) - 11) / 3));
  const seconds = numbers.map((value) => value && value * unitSeconds);
  return isSerial ? seconds.map((value) => value && Math.round(value)) : seconds;
}

/** Times of day with no date, in order but for one step back over midnight, go on into the next day. */
function unwrapMidnight(times: (number | undefined)[]): (number | undefined)[] {
  const clocks = times.filter((time) => time !== undefined).filter((time) => time >= 0 && time < DAY_SECONDS);
  if (clocks.length < Math.max(3, times.length) || (clocks.at(-1) ?? 0) >= (clocks[0] ?? 0)) return times;
  const falls = [...clocks.keys()].filter((row) => (clocks[row] ?? 0) < (clocks[row - 1] ?? 0));
  const [midnight = 0] = falls;
  const isWrapped = falls.length === 1 && (clocks[midnight - 1] ?? 0) - (clocks[midnight] ?? 0) > DAY_SECONDS / 2;
  return isWrapped ? clocks.map((time, row) => (row < midnight ? time : time + DAY_SECONDS)) : times;
}

/**
 * Detects the date order, as the one that parses more of a column. If both parse it all, it is ambiguous only if they
 * give different gaps between rows.
 */
export function dateOrderOf(cells: readonly string[]): DateOrder | Ambiguity {
  // Dates with dots, as in 01.02.2024, always have the day first.
  if (!cells.some((cell) => /(?:^|\s)\d\d?[-/ ]\d\d?[-/ ]\d\d/.test(cell))) return 'dmy';
  const [dmy, mdy] = [parseTimes(cells, 'dmy'), parseTimes(cells, 'mdy')];
  const [byDay = 0, byMonth = 0] = [dmy, mdy].map((times) => times.filter((time) => time !== undefined).length);
  if (byDay !== byMonth) return byDay > byMonth ? 'dmy' : 'mdy';
  const shifts = dmy.map((time = NaN, index) => time - (mdy[index] ?? NaN));
  const cell = shifts.findIndex((shift) => Math.abs(shift - (shifts[0] ?? 0)) > 0);
  return cell < 0 ? 'dmy' : { cell };
}

export function isTime(cell: string): boolean {
  return (parseTime(cell, 'dmy') ?? parseTime(cell, 'mdy')) !== undefined;
}

/** A time that cannot be a value too, as a number or a duration can. */
export function isDateOrClock(cell: string): boolean {
  return !isNumber(cell) && !Duration.safeParse(cell).success && isTime(cell);
}

export function isUnixTime(cell: string): boolean {
  return UNIX_TIME.test(cell);
}

export function isTimeHeading(cell: string): boolean {
  return TIME_HEADING.test(cell);
}

function isCompactDate(cell: string): boolean {
  return /^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{4}|\d{6})?$/.test(cell);
}

function parseTime(cell: string, order: DateOrder): number | undefined {
  if (cell !== '0' && Duration.safeParse(cell).success) return parseSeconds(cell);
  const text = cell
    .toLowerCase()
    .replace(WEEKDAY, '')
    // JavaScript and Go name the zone after its offset.
    .replace(/(?<=[-+]\d{4}) (\(.*\)|[a-z]{3,5})$/, '')
    .replace(/(?<=[\dm] )[a-z]{3,4}$/, offsetOfZone)
    // 12.30.00 in Finland and Denmark, and 12h30 in France.
    .replace(
      /(?<=\d{4} |[-/.]\d\d )(\d\d?)[.h](\d\d)(?:\.(?=\d\d$)|$)/,
      (clock, hour: string, minute: string) => `${hour}:${minute}${clock.endsWith('.') ? ':' : ''}`,
    )
    .replace(
      /^(\d{4})(\d\d)(\d\d)(?:[t ]?(\d\d)(\d\d)(\d\d)?)?(?!\d)/,
      (_, ...[y, m, d, hour = '0', minute = '00', second = '00']: (string | undefined)[]) =>
        `${y ?? ''}-${m ?? ''}-${d ?? ''} ${hour}:${minute}:${second}`,
    );
  const clock = CLOCK.exec(text);
  const date = text
    .replace(CLOCK, ' ')
    .replace(/\s(at|@)\s*$/, '')
    .trim();
  if (!clock) return cell === '0' ? 0 : parseDate(date, order);
  const [, hour = '', minute, second = '0', half, sign, zoneHour = 0, zoneMinute = 0] = clock;
  const hours = half ? (Number(hour) % 12) + (half === 'p' ? 12 : 0) : Number(hour);
  const [minutes, seconds] = [Number(minute), Number(second.replace(',', '.'))];
  const day = date === '' ? 0 : parseDate(date, order);
  if (day === undefined || (date !== '' && hours > 24) || minutes > 59 || seconds >= 61) return undefined;
  const zoneSeconds = (sign === '-' ? -60 : 60) * (60 * Number(zoneHour) + Number(zoneMinute));
  return day + 3600 * hours + 60 * minutes + seconds - zoneSeconds;
}

function offsetOfZone(name: string): string {
  const hours = ZONES.get(name);
  return hours === undefined ? name : `${hours < 0 ? '-' : '+'}0${Math.abs(hours)}`;
}

function parseDate(text: string, order: DateOrder): number | undefined {
  // Three letters name a month in several languages, as "jul" does for July and Juli.
  const fields = text
    .replace(/(?<=\d)(st|nd|rd|th)\b/, '')
    .replace(/(?<=[a-z]{3})[a-z]{1,6}/, '')
    .replace(/[-/.,\s年月日]+/g, ' ')
    .trim();
  if (!/^(\d+ \d+|[a-z]{3} \d+|\d+ [a-z]{3}) \d+$/.test(fields)) return undefined;
  const date = parse(fields, formatOf(fields.split(' '), order), CENTURY_MIDDLE, { in: utc });
  return isValid(date) ? date.getTime() / 1000 : undefined;
}

/** The date-fns format of a date's three fields. */
function formatOf([first = '', second = '', third = '']: string[], order: DateOrder): string {
  const isName = (field: string): boolean => /\D/.test(field);
  const month = isName(first + second) ? 'MMM' : 'M';
  const year = (field: string): string => (field.length > 2 ? 'yyyy' : 'yy');
  if (Number(first) > 31) return `${year(first)} ${month} d`;
  const isMonthFirst = isName(first) || (order === 'mdy' && !isName(second));
  return isMonthFirst ? `${month} d ${year(third)}` : `d ${month} ${year(third)}`;
}
