import { expect, test } from '@jest/globals';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Presses, READINGS_PER_SECOND } from '../../lab/demo/presses.ts';
import { standIn } from '../../lab/image/images.ts';
import { installHeadwater } from '../../lab/release.ts';
import { waitFor } from '../../lab/system/wait.ts';
import { ROOT } from '../../scripts/paths.ts';
import { useLab } from '../support/lab.ts';
import { startPrometheus } from '../support/prometheus.ts';

const lab = useLab();
const APP = 'adopted-pipeline';
const STAGES = ['deployment/convert', 'statefulset/detect'];
const example = (file) => readFile(join(ROOT, 'examples', APP, file), 'utf8');

test('a plain MQTT pipeline is adopted, measured through Prometheus, moved to its plant, and handed back', async () => {
  const space = lab();
  const { namespace } = space;
  const job = { job_name: 'convert', static_configs: [{ targets: ['convert:9100'], labels: { namespace } }] };
  space.defer(() => installHeadwater(space.lab));
  await Promise.all([
    installHeadwater(space.lab, [`workloads.prometheus.url=http://prometheus.${namespace}.svc:9090`]),
    startPrometheus(space, { scrapeConfigs: [job] }),
    space.startBroker('plant-a'),
    space.lab.load(await standIn('node:24-slim')),
  ]);
  await space.apply(await example('pipeline.yaml'));
  const presses = new Presses(await space.mqttClient('plant-a'));
  space.defer(() => presses.stop());
  await presses.start();

  const medianMs = async () => {
    const [from, answered] = [presses.sent, presses.received];
    await waitFor('answers', () => presses.received >= answered + 2 * READINGS_PER_SECOND);
    return presses.medianMs(from);
  };
  const nodes = async () => (await space.pods('app in (convert,detect)')).map(({ spec }) => spec.nodeName);
  const specs = async () => (await space.get(...STAGES)).items.map(({ spec }) => spec);
  const [beforeMs, original] = [await medianMs(), await specs()];
  expect(await nodes()).toEqual(['cloud-1', 'cloud-1']);

  await space.kubectl('annotate', ...STAGES, `headwater.dev/app=${APP}`);
  await space.apply(await example('app.yaml'));
  const atPlant = expect.stringMatching(/^plant-a/);
  await waitFor('both stages to move', async () => expect(await nodes()).toEqual([atPlant, atPlant]) ?? true, {
    timeoutSeconds: 150,
    intervalSeconds: 1,
  });
  const status = await space.untilAppReady(APP);
  expect(status.decisions.map(({ reason }) => reason)).toContain('Migrated');
  // Only Prometheus is asked about the first stage, whose intake is the source's rate.
  // A scrape that spans the stage's restart shows less, and the average takes a while to forget it.
  await waitFor(
    "the source's rate",
    async () => {
      const { rate } = (await space.status(APP)).operators.find(({ name }) => name === 'readings').profile;
      expect(rate).toBeGreaterThan(READINGS_PER_SECOND / 2);
      expect(rate).toBeLessThan(READINGS_PER_SECOND * 1.5);
      return true;
    },
    { timeoutSeconds: 120, intervalSeconds: 1 },
  );
  const afterMs = await medianMs();
  console.info(`median latency: ${beforeMs.toFixed(1)} ms before, ${afterMs.toFixed(1)} ms after`);
  expect(afterMs).toBeLessThan(beforeMs / 2);

  await space.kubectl('delete', 'streamapp', APP);
  await waitFor('the affinity to be put back', async () => expect(await specs()).toEqual(original) ?? true);
}, 420_000);
