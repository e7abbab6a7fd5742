import { readFileSync } from 'node:fs';

/**
 * The resident memory that is this process's alone. The rest of its resident size is Node's own binary and libraries,
 * which a node holds once for all of its pods.
 */
export function privateBytes(): number | undefined {
  const kibibytes = /^RssAnon:\s+(\d+) kB$/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1];
  return kibibytes === undefined ? undefined : 1024 * Number(kibibytes);
}
