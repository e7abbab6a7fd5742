// These failures strike different nodes, so they run at the same time: most of each is waiting for Kubernetes.
import { expect, test } from '@jest/globals';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { standIn } from '../../lab/image/images.ts';
import { waitFor } from '../../lab/system/wait.ts';
import { parseSeconds } from '../../src/api/units.ts';
import { conditionOf } from '../support/controller.ts';
import { useLab } from '../support/lab.ts';
import { countingApp, expectExact, receiver, untilStatus } from '../support/tally.ts';

const space = useLab('file');
const TIMEOUT_MS = 420_000;
const FAILOVER_SECONDS = 20;
const failover = { after: `${FAILOVER_SECONDS}s` };

const decided = (status, reason) => status.decisions?.find((decision) => decision.reason === reason);

async function podsOf(app) {
  const pods = await space().pods(`headwater.dev/app=${app}`);
  return pods.map(({ metadata, status }) => [metadata.uid, status.containerStatuses?.[0].restartCount]);
}

async function eventsOf(app, reason) {
  return (await space().get('events', `--field-selector=involvedObject.name=${app},reason=${reason}`)).items;
}

test.concurrent(
  'node lost: its operator is placed elsewhere, the loss of state is told, and the old pod never runs again',
  async () => {
    const alarm = await receiver(space(), 'plant-a');
    const app = (placement) =>
      countingApp('lost', {
        ends: { node: 'plant-a-1' },
        sink: alarm.sink,
        count: { placement },
        placement: { minGainPercent: 100 },
        failover,
      });
    await space().apply(app({ node: 'plant-a-2' }));
    await space().untilAppReady('lost');
    await space().apply(app({ site: 'plant-a' }));
    expect((await space().untilAppReady('lost')).placement.count).toBe('plant-a-2');
    await alarm.untilMore();
    const oldLife = alarm.events[0].life;

    await space().lab.node('plant-a-2').stop();
    const status = await untilStatus(space(), 'lost', ({ placement }) => placement.count === 'plant-a-1');
    const { conditions } = (await space().get('node', 'plant-a-2')).status;
    const notReadyMs = Date.parse(conditions.find(({ type }) => type === 'Ready').lastTransitionTime);
    expect(Date.parse(decided(status, 'NodeLost').time) - notReadyMs).toBeGreaterThanOrEqual(FAILOVER_SECONDS * 1000);
    await alarm.untilMore();
    await waitFor('the Event', async () => (await eventsOf('lost', 'StateLost')).length === 1);

    // Until the rollout ends, the old ReplicaSet holds a pending pod that the returning node would be given.
    const nodes = async () => (await space().operatorPods('lost', 'count')).map(({ spec }) => spec.nodeName);
    await waitFor('the rollout to end', async () => (await nodes()).join() === 'plant-a-1');

    await space().lab.node('plant-a-2').start();
    await space().kubectl('wait', 'node/plant-a-2', '--for=condition=Ready', '--timeout=120s');
    await alarm.untilMore(30);
    const lives = alarm.events.map(({ life }) => (life === oldLife ? 'o' : 'n')).join('');
    expect(lives).toMatch(/^o+n+$/);
    expect(await nodes()).toEqual(['plant-a-1']);
  },
  TIMEOUT_MS,
);

test.concurrent(
  'site cut and restored: it is left running, the status says so, and nothing is lost or live twice',
  async () => {
    const [alarm, archive] = [await receiver(space(), 'plant-b'), await receiver(space(), 'cloud')];
    const app = countingApp('cut', { ends: { site: 'plant-b' }, sink: alarm.sink, failover });
    app.spec.operators.push({ name: 'archive', sink: archive.sink, placement: { tier: 'cloud' } });
    app.spec.streams.push({ from: 'count', to: 'archive', buffer: { maxBytes: '1Mi' } });
    await space().apply(app);
    const { placement } = await space().untilAppReady('cut');
    await archive.untilMore(100);
    const pods = await podsOf('cut');

    for (const link of space().lab.links('plant-b')) await link.cut();
    await untilStatus(space(), 'cut', (status) => conditionOf(status, 'Degraded').reason === 'SiteCutOff');
    // A dead node's operators would have been moved by the end of this.
    await sleep((FAILOVER_SECONDS + 5) * 1000);
    await alarm.untilMore();
    const during = await space().status('cut');
    expect(during.placement).toEqual(placement);
    expect(conditionOf(during, 'Ready').status).toBe('True');
    expect(during.streams.find(({ to }) => to === 'archive')).toMatchObject({
      estimated: true,
      timeUntilFull: expect.any(String),
    });

    for (const link of space().lab.links('plant-b')) await link.heal();
    const sent = alarm.events.length;
    await waitFor('the spool to drain', () => archive.events.length > sent, { timeoutSeconds: 150 });
    const after = await untilStatus(
      space(),
      'cut',
      (status) => conditionOf(status, 'Degraded').reason !== 'SiteCutOff',
    );
    expect(after.placement).toEqual(placement);
    expect(await podsOf('cut')).toEqual(pods);
    expectExact(alarm.events);
    expectExact(archive.events);
  },
  TIMEOUT_MS,
);

