import { hasStatus } from '../kube/client.ts';
import { messageOf } from '../system/errors.ts';
import type { Reader } from './cluster/reader.ts';
import { explain } from './explain/explain.ts';
import { Recorder, withLatestPoints } from './recorder.ts';
import type { PageData } from './view.ts';

/** How long the list of apps is cached. Listing fetches every app's whole spec, which is too much for each poll. */
const LIST_SECONDS = 15;

/** What the live page shows. The cluster is read only when a page asks. */
export class Feed {
  readonly #reader: Reader;
  readonly #firstApp: string | undefined;
  readonly #recorders = new Map<string, Recorder>();
  #listed = { names: new Array<string>(), atSeconds: -Infinity };

  constructor(reader: Reader, firstApp: string | undefined) {
    this.#reader = reader;
    this.#firstApp = firstApp;
  }

  /** The page's data for one app. It never rejects: a failure becomes the page's `error`. */
  async look(chosen: string | undefined): Promise<PageData> {
    try {
      const apps = await this.names();
      const name = chosen ?? this.#firstApp ?? apps[0];
      if (name === undefined) return { apps, error: `Namespace ${this.#reader.namespace} has no StreamApps.` };
      const facts = await this.#reader.facts(name);
      const recorder = this.#recorders.get(name) ?? new Recorder();
      this.#recorders.set(name, recorder);
      const nowSeconds = Date.now() / 1000;
      const history = recorder.take(facts, nowSeconds);
      return { apps, view: withLatestPoints(explain(facts), history, nowSeconds), history };
    } catch (error) {
      return { apps: this.#listed.names, error: messageOf(error) };
    }
  }

  /** The names of the namespace's apps. A user who may not list them gets just the app that they named. */
  async names(): Promise<string[]> {
    const atSeconds = performance.now() / 1000;
    if (this.#listed.names.length > 0 && atSeconds - this.#listed.atSeconds < LIST_SECONDS) return this.#listed.names;
    const names = await this.#reader.names().catch((error: unknown) => {
      if (!hasStatus(error, 403) || this.#firstApp === undefined) throw error;
      return [this.#firstApp];
    });
    for (const name of this.#recorders.keys()) if (!names.includes(name)) this.#recorders.delete(name);
    this.#listed = { names, atSeconds };
    return names;
  }
}
