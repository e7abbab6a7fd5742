// Installs this checkout, or the last release, on a lab, as a user would: an image and the Helm chart.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { bundle } from '../scripts/bundle.ts';
import { ROOT } from '../scripts/paths.ts';
import { HEADWATER_REPOSITORY, headwaterImage } from './image/images.ts';
import type { Lab } from './lab.ts';
import { buildReleased } from './released-tree.ts';

export const RELEASE = 'headwater';
export const SYSTEM_NAMESPACE = 'headwater-system';

/** The flags that the chart starts Node with, for one of its programs. */
export function nodeFlagsOf(program: 'agent' | 'controller'): string[] {
  const template = readFileSync(join(ROOT, 'helm/templates', `${program}.yaml`), 'utf8');
  return /command: \[node, (.*), \/app\//.exec(template)?.[1]?.split(', ') ?? [];
}

async function install(lab: Lab, tree: string, values: string[], awaited = 'deployments,daemonsets'): Promise<void> {
  const image = await headwaterImage(tree);
  await lab.load(image);
  const settings = [`image.repository=${HEADWATER_REPOSITORY}`, `image.tag=${image.tag}`, 'image.pullPolicy=Never'];
  await lab.helm(
    ...['upgrade', '--install', RELEASE, join(tree, 'helm'), `--namespace=${SYSTEM_NAMESPACE}`, '--create-namespace'],
    ...['--reset-values', ...[...settings, ...values].map((setting) => `--set=${setting}`)],
  );
  const scope = `--namespace=${SYSTEM_NAMESPACE}`;
  await lab.kubectl('rollout', 'status', awaited, scope, '--timeout=120s');
}

/** Installs or upgrades to what is in `dist/` and `helm/`. `values` are Helm's `--set` arguments; the rest are reset. */
export function installHeadwater(lab: Lab, values: string[] = []): Promise<void> {
  return install(lab, ROOT, values);
}

/** The same, without waiting for the agents, since one at a site that is cut off cannot be replaced. */
export function startUpgrade(lab: Lab): Promise<void> {
  return install(lab, ROOT, [], 'deployments');
}

/** Puts the last release's image and chart in place of what is installed. `installHeadwater` upgrades from there. */
export async function installReleased(lab: Lab, values: string[] = []): Promise<void> {
  await install(lab, await buildReleased(), values);
}

/** Bundles this checkout first. */
export async function buildAndInstall(lab: Lab, values?: string[]): Promise<void> {
  console.error('Building the image and installing the Helm chart.');
  await bundle();
  await installHeadwater(lab, values);
}
