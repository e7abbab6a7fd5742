import type { FieldPath, Problem } from '../problem.ts';

/** Something that bears on whether an app's pods start. */
export interface Finding extends Problem {
  /** It cannot start on any cluster. Otherwise it may, and this is only a warning. */
  isFatal: boolean;
}

export const fatal = (path: FieldPath, message: string): Finding => ({ path, message, isFatal: true });
export const doubtful = (path: FieldPath, message: string): Finding => ({ path, message, isFatal: false });
