// The runtime's processes on ext4 images, which can lose their power and fill up.
import { expect, test } from '@jest/globals';
import { appendFileSync, rmSync, statfsSync } from 'node:fs';
import { join } from 'node:path';
import { ScratchDisk } from '../../../lab/disk/scratch.ts';
import { LocalPipeline } from '../../../lab/pipeline/pipeline.ts';
import { BATCH, chain, COUNTER, expectCounting, until, useLoopback } from '../../support/pipeline.ts';

const local = useLoopback();

/** An HTTP source, a counter and a sink. Those named in `onDisk` share a node with a disk of 64 MiB. */
async function start(onDisk: string[], { storage = undefined, onClaim = false, minFreeDiskPercent = undefined } = {}) {
  const disk = await ScratchDisk.create(64);
  local.defer(() => disk.remove());
  const out = await local.collector();
  const operators = [
    { name: 'in', source: { http: {} } },
    { name: 'count', function: { code: COUNTER } },
    { name: 'out', sink: out.sink },
  ];
  const pipeline = new LocalPipeline({ operators, streams: chain('in', 'count', 'out'), storage });
  local.defer(() => pipeline.stop());
  pipeline.amendRoutes = (routes) => ({ ...routes, minFreeDiskPercent });
  const node = pipeline.addNode('pi', { disk });
  await pipeline.start(Object.fromEntries(onDisk.map((name) => [name, { on: node, onClaim }])));

  const client = {
    acknowledged: 0,
    /** Posts the next event, and resolves with the answer's status. */
    async post(padBytes = 0) {
      const seq = client.acknowledged;
      const event = { specversion: '1.0', id: `e${seq}`, source: '/test', type: 't' };
      const body = JSON.stringify([{ ...event, data: { seq, pad: 'x'.repeat(padBytes) } }]);
      const answer = await fetch(pipeline.pod('in').url('ingest'), { method: 'POST', headers: BATCH, body }).catch(
        () => undefined,
      );
      await answer?.text();
      if (answer?.status === 202) client.acknowledged++;
      return answer?.status;
    },
    async send(count: number) {
      const goal = client.acknowledged + count;
      await until(`${goal} acknowledgements`, async () => {
        while (client.acknowledged < goal) if ((await client.post()) !== 202) return false;
        return true;
      });
    },
  };
  const arrived = () => [...new Set(out.data.map(({ seq }) => seq))];
  const untilDelivered = () => until('the last event', () => arrived().includes(client.acknowledged - 1));
  return { disk, out, pipeline, node, client, arrived, untilDelivered };
}

/** Five times: events go in, the sink's destination takes only the first of them, and the node loses its power. */
async function throughPowerCuts(onDisk: string[], storage?: object) {
  const app = await start(onDisk, { storage });
  for (let cut = 0; cut < 5; cut++) {
    app.out.reply = () => ({ status: 204 });
    await app.client.send(30);
    await app.untilDelivered();
    app.out.reply = () => ({ status: 503 });
    await app.client.send(30);
    await app.node.cutPower();
    app.node.start();
  }
  app.out.reply = () => ({ status: 204 });
  await app.client.send(1);
  await app.untilDelivered();
  const contents = new Set(app.out.events.map(({ id, data }) => JSON.stringify([id, data])));
  return { ...app, changedRepeats: contents.size - new Set(app.out.events.map(({ id }) => id)).size };
}

test('five power cuts of a whole pipeline lose no event that was acknowledged', async () => {
  const { arrived, client } = await throughPowerCuts(['in', 'count', 'out']);
  expectCounting(arrived(), client.acknowledged);
});

test("when a counter's log loses its tail, no id comes twice with different contents", async () => {
  const { out, arrived, client, changedRepeats } = await throughPowerCuts(['count']);
  expect(changedRepeats).toBe(0);
  expectCounting(arrived(), client.acknowledged);
  expect(out.data.filter(({ seq, count }) => seq !== count)).toEqual([]);
});

test('a low disk stops the source and says so, and the backlog that filled it then drains', async () => {
  const { pipeline, client, arrived, untilDelivered } = await start(['in'], { minFreeDiskPercent: 50 });
  const [source, receiver] = [pipeline.pod('in'), pipeline.pod('count')];
  await receiver.end('SIGKILL');

  while ((await client.post(2 ** 18)) === 202);
  await until('the report', () => source.report.diskLow && source.report.outputs[0].spooledEvents > 0);
  const { bavail, blocks } = statfsSync(source.data);
  expect(bavail / blocks).toBeGreaterThan(0.45);
  expect(bavail / blocks).toBeLessThan(0.5);
  expect(source.report.outputs[0].spooledEvents).toBe(client.acknowledged);

  receiver.start();
  await client.send(1);
  await untilDelivered();
  await until('room', () => !source.report.diskLow);
  expectCounting(arrived(), client.acknowledged);
});

test.each([
  ['an emptyDir', false],
  ['a claim', true],
])('a spool in %s on a disk with no free byte drains, also after restarts', async (_, onClaim) => {
  const { pipeline, client, arrived, untilDelivered } = await start(['in'], { onClaim });
  const [source, receiver] = [pipeline.pod('in'), pipeline.pod('count')];
  await receiver.end('SIGKILL');
  while (client.acknowledged < 40) expect(await client.post(2 ** 18)).toBe(202);

  // Whatever room one start frees is taken again before the next.
  for (let restart = 0; restart < 2; restart++) {
    await source.end('SIGKILL');
    fill(source.data);
    source.start();
    await until('the source to start', () => source.report?.phase === 'Active' || !source.isRunning);
    expect(source.isRunning).toBe(true);
    expect(await client.post()).toBe(503);
  }
  fill(source.data);
  receiver.start();

  await untilDelivered();
  await until('the spool to give its room back', () => statfsSync(source.data).bfree * 4096 > 6 * 2 ** 20);
  rmSync(join(source.data, 'filler'));
  await client.send(1);
  await untilDelivered();
  expectCounting(arrived(), client.acknowledged);
  expect(source.report.losses).toEqual([]);
});

/** Writes until the disk takes no more, even from root. */
function fill(folder: string) {
  for (const bytes of [2 ** 20, 2 ** 10]) {
    expect(() => {
      for (;;) appendFileSync(join(folder, 'filler'), Buffer.alloc(bytes), { flush: true });
    }).toThrow(/ENOSPC/);
  }
}
