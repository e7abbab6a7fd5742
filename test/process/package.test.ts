// The package as a user gets it. It is built from a copy, since building replaces the `dist/` that other tests run.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { cp, mkdir, mkdtemp, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { ROOT } from '../../scripts/paths.ts';

const INSTALL_TIMEOUT_MS = 600_000;
const EXAMPLE = [
  'node_modules/headwater/examples/plan/app.yaml',
  '--topology',
  'node_modules/headwater/examples/plan/topology.yaml',
];

/** Jest as it comes, which loads only CommonJS. */
const JEST_TEST = `const { runFunction } = require('headwater/testing');
test('it runs', async () => {
  const { data } = await runFunction('outdated.ts', [{ firmware: '1.0.0' }], { env: { WANTED: '2.0.0' } });
  expect(data).toStrictEqual([{ firmware: '1.0.0' }]);
}, 100_000);`;

let folder;
let source;

async function run(cwd, program, ...args) {
  const { stdout } = await promisify(execFile)(program, args, { cwd }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'headwater-package-'));
  source = join(folder, 'source');
  const listed = await run(ROOT, 'git', 'ls-files', '-z', '--cached', '--others', '--exclude-standard');
  for (const file of listed.split('\0').filter((name) => name !== '' && existsSync(join(ROOT, name)))) {
    await cp(join(ROOT, file), join(source, file));
  }
  await run(source, 'git', 'init', '--quiet');
  await run(source, 'git', 'add', '--all');
  const settings = ['user.name=test', 'user.email=test@example.org', 'commit.gpgSign=false'];
  await run(source, 'git', ...settings.flatMap((setting) => ['-c', setting]), 'commit', '--quiet', '--message=Copy');
});

afterAll(() => rm(folder, { recursive: true, force: true }));

async function tarball() {
  await symlink(join(ROOT, 'node_modules'), join(source, 'node_modules'));
  return join(source, (await run(source, 'npm', 'pack', '--silent')).trim().split('\n').at(-1));
}

describe.each([
  ['npm pack', tarball],
  ['a git URL', () => `git+${pathToFileURL(source).href}`],
])('installed from %s', (origin, locate) => {
  let project;
  const headwater = (...args) => run(project, join(project, 'node_modules/.bin/headwater'), ...args);

  beforeAll(async () => {
    project = join(folder, origin);
    await mkdir(project);
    await writeFile(join(project, 'package.json'), '{"type": "module"}');
    await run(project, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', await locate());
  }, INSTALL_TIMEOUT_MS);

  test('it plans and simulates a bundled example, and prints its manifests', async () => {
    const planned = JSON.parse(await headwater('plan', ...EXAMPLE, '--algorithm', 'exact', '-o', 'json'));
    expect(planned).toMatchObject({ proven: true, placement: { detect: 'plant-a-2' } });
    expect(await headwater('simulate', ...EXAMPLE, '--duration', '1m')).toMatch(/^detect +plant-a-2$/m);
    expect(await headwater('manifests')).toMatch(/kind: CustomResourceDefinition[^]*kind: DaemonSet/);
  });

  // Both origins give the same files, so one is enough for the rest.
  if (locate !== tarball) return;

  test("the manual's function, which imports a CommonJS library, builds, runs and is tested in either runner", async () => {
    const manual = await readFile(join(ROOT, 'docs/functions.md'), 'utf8');
    const files = [...manual.matchAll(/^```\w+\n((?:\/\/|#) (\S+\.\w+)\n[^]*?)^```/gm)];
    expect(files.map(([, , name]) => name)).toEqual(['app.yaml', 'outdated.ts', 'outdated.test.js']);
    for (const [, text, name] of files) await writeFile(join(project, name), text);
    await cp(join(ROOT, 'node_modules/semver'), join(project, 'node_modules/semver'), { recursive: true });
    await writeFile(join(project, 'events.jsonl'), '{"firmware":"2.3.1"}\n{"firmware":"2.10.0"}\n');

    await writeFile(join(project, 'built.yaml'), await headwater('build', 'app.yaml'));
    expect(await headwater('validate', 'app.yaml', 'built.yaml')).toBe('StreamApp firmware is valid.\n'.repeat(2));
    const printed = await headwater('run', 'built.yaml', '--operator', 'outdated', '--events', 'events.jsonl');
    expect(JSON.parse(printed).data).toEqual({ firmware: '2.3.1' });
    expect(await run(project, process.execPath, '--test', '--test-reporter=tap', 'outdated.test.js')).toContain(
      '# pass 2',
    );

    await writeFile(join(project, 'jest.test.cjs'), JEST_TEST);
    const jest = [join(ROOT, 'node_modules/jest/bin/jest.js'), '--json', '--no-cache', 'jest.test.cjs'];
    expect(JSON.parse(await run(project, process.execPath, ...jest))).toMatchObject({ numPassedTests: 1 });
  });

  test("the manual's programs pass the type check, and print what it says", async () => {
    const manual = await readFile(join(ROOT, 'docs/library.md'), 'utf8');
    const programs = [...manual.matchAll(/^```ts\n([^]*?)^```/gm)].map(([, code]) => code);
    expect(programs).toHaveLength(3);
    const misuse = `import type { StreamApp } from 'headwater';
      import { runFunction } from 'headwater/testing';
      // @ts-expect-error
      export type Absent = StreamApp['spec']['absent'];
      export const count: number | undefined = (await runFunction<number>({ file: 'a.ts' }, [])).data[0];
      // @ts-expect-error
      await runFunction({ file: 'a.ts', retries: 'two' }, []);`;
    const files = [...programs, misuse].map((_, index) => `program-${index}.ts`);
    for (const [index, code] of [...programs, misuse].entries()) await writeFile(join(project, files[index]), code);
    const tsc = [join(ROOT, 'node_modules/typescript/bin/tsc'), '--strict', '--module', 'nodenext'];
    await run(project, process.execPath, ...tsc, ...files);

    for (const [index, code] of programs.entries()) {
      const promised = [...code.matchAll(/console\.log\(.*\); \/\/ (.*)/g)].map(([, line]) => `${line}\n`);
      expect(await run(project, process.execPath, `program-${index}.js`)).toBe(promised.join(''));
    }
  });
});
