import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdirSync, openSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DIST } from '../../scripts/paths.ts';
import {
  type OperatorConfig,
  type OperatorReport,
  RUNTIME_ENV,
  RUNTIME_MALLOC_ENV,
  RUNTIME_NODE_FLAGS,
  RUNTIME_PATHS,
  RUNTIME_PORTS,
} from '../../src/protocol/operator.ts';
import type { PodRoute } from '../../src/protocol/routes.ts';
import type { LocalNode } from './node.ts';

export interface PodOptions {
  /** Files of the Secret that the operator names. */
  credentials?: Record<string, string>;
  /** The values that its headers take from Secrets, by the header's name in lower case. */
  headers?: Record<string, string>;
  env?: Record<string, string>;
  nodeFlags?: string[];
  /** The executable that runs it. By default the pipeline's. */
  node?: string;
  /** The folder with the built runtime. By default this checkout's. */
  dist?: string;
  /** It speaks in the clear, as under a controller without TLS. That is the default with a `dist`. */
  plain?: boolean;
  /** Added to each direction of every connection that other pods make to it. */
  delayMs?: number;
  /** Stands at its `address` in place of a delay, and leads to `host`. */
  relay?: (host: string, port: number, address: string) => { close(): unknown };
  /** By default the node `local`, whose power cannot be cut. */
  on?: LocalNode;
  /** Its data is on a claim, which it shares with the other pods of its instance on its node. */
  onClaim?: boolean;
  /** The instance whose claim it mounts, as a salvage pod. */
  salvages?: string;
  /** Its id in the routes. By default the operator's name. */
  instance?: string;
  /** The name that it runs under, after a rename. The spec, and so its instance, keep the old one. */
  renamedTo?: string;
}

export interface PodSetup extends PodOptions {
  node: string;
  on: LocalNode;
  root: string;
  /** The volume that is mounted at `RUNTIME_PATHS.data`. */
  data: string;
  route: PodRoute & { address: string };
  /** The address that the process listens on. It differs from the route's when a delay stands between. */
  bind: string;
  config: OperatorConfig;
  key: string;
  previousKeys: string[];
  agentUrl: string;
}

/** The built runtime as a process, with a folder for its file system and a loopback address of its own. */
export class LocalPod {
  readonly route: PodSetup['route'];
  readonly on: LocalNode;
  /** The folder of its `emptyDir` or claim. */
  readonly data: string;
  /** The latest that it has sent. */
  report: OperatorReport | undefined;
  /** How often its process has failed by itself. */
  crashes = 0;
  readonly #setup: PodSetup;
  #child: ChildProcess | undefined;

  constructor(setup: PodSetup) {
    const { root, config, key, previousKeys, credentials = {}, headers = {} } = setup;
    const filesIn = (folder: string, texts: Record<string, string>): (readonly [string, string])[] =>
      Object.entries(texts).map(([name, text]) => [join(folder, name), text]);
    const files = [...filesIn(RUNTIME_PATHS.credentials, credentials), ...filesIn(RUNTIME_PATHS.headers, headers)];
    if (previousKeys.length > 0) files.push([RUNTIME_PATHS.previousKeys, previousKeys.join('\n')]);
    for (const [path, text] of [
      [RUNTIME_PATHS.config, JSON.stringify(config)],
      [RUNTIME_PATHS.key, key],
      ...files,
    ] as const) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), text);
    }
    mkdirSync(dirname(join(root, RUNTIME_PATHS.data)), { recursive: true });
    symlinkSync(setup.data, join(root, RUNTIME_PATHS.data));
    writeFileSync(join(root, 'output'), '');
    this.on = setup.on;
    this.data = setup.data;
    this.route = setup.route;
    this.#setup = setup;
  }

  get isRunning(): boolean {
    return this.#child?.exitCode === null && this.#child.signalCode === null;
  }

  get pid(): number | undefined {
    return this.#child?.pid;
  }

  /** All that it has written to standard output and error. */
  get output(): string {
    return readFileSync(join(this.#setup.root, 'output'), 'utf8');
  }

  /** Changes files of its Secret, as the kubelet does. */
  setCredentials(files: Record<string, string>): void {
    for (const [name, text] of Object.entries(files))
      writeFileSync(join(this.#setup.root, RUNTIME_PATHS.credentials, name), text);
  }

  start(): void {
    const { node, root, bind, agentUrl, env, onClaim, nodeFlags = [], dist = DIST } = this.#setup;
    mkdirSync(this.data, { recursive: true });
    const output = openSync(join(root, 'output'), 'a');
    const args = [...RUNTIME_NODE_FLAGS, ...nodeFlags, join(dist, 'runtime.js'), '--root', root, '--bind', bind];
    const own = {
      [RUNTIME_ENV.podName]: this.route.name,
      [RUNTIME_ENV.podAddress]: this.route.address,
      [RUNTIME_ENV.agentUrl]: agentUrl,
      ...(onClaim && { [RUNTIME_ENV.onClaim]: 'true' }),
    };
    this.report = undefined;
    this.#child = spawn(node, args, {
      env: { ...RUNTIME_MALLOC_ENV, ...env, ...own },
      stdio: ['ignore', output, output],
    });
    this.#child.on('exit', (code, signal) => {
      if (code !== 0 && signal !== 'SIGKILL' && signal !== 'SIGTERM') this.crashes++;
    });
    closeSync(output);
  }

  /** Signals the process, and waits for it to end. */
  async end(signal: NodeJS.Signals): Promise<void> {
    if (!this.#child || !this.isRunning) return;
    this.#child.kill(signal);
    await once(this.#child, 'exit');
  }

  url(port: keyof typeof RUNTIME_PORTS, path = '/'): string {
    return `http://${this.#setup.bind}:${RUNTIME_PORTS[port]}${path}`;
  }

  async isReady(): Promise<boolean> {
    return (await fetch(this.url('metrics', '/readyz'))).ok;
  }

  async metrics(): Promise<Map<string, number>> {
    return parseMetrics(await (await fetch(this.url('metrics', '/metrics'))).text());
  }
}

/** By series, written as Prometheus's text format has it. */
export function parseMetrics(text: string): Map<string, number> {
  return new Map(
    Array.from(text.matchAll(/^([^#\s].*) (\S+)$/gm), ([, series = '', value]) => [series, Number(value)]),
  );
}
