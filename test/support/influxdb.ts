import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort } from '../../lab/system/ports.ts';
import { tool } from '../../lab/tools/toolchain.ts';
import { until } from './pipeline.ts';

/** InfluxDB on loopback, with one user and no database. */
export async function startInfluxDb(defer: (stop: () => unknown) => void) {
  const folder = mkdtempSync(join(tmpdir(), 'headwater-influxdb-'));
  const [port, backupPort] = [await freePort(), await freePort()];
  const config = `
    reporting-enabled = false
    reporting-disabled = true
    bind-address = "127.0.0.1:${backupPort}"
    [meta]
    dir = "${folder}/meta"
    [data]
    dir = "${folder}/data"
    wal-dir = "${folder}/wal"
    [monitor]
    store-enabled = false
    [http]
    bind-address = "127.0.0.1:${port}"
    auth-enabled = true`;
  writeFileSync(join(folder, 'influxdb.conf'), config);
  const child = spawn(await tool('influxd'), ['run', '-config', join(folder, 'influxdb.conf')], { stdio: 'ignore' });
  const exit = once(child, 'exit');
  defer(async () => {
    child.kill('SIGKILL');
    await exit;
    rmSync(folder, { recursive: true });
  });

  const origin = `http://127.0.0.1:${port}`;
  const authorization = `Basic ${btoa('writer:sesame')}`;
  const post = (path: string, body) => fetch(origin + path, { method: 'POST', headers: { authorization }, body });
  /** The rows of the result. */
  const query = async (q: string) =>
    (await (await post('/query?epoch=ms', new URLSearchParams({ q }))).json()).results[0].series?.[0].values ?? [];
  await until('InfluxDB to start', () => query("CREATE USER writer WITH PASSWORD 'sesame' WITH ALL PRIVILEGES"));
  return { origin, authorization, query };
}
