import type { Migration } from '../api/progress.ts';

const MOST_LISTED = 5;

/** Joins some phrases, and only counts those past the first few. */
export function list(phrases: readonly string[], separator = ', '): string {
  const shown = phrases.slice(0, MOST_LISTED).join(separator);
  return phrases.length > MOST_LISTED ? `${shown} and ${phrases.length - MOST_LISTED} more` : shown;
}

export function listNames(names: readonly string[]): string {
  return list(names.map((name) => `"${name}"`));
}

export function listMoves(migrations: readonly Migration[]): string {
  return listGroups(migrations.map(({ operator, from, to }) => [operator, `from ${from} to ${to}`]));
}

/** Names, each with something to say of it. Those of which the same is said are listed together. */
export function listGroups(entries: readonly (readonly [string, string])[]): string {
  const groups = new Map<string, string[]>();
  for (const [name, phrase] of entries) groups.set(phrase, [...(groups.get(phrase) ?? []), name]);
  return list(
    [...groups].map(([phrase, names]) => `${listNames(names)} ${phrase}`),
    '; ',
  );
}
