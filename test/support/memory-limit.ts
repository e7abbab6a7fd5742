// Runs loopback pods under a memory limit that the kernel enforces, on the Node of the runtime's image.
import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { below, createCgroups, planCgroups, removeCgroups } from '../../lab/node/cgroups.ts';
import { tool } from '../../lab/tools/toolchain.ts';

/** `node` is the program for the pipeline, and `limit` gives the options of one pod. Call it before making the pipeline. */
export async function memoryLimits(defer: (stop: () => unknown) => unknown) {
  const groups = planCgroups(`headwater-test-${randomUUID()}`).filter(
    ({ controllers }) => controllers === '' || controllers.split(',').includes('memory'),
  );
  const folder = mkdtempSync(join(tmpdir(), 'headwater-limits-'));
  const node = join(folder, 'node');
  const script = `[ -z "$CGROUP" ] || echo $$ > "$CGROUP/cgroup.procs" || exit\nexec '${await tool('node24')}' "$@"`;
  writeFileSync(node, `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  createCgroups(groups);
  defer(() => {
    removeCgroups(groups);
    rmSync(folder, { recursive: true });
  });

  function limit(mebibytes: number) {
    const [group] = below(groups, randomUUID());
    createCgroups([group]);
    const file = group.controllers === '' ? 'memory.max' : 'memory.limit_in_bytes';
    writeFileSync(join(group.path, file), String(mebibytes * 2 ** 20));
    return { env: { CGROUP: group.path } };
  }
  return { node, limit };
}
