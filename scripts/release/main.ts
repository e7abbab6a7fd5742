// Checks a tag and packs its release. It publishes nothing, and prints the workflow's outputs as NAME=VALUE lines.
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { messageOf } from '../../src/system/errors.ts';
import { DIST } from '../paths.ts';
import { releaseOf } from './names.ts';
import { declaredVersions, pack } from './pack.ts';

async function main([repository, tag, folder]: string[]): Promise<void> {
  if (!repository || !tag || !folder) throw new Error('Give OWNER/NAME, the tag, and a folder to write to.');
  const release = releaseOf(repository, tag, await declaredVersions());
  if (!existsSync(DIST)) throw new Error('There is no dist/ to pack. Run npm run build first.');
  await pack(release, resolve(folder));
  console.log(`image=${release.imageRepository}:${release.version}`);
  console.log(`charts=${release.charts}`);
  console.log(`prerelease=${String(release.isPrerelease)}`);
}

await main(process.argv.slice(2)).catch((error: unknown) => {
  console.error(messageOf(error));
  process.exitCode = 1;
});
