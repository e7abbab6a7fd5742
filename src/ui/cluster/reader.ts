import type { KubeConfig } from '@kubernetes/client-node';
import * as z from 'zod';
import { checkAppForPlanning } from '../../api/check.ts';
import { STREAM_APPS } from '../../api/names.ts';
import { didYouMean, formatProblem } from '../../api/problem.ts';
import type { StreamApp } from '../../api/streamapp.ts';
import { ApiError, hasStatus, KubeClient } from '../../kube/client.ts';
import { pathOf } from '../../kube/resource.ts';
import { messageOf } from '../../system/errors.ts';
import { type Facts, factsOfStatus, type LiveFacts } from '../explain/facts.ts';
import { LeaderClient } from './leader.ts';

const Stored = z.looseObject({
  metadata: z.object({ name: z.string(), namespace: z.string(), uid: z.string(), generation: z.int() }),
  spec: z.unknown(),
});
export type Stored = z.infer<typeof Stored>;

const StoredList = z.object({ items: z.array(z.object({ metadata: z.object({ name: z.string() }) })) });

export class NoSuchApp extends Error {}

/** Reads the StreamApps of one namespace with the user's own rights. It never writes. */
export class Reader {
  readonly namespace: string;
  readonly context: string;
  readonly leader: LeaderClient;
  readonly #client: KubeClient;
  readonly #server: string;

  constructor(config: KubeConfig, namespace: string, controllerNamespace: string) {
    this.namespace = namespace;
    this.context = config.getCurrentContext();
    this.#server = config.getCurrentCluster()?.server ?? '';
    this.#client = new KubeClient(config, 'headwater-cli', () => false);
    this.leader = new LeaderClient(config, this.#client, controllerNamespace);
  }

  async names(): Promise<string[]> {
    const list = await this.#get().catch((error: unknown) => {
      throw hasStatus(error, 404)
        ? new Error(`the cluster at ${this.#server} does not have Headwater installed`)
        : error;
    });
    return StoredList.parse(list).items.map(({ metadata }) => metadata.name);
  }

  async stored(name: string): Promise<Stored> {
    try {
      if (!/^[a-z0-9]/.test(name)) throw new ApiError(404, 'not a name');
      return Stored.parse(await this.#get(name));
    } catch (error) {
      if (!hasStatus(error, 404)) throw error;
      const names = await this.names().catch((other: unknown) => {
        if (!hasStatus(other, 403)) throw other;
        return [];
      });
      const hint = didYouMean(name, names) || '; choose another namespace with -n';
      throw new NoSuchApp(`namespace ${this.namespace} has no StreamApp named "${name}"${hint}`);
    }
  }

  /** An app's facts from the leader's live view. Rejects with the cause if that cannot be read. */
  async liveFacts(
    { name, namespace, uid }: Omit<Stored['metadata'], 'generation'>,
    hasEverySite = false,
  ): Promise<LiveFacts> {
    return { ...(await this.leader.app(uid, hasEverySite)), name, namespace, source: 'live' };
  }

  /** An app's facts from the leader or, failing that, from its status, with a notice that says why. */
  async facts(name: string): Promise<Facts> {
    const stored = await this.stored(name);
    try {
      const facts = await this.liveFacts(stored.metadata);
      const isOld = facts.generation < stored.metadata.generation;
      return {
        ...facts,
        notice: isOld ? `The latest spec does not run; this is generation ${facts.generation}.` : undefined,
      };
    } catch (error) {
      const cause = messageOf(error);
      const notice = `Only the app's status is shown, which is older and tells less, since ${cause}.`;
      return { ...factsOfStatus(checked(stored)), notice };
    }
  }

  close(): void {
    this.#client.close();
  }

  async #get(name?: string): Promise<unknown> {
    try {
      return await this.#client.request({
        method: 'GET',
        path: pathOf(STREAM_APPS, { namespace: this.namespace, name }),
      });
    } catch (error) {
      if (hasStatus(error, 401)) throw new Error(`the API server at ${this.#server} does not accept your credentials`);
      if (error instanceof ApiError || !(error instanceof Error)) throw error;
      throw new Error(`the API server at ${this.#server} cannot be reached: ${error.message}`, { cause: error });
    }
  }
}

function checked(stored: Stored): StreamApp {
  const parsed = checkAppForPlanning(stored);
  if (parsed.ok) return parsed.value;
  throw new Error(`StreamApp ${stored.metadata.name} is not valid: ${parsed.problems.map(formatProblem).join('; ')}`);
}
