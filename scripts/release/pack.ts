// Packs the chart and the npm package so that both install the published image. It works on a copy of the checkout.
import { cp, mkdir, mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parse, parseDocument } from 'yaml';
import * as z from 'zod';
import { run } from '../../lab/system/run.ts';
import { tool } from '../../lab/tools/toolchain.ts';
import manifest from '../../package.json' with { type: 'json' };
import { renderChart } from '../generated.ts';
import { ROOT } from '../paths.ts';
import { notesOf, type Release } from './names.ts';

const Chart = z.object({ version: z.string(), appVersion: z.string() });

/** Each version that the checkout states, by where it stands. */
export async function declaredVersions(): Promise<Record<string, string>> {
  const chart = Chart.parse(parse(await readFile(join(ROOT, 'helm/Chart.yaml'), 'utf8')));
  return {
    'version in package.json': manifest.version,
    'version in helm/Chart.yaml': chart.version,
    'appVersion in helm/Chart.yaml': chart.appVersion,
  };
}

/** Keeps the file's comments, which `helm show values` prints. */
async function setInYaml(file: string, path: string[], value: unknown): Promise<void> {
  const document = parseDocument(await readFile(file, 'utf8'));
  document.setIn(path, value);
  await writeFile(file, document.toString({ lineWidth: 0, flowCollectionPadding: false }));
}

async function packChart(release: Release, chart: string, destination: string): Promise<void> {
  await setInYaml(join(chart, 'values.yaml'), ['image', 'repository'], release.imageRepository);
  // Helm makes this the annotation by which the registry links the chart to its repository.
  await setInYaml(join(chart, 'Chart.yaml'), ['sources'], [release.source]);
  await run([await tool('helm'), 'package', chart, '--destination', destination]);
}

async function packPackage(release: Release, copy: string, destination: string): Promise<void> {
  await writeFile(join(copy, 'deploy/headwater.yaml'), await renderChart(join(copy, 'helm')));
  // The scripts need the source, and `prepare` would build again.
  const { scripts, devDependencies, ...published } = manifest;
  const repository = { type: 'git', url: `git+${release.source}.git` };
  await writeFile(join(copy, 'package.json'), `${JSON.stringify({ ...published, repository }, undefined, 2)}\n`);
  await mkdir(destination, { recursive: true });
  await run(['npm', 'pack', '--silent', '--pack-destination', destination], { cwd: copy });
}

/** Writes `chart/*.tgz`, `package/*.tgz` and `notes.md` into an absolute `folder`, from what is in `dist/` now. */
export async function pack(release: Release, folder: string): Promise<void> {
  const copy = await mkdtemp(join(tmpdir(), 'headwater-release-'));
  try {
    for (const name of [...manifest.files, 'helm', 'README.md', 'LICENSE']) {
      await cp(join(ROOT, name), join(copy, name), { recursive: true });
    }
    await packChart(release, join(copy, 'helm'), join(folder, 'chart'));
    await packPackage(release, copy, join(folder, 'package'));
    await writeFile(join(folder, 'notes.md'), notesOf(release));
  } finally {
    await rm(copy, { recursive: true, force: true });
  }
}
