// Which of an instance's pods acts for it. A hand-over is a two-phase commit that the old pod decides:
//
//   new pod   Empty ──copy──▶ Prepared ─────────────▶ Active
//   old pod   Active ──────────────────▶ Retired
//
// The old pod may resume until it has written Retired, and the new one waits to learn that it has. Both roles
// are on disk, so after a crash or a broken connection the two settle it by asking each other.
import * as z from 'zod';
import { PodRoute } from '../../protocol/routes.ts';

const fencingToken = { line: z.string(), epoch: z.number().min(0) };

export const Role = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('Empty') }),
  /**
   * It has a whole copy, which is the current one only if its predecessor retired at this epoch.
   * `pod`: the pod that made the copy, if this one may have adopted it from a claim.
   */
  z.object({ kind: z.literal('Prepared'), ...fencingToken, pod: z.string().optional() }),
  z.object({ kind: z.literal('Active'), ...fencingToken, origin: z.enum(['Fresh', 'HandOver']) }),
  /** `confirmed`: it has seen a later pod active, so its own copy is no longer needed. */
  z.object({ kind: z.literal('Retired'), ...fencingToken, to: z.string(), confirmed: z.boolean() }),
]);
export type Role = z.infer<typeof Role>;

/** What a pod tells a sibling that asks. */
export const ReplicaStatus = z.object({
  /** `terminating` is set if either its routes or a signal have said so. The asker takes `outdated` from its own routes. */
  pod: PodRoute,
  role: Role,
  /** Its body works and it is not terminating. */
  willing: z.boolean(),
  /** It is copying from another pod, or its claim has a log that it has yet to adopt. */
  taking: z.boolean(),
  /** The instance's pods, as its routes list them. */
  view: z.array(z.string()),
});
export type ReplicaStatus = z.infer<typeof ReplicaStatus>;

export type Decision =
  /** `forClaims`: nothing but these claims, which no pod has looked at, keeps it from starting. */
  | { action: 'Wait'; forClaims?: string[] }
  /** Another pod is active. `take`: this one should take over from it. */
  | { action: 'Follow'; active: PodRoute; take: boolean }
  | { action: 'Activate'; role: Extract<Role, { kind: 'Active' }> };

/** A pod with no predecessor starts this far above one made a second earlier. Each later start adds one. */
const EPOCHS_PER_SECOND = 1e6;

/** Above whatever epochs a lost successor may have had. */
const RECLAIM_EPOCHS = 1e4;

/** What a pod that is not active does next. A sibling that did not answer is `undefined`. */
export function decide(
  self: ReplicaStatus,
  siblings: readonly (ReplicaStatus | undefined)[],
  claims: readonly string[] = [],
): Decision {
  const { role } = self;
  const answered = siblings.filter((sibling) => sibling !== undefined);
  if (role.kind === 'Prepared' && answered.some((sibling) => hasRetiredTo(sibling.role, role, self.pod.name))) {
    return { action: 'Activate', role: { kind: 'Active', line: role.line, epoch: role.epoch, origin: 'HandOver' } };
  }
  const [active] = answered.filter((sibling) => sibling.role.kind === 'Active').sort((a, b) => epochOf(b) - epochOf(a));
  if (active) return { action: 'Follow', active: active.pod, take: self.willing && shouldReplace(self, active.pod) };

  const settled = [self, ...answered].every(({ view, taking }) => !taking && view.join() === self.view.join());
  if (answered.length < siblings.length || !settled) return { action: 'Wait' };
  if (answered.some((sibling) => hasRetiredTo(role, sibling.role, sibling.pod.name) || outranks(sibling, self)))
    return { action: 'Wait' };
  const forClaims = claims.filter((claim) => ![self, ...answered].some(({ pod }) => pod.claim === claim));
  if (forClaims.length > 0) return { action: 'Wait', forClaims };
  if (role.kind !== 'Empty') {
    const epoch = role.epoch + RECLAIM_EPOCHS;
    return { action: 'Activate', role: { kind: 'Active', line: role.line, epoch, origin: 'Fresh' } };
  }
  if (!self.willing) return { action: 'Wait' };
  const epoch = Math.round(self.pod.createdSeconds * EPOCHS_PER_SECOND);
  return { action: 'Activate', role: { kind: 'Active', line: self.pod.name, epoch, origin: 'Fresh' } };
}

export function epochOf({ role }: { role: Role }): number {
  return role.kind === 'Empty' ? 0 : role.epoch;
}

/** Whether the hand-over from `giver` to `taker`, the role of the pod `takerName`, was committed. */
export function hasRetiredTo(giver: Role, taker: Role, takerName: string): boolean {
  if (giver.kind !== 'Retired' || taker.kind !== 'Prepared') return false;
  return giver.to === (taker.pod ?? takerName) && giver.epoch === taker.epoch;
}

/**
 * Whether `holder` keeps the state from `taker`, whatever their ages. Each of the two judges by its own routes and both
 * must agree, so two pods whose routes differ cannot take turns.
 */
export function keepsState(holder: PodRoute, taker: PodRoute): boolean {
  return !holder.terminating && !holder.outdated && taker.outdated === true;
}

/** A pod replaces one that is terminating; else a current pod an outdated one; else a newer pod an older one. */
export function shouldReplace({ pod, role }: ReplicaStatus, active: PodRoute): boolean {
  if (keepsState(active, pod)) return false;
  if (active.terminating || keepsState(pod, active) || pod.createdSeconds > active.createdSeconds) return true;
  return pod.createdSeconds === active.createdSeconds && role.kind !== 'Retired';
}

/** With no pod active, the one with the latest copy starts. With no copy either, the newest willing pod does. */
function outranks(a: ReplicaStatus, b: ReplicaStatus): boolean {
  if (epochOf(a) !== epochOf(b)) return epochOf(a) > epochOf(b);
  if (a.role.kind !== b.role.kind) return a.role.kind === 'Retired';
  if (a.role.kind === 'Empty' && !a.willing) return false;
  return (a.pod.createdSeconds - b.pod.createdSeconds || (a.pod.name > b.pod.name ? 1 : -1)) > 0;
}
