import { basename } from 'node:path/posix';
import { isStateless } from '../../api/partition.ts';
import { CONFIG_MAPS, type Manifest } from '../../kube/resource.ts';
import { type OperatorConfig, RUNTIME_PATHS } from '../../protocol/operator.ts';
import { digestOf } from '../../system/digest.ts';
import type { AppRef } from '../cluster/view.ts';
import { childName, childOf, ownerOf } from './metadata.ts';
import type { HostBody, SubtaskBody } from './body.ts';
import type { PodPlan } from './pod-plan.ts';

type Configured = Omit<HostBody, 'code'> & Pick<PodPlan, 'salvages'>;

function subtaskConfig(
  { instance, operator, clusterId }: SubtaskBody,
  salvages?: string,
): Omit<OperatorConfig, 'version' | 'app'> {
  const { name, source, sink, container } = operator;
  return {
    operator: name,
    instance,
    salvages,
    clusterId,
    source,
    sink,
    function: operator.function,
    partitionBy: operator.partitionBy,
    container,
    deadLetters: operator.deadLetters,
    ...(isStateless(operator) && (operator.parallelism?.max ?? 1) > 1 && { stateless: true }),
  };
}

function configOf(app: AppRef, plan: Configured): OperatorConfig {
  const { name, instance, fused, salvages } = plan;
  return {
    version: 1,
    app: { uid: app.uid, namespace: app.namespace, name: app.name },
    ...(fused
      ? { operator: name, instance, fused: fused.map((one) => subtaskConfig(one)) }
      : subtaskConfig(plan, salvages)),
  };
}

/** The name holds a digest of the content, so that an old pod that restarts during a rollout still finds its own code. */
export function configMapName(app: AppRef, plan: Configured): string {
  return `${childName(app, plan.name)}-${digestOf(configOf(app, plan)).slice(0, 10)}`;
}

export function operatorConfigMap(app: AppRef, plan: Configured): Manifest {
  return {
    ...childOf(app, CONFIG_MAPS, configMapName(app, plan), ownerOf(plan)),
    immutable: true,
    data: { [basename(RUNTIME_PATHS.config)]: JSON.stringify(configOf(app, plan)) },
  };
}
