import { beforeAll, describe, expect, test } from '@jest/globals';
import { readFile } from 'node:fs/promises';
import type { MqttClient } from 'mqtt';
import { parse } from 'yaml';
import { standIn } from '../../lab/image/images.ts';
import { waitFor } from '../../lab/system/wait.ts';
import { useLab } from '../support/lab.ts';
import { Collector, expectCounting } from '../support/pipeline.ts';

describe('the examples, as a user would apply them', () => {
  const space = useLab('file');
  const example = (name: string) => readFile(new URL(`../../examples/${name}/app.yaml`, import.meta.url), 'utf8');
  const logsOf = async (app: string, operator: string) =>
    space().kubectl('logs', (await space().operatorPods(app, operator))[0].metadata.name, '--container=runtime');
  const alarms = new Map<string, unknown[]>();
  let client: MqttClient;

  async function untilSubscribed(app: string, source: string) {
    await space().untilAppReady(app);
    await waitFor('the subscription', async () => (await logsOf(app, source)).includes('subscribed'));
  }

  beforeAll(async () => {
    await Promise.all([space().startBroker('plant-a'), space().lab.load(await standIn('python:3-slim'))]);
    await space().apply(await example('container'), await example('routing'));
    client = await space().mqttClient('plant-a');
    client.on('message', (topic, data) => alarms.set(topic, [...(alarms.get(topic) ?? []), JSON.parse(String(data))]));
    await client.subscribeAsync('alarms/#', { qos: 1 });
  }, 240_000);

  test('a Python container answers each event in order, also when it is killed', async () => {
    await untilSubscribed('vibration', 'motors');
    const [pod] = await space().operatorPods('vibration', 'rms');
    for (let seq = 0; seq < 200; seq++) {
      await client.publishAsync('motor/1/samples', JSON.stringify({ samples: [1, -1] }), { qos: 1 });
      await client.publishAsync('motor/1/samples', JSON.stringify({ samples: [seq + 5, -seq - 5] }), { qos: 1 });
      if (seq === 100) await space().kill(pod, { container: 'operator' });
    }

    await waitFor('every alarm', () => alarms.get('alarms/motor/1/samples')?.length >= 200);
    expectCounting(
      alarms.get('alarms/motor/1/samples').map(({ rms }) => rms - 5),
      200,
    );
  }, 240_000);

  test('a bad event goes down the Errors stream and shows in the status with its line, and the next one passes', async () => {
    await untilSubscribed('routing', 'sensors');
    await client.publishAsync('press/1/temperature', '{"celsius":"hot"}', { qos: 1 });
    await client.publishAsync('press/1/temperature', '{"celsius":95}', { qos: 1 });

    expect(await waitFor('the alarm', () => alarms.get('alarms/press/1/temperature'))).toEqual([{ celsius: 95 }]);
    await waitFor('the dead letter', async () => (await logsOf('routing', 'rejects')).includes('{"celsius":"hot"}'));
    const lastError = await waitFor('the status', async () => {
      return (await space().status('routing')).operators.find(({ name }) => name === 'triage').lastError;
    });
    expect(lastError).toMatchObject({ message: 'TypeError: celsius is not a number', line: 4 });
  }, 240_000);

  test('an HTTP source takes its token from a Secret, and a removed operator drains before it goes', async () => {
    await space().kubectl('delete', 'streamapps', '--all', '--wait=false');
    const out = new Collector();
    const app = parse(await example('window'));
    const placement = { tier: 'cloud' };
    const door = { name: 'door', source: { http: { secretRef: { name: 'token' } } }, placement };
    const code = 'export default async ({ data }) => (await new Promise((done) => setTimeout(done, 100)), data);';
    const headers = [{ name: 'X-Key', valueFrom: { secretKeyRef: { name: 'token', key: 'token' } } }];
    const sink = {
      name: 'out',
      sink: { http: { url: await space().serve('cloud', out.server), mode: 'Batch', headers } },
      placement,
    };
    app.spec.operators = [door, { name: 'slow', function: { code } }, sink];
    app.spec.streams = [
      { from: 'door', to: 'slow' },
      { from: 'slow', to: 'out' },
    ];
    await space().kubectl('create', 'secret', 'generic', 'token', '--from-literal=token=sesame');
    await space().apply(app);
    await space().untilAppReady('window');
    const url = await space().url('cloud', 'window-door');
    const body = JSON.stringify(Array.from({ length: 100 }, (_, data) => ({ data })));
    const post = (token: string) => {
      const headers = { 'content-type': 'application/cloudevents-batch+json', authorization: `Bearer ${token}` };
      return fetch(url, { method: 'POST', headers, body });
    };

    expect((await waitFor('the Service', () => post('guess'))).status).toBe(401);
    expect((await post('sesame')).status).toBe(202);
    await space().apply({ ...app, spec: { operators: [door, sink], streams: [{ from: 'door', to: 'out' }] } });

    await waitFor(
      'the removed operator to go',
      async () => (await space().operatorPods('window', 'slow')).length === 0,
    );
    expectCounting(out.data, 100);
    expect(out.requests[0].headers['x-key']).toBe('sesame');
  }, 240_000);
});
