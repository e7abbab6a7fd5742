// Finds an operator's pods and reaches them, with the user's own rights in the app's namespace.
import type { KubeConfig } from '@kubernetes/client-node';
import * as z from 'zod';
import { APP_LABEL, KEY_ANNOTATION, OPERATOR_LABEL, RUNTIME_PORTS, SUBTASKS_ANNOTATION } from '../../api/names.ts';
import { didYouMean } from '../../api/problem.ts';
import { ApiError, hasStatus, KubeClient } from '../../kube/client.ts';
import { connectThroughForward } from '../../kube/forward.ts';
import { ObjectMeta, pathOf, PODS, SECRETS } from '../../kube/resource.ts';
import { messageOf } from '../../system/errors.ts';
import { InputError } from '../errors.ts';
import { type Endpoint, secured, Unavailable } from './attach.ts';

const LABEL_VALUE = /^[a-z0-9][-a-z0-9.]{0,62}$/;
const SEE_ROLE = 'docs/debugging.md has a Role with the rights that are needed';

const Pod = z.object({
  metadata: ObjectMeta.extend({ annotations: z.record(z.string(), z.string()).default({}) }),
  spec: z.object({
    volumes: z
      .array(z.object({ name: z.string(), secret: z.object({ secretName: z.string() }).optional() }))
      .default([]),
  }),
  status: z.object({ phase: z.string().optional(), podIP: z.string().optional() }),
});
type Pod = z.infer<typeof Pod>;

const KeySecret = z.object({ data: z.object({ key: z.base64() }) });

const Subtasks = z.record(z.string(), z.string());

/** The operators that a pod runs, each with its subtask unless it is the operator's one pod and has no other. */
function subtasksIn({ metadata: { name, labels, annotations } }: Pod): Map<string, string | undefined> {
  const [operator, subtasks] = [labels[OPERATOR_LABEL], annotations[SUBTASKS_ANNOTATION]];
  if (subtasks === undefined) return new Map(operator === undefined ? [] : [[operator, undefined]]);
  try {
    return new Map(Object.entries(Subtasks.parse(JSON.parse(subtasks))));
  } catch (error) {
    throw new Error(`the annotation ${SUBTASKS_ANNOTATION} of pod ${name} has been changed; delete the pod`, {
      cause: error,
    });
  }
}

export class OperatorPods {
  readonly #config: KubeConfig;
  readonly #client: KubeClient;
  readonly #namespace: string;
  readonly #app: string;
  readonly #operator: string;
  #hasBeenFound = false;

  constructor(config: KubeConfig, namespace: string, app: string, operator: string) {
    this.#config = config;
    this.#client = new KubeClient(config, 'headwater-cli', () => false);
    this.#namespace = namespace;
    this.#app = app;
    this.#operator = operator;
  }

  /** Those that run now. Which of them is active, only they can tell. */
  async endpoints(): Promise<Endpoint[]> {
    const all = LABEL_VALUE.test(this.#app) ? await this.#list(`${APP_LABEL}=${this.#app}`) : [];
    const own = all.filter((pod) => subtasksIn(pod).has(this.#operator));
    if (own.length === 0 && !this.#hasBeenFound) throw await this.#notFound(all);
    this.#hasBeenFound = true;
    return own.flatMap((pod) => {
      const { phase, podIP: address } = pod.status;
      if (phase !== 'Running' || address === undefined) return [];
      const { name, annotations } = pod.metadata;
      const isPlain = !(KEY_ANNOTATION in annotations);
      const subtask = subtasksIn(pod).get(this.#operator);
      const connect: Endpoint['connect'] = async (key) => secured(await this.#connect(name), key, address);
      return [{ name, subtask, address, isPlain, key: () => this.#key(pod), connect }];
    });
  }

  close(): void {
    this.#client.close();
  }

  async #list(labelSelector: string): Promise<Pod[]> {
    const list = await this.#client
      .request({ method: 'GET', path: pathOf(PODS, { namespace: this.#namespace }), query: { labelSelector } })
      .catch((error: unknown) => this.#explain(error, 'list pods'));
    return z.object({ items: z.array(Pod) }).parse(list).items;
  }

  async #notFound(appPods: Pod[]): Promise<InputError> {
    if (appPods.length > 0) {
      const names = [...new Set(appPods.flatMap((pod) => [...subtasksIn(pod).keys()]))];
      const hint = didYouMean(this.#operator, names) || `; those with one are ${names.join(', ')}`;
      return new InputError(
        `the app ${this.#app} has no operator "${this.#operator}" with a pod of Headwater's${hint}`,
      );
    }
    const apps = (await this.#list(APP_LABEL)).flatMap(({ metadata }) => metadata.labels[APP_LABEL] ?? []);
    const hint =
      didYouMean(this.#app, [...new Set(apps)]) ||
      '; choose another namespace with -n, or resume the app if it is suspended';
    return new InputError(`namespace ${this.#namespace} has no pods of a StreamApp named "${this.#app}"${hint}`);
  }

  async #key({ spec }: Pod): Promise<string> {
    const name = spec.volumes.find((volume) => volume.name === 'key')?.secret?.secretName;
    if (name === undefined) throw new Unavailable("it is not one of Headwater's pods");
    const secret = await this.#client
      .get(SECRETS, { namespace: this.#namespace, name })
      .catch((error: unknown) => this.#explain(error, `get the app's key, the Secret ${name},`));
    const key = KeySecret.safeParse(secret).data?.data.key;
    if (key === undefined) throw new Unavailable(`its key, the Secret ${name}, is missing`);
    return Buffer.from(key, 'base64').toString();
  }

  #connect(pod: string): ReturnType<Endpoint['connect']> {
    const target = { namespace: this.#namespace, pod, port: RUNTIME_PORTS.streams };
    return connectThroughForward(this.#config, target).catch((error: unknown) => {
      if (hasStatus(error, 401, 403)) this.#explain(error, 'get and create pods/portforward');
      throw new Unavailable(`no port can be forwarded to it: ${messageOf(error)}`);
    });
  }

  #explain(error: unknown, action: string): never {
    const server = `the API server at ${this.#config.getCurrentCluster()?.server ?? ''}`;
    if (hasStatus(error, 403)) throw new Error(`you may not ${action} in namespace ${this.#namespace}; ${SEE_ROLE}`);
    if (hasStatus(error, 401)) throw new Error(`${server} does not accept your credentials`);
    if (error instanceof ApiError) throw error;
    throw new Error(`${server} cannot be reached: ${messageOf(error)}`, { cause: error });
  }
}
