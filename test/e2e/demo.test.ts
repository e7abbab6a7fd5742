import { describe, expect, test } from '@jest/globals';
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import { APP, APP_FILE } from '../../lab/demo/result.ts';
import { openPlant, runOnLab } from '../../lab/demo/real.ts';
import { READINGS_PER_SECOND } from '../../lab/demo/presses.ts';
import { waitFor } from '../../lab/system/wait.ts';
import { useLab } from '../support/lab.ts';

/** Real work, in proportion to `rounds`. */
function churn(rounds: number): number {
  let x = 1;
  for (let i = 0; i < rounds; i++) x = (x * 31 + i) & 0xffffff;
  return x;
}

function roundsPerCpuSecond(): number {
  const rounds = 100e6;
  churn(rounds / 10);
  const before = process.cpuUsage();
  churn(rounds);
  return rounds / (process.cpuUsage(before).user / 1e6);
}

describe('a StreamApp that starts in the cloud', () => {
  const space = useLab();

  /** Where the kubelets really run an operator, once it has just one pod. */
  async function siteOf(operator: string) {
    const pods = await space().operatorPods(APP, operator);
    return pods.length === 1 && pods[0].spec.nodeName && space().lab.node(pods[0].spec.nodeName).node.site.name;
  }

  /** The example, with no cooldown, so that only the lack of a gain keeps an operator where it is. */
  async function restlessExample() {
    const app = parse(await readFile(APP_FILE, 'utf8'));
    Object.assign(app.spec.placement, { interval: '2s', cooldown: '1s' });
    return app;
  }

  test('moves to the edge, answers sooner, loses nothing, and then stays put', async () => {
    const podNames = async () => (await space().pods()).map(({ metadata }) => metadata.name);
    const staysPut = async () => {
      const before = await podNames();
      await space().apply(await restlessExample());
      await sleep(20_000);
      expect(await podNames()).toEqual(before);
    };
    const outcome = await runOnLab(space(), () => undefined, staysPut);

    for (const operator of ['convert', 'smooth', 'detect']) {
      expect(outcome.placementBefore[operator]).toBe('cloud-1');
      expect(await siteOf(operator)).toBe('plant-a');
    }
    expect(await siteOf('archive')).toBe('cloud');
    // By how much depends on how busy the machine is, and is for `bench control` to say.
    expect(outcome.afterP50Ms).toBeLessThan(outcome.beforeP50Ms);
    expect(outcome.received).toBe(outcome.sent);
  }, 300_000);

  test('ends at the edge under a light load and, with the same spec, off it under one too heavy for its nodes', async () => {
    const app = await restlessExample();
    const [sensor, alarm] = ['sensor', 'alarm'].map((name) => app.spec.operators.find((one) => one.name === name));
    const code = `${String(churn)}\nexport default ({ data }) => ({ id: data.id, sum: churn(data.rounds) });`;
    app.spec.operators = [sensor, { name: 'analyse', function: { code } }, alarm];
    app.spec.streams = [
      { from: 'sensor', to: 'analyse' },
      { from: 'analyse', to: 'alarm' },
    ];
    const heavyCores = 0.6;
    const heavyRounds = Math.round((heavyCores * roundsPerCpuSecond()) / READINGS_PER_SECOND);
    const presses = await openPlant(space());
    presses.extra = { rounds: 1000 };
    await space().apply(app);
    await space().untilAppReady(APP);
    await presses.start();
    await waitFor('analyse to reach the edge', async () => (await siteOf('analyse')) === 'plant-a', {
      timeoutSeconds: 120,
      intervalSeconds: 1,
    });

    presses.extra = { rounds: heavyRounds };
    await waitFor('analyse to leave it', async () => ['cloud', 'plant-b'].includes(await siteOf('analyse')), {
      timeoutSeconds: 150,
      intervalSeconds: 1,
    });
    presses.stop();
    await waitFor('every answer', () => presses.received === presses.sent);
    expect((await space().get('streamapp', APP)).metadata.generation).toBe(1);
  }, 400_000);
});
