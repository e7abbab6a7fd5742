// Takes in an agent's report.
import type { NodeReport } from '../../protocol/node.ts';
import type { OperatorReport } from '../../protocol/operator.ts';
import { significant } from '../../api/units.ts';
import type { App } from '../app.ts';
import type { Apps } from '../apps.ts';
import type { PodObject } from '../cluster/objects.ts';
import type { KnownNode } from '../observe/sites.ts';
import type { World } from '../observe/world.ts';
import type { HeardPod } from './reports.ts';

/** A spool under this size is only the events in flight. */
const IN_FLIGHT_BYTES = 16 * 1024;

/** The least time between two Events for drifts on one app. */
const DRIFT_EVENT_SECONDS = 300;

/** Returns the apps whose status the report bears on. An agent can speak only for the pods on its own node. */
export function takeReport(
  world: World,
  apps: Apps,
  heard: { node: KnownNode; report: NodeReport },
  nowSeconds: number,
): Set<App> {
  const { node, report } = heard;
  const { reports, view, ledger } = world;
  const changed = new Set<App>();
  const hosted = new Set<App>();
  const own = { pods: new Array<HeardPod>(), workloadCores: ledger.workloadCoresOn(node.name), isDegraded: false };

  for (const operator of report.operators) {
    const app = apps.get(operator.app);
    const pod = app && view.pods.cache.get({ namespace: app.ref.namespace, name: operator.pod });
    if (!app || pod?.node !== node.name || apps.ownerOf(pod.metadata) !== app) continue;
    const before = reports.pod(pod)?.report;
    own.pods.push(reports.takePod(pod, operator, nowSeconds));
    own.isDegraded ||= hasGivenWay(app, operator);
    hosted.add(app);
    noticeSuccession(app, pod, operator);
    if (!before || gist(before) !== gist(operator)) changed.add(app);
  }

  const last = reports.node(node.name)?.report.qos;
  const hasDrifted = last !== undefined && (report.qos?.drifts ?? 0) > last.drifts;
  for (const app of hosted) {
    if (hasDrifted) noticeDrift(app, node.name, nowSeconds);
    if (app.notices.length > 0 || last?.exhausted !== report.qos?.exhausted) changed.add(app);
  }

  reports.takeNode(node.name, report, nowSeconds);
  world.monitor.agentReported(node.name, world.map.sites.get(node.site) ?? { name: node.site, nodes: [] }, nowSeconds);
  world.survey.take(node, report, { map: world.map, isHeard: (peer) => reports.isHeard(peer, nowSeconds), nowSeconds });
  world.tenants.take(node.name, report, own, nowSeconds);
  return changed;
}

/** The part of a report that the status shows. */
function gist({ phase, generation, quality, throughputPercent, lastError, outputs }: OperatorReport): string {
  const spools = outputs.map(({ connected, spooledBytes }) =>
    connected && spooledBytes < IN_FLIGHT_BYTES ? 0 : significant(spooledBytes, 1),
  );
  return JSON.stringify([phase, generation, quality, Math.round(throughputPercent), lastError?.message, spools]);
}

function hasGivenWay({ routes }: App, { instance, quality, throughputPercent }: OperatorReport): boolean {
  return (
    throughputPercent < 100 || quality < (routes?.operators.find(({ name }) => name === instance)?.qualityLevels ?? 1)
  );
}

function noticeSuccession(app: App, { metadata }: PodObject, { instance, phase, origin, epoch }: OperatorReport): void {
  const last = app.lastActivePods.get(instance);
  if (phase !== 'Active' || last?.uid === metadata.uid || epoch < (last?.epoch ?? 0)) return;
  app.lastActivePods.set(instance, { uid: metadata.uid, epoch });
  if (!last || origin !== 'Fresh') return;
  const message = `"${instance}" started afresh in pod ${metadata.name}: its last pod ended without handing over, so its state and unsent events are lost`;
  app.notify({ type: 'Warning', reason: 'StateLost', message });
}

function noticeDrift(app: App, node: string, nowSeconds: number): void {
  if (nowSeconds - app.driftNoticedSeconds < DRIFT_EVENT_SECONDS) return;
  app.driftNoticedSeconds = nowSeconds;
  app.notify({
    type: 'Normal',
    reason: 'DriftDetected',
    message: `the load on node ${node} has drifted; its scheduler is learning the new one`,
  });
}
