import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { InvalidArgumentError } from 'commander';
import yaml from 'js-yaml';
import manifest from '../../package.json' with { type: 'json' };
import { command } from './command.ts';
import { type OutputOptions, printResult } from './output.ts';

const FILES = ['crds/streamapps.yaml', 'crds/streamappsets.yaml', 'deploy/headwater.yaml'];

/** Each place where the manifests name the image. In a published package it is that release's. */
const IMAGE = /(?<=\bimage: "|"--image=)[^"]+/g;

export const manifestsCommand = command('manifests', 'Print what installs Headwater, for kubectl apply.', [
  'yaml',
  'json',
])
  .option('--image <reference>', "an image that you built or mirrored (default: this release's)", imageReference)
  .option('--platform-assigns-user', 'name no user or group in any pod, as OpenShift and MicroShift demand')
  .action(async (flags: OutputOptions & { image?: string; platformAssignsUser?: boolean }) => {
    const require = createRequire(import.meta.url);
    const files = await Promise.all(FILES.map((file) => readFile(require.resolve(`${manifest.name}/${file}`), 'utf8')));
    const rendered = files.join('---\n').replace(IMAGE, (own) => flags.image ?? own);
    const text = flags.platformAssignsUser ? withoutFixedUser(rendered) : rendered;
    const items = yaml.loadAll(text).filter((item) => item !== null);
    printResult(flags, { apiVersion: 'v1', kind: 'List', items }, () => text.trimEnd());
  });

/** What the chart's `platformAssignsUser` does. It edits the text, so that the comments stay. */
function withoutFixedUser(text: string): string {
  return text
    .replaceAll(/^ +(runAsUser|runAsGroup|fsGroup): \d+\n/gm, '')
    .replace(/^( +- )--max-moves-in-flight=/m, '$1--platform-assigns-user\n$&');
}

/** Parses an image reference. It is substituted into quoted YAML, so any other character is refused. */
function imageReference(text: string): string {
  if (/^\w[\w.:/@-]{0,511}$/.test(text) && !text.includes('//')) return text;
  throw new InvalidArgumentError('Give an image, as in registry.example.org/headwater:0.1.0.');
}
