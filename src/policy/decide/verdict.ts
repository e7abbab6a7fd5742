import type { Migration } from '../../api/progress.ts';
import type { Evaluation } from '../../model/evaluate.ts';
import type { Note } from '../messages.ts';

export interface Comparison {
  before: Evaluation;
  after: Evaluation;
  migrations: readonly Migration[];
}

/** Whether some moves are worth making, and why. */
export interface Verdict extends Note {
  worthwhile: boolean;
}

export function yes(reason: string, message: string): Verdict {
  return { worthwhile: true, reason, message };
}

export function no(reason: string, message: string): Verdict {
  return { worthwhile: false, reason, message };
}
