import { get, type RequestOptions } from 'node:https';
import type { IncomingMessage } from 'node:http';
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { parse } from 'yaml';
import * as z from 'zod';
import type { Sandbox } from '../fabric/sandbox.ts';
import { run, type Command } from '../system/run.ts';
import { waitFor } from '../system/wait.ts';
import { tool } from '../tools/toolchain.ts';

const REQUEST_TIMEOUT_MS = 30_000;

const Kubeconfig = z.object({
  clusters: z.tuple([z.object({ cluster: z.object({ server: z.url(), 'certificate-authority-data': z.base64() }) })]),
  users: z.tuple([z.object({ user: z.object({ token: z.string() }) })]),
});

async function request(kubeconfig: string, path: string): Promise<IncomingMessage> {
  const {
    clusters: [{ cluster }],
    users: [{ user }],
  } = Kubeconfig.parse(parse(await readFile(kubeconfig, 'utf8')));
  const options: RequestOptions = {
    ca: atob(cluster['certificate-authority-data']),
    headers: { authorization: `Bearer ${user.token}` },
    signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS),
  };
  return new Promise((resolve, reject) => get(cluster.server + path, options, resolve).on('error', reject));
}

/** An administrator's access to a cluster, through the real kubectl and Helm. */
export class ClusterClient {
  /** The path of the administrator's kubeconfig. */
  readonly kubeconfig: string;
  readonly #scope: string[];
  readonly #sandbox: Sandbox | undefined;

  /** Given the cluster's sandbox, no command outlives it. */
  constructor(kubeconfig: string, namespace?: string, sandbox?: Sandbox) {
    this.kubeconfig = kubeconfig;
    this.#sandbox = sandbox;
    this.#scope = namespace ? [`--namespace=${namespace}`] : [];
  }

  /** Points kubectl and Helm at this cluster, and keeps their caches out of the user's home. */
  get env(): NodeJS.ProcessEnv {
    const cache = join(dirname(this.kubeconfig), 'client-cache');
    return { KUBECONFIG: this.kubeconfig, KUBECACHEDIR: cache, HELM_CACHE_HOME: cache };
  }

  /** Returns standard output. Throws, with kubectl's message, if it fails. */
  kubectl(...args: string[]): Promise<string> {
    return this.#run('kubectl', args);
  }

  helm(...args: string[]): Promise<string> {
    return this.#run('helm', args);
  }

  /** `kubectl apply` of objects or YAML text. */
  async apply(...manifests: (object | string)[]): Promise<void> {
    const input = manifests.map((one) => (typeof one === 'string' ? one : JSON.stringify(one))).join('\n---\n');
    // The opening marker keeps kubectl from taking the whole input for one JSON stream.
    await this.#run('kubectl', ['apply', '--filename=-'], `---\n${input}`);
  }

  /** `kubectl get ARGS`, parsed. The caller states what it asked for; nothing checks it. */
  async get<T>(...args: string[]): Promise<T> {
    return JSON.parse(await this.kubectl('get', ...args, '--output=json')) as T;
  }

  /** The object at a path of the API, unchecked like `get`'s. It starts no process, so it suits a poll. */
  async read<T>(path: string): Promise<T> {
    return JSON.parse(await this.#readText(path)) as T;
  }

  async untilReady(): Promise<void> {
    await waitFor('the API server', () => this.#readText('/readyz'), { timeoutSeconds: 120 });
  }

  async #readText(path: string): Promise<string> {
    const response = await request(this.kubeconfig, path);
    const body = await text(response);
    if (response.statusCode !== 200) throw new Error(`GET ${path} failed: ${body}`);
    return body;
  }

  async #run(program: 'kubectl' | 'helm', args: string[], input?: string): Promise<string> {
    const command: Command = [await tool(program), ...this.#scope, ...args];
    return run(this.#sandbox?.tether(command) ?? command, { env: this.env, input });
  }
}
