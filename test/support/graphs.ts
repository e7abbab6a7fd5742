import { StreamAppSpec } from '../../src/api/spec.ts';
import { PASS } from './apps.ts';

/**
 * A spec from paths such as `in a out, a out2`. A name that starts with `in` is a source, and with `out` a sink.
 * `b<a` is `b`, renamed from `a`.
 */
export function specOf(paths, fields = {}) {
  const chains = paths.split(', ').map((path) => path.split(' ').map((word) => word.split('<')));
  const placement = { site: 'plant-a' };
  const bodyOf = (name) => {
    if (name.startsWith('in')) return { source: { http: {} }, placement };
    return name.startsWith('out') ? { sink: { log: {} }, placement } : { function: { code: PASS } };
  };
  return StreamAppSpec.parse({
    operators: [...new Map(chains.flat())].map(([name, renamedFrom]) => ({ name, renamedFrom, ...bodyOf(name) })),
    streams: chains.flatMap((chain) => chain.slice(1).map(([to], index) => ({ from: chain[index][0], to }))),
    ...fields,
  });
}
