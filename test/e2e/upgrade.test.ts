// Apps that the last release started, with state, a backlog and a broker's session, are upgraded to this checkout and
// given a new master key. One site is away for both, and another for the rotation.
import { expect, test } from '@jest/globals';
import { installHeadwater, installReleased, startUpgrade, SYSTEM_NAMESPACE } from '../../lab/release.ts';
import { waitFor } from '../../lab/system/wait.ts';
import { KEY_ANNOTATION } from '../../src/api/names.ts';
import { conditionOf } from '../support/controller.ts';
import { useLab } from '../support/lab.ts';
import { countingApp, expectExact, expectWhole, noticesOf, receiver, untilStatus } from '../support/tally.ts';

const space = useLab();

const until = (what, probe) => waitFor(what, probe, { timeoutSeconds: 240, intervalSeconds: 0.5 });
const podsOf = (app) => space().pods(`headwater.dev/app=${app}`);
const keyOf = ({ metadata }) => metadata.annotations[KEY_ANNOTATION];
const keysOf = async (app) => [...new Set((await podsOf(app)).map(keyOf))];
const counterKeys = async () => (await space().operatorPods('shop', 'count')).map(keyOf);
const isOne = (keys, other) => keys.length === 1 && keys[0] !== undefined && keys[0] !== other;

async function ring() {
  const { data } = await space().lab.get('secret', 'headwater-key-ring', `--namespace=${SYSTEM_NAMESPACE}`);
  return JSON.parse(atob(data['ring.json']));
}

test('an upgrade from the last release, a rotation, and moving the logs to claims lose nothing', async () => {
  const { lab } = space();
  let isUpgraded = false;
  space().defer(() => isUpgraded || lab.restore().then(() => installHeadwater(lab)));
  const [url] = await Promise.all([space().startBroker('plant-a'), installReleased(lab)]);
  const [alarm, till] = [await receiver(space(), 'plant-a'), await receiver(space(), 'plant-b')];
  const plant = { site: 'plant-a' };
  const line = countingApp('line', { ends: plant, sink: alarm.sink, count: { placement: plant } });
  line.spec.operators[0].source = { mqtt: { url, topic: 'press/1' } };
  const inCloud = { placement: { tier: 'cloud' } };
  await space().apply(
    line,
    countingApp('shop', { ends: { site: 'plant-b' }, sink: till.sink, count: inCloud, rate: 2 }),
  );
  for (const app of ['line', 'shop']) await space().untilAppReady(app, 180);

  const client = await space().mqttClient('plant-a');
  let sent = 0;
  const timer = setInterval(() => client.publish('press/1', JSON.stringify({ seq: sent++ }), { qos: 1 }), 200);
  space().defer(() => clearInterval(timer));
  await alarm.untilMore();
  await alarm.close();

  for (const link of lab.links('plant-b')) await link.cut();
  await startUpgrade(lab);
  await until('TLS', async () => isOne(await keysOf('line')) && isOne(await counterKeys()));
  const [[lineKey], [shopKey]] = [await keysOf('line'), await counterKeys()];

  for (const link of lab.links('plant-a')) await link.cut();
  await lab.kubectl('delete', 'secret', 'headwater-master-key', `--namespace=${SYSTEM_NAMESPACE}`);
  await until('the new key in the cloud', async () => isOne(await counterKeys(), shopKey));
  expect((await ring()).previous).toHaveLength(1);

  for (const site of ['plant-a', 'plant-b']) for (const link of lab.links(site)) await link.heal();
  await untilStatus(space(), 'line', (status) => conditionOf(status, 'Reconciling').message.includes('an earlier key'));
  await until('the new key', async () => isOne(await keysOf('line'), lineKey) && isOne(await keysOf('shop'), shopKey));
  isUpgraded = true;
  for (const app of ['line', 'shop']) await space().untilAppReady(app, 180);
  await till.untilMore();
  expectExact(till.events);

  await space().apply({ ...line, spec: { ...line.spec, storage: { className: 'local-path' } } });
  const isOnClaim = ({ spec }) => spec.volumes.some((volume) => volume.persistentVolumeClaim);
  await until('the claims', async () => (await podsOf('line')).every(isOnClaim));
  await space().untilAppReady('line', 180);
  await until('the old key to be forgotten', async () => (await ring()).previous.length === 0);

  alarm.open();
  await alarm.untilMore();
  clearInterval(timer);
  await until('the last event', () => alarm.events.at(-1).seq === sent - 1);
  expectWhole(alarm.events);
  for (const app of ['line', 'shop']) expect(await noticesOf(space(), app, 'StateLost')).toEqual([]);
}, 900_000);
