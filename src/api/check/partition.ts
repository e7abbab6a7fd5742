// Rules on `partitionBy`, and on the state of a function whose calls overlap.
import { isStateless, keyPathOf } from '../partition.ts';
import type { Problem } from '../problem.ts';
import { bodyKind, type Operator, type StreamAppSpec } from '../spec.ts';

const USES_STATE = /\b(?:state\s*\.\s*(?:get|set|delete|keys)|timers\s*\.\s*(?:set|clear))\s*\(/;

export function* partitionProblems(operator: Operator): Iterable<Problem> {
  const { partitionBy } = operator;
  const path = ['partitionBy'];
  if (partitionBy === undefined) return;
  if (!operator.function) {
    yield { path, message: `only a function's events are given keys, and its body is ${bodyKind(operator)}` };
  } else if (!keyPathOf(partitionBy)) {
    const message = `"${partitionBy}" is neither an attribute, such as subject, nor a path, such as data.deviceId`;
    yield { path, message };
  }
}

export function* partitionWarnings({ operators }: StreamAppSpec): Iterable<Problem> {
  for (const [index, operator] of operators.entries()) {
    const { name, partitionBy, function: body } = operator;
    if (partitionBy !== undefined && keyPathOf(partitionBy)?.kind === 'Extension') {
      const message = `operator "${name}": an event with no extension attribute "${partitionBy}" will fail; a field of the data is data.${partitionBy}`;
      yield { path: ['operators', index, 'partitionBy'], message };
    }
    if (isStateless(operator) && USES_STATE.test(body?.code ?? '')) {
      const message = `operator "${name}": its code seems to use state or timers, which above a concurrency of 1 needs partitionBy`;
      yield { path: ['operators', index, 'function', 'concurrency'], message };
    }
  }
}
