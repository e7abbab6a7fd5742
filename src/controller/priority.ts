// Which apps are reconciled first. A change to one node queues every app, and each may search for two seconds.
import type { App } from './app.ts';
import type { World } from './observe/world.ts';

/** An app that has just been decided on waits its turn, so that one whose fault lasts cannot starve the others. */
const REST_SECONDS = 1;

/** Whether an app may have to fail over, or has a queue that may be growing. */
export function isUrgent({ map }: Pick<World, 'map'>, app: App | undefined, nowSeconds: number): boolean {
  if (!app) return false;
  const { policy, decision } = app.state;
  if (nowSeconds < (policy.lastStepSeconds ?? -Infinity) + REST_SECONDS) return false;
  if (policy.queueWatch && policy.queueWatch.grownSeconds === undefined) return true;
  // No wait runs at a site that is cut off, and a chain of shops always has some.
  const waits = decision?.status.progress?.waitingFor ?? [];
  const isCutOff = (node: string): boolean => waits.some((wait) => wait.node === node && wait.reason === 'SiteCutOff');
  return [...policy.pins.values()].some((name) => {
    const node = map.nodes.get(name);
    return !node || (!node.object.isReady && !isCutOff(name));
  });
}
