// MQTT 5's user properties as CloudEvent extension attributes, and back.
import * as z from 'zod';
import type { Attributes } from '../../events/event.ts';

/** A name that is repeated has its values in an array. */
export type UserProperties = Record<string, string | string[]>;

/** Holds all of a message's properties as JSON, if attributes of their own cannot give them exactly. */
const VERBATIM = 'mqttuserproperties';

const MAX_ATTRIBUTES_LENGTH = 4096;

const RESERVED = new Set([
  'id',
  'source',
  'type',
  'subject',
  'time',
  'specversion',
  'datacontenttype',
  'dataschema',
  'data',
  VERBATIM,
]);

const Entries = z.array(z.tuple([z.string(), z.union([z.string(), z.array(z.string()).min(1)])]));

/** An attribute's name has only lower-case letters and digits. */
function attributeName(property: string): string {
  return property.toLowerCase().replace(/[^a-z0-9]/g, '');
}

/** Throws if they are too long for an event. */
export function attributesOf(properties: UserProperties): Attributes {
  const entries = Object.entries(properties);
  const attributes = new Map<string, string>();
  for (const [property, value] of entries) {
    const name = attributeName(property);
    if (name !== '' && !RESERVED.has(name)) attributes.set(name, [attributes.get(name) ?? [], value].flat().join(','));
  }
  if (entries.some(([name, value]) => attributes.get(name) !== value))
    attributes.set(VERBATIM, JSON.stringify(properties));
  const result = Object.fromEntries(attributes);
  if (JSON.stringify(result).length <= MAX_ATTRIBUTES_LENGTH) return result;
  throw new Error(
    `its user properties are over the ${MAX_ATTRIBUTES_LENGTH} characters that an event's attributes may have`,
  );
}

/** The properties that an event came with, or else its extension attributes. */
export function propertiesOf(attributes: Attributes): [string, string | string[]][] {
  return (
    verbatim(attributes[VERBATIM]) ??
    Object.entries(attributes).flatMap(([name, value]): [string, string][] =>
      RESERVED.has(name) ? [] : [[name, String(value)]],
    )
  );
}

/** Any client of an HTTP source can set this attribute, so it may hold anything. */
function verbatim(json: Attributes[string] | undefined): z.infer<typeof Entries> | undefined {
  if (typeof json !== 'string') return undefined;
  try {
    const value: unknown = JSON.parse(json);
    return typeof value === 'object' && value !== null ? Entries.parse(Object.entries(value)) : undefined;
  } catch {
    return undefined;
  }
}
