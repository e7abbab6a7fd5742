// YAML and JSON as kubectl reads them, and the line of any field.
import yaml from 'js-yaml';
import type { FieldPath } from '../../api/problem.ts';
import { InputError } from '../errors.ts';
import type { TextFile } from './text.ts';

/** Limits on alias expansion (the "billion laughs" attack). The largest Topology has about two million values. */
const MAX_VALUES = 4_000_000;
const MAX_VALUES_PER_CHARACTER = 100;
const MAX_DEPTH = 100;

// Dates stay text, and `<<` merges.
const MERGE = new yaml.Type('tag:yaml.org,2002:merge', { kind: 'scalar', resolve: (key) => key === '<<' });
const OPTIONS = { schema: yaml.CORE_SCHEMA.extend({ implicit: [MERGE] }), maxTotalMergeKeys: MAX_VALUES };

/** kubectl reads YAML 1.1, where these words are true or false unless they are in quotes. */
const OLD_BOOLEAN = /^([yYnN]|[Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF)$/;
const MARKED = new yaml.Type('!bare-word', {
  kind: 'scalar',
  resolve: (word: string) => OLD_BOOLEAN.test(word),
  construct: (word: string) => Symbol(word),
});
const MARKING_OPTIONS = { ...OPTIONS, schema: OPTIONS.schema.extend({ implicit: [MARKED] }) };

/** The values that are text here and booleans to kubectl. A path starts with the document's index. */
export function bareBooleans(file: TextFile): { path: FieldPath; word: string }[] {
  const find = (value: unknown, path: FieldPath): { path: FieldPath; word: string }[] => {
    if (typeof value === 'symbol') return [{ path, word: value.description ?? '' }];
    if (Array.isArray(value)) return value.flatMap((item, index) => find(item, [...path, index]));
    return isMapping(value) ? Object.entries(value).flatMap(([key, field]) => find(field, [...path, key])) : [];
  };
  return find(parseDocuments(file, MARKING_OPTIONS), []);
}

/** The documents of a file, with aliases written out. An empty field is left out, as the API server leaves it out. */
export function parseDocuments({ name, text }: TextFile, options = OPTIONS): unknown[] {
  const maxValues = Math.min(MAX_VALUES, MAX_VALUES_PER_CHARACTER * (text.length + 1));
  let values = 0;
  const expand = (value: unknown, depth: number): unknown => {
    if (++values > maxValues || depth > MAX_DEPTH) {
      const limit = depth > MAX_DEPTH ? `${MAX_DEPTH} levels` : `${maxValues} values`;
      throw new InputError([{ file: name, message: `with its aliases written out, it is over the limit of ${limit}` }]);
    }
    if (Array.isArray(value)) return value.map((item) => expand(item, depth + 1));
    if (!isMapping(value)) return value;
    const fields = Object.entries(value).filter(([, field]) => field !== null);
    return Object.fromEntries(fields.map(([key, field]) => [key, expand(field, depth + 1)]));
  };
  try {
    return yaml.loadAll(text, undefined, options).map((document) => expand(document, 0));
  } catch (error) {
    if (!(error instanceof yaml.YAMLException)) throw error;
    const line = lineOfError(error);
    const message = `is not valid YAML: ${error.reason}${hintAt(text, line)}`;
    throw new InputError([{ file: name, line, message }]);
  }
}

/** A few of the parser's errors have no position, whatever its types say. */
function lineOfError({ mark }: { mark?: yaml.Mark }): number | undefined {
  return mark && mark.line + 1;
}

/** A hint for an error caused by pasting from a web page: a no-break space or a Markdown fence on or before `line`. */
function hintAt(text: string, line = 1): string {
  const near = text.split('\n', line).slice(-2).join('\n');
  if (near.includes('\u00A0')) return '; there is a no-break space here, so retype the spaces';
  return /^```/m.test(near) ? '; remove the Markdown fence' : '';
}

export function isMapping(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

interface Located {
  value: unknown;
  line: number;
}

/**
 * Finds the line of a field, or of the nearest one around it that is written out. A path starts with the document's
 * index. This parses the file again, so that a clean file pays nothing for it.
 */
export function lineFinder({ text }: TextFile): (path: FieldPath) => number {
  const contents = new Map<unknown, Located[]>();
  const open: { line: number; children: Located[] }[] = [{ line: 1, children: [] }];
  const listener = (event: yaml.EventType, state: yaml.State): void => {
    if (event === 'open') {
      open.push({ line: state.line + 1, children: [] });
      return;
    }
    const { line, children } = open.pop() ?? { line: 1, children: [] };
    const value: unknown = state.result;
    // A collection closes first where it is written, and again at each alias of it.
    if (typeof value === 'object' && !contents.has(value)) contents.set(value, children);
    open.at(-1)?.children.push({ value, line });
  };
  yaml.loadAll(text, undefined, { ...OPTIONS, listener });

  return (path) => {
    let children = open[0]?.children;
    let line = 1;
    for (const key of path) {
      const index =
        typeof key === 'number' ? key : children?.findIndex(({ value }, at) => at % 2 === 0 && String(value) === key);
      const found = children?.[index ?? -1];
      if (index === undefined || !found) break;
      line = found.line;
      children = contents.get(typeof key === 'number' ? found.value : children?.[index + 1]?.value);
    }
    return line;
  };
}
