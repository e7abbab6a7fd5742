import { expect, test } from '@jest/globals';
import { waitFor } from '../../lab/system/wait.ts';
import { defaultClientId } from '../../src/api/mqtt.ts';
import { digestOf } from '../../src/system/digest.ts';
import { pipeline } from '../support/apps.ts';
import { useController } from '../support/controller.ts';

const world = useController();

const url = 'mqtt://broker';

const press = (change = (spec) => void spec) =>
  pipeline('press', (spec) => {
    spec.operators[0].source = { mqtt: { url, topic: 'in/#' } };
    change(spec);
  });

const renamed = (spec) => {
  Object.assign(spec.operators[0], { name: 'readings', renamedFrom: 'sensors' });
  spec.streams[0].from = 'readings';
};

async function clusterId() {
  return digestOf((await world.cluster().get('namespace', 'kube-system')).metadata.uid).slice(0, 10);
}

/** The id under which the pod of an operator's Deployment would connect. */
async function clientIdOf(space, operator) {
  const { volumes } = (await space.get('deployment', `press-${operator}`)).spec.template.spec;
  const { data } = await space.get('configmap', volumes.find(({ name }) => name === 'config').configMap.name);
  const config = JSON.parse(data['operator.json']);
  return defaultClientId(config.app, config.instance, config.clusterId);
}

const untilClientId = (space, operator, id) =>
  waitFor(`the client id ${id}`, async () => (expect(await clientIdOf(space, operator)).toBe(id), true));

test("a new app's client id names the cluster, and outlasts a new leader, a rename and being applied anew", async () => {
  const space = await world.space();
  const id = `headwater.${space.namespace}.press.sensors.${await clusterId()}`;
  await space.run(press());
  await untilClientId(space, 'sensors', id);

  await world.restart();
  await space.run(press(renamed));
  await untilClientId(space, 'readings', id);

  await space.kubectl('delete', 'streamapp', 'press');
  await space.kubectl(
    'delete',
    'deployments,configmaps,secrets,services,poddisruptionbudgets',
    '--selector=headwater.dev/app=press',
  );
  await space.run(press(renamed));
  await untilClientId(space, 'readings', id);
});

test('an app of the first release keeps its client id through edits and leaders, and only what it adds names the cluster', async () => {
  const space = await world.space();
  const prefix = `headwater.${space.namespace}.press`;
  await space.run(press());
  await untilClientId(space, 'sensors', `${prefix}.sensors.${await clusterId()}`);
  await world.controller.stop();
  const record = (await space.get('configmaps')).items.find(({ data }) => data?.['accepted.json']);
  const { version, generation, spec } = JSON.parse(record.data['accepted.json']);
  const data = { 'accepted.json': JSON.stringify({ version, generation, spec }) };
  await space.kubectl('patch', 'configmap', record.metadata.name, `--patch=${JSON.stringify({ data })}`);
  await world.restart();
  await untilClientId(space, 'sensors', `${prefix}.sensors`);

  const withSink = (spec) => (spec.operators[2].sink = { mqtt: { url, topic: 'out' } });
  await space.run(press(withSink));
  await untilClientId(space, 'alarm', `${prefix}.alarm.${await clusterId()}`);
  await world.restart();
  await space.run(press((spec) => [withSink(spec), renamed(spec)]));
  await untilClientId(space, 'readings', `${prefix}.sensors`);
  expect(await clientIdOf(space, 'alarm')).toBe(`${prefix}.alarm.${await clusterId()}`);
});

test('a loop and a shared clientId run, with an Event; topic with topics is refused', async () => {
  const space = await world.space();
  await space.run(
    press(({ operators }) => {
      operators[0].source.mqtt = { url, topics: ['in/#', 'more'], clientId: 'same' };
      operators[2].sink = { mqtt: { url, topic: 'in/clean', clientId: 'same', maxRate: 0.5, maxInFlight: 1 } };
    }),
  );
  const warning = await waitFor('the Event', async () =>
    (await space.events()).find(({ reason }) => reason === 'SpecWarning'),
  );
  expect(warning.message).toMatch(/both connect as "same".*round without end/);
  await expect(space.apply(press(({ operators }) => (operators[0].source.mqtt.topics = ['a'])))).rejects.toThrow(
    'needs exactly one of topic, topics',
  );
});
