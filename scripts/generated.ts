// The files that are made from others. `npm run generate` writes them, and a test fails when one is stale.
import { join } from 'node:path';
import { stringify } from 'yaml';
import { run } from '../lab/system/run.ts';
import { tool } from '../lab/tools/toolchain.ts';
import { type Crd, streamAppCrd, streamAppSetCrd } from '../src/api/crd.ts';
import { apiReference } from './api-reference.ts';
import { valuesSchema } from './chart-values.ts';
import { dashboard } from './monitoring/dashboard.ts';
import { metricsReference } from './monitoring/reference.ts';
import { scrapeConfigs } from './monitoring/scrape-configs.ts';
import { ROOT } from './paths.ts';

const NAMESPACE = 'headwater-system';
const CHART = join(ROOT, 'helm');

const notice = (source: string): string => `# Generated from ${source} by \`npm run generate\`. Do not edit.\n`;
const toYaml = (value: unknown): string =>
  stringify(value, { lineWidth: 0, aliasDuplicateObjects: false, version: '1.1' });

/** In the chart a CRD is a template, since Helm never upgrades `crds/`. It outlasts the release. */
function crdTemplate(crd: Crd): string {
  const metadata = { ...crd.metadata, annotations: { 'helm.sh/resource-policy': 'keep' } };
  return `{{- if .Values.crds.install }}\n${notice('src/api')}${toYaml({ ...crd, metadata })}{{- end }}\n`;
}

async function helmTemplate(chart: string, ...flags: string[]): Promise<string> {
  const release = ['headwater', chart, `--namespace=${NAMESPACE}`, '--kube-version=1.34.0'];
  return run([await tool('helm'), 'template', ...release, ...flags]);
}

async function plainScrapeConfigs(): Promise<string> {
  const only = '--show-only=templates/pod-monitors.yaml';
  const monitors = await helmTemplate(CHART, '--set=monitoring.podMonitors.enabled=true', only);
  return notice("the chart's PodMonitors") + toYaml(scrapeConfigs(monitors));
}

/** The plain manifests: a chart with its defaults, and a namespace for it. */
export async function renderChart(chart = CHART): Promise<string> {
  const rendered = await helmTemplate(chart, '--set=crds.install=false');
  const namespace = {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: NAMESPACE, labels: { 'pod-security.kubernetes.io/enforce': 'restricted' } },
  };
  // Versions of Helm differ in the blank lines that they leave.
  return `${notice('helm/')}${toYaml(namespace)}${rendered.replace(/\n\s*\n/g, '\n').trimEnd()}\n`;
}

/** For each generated file, by its path in the checkout, how to make its text. */
export const GENERATED: Record<string, () => string | Promise<string>> = {
  'crds/streamapps.yaml': () => notice('src/api') + toYaml(streamAppCrd()),
  'crds/streamappsets.yaml': () => notice('src/api') + toYaml(streamAppSetCrd()),
  'helm/templates/crd.yaml': () => crdTemplate(streamAppCrd()),
  'helm/templates/crd-sets.yaml': () => crdTemplate(streamAppSetCrd()),
  'helm/values.schema.json': valuesSchema,
  'helm/files/dashboard.json': dashboard,
  'deploy/headwater.yaml': renderChart,
  'examples/monitoring/scrape-configs.yaml': plainScrapeConfigs,
  'docs/api.md': apiReference,
  'docs/metrics.md': metricsReference,
};
