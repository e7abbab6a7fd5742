import type { Assessment } from '../policy/decision.ts';
import { Metrics, type Sample, sampleOf } from '../telemetry/metrics.ts';
import type { App } from './app.ts';
import { nowSeconds } from './clock.ts';
import { registerKeys } from './keys/metrics.ts';
import type { Leader } from './leader.ts';
import { clockOffsetSeconds } from './live/nodes.ts';
import type { KnownNode } from './observe/sites.ts';
import type { LinkEstimate } from './observe/probe-results.ts';
import type { World } from './observe/world.ts';
import { registerSets } from './sets/metrics.ts';

const RECONCILE_BUCKETS = [0.005, 0.025, 0.1, 0.5, 2.5, 10];

/** Only the leader has series for apps, nodes and links. */
export class ControllerMetrics {
  readonly metrics = new Metrics();
  readonly #leader: () => Leader | undefined;
  readonly #reconciles = this.metrics.histogram(
    {
      name: 'headwater_controller_reconcile_duration_seconds',
      help: 'Time to reconcile one app.',
      labelNames: ['result'],
    },
    RECONCILE_BUCKETS,
  );

  constructor(leader: () => Leader | undefined) {
    this.#leader = leader;
    const single = (name: string, help: string, read: () => number): void =>
      this.metrics.gauge({ name, help, labelNames: [] }, () => [{ labels: {}, value: read() }]);
    single('headwater_controller_leader', '1 on the replica that leads.', () => (leader() ? 1 : 0));
    single('headwater_controller_queue_depth', 'Apps waiting to be reconciled.', () => leader()?.queue.depth ?? 0);
    single(
      'headwater_controller_moves_in_flight',
      'Operators that are passing from one pod to another.',
      () => leader()?.world.ledger.movesInFlight ?? 0,
    );
    this.#addApps();
    this.#addShapes();
    this.#addAssessments();
    this.#addNodes();
    this.#addLinks();
    registerSets(this.metrics, () => leader()?.sets);
    registerKeys(this.metrics, () => {
      const current = leader();
      return current && { ring: current.keyRing(), view: current.world.view };
    });
  }

  onReconciled(seconds: number, hasFailed: boolean): void {
    this.#reconciles.observe({ result: hasFailed ? 'error' : 'success' }, seconds);
  }

  #perApp<Name extends string>(
    kind: 'gauge' | 'counter',
    spec: { name: string; help: string; labelNames: readonly Name[] },
    read: (app: App, leader: Leader) => Sample<Name>[],
  ): void {
    this.metrics[kind]<string>({ ...spec, labelNames: ['namespace', 'app', ...spec.labelNames] }, () => {
      const leader = this.#leader();
      if (!leader) return [];
      return [...leader.apps.values()]
        .filter(({ state }) => !state.isDeleted)
        .flatMap((app) =>
          read(app, leader).map(({ labels, value }) => ({
            labels: { namespace: app.ref.namespace, app: app.ref.name, ...labels },
            value,
          })),
        );
    });
  }

  #addApps(): void {
    this.#perApp(
      'gauge',
      { name: 'headwater_app_condition', help: '1 while a condition of the app is true.', labelNames: ['condition'] },
      ({ state }) =>
        (state.status.conditions ?? []).map(({ type, status }) => ({
          labels: { condition: type },
          value: status === 'True' ? 1 : 0,
        })),
    );
    this.#perApp(
      'gauge',
      {
        name: 'headwater_operator_fault',
        help: "1 for the reason why an operator's events are not getting through, such as EventsFailing.",
        labelNames: ['operator', 'reason'],
      },
      ({ state }) =>
        (state.status.operators ?? []).flatMap(({ name, fault }) =>
          fault ? [{ labels: { operator: name, reason: fault.reason }, value: 1 }] : [],
        ),
    );
    this.#perApp(
      'gauge',
      { name: 'headwater_app_holding', help: '1 for the reason why no move is starting.', labelNames: ['reason'] },
      ({ state: { decision } }) =>
        decision?.holding ? [{ labels: { reason: decision.holding.reason }, value: 1 }] : [],
    );
    this.#perApp(
      'gauge',
      {
        name: 'headwater_app_failover_timestamp_seconds',
        help: 'When a silent node will be given up, while that wait is running.',
        labelNames: ['node'],
      },
      ({ state }) => {
        const waits = state.status.progress?.waitingFor ?? [];
        const times = waits.flatMap(({ node, failoverTime }) => (failoverTime ? [[node, failoverTime] as const] : []));
        return [...new Map(times)].map(([node, time]) => ({ labels: { node }, value: Date.parse(time) / 1000 }));
      },
    );
    this.#perApp(
      'gauge',
      { name: 'headwater_app_rollout', help: "1 for the phase of the latest edit's trial.", labelNames: ['phase'] },
      ({ state: { status } }) => (status.rollout ? [{ labels: { phase: status.rollout.phase }, value: 1 }] : []),
    );
    this.#perApp(
      'counter',
      { name: 'headwater_app_migrations_total', help: 'Moves of an operator that were started.', labelNames: [] },
      (app) => [{ labels: {}, value: app.state.migrations }],
    );
    this.#perApp(
      'counter',
      {
        name: 'headwater_app_events_total',
        help: 'Kubernetes Events raised on the app, such as StateLost.',
        labelNames: ['reason'],
      },
      (app) => [...app.events.counts].map(([reason, value]) => ({ labels: { reason }, value })),
    );
    this.#perApp(
      'gauge',
      {
        name: 'headwater_operator_placement_info',
        help: 'Where an operator is pinned.',
        labelNames: ['operator', 'node', 'site', 'tier'],
      },
      ({ pins }, { world }) =>
        [...pins].map(([operator, node]) => {
          const { site = '', tier = '' } = world.map.nodes.get(node) ?? {};
          return { labels: { operator, node, site, tier }, value: 1 };
        }),
    );
  }

  /** An app that has never had a shape has none of these series. */
  #addShapes(): void {
    this.#perApp(
      'gauge',
      { name: 'headwater_operator_replicas', help: "An operator's replicas at work.", labelNames: ['operator'] },
      ({ state: { status } }) =>
        (status.hosts ? (status.operators ?? []) : []).map(({ name, replicas = 1 }) => ({
          labels: { operator: name },
          value: replicas,
        })),
    );
    this.#perApp(
      'gauge',
      {
        name: 'headwater_operator_fused',
        help: '1 while an operator shares its pod with others.',
        labelNames: ['operator'],
      },
      ({ state: { status } }) =>
        (status.hosts ? (status.operators ?? []) : []).map(({ name, fusedWith = [] }) => ({
          labels: { operator: name },
          value: Number(fusedWith.length > 0),
        })),
    );
    this.#perApp(
      'gauge',
      {
        name: 'headwater_app_reshape',
        help: '1 for the phase of a reshape that is under way: Preparing or Switching.',
        labelNames: ['phase'],
      },
      ({ state: { accepted } }) => {
        const phase = accepted?.layout?.reshape?.phase;
        return phase ? sampleOf(1, { phase }) : [];
      },
    );
    this.#perApp(
      'counter',
      { name: 'headwater_app_reshapes_total', help: "Reshapes that were begun in the app's life.", labelNames: [] },
      ({ state: { accepted } }) => sampleOf(accepted?.layout?.serial, {}),
    );
  }

  #addAssessments(): void {
    const perSink = (
      name: string,
      help: string,
      read: (sink: Assessment['sinks'][number]) => number | undefined,
    ): void =>
      this.#perApp('gauge', { name, help, labelNames: ['operator'] }, ({ state: { decision } }) =>
        (decision?.evaluation?.sinks ?? []).flatMap((sink) => sampleOf(read(sink), { operator: sink.name })),
      );
    perSink(
      'headwater_sink_measured_latency_seconds',
      "A sink's measured mean latency, smoothed.",
      (sink) => sink.measuredSeconds,
    );
    perSink(
      'headwater_sink_predicted_latency_seconds',
      "The model's figure for a sink's mean latency.",
      (sink) => sink.predictedSeconds || undefined,
    );
    perSink(
      'headwater_sink_measured_percentile_latency_seconds',
      "A sink's recent latency at its latencyPercentile.",
      (sink) => sink.measuredPercentileSeconds,
    );
    perSink(
      'headwater_sink_predicted_percentile_latency_seconds',
      "The model's figure for a sink's latency at its latencyPercentile.",
      (sink) => sink.predictedPercentileSeconds || undefined,
    );
    perSink('headwater_sink_target_latency_seconds', "A sink's latencyTarget.", (sink) => sink.targetSeconds);
    const total = (name: string, help: string, figure: Exclude<keyof Assessment, 'sinks'>): void =>
      this.#perApp('gauge', { name, help, labelNames: [] }, ({ state: { decision } }) =>
        sampleOf(decision?.evaluation?.[figure], {}),
      );
    total(
      'headwater_app_aggregate_latency_seconds',
      'The predicted sum of the latencies of all paths.',
      'aggregateLatencySeconds',
    );
    total(
      'headwater_app_cost_per_month',
      'What its busy cores and its streams would cost in 730 hours at the present load.',
      'costPerMonth',
    );
    total('headwater_app_power_watts', 'What its busy cores are estimated to draw above idle.', 'watts');
  }

  #addNodes(): void {
    const nodes =
      <Name extends string>(read: (node: KnownNode, world: World) => Sample<Name>[]) =>
      (): Sample<Name>[] => {
        const world = this.#leader()?.world;
        return world ? [...world.map.nodes.values()].flatMap((node) => read(node, world)) : [];
      };
    this.metrics.gauge(
      {
        name: 'headwater_node_info',
        help: "A node's tier and site, as they were recognised.",
        labelNames: ['node', 'tier', 'site'],
      },
      nodes(({ name, tier, site }) => sampleOf(1, { node: name, tier, site })),
    );
    this.metrics.gauge(
      {
        name: 'headwater_node_report_age_seconds',
        help: "Time since a node's agent was last heard, or since this leader began.",
        labelNames: ['node'],
      },
      nodes(({ name }, { reports, view, startedSeconds }) => {
        const heardSeconds =
          reports.node(name)?.atSeconds ?? (view.agentsOn(name).length > 0 ? startedSeconds : undefined);
        return sampleOf(heardSeconds && nowSeconds() - heardSeconds, { node: name });
      }),
    );
    this.metrics.gauge(
      {
        name: 'headwater_node_clock_offset_seconds',
        help: "How far a node's clock is ahead of the leader's, while its agent is heard.",
        labelNames: ['node'],
      },
      nodes(({ name }, { reports }) =>
        reports.isHeard(name, nowSeconds()) ? sampleOf(clockOffsetSeconds(reports.node(name)), { node: name }) : [],
      ),
    );
  }

  #addLinks(): void {
    const perLink = (name: string, help: string, read: (link: LinkEstimate) => number): void =>
      this.metrics.gauge({ name, help, labelNames: ['site', 'peer_site'] }, () => {
        const world = this.#leader()?.world;
        return (world?.probes.measured(world.map) ?? []).flatMap(({ pair: [a, b], link }) =>
          sampleOf(read(link), { site: a.name, peer_site: b.name }),
        );
      });
    perLink(
      'headwater_link_latency_seconds',
      'The one-way latency that plans use for a link.',
      (link) => link.latencySeconds,
    );
    perLink(
      'headwater_link_bandwidth_bytes_per_second',
      'The bandwidth that plans use for a link.',
      (link) => link.bitsPerSecond / 8,
    );
  }
}
