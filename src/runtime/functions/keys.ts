// The keys under which a function's values and timers are stored:
//
//   v KEY, t KEY                                           with no partition
//   V LENGTH : PARTITION KEY, T LENGTH : PARTITION KEY     within one

export type KeyKind = 'Value' | 'Timer';

export interface StateKey {
  kind: KeyKind;
  /** What `partitionBy` gave for the event that set it. */
  partition: string | undefined;
  key: string;
}

export function storedKey(kind: KeyKind, partition: string | undefined, key: string): string {
  if (partition === undefined) return (kind === 'Value' ? 'v' : 't') + key;
  return `${kind === 'Value' ? 'V' : 'T'}${partition.length}:${partition}${key}`;
}

/** Undefined for a key that is not a function's, such as a source's own. */
export function parseKey(stored: string): StateKey | undefined {
  const [letter] = stored;
  const kind = letter === 'v' || letter === 'V' ? 'Value' : 'Timer';
  if (letter === 'v' || letter === 't') return { kind, partition: undefined, key: stored.slice(1) };
  if (letter !== 'V' && letter !== 'T') return undefined;
  const start = stored.indexOf(':') + 1;
  const end = start + Number(stored.slice(1, start - 1));
  return { kind, partition: stored.slice(start, end), key: stored.slice(end) };
}
