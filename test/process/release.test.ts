// The release workflow, as far as it goes with no GitHub and no Docker.
import { mkdtemp, readdir, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from '@jest/globals';
import { parse } from 'yaml';
import { run } from '../../lab/system/run.ts';
import { tool } from '../../lab/tools/toolchain.ts';
import { ROOT } from '../../scripts/paths.ts';

const WORKFLOW = join(ROOT, '.github/workflows/release.yaml');
const { jobs } = parse(await readFile(WORKFLOW, 'utf8'));
const { version } = JSON.parse(await readFile(join(ROOT, 'package.json'), 'utf8'));
const folder = await mkdtemp(join(tmpdir(), 'headwater release '));

afterAll(() => rm(folder, { recursive: true }));

test('actionlint, with ShellCheck, finds nothing in the workflow', async () => {
  expect(await run([await tool('actionlint'), '-shellcheck', await tool('shellcheck'), WORKFLOW])).toBe('');
});

test('no expression is expanded into a script, and each action is pinned to a commit', () => {
  const steps = Object.values(jobs).flatMap((job) => job.steps);
  expect(steps.filter((step) => step.run?.includes('${{'))).toEqual([]);
  expect(steps.filter((step) => step.uses && !/@[\da-f]{40}$/.test(step.uses))).toEqual([]);
});

test("the workflow's own step packs a chart and a package that both install the published image", async () => {
  const helm = await tool('helm');
  const env = {
    GITHUB_REPOSITORY: 'Plant-Works/Streams',
    GITHUB_REF_NAME: `v${version}`,
    GITHUB_OUTPUT: join(folder, 'outputs'),
    RUNNER_TEMP: folder,
  };
  await run(['bash', '-ec', jobs.build.steps.find(({ id }) => id === 'release').run], { cwd: ROOT, env });

  const image = `ghcr.io/plant-works/streams:${version}`;
  const lines = (await readFile(env.GITHUB_OUTPUT, 'utf8')).trimEnd().split('\n');
  const outputs = Object.fromEntries(lines.map((line) => line.split('=')));
  expect(Object.keys(outputs)).toEqual(Object.keys(jobs.build.outputs));
  expect(outputs.image).toBe(image);

  const file = `headwater-${version}.tgz`;
  const packed = join(folder, 'release');
  expect((await readdir(packed, { recursive: true })).sort()).toEqual([
    'chart',
    `chart/${file}`,
    'notes.md',
    'package',
    `package/${file}`,
  ]);
  expect(await readFile(join(packed, 'notes.md'), 'utf8')).toContain(`/releases/download/v${version}/${file}`);

  // The agent's, the controller's flag for operators, and the controller's own.
  const imagesIn = (text) => Array.from(text.matchAll(/(?:image: "|--image=)([^"]+)"/g), ([, name]) => name);
  const rendered = await run([helm, 'template', join(packed, 'chart', file), '--kube-version=1.34.0']);
  expect(imagesIn(rendered)).toEqual([image, image, image]);

  await run(['tar', '--extract', '--file', join(packed, 'package', file), '--directory', folder]);
  const manifests = (...flags) => run([process.execPath, join(folder, 'package/dist/cli.js'), 'manifests', ...flags]);
  expect(imagesIn(await manifests())).toEqual([image, image, image]);
  expect(imagesIn(await manifests('--image', 'mirror.example.org/own:1'))).toEqual(
    Array(3).fill('mirror.example.org/own:1'),
  );
});
