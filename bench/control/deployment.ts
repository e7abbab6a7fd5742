// A Deployment with its pod's template, for the parts that stand in for kubelets.
import * as z from 'zod';
import { DeploymentObject } from '../../src/controller/cluster/objects.ts';
import { StringMap } from '../../src/kube/resource.ts';

const Template = z.object({
  spec: z.object({
    template: z.object({
      metadata: z.object({ labels: StringMap, annotations: StringMap }),
      spec: z.looseObject({
        containers: z.array(z.looseObject({ env: z.array(z.looseObject({ name: z.string() })).default([]) })),
      }),
    }),
  }),
});

export const Deployment = z
  .unknown()
  .transform((raw) => ({ ...DeploymentObject.parse(raw), pod: Template.parse(raw).spec.template }));
export type Deployment = z.infer<typeof Deployment>;
