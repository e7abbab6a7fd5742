import * as z from 'zod';
import { messageOf } from '../system/errors.ts';
import { pause } from '../system/pause.ts';
import type { Logger } from '../telemetry/log.ts';
import { hasStatus, type KubeClient } from './client.ts';
import { LEASES, type ObjectRef, pathOf } from './resource.ts';

export interface ElectionOptions {
  client: KubeClient;
  log: Logger;
  lease: ObjectRef;
  identity: string;
  /**
   * How long the others wait for a leader that does not renew. The leader itself steps down after two thirds of this.
   */
  leaseSeconds: number;
}

const Lease = z.object({
  metadata: z.object({ resourceVersion: z.string() }),
  spec: z
    .object({
      holderIdentity: z.string().optional(),
      leaseDurationSeconds: z.number().optional(),
      acquireTime: z.string().optional(),
      leaseTransitions: z.number().optional(),
    })
    .default({}),
});
type Lease = z.infer<typeof Lease>;

/** Leader election on a Lease. Expiry is judged by how long it has been seen unchanged, so clocks need not agree. */
export class Election {
  readonly #options: ElectionOptions;
  #seen: { lease: Lease; atMs: number } | undefined;
  #leadsUntilMs = 0;

  constructor(options: ElectionOptions) {
    this.#options = options;
  }

  /** Read this just before each write: it turns false by itself when renewals stop. */
  get isLeader(): boolean {
    return performance.now() < this.#leadsUntilMs;
  }

  /** Campaigns and renews until the signal is aborted. Never rejects. */
  async run(signal: AbortSignal): Promise<void> {
    const { leaseSeconds, log } = this.#options;
    while (!signal.aborted) {
      await this.#campaign().catch((error: unknown) => {
        if (!hasStatus(error, 409)) log.warn('the lease could not be taken or renewed', { error: messageOf(error) });
      });
      await pause((leaseSeconds * 1000) / 8, signal);
    }
  }

  /** Gives the lease up, so that the next leader need not wait for it to expire. */
  async resign(): Promise<void> {
    if (!this.isLeader || !this.#seen) return;
    this.#leadsUntilMs = 0;
    await this.#write(this.#seen.lease, { ...this.#seen.lease.spec, holderIdentity: '' }).catch((error: unknown) => {
      this.#options.log.warn('the lease could not be given up', { error: messageOf(error) });
    });
  }

  async #campaign(): Promise<void> {
    const { identity, leaseSeconds } = this.#options;
    const startedMs = performance.now();
    const lease = await this.#read();
    const isOurs = lease?.spec.holderIdentity === identity;
    if (lease && !isOurs) {
      this.#leadsUntilMs = 0;
      if (!this.#isVacant(lease)) return;
    }
    const renewTime = new Date().toISOString().replace('Z', '000Z');
    const term = { acquireTime: renewTime, leaseTransitions: (lease?.spec.leaseTransitions ?? -1) + 1 };
    const spec = {
      ...(isOurs ? lease.spec : term),
      holderIdentity: identity,
      leaseDurationSeconds: leaseSeconds,
      renewTime,
    };
    this.#seen = { lease: await this.#write(lease, spec), atMs: startedMs };
    this.#leadsUntilMs = startedMs + (leaseSeconds * 1000 * 2) / 3;
  }

  #isVacant(lease: Lease): boolean {
    if (this.#seen?.lease.metadata.resourceVersion !== lease.metadata.resourceVersion) {
      this.#seen = { lease, atMs: performance.now() };
    }
    const { holderIdentity, leaseDurationSeconds = this.#options.leaseSeconds } = lease.spec;
    return !holderIdentity || performance.now() - this.#seen.atMs > leaseDurationSeconds * 1000;
  }

  async #read(): Promise<Lease | undefined> {
    const { client, lease } = this.#options;
    return Lease.optional().parse(await client.get(LEASES, lease, this.#deadline()));
  }

  /** Fails with 409 if the lease has changed since `read` was read. */
  async #write(read: Lease | undefined, spec: object): Promise<Lease> {
    const { client, lease } = this.#options;
    const body = { apiVersion: LEASES.apiVersion, kind: LEASES.kind, metadata: { ...lease, ...read?.metadata }, spec };
    const path = pathOf(LEASES, read ? lease : { namespace: lease.namespace });
    return Lease.parse(await client.request({ method: read ? 'PUT' : 'POST', path, body }, this.#deadline()));
  }

  #deadline(): AbortSignal {
    return AbortSignal.timeout(Math.round((this.#options.leaseSeconds * 1000) / 3));
  }
}
