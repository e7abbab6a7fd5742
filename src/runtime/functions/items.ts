// What a function is called for: an event or a timer, with its partition.
import { keyPathOf } from '../../api/partition.ts';
import { messageOf } from '../../system/errors.ts';
import { timestamp } from '../clock.ts';
import type { Change } from '../events/effects.ts';
import { idSequence, type StreamEvent } from '../events/event.ts';
import { fillTemplate } from '../events/template.ts';
import { timerCause } from './call.ts';
import { parseKey } from './keys.ts';

export interface Item {
  cause: StreamEvent;
  partition?: string;
  timer?: string;
  /** Why the event fails without a call. */
  refusal?: string;
}

/** Returns what makes an event's item. An event that has no value for `partitionBy` is refused. */
export function eventItems(partitionBy: string | undefined): (cause: StreamEvent) => Item {
  if (partitionBy === undefined) return (cause) => ({ cause });
  const path = keyPathOf(partitionBy);
  if (!path) throw new Error(`partitionBy is "${partitionBy}", which is no attribute and no path in the data`);
  // An extension attribute is read as any other, so that its absence is an error.
  const template = [path.kind === 'Extension' ? { ...path, kind: 'Attribute' as const } : path];
  return (cause) => {
    try {
      return { cause, partition: fillTemplate(template, cause, (value) => value) };
    } catch (error) {
      return { cause, refusal: `partitionBy gives the event no key: ${messageOf(error)}` };
    }
  };
}

const nextId = idSequence();

/** The item for an entry that is due. An expired value has none. */
export function timerItem(entry: Change, frozenMs: number | undefined): Item | undefined {
  const parsed = parseKey(entry[0]);
  if (parsed?.kind !== 'Timer') return undefined;
  const { key, partition } = parsed;
  const time = timestamp(frozenMs);
  // A trial gives the same ids each time, so that its output can be compared.
  const id = frozenMs === undefined ? nextId() : `${partition === undefined ? '' : `${partition}/`}${key}@${time}`;
  return { cause: timerCause(entry, id, time), partition, timer: key };
}
