// The rules for CloudEvents' attributes, whichever format or binding they came by.
import { type Attributes, type Draft, isAttributes } from './event.ts';
import type { Payload } from './payload.ts';

const MAX_ATTRIBUTE_LENGTH = 4096;
const RFC_3339 = /^(\d{4}-\d\d-\d\d)[Tt](?:[01]\d|2[0-3]):\d\d:\d\d(?:\.\d+)?(?:[Zz]|[-+]\d\d:\d\d)$/;
const LEAP_SECOND = /(?<=[Tt]\d\d:\d\d):60(?:\.\d+)?/;

/** Checks an event's attributes. The source fills in the required ones that are missing. */
export function draftOf(fields: Record<string, unknown>, payload: Payload): Draft {
  const { specversion, id, source, type, subject, time, ...rest } = fields;
  if ((textAttribute('specversion', specversion) ?? '1.0') !== '1.0') throw new Error('specversion must be "1.0"');
  textAttribute('datacontenttype', rest.datacontenttype);
  textAttribute('dataschema', rest.dataschema);
  return {
    id: textAttribute('id', id),
    source: textAttribute('source', source),
    type: textAttribute('type', type),
    subject: textAttribute('subject', subject),
    time: timeAttribute(time),
    attributes: otherAttributes(rest),
    payload,
  };
}

/** An attribute that is null or empty counts as absent. */
export function textAttribute(name: string, value: unknown): string | undefined {
  if (value === undefined || value === null || value === '') return undefined;
  if (typeof value === 'string' && value.length <= MAX_ATTRIBUTE_LENGTH) return value;
  throw new TypeError(`${name} must be a string of at most ${MAX_ATTRIBUTE_LENGTH} characters`);
}

/** JavaScript cannot read a leap second, so one becomes the last moment of the second before. */
export function timeAttribute(value: unknown): string | undefined {
  const given = textAttribute('time', value);
  if (given === undefined) return undefined;
  const time = given.replace(LEAP_SECOND, ':59.999999999');
  const day = RFC_3339.exec(time)?.[1];
  // Date.parse takes 30 February for a day in March.
  if (day && !Number.isNaN(Date.parse(time)) && new Date(day).getUTCDate() === Number(day.slice(-2))) return time;
  throw new TypeError(`time must be as in 2025-01-31T12:00:00Z, but is ${JSON.stringify(given.slice(0, 64))}`);
}

function otherAttributes(fields: Record<string, unknown>): Attributes | undefined {
  const entries = Object.entries(fields).filter(([, value]) => value !== null && value !== undefined);
  if (entries.length === 0) return undefined;
  for (const [name] of entries) {
    if (/^[a-z0-9]+$/.test(name) && name !== 'data') continue;
    throw new Error(`${JSON.stringify(name.slice(0, 64))} cannot name an attribute; use lower-case letters and digits`);
  }
  const attributes = Object.fromEntries(entries);
  if (!isAttributes(attributes))
    throw new Error('an attribute must be a string, a number or a boolean; put the rest in data');
  if (JSON.stringify(attributes).length <= MAX_ATTRIBUTE_LENGTH) return attributes;
  throw new Error(`the extension attributes are over ${MAX_ATTRIBUTE_LENGTH} characters together`);
}
