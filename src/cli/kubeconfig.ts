// Finds the user's credentials as kubectl does. The client library's own search fails on a missing or repeated entry of
// KUBECONFIG, lets the last file choose the context, and falls back on localhost:8080.
import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { didYouMean } from '../api/problem.ts';
import { InputError } from './errors.ts';

export function loadKubeconfig(file: string | undefined, context: string | undefined): KubeConfig {
  const listed = (process.env.KUBECONFIG ?? '').split(delimiter).filter((path) => path !== '');
  const sought = listed.length > 0 ? listed : [join(homedir(), '.kube', 'config')];
  const paths = file === undefined ? sought.filter((path) => existsSync(path)) : [file];
  const config = paths.length > 0 ? merged(paths.map(read)) : inCluster(sought);

  const chosen = context ?? config.getCurrentContext();
  const names = config.getContexts().map(({ name }) => name);
  if (!chosen) throw new InputError('the kubeconfig has no current context; choose one with --context');
  if (!names.includes(chosen)) {
    throw new InputError(`the kubeconfig has no context named "${chosen}"${didYouMean(chosen, names)}`);
  }
  config.setCurrentContext(chosen);
  if (!config.getCurrentCluster()) throw new InputError(`the kubeconfig lacks the cluster of context "${chosen}"`);
  return config;
}

function read(path: string): KubeConfig {
  const config = new KubeConfig();
  try {
    config.loadFromFile(path, { onInvalidEntry: 'filter' });
  } catch (error) {
    // Keep only the first line: a YAML error goes on to quote the file, which holds credentials.
    const [cause] = error instanceof Error ? error.message.split('\n') : [];
    throw new InputError(`the kubeconfig ${path} cannot be read: ${cause ?? ''}`);
  }
  return config;
}

/** Merges kubeconfigs as kubectl does: for each name, the first file wins. */
function merged(files: KubeConfig[]): KubeConfig {
  const config = new KubeConfig();
  config.loadFromOptions({
    clusters: files.flatMap(({ clusters }) => clusters),
    users: files.flatMap(({ users }) => users),
    contexts: files.flatMap(({ contexts }) => contexts),
    currentContext: files.find(({ currentContext }) => currentContext)?.currentContext ?? '',
  });
  return config;
}

function inCluster(sought: string[]): KubeConfig {
  if (!process.env.KUBERNETES_SERVICE_HOST) {
    throw new InputError(`there is no kubeconfig at ${sought.join(' or ')}; name one with --kubeconfig`);
  }
  const config = new KubeConfig();
  config.loadFromCluster();
  return config;
}
