// The Secret that holds an app's keys.
import { basename } from 'node:path/posix';
import { type Manifest, SECRETS } from '../../kube/resource.ts';
import type { Note } from '../../policy/decision.ts';
import { RUNTIME_PATHS } from '../../protocol/operator.ts';
import { keyIdOf } from '../../protocol/tls.ts';
import type { App } from '../app.ts';
import type { AppRef, ClusterView } from '../cluster/view.ts';
import { appKeyOf, type KeyRing, keySecretName, mastersOf, plainMasterOf } from '../keys/ring.ts';
import { currentKeyId } from '../keys/usage.ts';
import type { EnsuredKey, MountedKey } from './deployment.ts';
import { childOf } from './metadata.ts';
import { refusalOf } from './writer.ts';

/** The Secret cannot be watched, so it is offered again this often while some pod has not started. */
const RETRY_SECONDS = 20;

function keySecret(app: AppRef, ring: KeyRing): Manifest {
  const previous = ring.previous.map((master) => appKeyOf(master, app));
  return {
    ...childOf(app, SECRETS, keySecretName(ring, app)),
    immutable: true,
    stringData: {
      [basename(RUNTIME_PATHS.key)]: appKeyOf(ring.current, app),
      ...(previous.length > 0 && { [basename(RUNTIME_PATHS.previousKeys)]: previous.join('\n') }),
    },
  };
}

/**
 * Returns the key for new pods. A full quota refuses a Secret even where it exists. If it refuses that of a rotation, the
 * app goes on with the key that it has, so that moves and failover do not wait for a person.
 */
export async function ensureKey(
  view: ClusterView,
  ring: KeyRing,
  { ref, writer, state: { rollouts, edit, key: last } }: App,
  nowSeconds: number,
): Promise<{ key: EnsuredKey; stalled: Note[] }> {
  const wanted = { id: currentKeyId(ring, ref), secretName: keySecretName(ring, ref), offeredSeconds: nowSeconds };
  const isStarting = edit !== undefined || [...rollouts.values()].some(({ state }) => state !== 'Settled');
  if (last?.secretName === wanted.secretName && !(isStarting && nowSeconds - last.offeredSeconds > RETRY_SECONDS))
    return { key: last, stalled: [] };
  try {
    await writer.createIfAbsent(SECRETS, keySecret(ref, ring));
    return { key: wanted, stalled: [] };
  } catch (error) {
    const stalled = refusalOf(error);
    const proven = newestProvenKey(view, ring, ref);
    if (!proven) throw error;
    return { key: { ...wanted, ...proven }, stalled: proven.id === wanted.id ? [] : stalled };
  }
}

/** A Secret exists if a pod has started with it. */
function newestProvenKey(view: ClusterView, ring: KeyRing, app: AppRef): MountedKey | undefined {
  const idOf = (master: string): string => keyIdOf(appKeyOf(master, app));
  const plainId = idOf(plainMasterOf(ring));
  const proven = view.pods
    .of(app)
    .flatMap(({ hasStarted, keyId: id = plainId, keySecret: secretName }) =>
      hasStarted && secretName !== undefined ? [{ id, secretName }] : [],
    );
  return mastersOf(ring)
    .map((master) => proven.find(({ id }) => id === idOf(master)))
    .find((key) => key !== undefined);
}