const ECHO = `require('node:http').createServer((request, response) => {
  const own = Object.entries(request.headers).filter(([name]) => /^(ce-|content-type)/.test(name));
  request.pipe(response.writeHead(200, Object.fromEntries(own)));
}).listen(8080);
process.on('SIGTERM', () => process.exit());`;

const TOWARDS_THE_EDGE = { initial: 'CloudOnly', locality: 'Anywhere', cooldown: '1s' };

/** A placement on `cloud-1` or `plant-a-1`, and not on the plant's other node, which the first test switches off. */
async function onSteadyNodes() {
  const { lab } = space();
  const label = (change) => lab.kubectl('label', 'node', 'cloud-1', 'plant-a-1', change, '--overwrite');
  await label('test/steady=true');
  space().defer(() => label('test/steady-'));
  return { nodeSelector: { 'test/steady': 'true' } };
}

test.concurrent(
  'an image that never starts: the move is taken back and remembered, and the old pod serves throughout',
  async () => {
    const image = 'lab.invalid/cloud-only:1';
    await space()
      .lab.node('cloud-1')
      .load({ ...(await standIn('node:24-slim')), name: image });
    const alarm = await receiver(space(), 'plant-a');
    const count = { container: { image, command: ['node', '-e', ECHO] }, placement: await onSteadyNodes() };
    await space().apply(
      countingApp('image', {
        ends: { node: 'plant-a-1' },
        sink: alarm.sink,
        count,
        rate: 2,
        placement: TOWARDS_THE_EDGE,
      }),
    );
    await alarm.untilMore(2);
    const [pod] = await space().operatorPods('image', 'count');

    const status = await untilStatus(space(), 'image', ({ progress }) => progress?.setbacks?.length > 0, 300);
    expect(status.progress.setbacks[0]).toMatchObject({
      reason: 'NeverReady',
      migrations: [{ operator: 'count', from: 'cloud-1' }],
    });
    expect(decided(status, 'RolledBack').message).toMatch(/ErrImagePull|ImagePullBackOff/);
    expect(conditionOf(status, 'Ready').status).toBe('True');
    await alarm.untilMore(4);
    expect((await space().operatorPods('image', 'count'))[0].metadata.uid).toBe(pod.metadata.uid);
    expect(alarm.events.map(({ seq }) => seq)).toEqual(alarm.events.map((_, index) => index));
    await space().kubectl('delete', 'streamapp', 'image');
  },
  TIMEOUT_MS,
);

test.concurrent(
  'a move that makes things worse: it is rolled back, with the state, and not tried again',
  async () => {
    // The function asks a database in the cloud five times for each event. The model knows nothing of that.
    const database = await space().serve(
      'cloud',
      createServer((_, response) => response.end()),
    );
    const code = `export default async (event, { state }) => {
      for (let query = 0; query < 5; query++) await (await fetch('${database}')).text();
      state.set('count', (state.get('count') ?? 0) + 1);
      return { seq: event.data.seq, count: state.get('count') };
    };`;
    const alarm = await receiver(space(), 'plant-a');
    const count = { function: { code }, placement: await onSteadyNodes() };
    const app = (mode) =>
      countingApp('worse', {
        ends: { node: 'plant-a-1' },
        sink: alarm.sink,
        count,
        rate: 2,
        placement: { ...TOWARDS_THE_EDGE, mode },
      });
    // A move made while the backlog of the start is still in the figures would be no worse than those. This
    // one adds four round trips, or 0.3 s, so from under that it at least doubles the latency.
    const isSteady = ({ recommendation, measuredLatency = '1h', predictedLatency = '1h' }) =>
      recommendation && Math.max(parseSeconds(measuredLatency), parseSeconds(predictedLatency)) < 0.3;
    await space().apply(app('Recommend'));
    expect((await untilStatus(space(), 'worse', isSteady)).placement.count).toBe('cloud-1');
    await space().apply(app('Migrate'));

    const isBack = (status) =>
      decided(status, 'RolledBack') && status.placement.count === 'cloud-1' && !status.progress.plan;
    const status = await untilStatus(space(), 'worse', isBack);
    expect(status.progress.setbacks[0]).toMatchObject({
      reason: 'WorseLatency',
      migrations: [{ operator: 'count', from: 'cloud-1' }],
    });
    // Long enough for the gain to be confirmed and acted on again, were the setback forgotten.
    await alarm.untilMore(40);
    expect((await space().status('worse')).progress).toEqual(status.progress);
    expectExact(alarm.events);
  },
  TIMEOUT_MS,
);
