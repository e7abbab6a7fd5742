// Settings that the API server takes, and with which a pod's processes do not start or do not meet.
import { RUNTIME_PORTS } from '../names.ts';
import type { Operator } from '../spec.ts';
import { doubtful, fatal, type Finding } from './finding.ts';

/** Where the runtime's image has `node`. */
const NODE_FOLDER = '/usr/local/bin';
/** What the runtime's image cannot start without. */
const SYSTEM_FOLDERS = ['/usr', '/usr/local', NODE_FOLDER, '/lib', '/usr/lib'];

/** Paths start inside the operator. */
export function* processFindings({ env = [], volumes = [], container }: Operator): Iterable<Finding> {
  for (const [index, { name, value }] of env.entries()) {
    const path = ['env', index, 'value'];
    if (value === undefined) continue;
    if (value.includes('\0')) yield fatal(path, 'holds a NUL character, which no process can be given');
    if (!container && name === 'PATH' && !value.split(':').includes(NODE_FOLDER)) {
      yield doubtful(path, `the runtime is started by its PATH, so keep ${NODE_FOLDER} in it`);
    }
    if (container && name === 'PORT' && value !== String(container.port)) {
      yield doubtful(path, `PORT is ${value}, but events are sent to container.port, ${container.port}`);
    }
  }
  for (const [index, { mountPath }] of volumes.entries()) {
    const path = ['volumes', index, 'mountPath'];
    const folder = normalised(mountPath);
    if (/^(|\/dev|\/proc|\/proc\/.*)$/.test(folder) || folder.includes('\0')) {
      yield fatal(path, `no volume can be mounted at ${JSON.stringify(mountPath)}; choose another folder`);
    } else if (!container && SYSTEM_FOLDERS.includes(folder)) {
      yield doubtful(path, `hides ${folder}, which the runtime needs in order to start; choose another folder`);
    }
  }
  if (!container) return;
  if (container.port === RUNTIME_PORTS.streams || container.port === RUNTIME_PORTS.metrics) {
    yield fatal(['container', 'port'], `the runtime, in the same pod, listens on ${container.port}; choose another`);
  }
  for (const field of ['command', 'args'] as const) {
    const index = container[field]?.findIndex((word) => word.includes('\0')) ?? -1;
    if (index >= 0) yield fatal(['container', field, index], 'holds a NUL character, which no process can be given');
  }
  const [program] = container.command ?? [];
  if (program === '') yield fatal(['container', 'command', 0], 'is empty; name a program');
  else if (program?.includes(' ')) {
    yield doubtful(['container', 'command', 0], `"${program}" is taken as one file's name; give each word an entry`);
  }
}

/** With no `.`, `..` or repeated slash. The root is the empty string. */
function normalised(path: string): string {
  const parts: string[] = [];
  for (const part of path.split('/')) {
    if (part === '..') parts.pop();
    else if (part !== '' && part !== '.') parts.push(`/${part}`);
  }
  return parts.join('');
}
