// Instance ids, which carry an operator's state, spools and session through a rename.
import { didYouMean, type Problem } from '../api/problem.ts';
import { isManaged, type Operator, type StreamAppSpec } from '../api/spec.ts';
import type { InstanceIds, PhysicalGraph, Task } from './compile.ts';

/** The instance ids for an edit of the graph that is `running`. `generation` is the edit's. */
export function assignInstances(spec: StreamAppSpec, generation: number, running?: PhysicalGraph): InstanceIds {
  const before = running?.tasks ?? [];
  const leaving = leavingTasks(spec, before);
  const ids = new Map<string, string>();
  const taken = new Set<string>();
  const assign = ({ name }: Operator, id: string | undefined): void => {
    if (id === undefined || ids.has(name) || taken.has(id)) return;
    ids.set(name, id);
    taken.add(id);
  };
  const each = (idOf: (operator: Operator) => string | undefined): void => {
    for (const operator of spec.operators) assign(operator, idOf(operator));
  };
  each(({ name }) => before.find(({ operator }) => operator.name === name)?.instance);
  each(({ renamedFrom }) => leaving.find(({ operator }) => operator.name === renamedFrom)?.instance);
  // Applying the old manifest again takes a rename back.
  each(
    ({ name }) => leaving.find(({ operator, instance }) => [operator.renamedFrom, instance].includes(name))?.instance,
  );
  for (const { instance } of before) taken.add(instance);
  // An app that is deleted and applied again finds its session at the broker under the former name.
  each(({ renamedFrom }) => renamedFrom);
  each(({ name }) => name);
  each(({ name }) => `${name}.${generation}`);
  return Object.fromEntries([...ids].filter(([name, id]) => name !== id));
}

/** A misspelt `renamedFrom` would discard the state that it is there to keep, so it refuses the edit. */
export function renameProblems(spec: StreamAppSpec, { tasks }: PhysicalGraph): Problem[] {
  const known = new Set(tasks.map(({ operator }) => operator.name));
  const named = new Set(spec.operators.map(({ renamedFrom }) => renamedFrom));
  const orphans = leavingTasks(spec, tasks)
    .map(({ operator }) => operator.name)
    .filter((name) => !named.has(name));
  return spec.operators.flatMap(({ name, renamedFrom }, index) => {
    if (renamedFrom === undefined || known.has(name) || known.has(renamedFrom) || orphans.length === 0) return [];
    const message = `no running operator is named "${renamedFrom}"${didYouMean(renamedFrom, orphans)}`;
    return [{ path: ['spec', 'operators', index, 'renamedFrom'], message }];
  });
}

function leavingTasks({ operators }: StreamAppSpec, tasks: readonly Task[]): Task[] {
  const names = new Set(operators.map(({ name }) => name));
  return tasks.filter(({ operator }) => isManaged(operator) && !names.has(operator.name));
}
