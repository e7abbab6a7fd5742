// A claim: the PersistentVolumeClaim that holds one instance's log on one node, and outlives its pods there.
import * as z from 'zod';
import { ABANDONED_LABEL, INSTANCE_ANNOTATION, NODE_ANNOTATION } from '../../api/names.ts';
import { ObjectMeta, StringMap } from '../../kube/resource.ts';

export const ClaimObject = z
  .object({
    metadata: ObjectMeta.extend({ namespace: z.string(), annotations: StringMap.default({}) }),
    spec: z.object({ storageClassName: z.string().optional(), volumeName: z.string().optional() }),
  })
  .transform(({ metadata: { annotations, ...metadata }, spec }) => ({
    metadata,
    instance: annotations[INSTANCE_ANNOTATION] ?? '',
    node: annotations[NODE_ANNOTATION] ?? '',
    className: spec.storageClassName,
    /** It has a volume, so a pod may have written to it. */
    isBound: Boolean(spec.volumeName),
    /** Its instance has gone on without it. Only its spools are still wanted. */
    isAbandoned: ABANDONED_LABEL in metadata.labels,
  }));
export type ClaimObject = z.infer<typeof ClaimObject>;

/** Whether an operator's pod may still mount it. */
export function isLive({ metadata, isAbandoned }: ClaimObject): boolean {
  return !isAbandoned && metadata.deletionTimestamp === undefined;
}

export function mayHoldLog(claim: ClaimObject): boolean {
  return isLive(claim) && claim.isBound;
}
