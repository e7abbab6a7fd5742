// Small JSON files that let a program start again while it is cut off.
import { randomUUID } from 'node:crypto';
import { closeSync, fsyncSync, mkdirSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { ZodType } from 'zod';

/** Keeps apart the drafts of pods that share a claim. */
const WRITER = randomUUID();

/** What `file` holds, or nothing if it is missing, damaged or of another format. */
export function readStored<T>(file: string, schema: ZodType<T>): T | undefined {
  try {
    return schema.parse(JSON.parse(readFileSync(file, 'utf8')));
  } catch {
    return undefined;
  }
}

/**
 * Replaces `file` in one step, so that a crash or a power cut leaves the old or the new. Only its owner may read it.
 * If it throws, as on a full disk, the old is still there.
 */
export function writeStored(file: string, value: unknown): void {
  const draft = `${file}.${WRITER}.new`;
  mkdirSync(dirname(file), { recursive: true });
  try {
    writeFileSync(draft, JSON.stringify(value), { mode: 0o600, flush: true });
    renameSync(draft, file);
  } catch (error) {
    rmSync(draft, { force: true });
    throw error;
  }
  syncFolder(dirname(file));
}

/** Makes the names that were added to a folder, changed or removed survive a power cut. */
export function syncFolder(path: string): void {
  const descriptor = openSync(path, 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}
