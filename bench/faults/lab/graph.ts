import type { SpecInput } from '../../../lab/pipeline/pipeline.ts';
import type { SyncMode } from '../../../src/api/spec.ts';
import { chain, counterCode, markerCode } from '../app.ts';

export const APP = 'faults';
export const CLIENT_SITE = 'plant-a';

/** The functions that are in every version of the graph. `extra` comes and goes. */
export const REQUIRED = ['count', 'stamp'];

const PLANT = ['plant-a-1', 'plant-a-2'];
const ANYWHERE = [...PLANT, 'plant-b-1', 'cloud-1'];

/** For each operator that is moved, the nodes that it may run on. */
export const HOMES = new Map(Object.entries({ in: PLANT, count: ANYWHERE, stamp: ANYWHERE, out: ANYWHERE }));

/** The app as its user wants it now. Faults change it, and then apply it. */
export class Graph {
  /** Each operator is pinned, so that a move is an edit of its placement. */
  readonly nodes = new Map(
    Object.entries({ in: 'plant-a-1', count: 'plant-a-2', stamp: 'plant-a-1', extra: 'plant-a-2', out: 'cloud-1' }),
  );
  /** In the order that events pass them. */
  functions = [...REQUIRED];
  revision = 0;
  readonly #sync: SyncMode;
  readonly #receiverUrl: string;

  constructor(sync: SyncMode, receiverUrl: string) {
    this.#sync = sync;
    this.#receiverUrl = receiverUrl;
  }

  get operators(): string[] {
    return ['in', ...this.functions, 'out'];
  }

  get manifest(): object {
    const code = (name: string): string => (name === 'count' ? counterCode(this.revision) : markerCode(name));
    const operators = [
      { name: 'in', source: { http: {} } },
      ...this.functions.map((name) => ({ name, function: { code: code(name) } })),
      { name: 'out', sink: { http: { url: this.#receiverUrl, mode: 'Batch' as const } } },
    ].map((operator) => ({ ...operator, placement: { node: this.nodes.get(operator.name) } }));
    const spec: SpecInput = {
      operators,
      streams: chain(operators),
      storage: { className: 'local-path', sync: this.#sync },
    };
    return { apiVersion: 'headwater.dev/v1alpha1', kind: 'StreamApp', metadata: { name: APP }, spec };
  }
}
