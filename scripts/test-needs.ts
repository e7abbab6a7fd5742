// What a test file needs from the machine, so that it is installed before the test's clock starts.
import { readFileSync } from 'node:fs';
import { dirname, join, sep } from 'node:path';
import { prepareForDisks } from '../lab/disk/scratch.ts';
import { buildReleased } from '../lab/released-tree.ts';
import { CONTROL_PLANE_TOOLS, prepareForLab } from '../lab/requirements.ts';
import { isToolName, type ToolName } from '../lab/tools/catalogue.ts';
import { tool, Unavailable } from '../lab/tools/toolchain.ts';
import { ROOT } from './paths.ts';

const PREPARATIONS = { lab: prepareForLab, disk: prepareForDisks, release: buildReleased };

type Need = ToolName | keyof typeof PREPARATIONS;

const isUnder = (folder: string, file: string): boolean => file.startsWith(join(ROOT, folder) + sep);

export const needsLab = (file: string): boolean => isUnder('test/e2e', file);

/** A unit test, or one in the simulated world, whose clock is fake. It may be slowed at will. */
export function onlyComputes(file: string): boolean {
  const hasRealParts = ['process', 'integration', 'e2e'].some((folder) => isUnder(`test/${folder}`, file));
  return !hasRealParts || readFileSync(file, 'utf8').includes('useWorld()');
}

/** What a test, or the test code that it imports, asks for: programs by a call of `tool`, a disk, the last release. */
function toolsOf(file: string, seen = new Set<string>()): Need[] {
  if (seen.has(file) || !isUnder('test', file)) return [];
  seen.add(file);
  const text = readFileSync(file, 'utf8');
  const found = (pattern: RegExp): string[] => [...text.matchAll(pattern)].map(([, name = '']) => name);
  const imported = found(/^(?:import .*|\}) from '(\.[^']+\.ts)';$/gm).map((path) => join(dirname(file), path));
  const disk: Need[] = text.includes('ScratchDisk') ? ['disk'] : [];
  const release: Need[] = /installReleased|buildReleased/.test(text) ? ['release'] : [];
  return [
    ...disk,
    ...release,
    ...found(/\btool\('([^']+)'\)/g).filter(isToolName),
    ...imported.flatMap((path) => toolsOf(path, seen)),
  ];
}

function needsOf(file: string): Need[] {
  if (needsLab(file)) return ['lab', ...toolsOf(file)];
  return [...(isUnder('test/integration', file) ? CONTROL_PLANE_TOOLS : []), ...toolsOf(file)];
}

async function whyUnavailable(need: Need): Promise<string | undefined> {
  try {
    await (isToolName(need) ? tool(need) : PREPARATIONS[need]());
    return undefined;
  } catch (error) {
    if (error instanceof Unavailable) return error.message;
    throw error;
  }
}

/** Installs what the files need. Returns, for each file that cannot run here, the reason. */
export async function provideFor(files: string[]): Promise<Map<string, string>> {
  const reasons = new Map<Need, string | undefined>();
  const blocked = new Map<string, string>();
  for (const file of files) {
    for (const need of needsOf(file)) {
      if (!reasons.has(need)) reasons.set(need, await whyUnavailable(need));
      const reason = reasons.get(need);
      if (reason === undefined) continue;
      blocked.set(file, reason);
      break;
    }
  }
  return blocked;
}
