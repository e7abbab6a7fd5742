import * as z from 'zod';
import type { KubeClient } from '../../kube/client.ts';
import { TOKEN_REVIEWS } from '../../kube/resource.ts';
import { TOKEN_AUDIENCE } from '../../protocol/node.ts';

const AGENT_ACCOUNT = 'headwater-agent';
const NODE_NAME = 'authentication.kubernetes.io/node-name';

/** How long a TokenReview is cached. A deleted agent's token works for this long at most. */
const REVIEW_MS = 5 * 60_000;

const Review = z.object({
  status: z.object({
    authenticated: z.boolean().default(false),
    audiences: z.array(z.string()).default([]),
    user: z
      .object({ username: z.string().optional(), extra: z.record(z.string(), z.array(z.string())).default({}) })
      .prefault({}),
  }),
});

/** Tells which node's agent holds a token. The node's name comes from the API server, never from the caller. */
export class AgentIdentity {
  readonly #client: KubeClient;
  readonly #username: string;
  /** In order of expiry. */
  readonly #known = new Map<string, { node: string; untilMs: number; isExposed: boolean }>();

  constructor(client: KubeClient, namespace: string) {
    this.#client = client;
    this.#username = `system:serviceaccount:${namespace}:${AGENT_ACCOUNT}`;
  }

  /** Undefined for a token that is not an agent's. One that has crossed in the clear is no good over TLS, where it would get keys. */
  async nodeOf(token: string, isTls: boolean): Promise<string | undefined> {
    for (const [other, { untilMs }] of this.#known) {
      if (untilMs > performance.now()) break;
      this.#known.delete(other);
    }
    const known = this.#known.get(token);
    if (known) {
      known.isExposed ||= !isTls;
      return isTls && known.isExposed ? undefined : known.node;
    }
    const node = await this.#review(token);
    if (node !== undefined) this.#known.set(token, { node, untilMs: performance.now() + REVIEW_MS, isExposed: !isTls });
    return node;
  }

  async #review(token: string): Promise<string | undefined> {
    const { apiVersion, kind } = TOKEN_REVIEWS;
    const review = {
      apiVersion,
      kind,
      metadata: { name: AGENT_ACCOUNT },
      spec: { token, audiences: [TOKEN_AUDIENCE] },
    };
    const { authenticated, audiences, user } = Review.parse(await this.#client.create(TOKEN_REVIEWS, review)).status;
    const isAgent = authenticated && audiences.includes(TOKEN_AUDIENCE) && user.username === this.#username;
    return isAgent ? user.extra[NODE_NAME]?.[0] : undefined;
  }
}
