// One pipeline through one fault after another. A client outside Headwater numbers the messages and checks them.
import { beforeAll, describe, expect, test } from '@jest/globals';
import { setTimeout as sleep } from 'node:timers/promises';
import type { MqttClient } from 'mqtt';
import { parseMetrics } from '../../lab/pipeline/pod.ts';
import { waitFor } from '../../lab/system/wait.ts';
import { RUNTIME_PORTS } from '../../src/protocol/operator.ts';
import { useLab } from '../support/lab.ts';
import { Collector, COUNTER, expectCounting } from '../support/pipeline.ts';

const APP = 'tally';
const MESSAGES_PER_SECOND = 100;
const SPOOL_BYTES = 6 * 2 ** 20;
const TO_ARCHIVE = '{to="archive",carries="Output"}';

describe('a stateful pipeline from a plant to its alarm and to the cloud', () => {
  const space = useLab('file');
  const archive = new Collector();
  const alarms: { seq: number; count: number }[] = [];
  const nodes = { sensor: 'plant-a-1', count: 'plant-a-2', alarm: 'plant-a-1', archive: 'cloud-1' };
  let client: MqttClient;
  let archiveUrl: string;
  let sent = 0;
  let acknowledged = 0;

  function manifest() {
    const url = 'mqtt://broker:1883';
    const bodies = {
      sensor: { source: { mqtt: { url, topic: 'in/+' } } },
      count: { function: { code: COUNTER.replace('count };', 'count, pad: data.pad };') } },
      alarm: { sink: { mqtt: { url, topic: 'out' } } },
      archive: { sink: { http: { url: archiveUrl, mode: 'Batch' } } },
    };
    const operators = Object.entries(bodies).map(([name, body]) => ({
      name,
      ...body,
      placement: { node: nodes[name] },
    }));
    const streams = [
      { from: 'sensor', to: 'count' },
      { from: 'count', to: 'alarm' },
      { from: 'count', to: 'archive', buffer: { maxBytes: SPOOL_BYTES } },
    ];
    const spec = { operators, streams, placement: { locality: 'Anywhere' } };
    return { apiVersion: 'headwater.dev/v1alpha1', kind: 'StreamApp', metadata: { name: APP }, spec };
  }

  const podsOf = (operator: string) => space().operatorPods(APP, operator);
  const logsOf = (pod) => space().kubectl('logs', pod.metadata.name);
  const until = <T>(what: string, probe: () => T | Promise<T>) => waitFor(what, probe, { timeoutSeconds: 120 });

  async function metricsOf(pod) {
    const url = await space().url(space().lab.node(pod.spec.nodeName).node.site.name, pod, RUNTIME_PORTS.metrics);
    return async () => parseMetrics(await (await fetch(`${url}/metrics`)).text());
  }

  function publish(pad?: string) {
    client.publish('in/a', JSON.stringify({ seq: sent++, pad }), { qos: 1 }, (error) => error || acknowledged++);
  }

  async function place(changes: Partial<typeof nodes>) {
    Object.assign(nodes, changes);
    await space().apply(manifest());
  }

  async function untilSettled(...operators: string[]) {
    for (const operator of operators) {
      await until(`${operator} to have one ready pod, on ${nodes[operator]}`, async () => {
        const [pod, ...others] = await podsOf(operator);
        const isReady = pod.status.containerStatuses[0].ready && !pod.metadata.deletionTimestamp;
        return others.length === 0 && pod.spec.nodeName === nodes[operator] && isReady;
      });
    }
  }

  async function untilMoreAlarms() {
    const seq = sent + MESSAGES_PER_SECOND / 2;
    await until('alarms to flow', () => alarms.at(-1)?.seq >= seq);
  }

  /** Sends numbered messages while `faults` runs, and returns what each sink got of them once the last has arrived. */
  async function underLoad(faults: () => Promise<void>) {
    const first = sent;
    const [alarmsBefore, archivedBefore] = [alarms.length, archive.events.length];
    // A busy machine drops a timer's ticks, so the clock says how many messages are due.
    const beganMs = performance.now();
    const catchUp = () => {
      while (sent - first < ((performance.now() - beganMs) * MESSAGES_PER_SECOND) / 1e3) publish();
    };
    const timer = setInterval(catchUp, 1e3 / MESSAGES_PER_SECOND);
    try {
      await untilMoreAlarms();
      await faults();
      await untilMoreAlarms();
    } finally {
      clearInterval(timer);
    }
    await until('the broker to acknowledge every message', () => acknowledged === sent);
    await until('the last message', () => [alarms.at(-1), archive.data.at(-1)].every((data) => data?.seq === sent - 1));
    const start = alarms[alarmsBefore].count;
    const relative = ({ seq, count }) => ({ seq: seq - first, count: count - start });
    return {
      total: sent - first,
      alarms: alarms.slice(alarmsBefore).map(relative),
      archived: archive.events.slice(archivedBefore).map(({ id, data }) => ({ id, ...relative(data) })),
    };
  }

  function expectExactlyOnce({ total, alarms, archived }) {
    for (const events of [alarms, archived]) {
      expectCounting(
        events.map(({ seq }) => seq),
        total,
      );
      expectCounting(
        events.map(({ count }) => count),
        total,
      );
    }
  }

  /** The first arrivals are whole and in order, the function's state never went back, and a repeat keeps its id. */
  function expectAtLeastOnce({ total, alarms, archived }) {
    for (const events of [alarms, archived]) {
      expectCounting([...new Set<number>(events.map(({ seq }) => seq))], total);
      expectCounting([...new Set<number>(events.map(({ count }) => count))]);
    }
    expect(new Set(archived.map(({ id }) => id)).size).toBe(total);
  }

  beforeAll(async () => {
    await space().startBroker('plant-a');
    archiveUrl = await space().serve('cloud', archive.server);
    await place({});
    client = await space().mqttClient('plant-a', { clientId: 'checker', clean: false });
    client.on('message', (_, payload) => alarms.push({ ...JSON.parse(payload.toString()), pad: undefined }));
    await client.subscribeAsync('out', { qos: 1 });
    await space().untilAppReady(APP);
    await until('the subscription', async () => (await logsOf((await podsOf('sensor'))[0])).includes('subscribed'));
  }, 240_000);

  test('ten moves, two of them with both neighbours, end in an exact count', async () => {
    const moves = [
      { count: 'cloud-1' },
      { count: 'plant-b-1' },
      { count: 'plant-a-1', sensor: 'plant-a-2', alarm: 'plant-a-2' },
      { count: 'cloud-1' },
      { count: 'plant-b-1' },
      { count: 'cloud-1' },
      { count: 'plant-b-1', sensor: 'plant-a-1', alarm: 'plant-a-1' },
      { count: 'cloud-1' },
      { count: 'plant-b-1' },
      { count: 'plant-a-2' },
    ];
    const received = await underLoad(async () => {
      for (const move of moves) {
        await place(move);
        await untilSettled(...Object.keys(move));
      }
    });
    expectExactlyOnce(received);
  }, 400_000);

  test('kubectl delete pod, of every operator at once, loses and repeats nothing', async () => {
    const received = await underLoad(async () => {
      await space().kubectl('delete', 'pod', '--selector=headwater.dev/app', '--timeout=120s');
      await untilSettled(...Object.keys(nodes));
    });
    expectExactlyOnce(received);
  }, 240_000);

  test('a full spool moves with its operator, though first the new pod and then the old is killed as it copies', async () => {
    const received = await underLoad(async () => {
      const [old] = await podsOf('count');
      const metrics = await metricsOf(old);
      archive.reply = () => ({ status: 503 });
      for (let bytes = 0; bytes < SPOOL_BYTES; bytes += 100_000) publish('x'.repeat(100_000));
      await until(
        'a full spool',
        async () => (await metrics()).get(`headwater_stream_spooled_bytes${TO_ARCHIVE}`) >= SPOOL_BYTES,
      );
      await until('the status to show it', async () => (await space().status(APP)).streams.some((s) => s.spooledBytes));

      // At this rate the copy takes 12 s.
      await space().lab.link('plant-a', 'plant-b').shape({ roundTripMs: 75, megabitsPerSecond: 4 });
      await place({ count: 'plant-b-1' });
      const untilAttempt = (count: number) =>
        until(`attempt ${count} to hand over`, async () => (await logsOf(old)).split('handing over').length > count);
      await untilAttempt(1);
      await space().kill((await podsOf('count'))[1]);
      await untilAttempt(2);
      await space().kill(old);
      await space().lab.link('plant-a', 'plant-b').shape(space().lab.state.layout);
      await untilSettled('count');

      const moved = await (await metricsOf((await podsOf('count'))[0]))();
      expect(moved.get(`headwater_stream_spooled_bytes${TO_ARCHIVE}`)).toBeGreaterThanOrEqual(SPOOL_BYTES);
      archive.reply = () => ({ status: 204 });
      await place({ count: 'plant-a-2' });
      await untilSettled('count');
    });
    expectExactlyOnce(received);
  }, 400_000);

  test('kill -9 of each operator in turn loses nothing', async () => {
    const received = await underLoad(async () => {
      for (const operator of Object.keys(nodes)) {
        await space().kill((await podsOf(operator))[0]);
        await untilMoreAlarms();
      }
    });
    expectAtLeastOnce(received);
  }, 240_000);

  test('through a 90 s cut, a killed operator and a broker restart, the alarm goes on and the archive catches up', async () => {
    const podNames = async () => (await space().pods()).map(({ metadata }) => metadata.name);
    const before = await podNames();
    const received = await underLoad(async () => {
      const [[sensor], [count], [broker]] = await Promise.all([
        podsOf('sensor'),
        podsOf('count'),
        space().pods('app=broker'),
      ]);
      const metrics = await metricsOf(count);
      const links = space().lab.links('plant-a');
      await Promise.all(links.map((link) => link.cut()));
      const [cut, sentAtCut] = [sleep(90_000), sent];
      await untilMoreAlarms();
      const archivedAtCut = archive.events.length;
      await space().kill(count);
      await space().kill(sensor);
      await untilMoreAlarms();
      await space().kill(broker, { signal: 'SIGTERM' });
      await untilMoreAlarms();
      await cut;
      await untilMoreAlarms();
      expect(archive.events).toHaveLength(archivedAtCut);
      const sinceCut = alarms.at(-1).seq - sentAtCut;
      expect(sinceCut).toBeGreaterThan(5000);
      expect((await metrics()).get(`headwater_stream_spooled_events${TO_ARCHIVE}`)).toBeGreaterThanOrEqual(sinceCut);

      await Promise.all(links.map((link) => link.heal()));
      for (const watchUntil = Date.now() + 60_000; Date.now() < watchUntil;) await untilMoreAlarms();
    });
    expectAtLeastOnce(received);
    expect(await podNames()).toEqual(before);
    expect(await space().kubectl('get', 'events', '--field-selector=reason=StateLost', '--output=name')).toBe('');
  }, 400_000);

  test('a forced deletion costs the state, and an Event says so', async () => {
    const [[pod], [sensor]] = await Promise.all([podsOf('count'), podsOf('sensor')]);
    // What is not yet acknowledged would be sent again, and the new pod would count that first.
    const metrics = await metricsOf(sensor);
    await until(
      'the last acknowledgement',
      async () => (await metrics()).get('headwater_stream_spooled_events{to="count",carries="Output"}') === 0,
    );
    await space().kill(pod, { signal: 'SIGSTOP' });
    await space().kubectl('delete', 'pod', pod.metadata.name, '--force', '--grace-period=0');
    publish();

    await until('the message', () => alarms.at(-1).seq === sent - 1);
    expect(alarms.at(-1).count).toBe(0);
    await until('the Event', async () =>
      (await space().kubectl('get', 'events', '--field-selector=reason=StateLost')).includes('"count" started afresh'),
    );
  }, 240_000);
});
