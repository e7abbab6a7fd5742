// Merges Headwater's pin (a required affinity to one node) into a workload's own node affinity, and splits it out
// again. Pure.
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { GROUP } from '../../api/names.ts';

/** On a pinned workload: its `PinRecord`, as JSON. */
export const PIN_ANNOTATION = `${GROUP}/pin`;

export const Requirement = z.object({ key: z.string(), operator: z.string(), values: z.array(z.string()).optional() });
export type Requirement = z.infer<typeof Requirement>;

export const Term = z.object({
  matchExpressions: z.array(Requirement).optional(),
  matchFields: z.array(Requirement).optional(),
});
export type Term = z.infer<typeof Term>;

/** The record of a pin. It is stored on the workload, so that the pin can be removed after the StreamApp is deleted. */
export const PinRecord = z.object({
  version: z.literal(1),
  node: z.string(),
  /** The owner's terms when it was written. */
  terms: z.array(Term),
  /** A digest of the rest of the pod template, which tells a revert from a new release. */
  template: z.string(),
  writtenSeconds: z.number(),
  /** How many times in a row it has been written again after a revert. */
  reverts: z.int().min(0),
});
export type PinRecord = z.infer<typeof PinRecord>;

/** Undefined if the annotation is absent or damaged. */
export function parseRecord(text: string | undefined): PinRecord | undefined {
  try {
    return text === undefined ? undefined : PinRecord.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

export function isEmpty({ matchExpressions = [], matchFields = [] }: Term): boolean {
  return matchExpressions.length + matchFields.length === 0;
}

function pinTo(node: string): Requirement {
  return { key: 'metadata.name', operator: 'In', values: [node] };
}

/** Terms are ORed, so the pin joins each. An empty term matches no node, and must go on matching none. */
export function withPin(terms: readonly Term[], node: string): Term[] {
  if (terms.length === 0) return [{ matchFields: [pinTo(node)] }];
  return terms.map((term) =>
    isEmpty(term) ? term : { ...term, matchFields: [...(term.matchFields ?? []), pinTo(node)] },
  );
}

export interface Affinity {
  /** The owner's own terms. */
  terms: Term[];
  /** The node that Headwater's pin holds the pod to, if it is in every term. */
  pin: string | undefined;
  /** Whether any term has the pin. */
  isInAnyTerm: boolean;
}

/**
 * Splits the live terms into the owner's own and the pin. The owner may have replaced the terms since the record was
 * written, or edited them with the pin left in.
 */
export function splitAffinity(live: readonly Term[], record: PinRecord | undefined): Affinity {
  if (!record || isDeepStrictEqual(live, record.terms)) return { terms: [...live], pin: undefined, isInAnyTerm: false };
  const { node } = record;
  if (isDeepStrictEqual(live, withPin(record.terms, node)))
    return { terms: record.terms, pin: node, isInAnyTerm: true };
  const indexIn = ({ matchFields = [] }: Term): number =>
    matchFields.findLastIndex((field) => isDeepStrictEqual(field, pinTo(node)));
  const terms = live.flatMap((term): Term[] => {
    if (indexIn(term) < 0) return [term];
    const { matchFields = [], ...rest } = term;
    const left = matchFields.toSpliced(indexIn(term), 1);
    if (left.length > 0) return [{ ...rest, matchFields: left }];
    return isEmpty(rest) ? [] : [rest];
  });
  const isInAnyTerm = live.some((term) => indexIn(term) >= 0);
  const isWhole = isInAnyTerm && live.every((term) => isEmpty(term) || indexIn(term) >= 0);
  return { terms, pin: isWhole ? node : undefined, isInAnyTerm };
}
