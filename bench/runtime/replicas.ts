// How many events a second a slow function gets through, as one pod and as several.
import { withCollector } from './collector.ts';
import { EVENT_BYTES, pidsOf, type Settings, type Usage, usageOf, withChain } from './measure.ts';

/** More than four replicas of either function can take, so each always has a backlog. */
const RATE = 2000;
const SUBJECTS = 1000;

export const WAITING = `export default async ({ data }) => {
  await new Promise((resolve) => setTimeout(resolve, 10));
  return { ...data, checked: true };
};`;

/**
 * A fixed amount of work, and not of time, so that replicas which share a core gain nothing.
 * It is native code, whose speed does not depend on how far V8 has come in compiling it.
 */
export const COMPUTING = `import { pbkdf2Sync } from 'node:crypto';
export default ({ data }) => {
  const hash = pbkdf2Sync(String(data.seq), 'salt', 20000, 16, 'sha256').toString('hex');
  return { ...data, hash, checked: true };
};`;

export function replicatedJob(settings: Settings, code: string, replicas: number): Promise<Usage> {
  return withCollector(({ url, arrived }) => {
    const operators = [
      { name: 'in', source: { generator: { rate: RATE, eventBytes: EVENT_BYTES, subjects: SUBJECTS } } },
      { name: 'slow', partitionBy: 'subject', function: { code } },
      { name: 'out', sink: { http: { url, mode: 'Batch' as const } } },
    ];
    const shape = replicas > 1 ? { replicas: { slow: replicas } } : undefined;
    return withChain(settings, operators, (pipeline) => usageOf(pidsOf(pipeline), arrived, settings.seconds, 0), {
      shape,
    });
  });
}
