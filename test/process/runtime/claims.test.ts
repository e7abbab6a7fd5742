import { expect, test } from '@jest/globals';
import { readdirSync } from 'node:fs';
import type { LocalPipeline } from '../../../lab/pipeline/pipeline.ts';
import type { LocalPod } from '../../../lab/pipeline/pod.ts';
import { chain, type Collector, COUNTER, expectCounting, until, useLoopback } from '../../support/pipeline.ts';

const local = useLoopback();
const onClaim = true;

async function counting() {
  const out = await local.collector();
  const operators = [
    { name: 'in', source: { generator: { rate: 200 } } },
    { name: 'count', function: { code: COUNTER } },
    { name: 'out', sink: out.sink },
  ];
  const pipeline = await local.pipeline({ operators, streams: chain('in', 'count', 'out') }, { count: { onClaim } });
  await out.untilEvents(20);
  return { out, pipeline, old: pipeline.pod('count') };
}

const foldersOf = ({ data }: LocalPod) => readdirSync(data).filter((name) => name.includes('@'));

async function evict(pipeline: LocalPipeline, pod: LocalPod) {
  await pod.end('SIGKILL');
  await pipeline.delete(pod);
}

async function expectExactCount(out: Collector) {
  await out.untilEvents(out.events.length + 50);
  expectCounting(out.data.map(({ seq }) => seq));
  expectCounting(out.data.map(({ count }) => count));
}

test("a new pod adopts an evicted one's state, and leaves one folder on the claim", async () => {
  const { out, pipeline, old } = await counting();
  await evict(pipeline, old);

  const next = pipeline.add('count', { onClaim });
  await pipeline.untilActive(next);

  await expectExactCount(out);
  expect(next.report).toMatchObject({ origin: 'HandOver', losses: [] });
  await until('the spare folder to go', () => foldersOf(next).length === 1);
  expect(readdirSync(next.data).filter((name) => name.endsWith('.sock'))).toHaveLength(1);
});

test('a pod that was deleted by force keeps its log while its process lasts, and then one of two waiting pods adopts it', async () => {
  const { out, pipeline, old } = await counting();
  process.kill(old.pid, 'SIGSTOP');
  pipeline.unlist(old);
  const pods = [pipeline.add('count', { onClaim }), pipeline.add('count', { onClaim })];
  await until('both to wait', () => pods.every(({ output }) => output.includes('waiting for a pod that still runs')));
  expect(pods.map(({ report }) => report.epoch)).toEqual([0, 0]);

  await old.end('SIGKILL');

  await until('an active pod', () => pods.some(({ report }) => report.phase === 'Active'));
  await expectExactCount(out);
  expect(pods.filter(({ output }) => output.includes('adopted the log'))).toHaveLength(1);
});

test('a successor adopts from a predecessor that keeps crashing, but an outdated pod does not', async () => {
  const { out, pipeline, old } = await counting();
  await old.end('SIGKILL');
  const outdated = pipeline.add('count', { onClaim });
  outdated.route.outdated = true;
  await until('its body', () => outdated.report?.bodyReady);
  const next = pipeline.add('count', { onClaim });
  await pipeline.untilActive(next);

  old.route.outdated = true;
  old.start();
  await until('the restart', () => old.report?.bodyReady);
  await expectExactCount(out);
  expect([old, outdated].map(({ report }) => report.epoch)).toEqual([0, 0]);
});

test("a pod on another node waits for one on the claim's node, and takes the state from it", async () => {
  const { out, pipeline, old } = await counting();
  await evict(pipeline, old);
  const far = pipeline.add('count', { onClaim, on: pipeline.addNode('far') });
  await until('the wait', () => far.output.includes('each claim that may hold the log'));
  expect(far.report).toMatchObject({ phase: 'Starting' });
  expect(far.report.lastError).toBeUndefined();

  const near = pipeline.add('count', { onClaim });
  near.route.outdated = true;
  await pipeline.untilActive(far);
  await pipeline.delete(near);

  await expectExactCount(out);
  expect(far.report.origin).toBe('HandOver');
  expect(foldersOf(near)).toEqual([]);
});

test('a suspended pod exits with no successor, and a later pod goes on from its state and spool', async () => {
  const { out, pipeline, old } = await counting();
  pipeline.amendRoutes = (routes) => ({
    ...routes,
    operators: routes.operators.map((route) => (route.name === 'out' ? { ...route, pausedFor: 1 } : route)),
  });
  await until('a backlog', () => old.report.outputs[0].spooledEvents > 100);
  const paused = pipeline.amendRoutes;
  pipeline.amendRoutes = (routes) => ({ ...paused(routes), suspended: true });
  await pipeline.delete(old);
  expect(old.output).toContain('exiting');

  pipeline.amendRoutes = (routes) => routes;
  await pipeline.untilActive(pipeline.add('count', { onClaim }));
  await until('the backlog', () => out.data.length > old.report.counters.emitted);
  await expectExactCount(out);
});
