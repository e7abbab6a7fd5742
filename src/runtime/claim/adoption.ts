// What to do with the folders that other pods have left on a claim: adopt one, delete it, or wait for its owner.
import type { PodRoute } from '../../protocol/routes.ts';
import { epochOf, hasRetiredTo, type ReplicaStatus, type Role, shouldReplace } from '../handover/role.ts';

/** A copy of the instance's log. Its role is undefined if that cannot be read. */
export interface Copy {
  /** The pod that has it, or had it last. */
  pod: string;
  role: Role | undefined;
}

export interface Folder extends Copy {
  name: string;
  /** The process that owns it still runs. */
  isAlive: boolean;
}

export interface Discard {
  folder: Folder;
  /** It has events or state that the line which goes on never got. */
  isLoss: boolean;
}

/** Whether it may have something that no other pod has. */
export function isNeeded({ role }: Copy): boolean {
  return role?.kind !== 'Empty' && !(role?.kind === 'Retired' && role.confirmed);
}

/** Whether `a` is the better of two copies to go on from. */
export function isLater({ role: a, pod }: Copy, { role: b, pod: otherPod }: Copy): boolean {
  if (!a || !b) return b !== undefined;
  if (a.kind === 'Empty' || b.kind === 'Empty') return a.kind !== 'Empty';
  if (hasRetiredTo(b, a, pod)) return true;
  if (hasRetiredTo(a, b, otherPod)) return false;
  // A copy is prepared at the epoch after its giver's. Until the giver has retired, the giver's own is the later.
  const lead = { Active: 1.5, Retired: 0.5, Prepared: 0 };
  return a.epoch - b.epoch + lead[a.kind] - lead[b.kind] > 0;
}

export function latestOf<Each extends Copy>(copies: readonly Each[]): Each | undefined {
  return copies.reduce<Each | undefined>((best, each) => (best && !isLater(each, best) ? best : each), undefined);
}

/** The dead processes' folders that nobody will go on from, given the roles that live pods had after the scan. */
export function foldersToDiscard(folders: readonly Folder[], own: Role, siblings: readonly Role[]): Discard[] {
  return folders.flatMap((folder): Discard[] => {
    const { role, isAlive } = folder;
    if (isAlive || !role) return [];
    if (role.kind === 'Empty' || !isNeeded(folder)) return [{ folder, isLoss: false }];
    // Only the giver knows that it will not yet retire to a copy that it has sealed.
    const isUnused = own.kind === 'Active' && role.kind === 'Prepared' && role.epoch <= own.epoch + 1;
    const later = [own, ...siblings].find(
      (each) => epochOf({ role: each }) > role.epoch + (each.kind === 'Active' ? 0 : 1),
    );
    const heir = later ?? (isUnused ? own : undefined);
    if (!heir || heir.kind === 'Empty') return [];
    return [{ folder, isLoss: role.kind === 'Active' || role.line !== heir.line }];
  });
}

/** The dead process's folder that a pod which is not active takes now. `listed` are the instance's pods. */
export function folderToAdopt(
  folders: readonly Folder[],
  self: ReplicaStatus,
  siblings: readonly ReplicaStatus[],
  listed: readonly PodRoute[],
): Folder | undefined {
  const latest = latestOf(folders.filter(isNeeded));
  if (!latest?.role || latest.isAlive || self.pod.terminating) return undefined;
  const rivals = [self, ...siblings.filter(({ role }) => role.kind === 'Active')];
  if (!rivals.every(({ pod, role }) => isLater(latest, { pod: pod.name, role }))) return undefined;
  // A listed pod's process will start again, so its folder is taken only where it would have handed over.
  const owner = listed.find(({ name }) => name === latest.pod && name !== self.pod.name);
  if (owner) return self.willing && shouldReplace(self, owner) ? latest : undefined;
  if (self.willing) return latest;
  // A pod whose body does not load would keep the state from an outdated one that works. It adopts only to pass it on.
  const takers = siblings.filter(({ willing }) => willing);
  return takers.length > 0 && takers.every(({ pod }) => pod.node !== self.pod.node) ? latest : undefined;
}

/** Whether a pod that died had retired to this one, which is prepared. */
export function isCommitted(folders: readonly Folder[], { pod, role }: ReplicaStatus): boolean {
  return folders.some((folder) => !folder.isAlive && folder.role && hasRetiredTo(folder.role, role, pod.name));
}

/** A folder that may hold the latest state, and that no listed pod answers for. Until it is adopted, no pod starts. */
export function unclaimedFolder(folders: readonly Folder[], { pod, role, view }: ReplicaStatus): Folder | undefined {
  return folders.filter(isNeeded).find((folder) => {
    if (folder.isAlive) return folder.pod === pod.name || !view.includes(folder.pod);
    return isLater(folder, { pod: pod.name, role });
  });
}

/**
 * For a salvage pod: the dead folders that have nothing of their own, and the one to send next. A copy from a hand-over
 * whose end is not known is sent, since a repeat is better than a loss. The oldest goes first, or it would be fenced.
 */
export function planSalvage(folders: readonly Folder[]): { redundant: Folder[]; next: Folder | undefined } {
  const lineOf = ({ role }: Copy): string | undefined => (role && role.kind !== 'Empty' ? role.line : undefined);
  const isRedundant = (folder: Folder): boolean =>
    !isNeeded(folder) ||
    (folder.role?.kind !== 'Active' &&
      folders.some((other) => isNeeded(other) && lineOf(other) === lineOf(folder) && isLater(other, folder)));
  const dead = folders.filter(({ isAlive, role }) => !isAlive && role);
  const [next] = dead.filter((folder) => !isRedundant(folder)).sort((a, b) => (isLater(a, b) ? 1 : -1));
  const isSettled = folders.every((folder) => !folder.isAlive || !isNeeded(folder));
  return isSettled ? { redundant: dead.filter(isRedundant), next } : { redundant: [], next: undefined };
}
