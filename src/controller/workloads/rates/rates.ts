import type { StreamAppSpec } from '../../../api/spec.ts';
import { type Queries, type Scrape, type Signal, SIGNALS, type WorkloadBody } from '../../../api/workload.ts';
import type { Counters } from '../../../policy/observe/observation.ts';
import { intervalSecondsOf } from '../../../policy/time.ts';
import { nowSeconds } from '../../clock.ts';
import type { PodObject } from '../../cluster/objects.ts';
import type { AppRef, ClusterView } from '../../cluster/view.ts';
import { digestOf } from '../../../system/digest.ts';
import type { ControllerOptions } from '../../options.ts';
import type { WorkloadRegistry } from '../registry.ts';
import { readingsOf } from './exposition.ts';
import { fetchPage, Unreadable } from './fetch.ts';
import { type PollResult, Poller } from './poller.ts';
import { endpointOf } from './presets.ts';
import { queryRate } from './prometheus.ts';
import { targetOf } from './target.ts';
import type { Reading, Readings } from './totals.ts';

export type RateSettings = Pick<ControllerOptions, 'prometheusUrl' | 'prometheusNamespaceLabel' | 'podNetwork'>;

/** Workloads are polled twice in each of the app's intervals, within these bounds. */
const PERIOD_SECONDS = { least: 1, most: 15 };

/** The rates of every adopted workload. Nothing waits for a poll, so a slow endpoint delays no app. */
export class Rates {
  readonly #view: ClusterView;
  readonly #registry: WorkloadRegistry;
  readonly #settings: RateSettings;
  /** By app UID, then by operator. */
  readonly #pollers = new Map<string, Map<string, { poller: Poller; digest: string }>>();

  constructor(view: ClusterView, registry: WorkloadRegistry, settings: RateSettings) {
    this.#view = view;
    this.#registry = registry;
    this.#settings = settings;
  }

  /** Polls the workloads of a spec from now on, and no others of the app. */
  follow(app: AppRef, spec: StreamAppSpec): void {
    const periodSeconds = Math.min(PERIOD_SECONDS.most, Math.max(PERIOD_SECONDS.least, intervalSecondsOf(spec) / 2));
    const before = this.#pollers.get(app.uid);
    const after: NonNullable<typeof before> = new Map();
    for (const { name, workload } of spec.operators) {
      if (!workload?.metrics) continue;
      const digest = digestOf([workload, periodSeconds]);
      const kept = before?.get(name);
      if (kept?.digest === digest) before?.delete(name);
      const start = (): Poller => new Poller((stop) => this.#read(app, workload, stop), periodSeconds);
      after.set(name, kept?.digest === digest ? kept : { poller: start(), digest });
    }
    this.forget(app);
    if (after.size > 0) this.#pollers.set(app.uid, after);
  }

  counters({ uid }: AppRef, operator: string, atSeconds: number): Counters | undefined {
    return this.#pollers.get(uid)?.get(operator)?.poller.counters(atSeconds);
  }

  fault({ uid }: AppRef, operator: string): string | undefined {
    return this.#pollers.get(uid)?.get(operator)?.poller.fault;
  }

  forget({ uid }: Pick<AppRef, 'uid'>): void {
    for (const { poller } of this.#pollers.get(uid)?.values() ?? []) poller.stop();
    this.#pollers.delete(uid);
  }

  close(): void {
    for (const uid of this.#pollers.keys()) this.forget({ uid });
  }

  /** The opt-in and the pod are looked up for each poll, since an address may pass to another pod at any time. */
  async #read(app: AppRef, body: WorkloadBody, stop: AbortSignal): Promise<PollResult> {
    const view = this.#view;
    const found = this.#registry.find(app, body);
    if ('reason' in found || !view.isCurrent) return {};
    const pod = view.workloads
      .podsOf(found.ref, found.workload)
      .find(({ isReady, metadata }) => isReady && metadata.deletionTimestamp === undefined);
    const { scrape, promql } = body.metrics ?? {};
    if (!pod) return {};
    try {
      if (scrape) return await this.#scrape(pod, scrape, stop);
      return promql ? await this.#query(pod, promql, stop) : {};
    } catch (error) {
      const subject = scrape ? `pod ${pod.metadata.name}` : 'the Prometheus server';
      return { fault: `${subject} ${error instanceof Unreadable ? error.message : 'could not be read'}` };
    }
  }

  async #scrape(pod: PodObject, scrape: Scrape, stop: AbortSignal): Promise<PollResult> {
    const view = this.#view;
    const { node = '', metadata } = pod;
    const endpoint = endpointOf(scrape);
    const ranges = this.#settings.podNetwork ?? view.nodes.get({ name: node })?.podCIDRs ?? [];
    const page = await fetchPage(targetOf(pod, endpoint, { ranges, neighbours: view.podsOn(node) }), stop);
    const readings = readingsOf(page, endpoint.measures);
    const missing = SIGNALS.filter((one) => (one === 'received' || scrape[one] !== undefined) && !readings.has(one));
    const fault = `pod ${metadata.name} serves no series for ${missing.join(', ')}; check the names against its page`;
    return { ...pollResultOf(pod, readings, missing.length > 0 ? fault : undefined), characters: page.length };
  }

  async #query(pod: PodObject, queries: Queries, stop: AbortSignal): Promise<PollResult> {
    const { prometheusUrl: url, prometheusNamespaceLabel: namespaceLabel } = this.#settings;
    if (url === undefined) return {};
    const { namespace } = pod.metadata;
    const readings = new Map<Signal, Reading>();
    for (const signal of SIGNALS) {
      const query = queries[signal];
      const perSecond = query && (await queryRate({ url, namespaceLabel }, { query, namespace }, stop));
      if (typeof perSecond === 'number') readings.set(signal, { perSecond });
    }
    const missing = SIGNALS.filter((one) => queries[one] !== undefined && !readings.has(one));
    const fault = `no rate came back for ${missing.join(', ')}; a query sees only series with ${namespaceLabel}="${namespace}"`;
    return pollResultOf(pod, readings, missing.length > 0 ? fault : undefined);
  }
}

function pollResultOf({ metadata }: PodObject, readings: Readings, fault: string | undefined): PollResult {
  return {
    poll: readings.has('received') ? { pod: metadata.uid, atSeconds: nowSeconds(), readings } : undefined,
    fault,
  };
}
