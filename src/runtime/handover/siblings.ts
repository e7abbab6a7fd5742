// How a pod finds out about the other pods of its instance.
import type { PodRoute } from '../../protocol/routes.ts';
import type { Pod } from '../pod.ts';
import type { ReplicaStatus } from './role.ts';

/** The names of the instance's pods, as this pod's routes list them. */
export function viewOf({ config, directory }: Pod): string[] {
  return directory
    .podsOf(config.instance)
    .map(({ name }) => name)
    .sort();
}

/** Asks each sibling for its status. One that does not answer is `undefined`. */
export function pollSiblings(pod: Pod): Promise<(ReplicaStatus | undefined)[]> {
  const { config, directory } = pod;
  const siblings = directory.podsOf(config.instance).filter(({ name }) => name !== directory.podName);
  return Promise.all(siblings.map((sibling) => ask(pod, sibling)));
}

async function ask(pod: Pod, { name, address }: PodRoute): Promise<ReplicaStatus | undefined> {
  const { self } = pod.directory;
  if (!self || address === undefined) return undefined;
  const channel = pod.dial(address);
  channel.send({ type: 'ask', pod: self });
  const status = (await channel.expect('standing').catch(() => undefined))?.standing;
  channel.close();
  const listed = pod.directory.find(name);
  if (!listed || status?.pod.name !== name) return undefined;
  const terminating = status.pod.terminating || listed.terminating;
  return { ...status, pod: { ...status.pod, terminating, outdated: listed.outdated } };
}
