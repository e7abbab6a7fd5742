// `role.json`: a pod's role, beside its log.
import { existsSync, renameSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { readStored, syncFolder } from '../../protocol/stored.ts';
import { isOutOfSpace } from '../log/disk.ts';
import { Role } from './role.ts';

const ROLE_VERSION = 1;
const StoredRole = z.object({
  version: z.literal(ROLE_VERSION),
  role: Role,
  /** The pod that wrote it. On a claim, another may read it. */
  pod: z.string().optional(),
});

export const UNREADABLE_ROLE = `is damaged or not in format ${ROLE_VERSION}`;

/** The role that the pod `reader` has if it takes this folder. Undefined if the file cannot be read. */
export function readRole(folder: string, reader: string): Role | undefined {
  const file = join(folder, 'role.json');
  if (!existsSync(file)) return { kind: 'Empty' };
  const { role, pod = reader } = readStored(file, StoredRole) ?? {};
  if (role?.kind === 'Prepared') return { ...role, pod: role.pod ?? pod };
  return role?.kind === 'Active' && pod !== reader ? { ...role, origin: 'HandOver' } : role;
}

/** Returns once the role would survive a power cut. */
export function writeRole(folder: string, pod: string, role: Role): void {
  const file = join(folder, 'role.json');
  const text = Buffer.from(JSON.stringify({ version: ROLE_VERSION, role, pod }));
  try {
    writeFileSync(`${file}.new`, text, { flush: true });
    renameSync(`${file}.new`, file);
  } catch (error) {
    if (!isOutOfSpace(error) || !existsSync(file)) throw error;
    // A pod must start in order to drain a full disk. The old file's one block can be overwritten without new room.
    const padding = Buffer.alloc(Math.max(0, statSync(file).size - text.length), ' ');
    writeFileSync(file, Buffer.concat([text, padding]), { flag: 'r+', flush: true });
  }
  syncFolder(folder);
}
