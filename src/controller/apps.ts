import type { KubeClient } from '../kube/client.ts';
import { APP_UID_LABEL } from '../api/names.ts';
import type { ObjectMeta } from '../kube/resource.ts';
import { App } from './app.ts';
import type { AppObject } from './cluster/objects.ts';

/** The apps that the leader holds, by UID. A deleted app stays until its last pod has gone. */
export class Apps {
  readonly #client: KubeClient;
  readonly #byUid = new Map<string, App>();

  constructor(client: KubeClient) {
    this.#client = client;
  }

  /** Starts to track an app, unless it is tracked already. */
  admit(object: AppObject): App {
    const app = this.#byUid.get(object.metadata.uid) ?? new App(object, this.#client);
    this.#byUid.set(app.ref.uid, app);
    return app;
  }

  get(uid: string): App | undefined {
    return this.#byUid.get(uid);
  }

  /** The app that a pod or a child belongs to. Anyone can copy a label, so it counts only in the app's namespace. */
  ownerOf({ labels, namespace }: ObjectMeta): App | undefined {
    const app = this.#byUid.get(labels[APP_UID_LABEL] ?? '');
    return app?.ref.namespace === namespace ? app : undefined;
  }

  remove(app: App): void {
    this.#byUid.delete(app.ref.uid);
  }

  values(): IterableIterator<App> {
    return this.#byUid.values();
  }
}
