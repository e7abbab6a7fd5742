// What the doctor keeps of each kind of object: what the controller does, and a few fields more.
import { parseArgs } from 'node:util';
import * as z from 'zod';
import { parseQuantity, Quantity } from '../../api/units.ts';
import { NodeObject, PodObject } from '../../controller/cluster/objects.ts';
import { ObjectMeta, StringMap } from '../../kube/resource.ts';

const Conditions = z
  .array(
    z.object({ type: z.string(), status: z.string(), reason: z.string().optional(), message: z.string().optional() }),
  )
  .default([]);

const holding = (conditions: z.infer<typeof Conditions>): z.infer<typeof Conditions> =>
  conditions.filter(({ status }) => status === 'True');

export const Node = NodeObject.and(
  z
    .object({
      status: z
        .object({ conditions: Conditions, nodeInfo: z.object({ kubeletVersion: z.string().default('') }).prefault({}) })
        .prefault({}),
    })
    .transform(({ status }) => ({
      kubeletVersion: status.nodeInfo.kubeletVersion,
      hasDiskPressure: holding(status.conditions).some(({ type }) => type === 'DiskPressure'),
    })),
);
export type Node = z.infer<typeof Node>;

const Container = z.object({
  image: z.string().default(''),
  resources: z.object({ requests: z.object({ 'ephemeral-storage': Quantity.default(0) }).prefault({}) }).prefault({}),
});

/** In each of Headwater's pods, its own program is the first container. */
export const Pod = PodObject.and(
  z.object({ spec: z.object({ containers: z.tuple([Container], z.unknown()) }) }).transform(({ spec }) => {
    const [{ image, resources }] = spec.containers;
    return { image, ephemeralBytes: parseQuantity(resources.requests['ephemeral-storage']) };
  }),
);
export type Pod = z.infer<typeof Pod>;

const FLAGS = {
  image: { type: 'string' },
  architecture: { type: 'string', multiple: true },
  'storage-class': { type: 'string' },
  'watch-namespace': { type: 'string', multiple: true },
} as const;

const Flags = z.object({
  image: z.string(),
  architecture: z.array(z.string()).optional(),
  'storage-class': z.string().optional(),
  'watch-namespace': z.array(z.string()).optional(),
});

/** The chart's values, as the controller's Deployment has them in its flags. */
export const Installation = z
  .object({
    spec: z.object({
      template: z.object({
        spec: z.object({ containers: z.array(z.object({ args: z.array(z.string()).default([]) })) }),
      }),
    }),
    status: z.object({ conditions: Conditions }).prefault({}),
  })
  .transform(({ spec, status }) => {
    const args = spec.template.spec.containers[0]?.args ?? [];
    const flags = Flags.parse(parseArgs({ args, options: FLAGS, strict: false }).values);
    return {
      image: flags.image,
      /** Undefined for any. */
      architectures: flags.architecture,
      storageClass: flags['storage-class'],
      /** Undefined for all. */
      namespaces: flags['watch-namespace'],
      /** Why no pod can be made, as when an admission policy or a quota refuses it. */
      fault: holding(status.conditions).find(({ type }) => type === 'ReplicaFailure')?.message,
    };
  });
export type Installation = z.infer<typeof Installation>;

export const App = z
  .object({
    metadata: ObjectMeta,
    spec: z.object({ storage: z.object({ className: z.string().optional() }).optional() }),
    status: z.object({ conditions: Conditions }).prefault({}),
  })
  .transform(({ metadata, spec, status }) => ({
    metadata,
    storageClass: spec.storage?.className,
    /** The reasons of the conditions that hold. */
    reasons: holding(status.conditions).flatMap(({ reason }) => reason ?? []),
  }));
export type App = z.infer<typeof App>;

export const Claim = z
  .object({
    metadata: ObjectMeta,
    spec: z.object({ resources: z.object({ requests: z.object({ storage: Quantity }) }) }),
    status: z.object({ phase: z.string().default('Pending') }).prefault({}),
  })
  .transform(({ metadata, spec, status }) => ({
    metadata,
    bytes: parseQuantity(spec.resources.requests.storage),
    phase: status.phase,
  }));
export type Claim = z.infer<typeof Claim>;

export const StorageClass = z
  .object({
    metadata: z.object({ name: z.string(), annotations: StringMap.default({}) }),
    volumeBindingMode: z.string().optional(),
  })
  .transform(({ metadata, volumeBindingMode }) => ({
    name: metadata.name,
    isDefault: metadata.annotations['storageclass.kubernetes.io/is-default-class'] === 'true',
    waitsForPod: volumeBindingMode === 'WaitForFirstConsumer',
  }));
export type StorageClass = z.infer<typeof StorageClass>;

const Schema = z.object({
  get properties() {
    return z.record(z.string(), Schema).optional();
  },
  get items() {
    return Schema.optional();
  },
});

function fieldsOf({ properties = {}, items }: z.infer<typeof Schema>, path: string[]): string[] {
  if (items) return fieldsOf(items, path);
  return Object.entries(properties).flatMap(([name, field]) => [
    [...path, name].join('.'),
    ...fieldsOf(field, [...path, name]),
  ]);
}

/** A CRD, as the paths of its fields. Releases only add fields, so these tell which of two is the later. */
export const Crd = z
  .object({
    metadata: z.object({ name: z.string() }),
    spec: z.object({ versions: z.array(z.object({ schema: z.object({ openAPIV3Schema: Schema }) })) }),
  })
  .transform(({ metadata, spec }) => ({
    name: metadata.name,
    fields: spec.versions.flatMap(({ schema }) => fieldsOf(schema.openAPIV3Schema, [])),
  }));
export type Crd = z.infer<typeof Crd>;
