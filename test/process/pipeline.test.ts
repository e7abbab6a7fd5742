import { expect, test } from '@jest/globals';
import { appendFileSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ScratchDisk } from '../../lab/disk/scratch.ts';
import { LocalPipeline } from '../../lab/pipeline/pipeline.ts';
import { chain, expectCounting, until, useLoopback } from '../support/pipeline.ts';

const local = useLoopback();

async function twoOperators() {
  const out = await local.collector();
  const operators = [
    { name: 'in', source: { generator: { rate: 100 } } },
    { name: 'out', sink: out.sink },
  ];
  const pipeline = new LocalPipeline({ operators, streams: chain('in', 'out') });
  local.defer(() => pipeline.stop());
  return { out, pipeline };
}

test("a node's power cut drops what was not synced on its claims, and its pods start again", async () => {
  const disk = await ScratchDisk.create(64);
  local.defer(() => disk.remove());
  const { out, pipeline } = await twoOperators();
  const node = pipeline.addNode('pi', { disk });
  await pipeline.start({ out: { on: node, onClaim: true } });
  const file = join(node.claim('out'), 'note');
  appendFileSync(file, 'synced', { flush: true });
  appendFileSync(file, ' and not');

  await node.cutPower();
  node.start();

  expect(readFileSync(file, 'utf8')).toBe('synced');
  expect(pipeline.routes.operators.map(({ claims }) => claims)).toEqual([undefined, ['pi']]);
  await out.untilEvents(out.events.length + 10);
});

test('a site that is cut off gets no events until it is healed', async () => {
  const { out, pipeline } = await twoOperators();
  await pipeline.start({ in: { delayMs: 0 }, out: { on: pipeline.addNode('far', { site: 'cloud' }), delayMs: 0 } });
  await out.untilEvents(10);

  const heal = pipeline.cut('cloud');
  await until('a backlog', () => pipeline.pod('in').report.outputs[0].events > out.events.length + 150);
  heal();

  await out.untilEvents(out.events.length + 150);
  expectCounting(out.data.map(({ seq }) => seq));
});
