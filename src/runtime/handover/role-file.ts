// `role.json`: a pod's role, beside its log.
import { existsSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { readStored, syncFolder } from '../../protocol/stored.ts';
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
  writeFileSync(`${file}.new`, JSON.stringify({ version: ROLE_VERSION, role, pod }), { flush: true });
  renameSync(`${file}.new`, file);
  syncFolder(folder);
}
