import { expect, test } from '@jest/globals';
import { readdirSync } from 'node:fs';
import { chain, COUNTER, expectCounting, until, useLoopback } from '../../support/pipeline.ts';

const local = useLoopback();
const SALVAGE = { instance: 'salvage-1a2b3c4d', salvages: 'count' };

/** `count`, on a claim, is lost with a backlog of 20 after 5 events that arrived. Its replacement has passed on 5 more. */
async function failOver() {
  const out = await local.collector();
  const operators = [
    { name: 'in', source: { http: {} } },
    { name: 'count', function: { code: COUNTER } },
    { name: 'tag', function: { code: 'export default ({ data }, { from }) => ({ ...data, from });' } },
    { name: 'out', sink: out.sink },
  ];
  const streams = chain('in', 'count', 'tag', 'out');
  const pipeline = await local.pipeline({ operators, streams }, { count: { onClaim: true } });
  const [source, lost, tag] = ['in', 'count', 'tag'].map((name) => pipeline.pod(name));
  let sent = 0;
  const post = async (count: number) => {
    const headers = { 'content-type': 'application/json' };
    for (const end = sent + count; sent < end; sent++) {
      await fetch(source.url('ingest'), { method: 'POST', headers, body: JSON.stringify({ seq: sent }) });
    }
    await until(
      'the acknowledgements',
      () => source.report.counters.emitted === sent && source.report.outputs[0].spooledBytes === 0,
    );
  };
  const pauseTag = async (pausedFor?: number) => {
    pipeline.amendRoutes = (routes) => ({
      ...routes,
      operators: routes.operators.map((route) => (route.name === 'tag' ? { ...route, pausedFor } : route)),
    });
    await until('the pause to change', () => tag.report.pausedFor === pausedFor);
  };

  // The first five arrive while `count` is frozen, so its log never learns that they did.
  await pauseTag(1);
  await post(5);
  process.kill(lost.pid, 'SIGSTOP');
  await pauseTag(undefined);
  await out.untilEvents(5);
  await lost.end('SIGKILL');
  await tag.end('SIGKILL');
  lost.start();
  await post(20);
  await lost.end('SIGKILL');
  tag.start();
  await pipeline.delete(lost);
  lost.on.claims.delete('count');
  await pipeline.untilActive(pipeline.add('count', { onClaim: true, on: pipeline.addNode('spare') }));
  await post(5);
  await out.untilEvents(10);
  return { out, pipeline, post, pauseTag };
}

test('a salvage pod delivers what a lost pod held, once and beside the live stream, through its own restart', async () => {
  const { out, pipeline, post, pauseTag } = await failOver();
  const live = pipeline.pod('count');
  await pauseTag(2);
  const salvage = pipeline.add('count', SALVAGE);
  await until('its stream', () => salvage.report?.outputs[0]?.connected);
  expect(salvage.report).toMatchObject({ phase: 'Active', outputs: [{ to: 'tag', spooledEvents: 20 }] });

  await salvage.end('SIGKILL');
  salvage.start();
  await post(5);
  await pauseTag(undefined);
  await until('it to drain', () => salvage.report?.phase === 'Drained');
  await out.untilEvents(35);

  expectCounting(
    out.data.map(({ seq }) => seq).sort((a, b) => a - b),
    35,
  );
  expect(new Set(out.data.map(({ from }) => from))).toEqual(new Set(['count']));
  expect(salvage.report.losses).toEqual([{ unit: 'keys', cause: 'superseded', count: 1 }]);
  expect(salvage.report.counters.emitted).toBeGreaterThanOrEqual(20);
  expect(live.output).not.toContain('stream disconnected');

  await pipeline.delete(salvage);
  expect(readdirSync(salvage.data).filter((name) => name.includes('@'))).toEqual([]);
});

test('a salvage pod waits while the lost pod still runs, and finds nothing in a copy that was handed over', async () => {
  const out = await local.collector();
  const operators = [
    { name: 'count', source: { generator: { rate: 50 } } },
    { name: 'out', sink: out.sink },
  ];
  const pipeline = await local.pipeline({ operators, streams: chain('count', 'out') }, { count: { onClaim: true } });
  const old = pipeline.pod('count');
  const salvage = pipeline.add('count', SALVAGE);
  await until('the wait', () => salvage.output.includes('waiting for a pod that still runs'));
  expect(salvage.report.phase).toBe('Active');

  pipeline.add('count', { on: pipeline.addNode('far') }).route.createdSeconds++;
  await until('the hand-over', () => old.output.includes('handed over'));
  await old.end('SIGKILL');

  await until('it to drain', () => salvage.report.phase === 'Drained');
  expect(salvage.report).toMatchObject({ losses: [], counters: { emitted: 0 } });
});
