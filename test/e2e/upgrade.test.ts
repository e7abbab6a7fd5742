// An app that the last release started, with state, a backlog and a broker's session, is upgraded to this checkout.
import { expect, test } from '@jest/globals';
import { installHeadwater, installReleased } from '../../lab/release.ts';
import { waitFor } from '../../lab/system/wait.ts';
import { useLab } from '../support/lab.ts';
import { countingApp, expectWhole, noticesOf, receiver } from '../support/tally.ts';

const space = useLab();

const until = (what, probe) => waitFor(what, probe, { timeoutSeconds: 240, intervalSeconds: 0.5 });
const pods = () => space().pods('headwater.dev/app=line');
const images = async () => (await pods()).map(({ spec }) => spec.containers[0].image);

test('an upgrade from the last release loses nothing, nor does moving the logs to claims afterwards', async () => {
  const { lab } = space();
  let isUpgraded = false;
  space().defer(() => isUpgraded || installHeadwater(lab));
  const [url] = await Promise.all([space().startBroker('plant-a'), installReleased(lab)]);
  const alarm = await receiver(space(), 'plant-a');
  const plant = { site: 'plant-a' };
  const app = countingApp('line', { ends: plant, sink: alarm.sink, count: { placement: plant } });
  app.spec.operators[0].source = { mqtt: { url, topic: 'press/1' } };
  await space().apply(app);
  await space().untilAppReady('line', 180);
  const [released] = await images();

  const client = await space().mqttClient('plant-a');
  let sent = 0;
  const timer = setInterval(() => client.publish('press/1', JSON.stringify({ seq: sent++ }), { qos: 1 }), 200);
  space().defer(() => clearInterval(timer));
  await alarm.untilMore();
  await alarm.close();

  await installHeadwater(lab);
  isUpgraded = true;
  await until('the new runtime', async () => (await images()).every((image) => image !== released));
  await space().untilAppReady('line', 180);

  await space().apply({ ...app, spec: { ...app.spec, storage: { className: 'local-path' } } });
  const isOnClaim = ({ spec }) => spec.volumes.some((volume) => volume.persistentVolumeClaim);
  await until('the claims', async () => (await pods()).every(isOnClaim));
  await space().untilAppReady('line', 180);

  alarm.open();
  await alarm.untilMore();
  clearInterval(timer);
  await until('the last event', () => alarm.events.at(-1).seq === sent - 1);
  expectWhole(alarm.events);
  expect(await noticesOf(space(), 'line', 'StateLost')).toEqual([]);
}, 600_000);
