// Placeholders in topics and URLs: `{ATTRIBUTE}` and `{data.PATH}`. The runtime fills them in events/template.ts.
import { didYouMean } from './problem.ts';

/** The attributes that CloudEvents itself defines. */
const CORE_ATTRIBUTES = ['id', 'source', 'type', 'subject', 'time', 'specversion', 'datacontenttype', 'dataschema'];

const BRACES = /(\{[^{}]*\})/;
const ATTRIBUTE = /^[a-z0-9]+$/;
const DATA_PATH = /^data(?:\.[^\s.[\]]+|\[\d+\])*$/;

/** `text` is the placeholder as it is written, with its braces. A path's steps are keys, or indexes of arrays. */
export type Placeholder =
  { kind: 'Attribute' | 'Extension'; text: string; name: string } | { kind: 'Data'; text: string; path: string[] };

/** Literal text and placeholders, in their order. */
export type Template = readonly (string | Placeholder)[];

/** Never fails: braces that hold no placeholder are literal text. */
export function parseTemplate(text: string): Template {
  return text
    .split(BRACES)
    .map((part, index) => (index % 2 === 1 ? (placeholderOf(part) ?? part) : part))
    .filter((part) => part !== '');
}

function placeholderOf(text: string): Placeholder | undefined {
  const name = text.slice(1, -1);
  if (DATA_PATH.test(name)) return { kind: 'Data', text, path: name.match(/[^.[\]]+/g)?.slice(1) ?? [] };
  if (!ATTRIBUTE.test(name)) return undefined;
  return { kind: CORE_ATTRIBUTES.includes(name) ? 'Attribute' : 'Extension', text, name };
}

export function placeholdersOf(template: Template): Placeholder[] {
  return template.filter((part) => typeof part !== 'string');
}

/** One message for each pair of braces that goes out as it is written, or may. */
export function templateWarnings(template: Template): string[] {
  const messages = template.flatMap((part) => {
    if (typeof part !== 'string') return part.kind === 'Extension' ? [extensionWarning(part.name)] : [];
    const braces = /\{[^{}]*\}|[{}]/.exec(part)?.[0];
    if (braces === undefined) return [];
    const hint = didYouMean(braces, CORE_ATTRIBUTES.map(inBraces)) || '; write {ATTRIBUTE} or {data.PATH}';
    return [`"${braces}" is no placeholder, and goes out as it is written${hint}`];
  });
  return [...new Set(messages)];
}

function extensionWarning(name: string): string {
  const hint = didYouMean(inBraces(name), CORE_ATTRIBUTES.map(inBraces)) || `; a field of the data is {data.${name}}`;
  return `"{${name}}" goes out as it is written, unless the event has an extension attribute of that name${hint}`;
}

function inBraces(name: string): string {
  return `{${name}}`;
}
