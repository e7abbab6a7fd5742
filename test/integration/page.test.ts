// The page in a browser, served by `headwater ui` from a real API server and a real controller. The nodes are simulated.
import { afterAll, beforeAll, describe, expect, test } from '@jest/globals';
import { join } from 'node:path';
import { waitFor } from '../../lab/system/wait.ts';
import { API_VERSION, SET_LABEL, STREAM_APP_SETS, STREAM_APPS } from '../../src/api/names.ts';
import { startApiProxy } from '../support/api-proxy.ts';
import { PASS, pipeline } from '../support/apps.ts';
import { laneOf, useBrowser } from '../support/browser.ts';
import { headwater, startUi } from '../support/cli.ts';
import { node, useController } from '../support/controller.ts';
import { SimulatedNodes } from '../support/simulated-nodes.ts';

const PHONE = { viewport: { width: 390, height: 844 } };
const SHOPS = 30;
const WINDOWS = 'export const reduce = (count = 0) => count + 1; export const close = (count) => ({ count });';

// The controller leaves the namespace `shops` alone, so that its statuses stay as they are written here.
const world = useController({
  namespaces: ['plant', 'shops'],
  flags: ['--watch-namespace=plant'],
  nodes: [node('cloud-1', 'cloud', 'eu-west'), node('pi-1', 'edge', 'plant-a'), node('pi-2', 'edge', 'plant-b')],
});
const open = useBrowser();
let nodes, proxy, ui, kubeconfig;

/** sensors -> smooth at a plant, and on to alarm in the cloud. */
function line(name, site = 'plant-a', change = (spec) => void spec) {
  const app = pipeline(name, (spec) => {
    const [sensors, smooth, alarm] = spec.operators;
    spec.placement = { interval: '2s' };
    sensors.placement = smooth.placement = { site };
    Object.assign(alarm, { placement: { tier: 'cloud' }, latencyTarget: '100ms' });
    change(spec);
  });
  return { ...app, metadata: { name, namespace: 'plant' } };
}

const hourly = ({ operators, streams }) => {
  operators[0].source = { mqtt: { url: 'mqtt://broker:1883', topic: 'press/#' } };
  operators[1].function = { code: WINDOWS, window: { size: '1h' } };
  operators[2].sink = { function: { code: PASS } };
  operators.push({ name: 'audit', sink: { log: {} }, placement: { site: 'plant-a' } });
  streams.push({ from: 'smooth', to: 'audit', carries: 'Late' });
};

const condition = (type, reason, message) => ({
  type,
  status: 'True',
  reason,
  message,
  lastTransitionTime: '2030-01-01T00:00:00Z',
});
const READY = condition('Ready', 'Running', 'every operator is running');

async function createWithStatus(resource, manifest, status) {
  await nodes.client.create(resource, manifest);
  await nodes.patchStatus(resource, manifest.metadata, { observedGeneration: 1, ...status });
}

/** A set in its second wave: one shop fails, one is cut off, and one is on trial. */
async function createShops() {
  const { spec } = pipeline();
  const metadata = { name: 'tills', namespace: 'shops' };
  await createWithStatus(
    STREAM_APP_SETS,
    { apiVersion: API_VERSION, kind: 'StreamAppSet', metadata, spec: { siteSelector: {}, template: { spec } } },
    {
      conditions: [condition('Reconciling', 'RollingOut', 'wave 2 of 3')],
      ...{ sites: SHOPS, updated: 3, ready: SHOPS - 3, failed: 1, unreachable: 1 },
      rollout: {
        ...{ revision: 2, digest: 'b', stableRevision: 1, stableDigest: 'a', phase: 'Progressing', wave: 2, waves: 3 },
        waitingFor: [{ site: 'shop-3', reason: 'EditOnTrial', message: 'its edit is on trial' }],
      },
    },
  );
  const degraded = (reason, message) => ({ conditions: [READY, condition('Degraded', reason, message)] });
  const statuses = {
    3: {
      conditions: [condition('Reconciling', 'EditOnTrial', 'generation 1 is on trial')],
      rollout: {
        generation: 1,
        phase: 'Verifying',
        startTime: new Date().toISOString(),
        message: 'none of 412 events has failed',
      },
    },
    12: degraded('NodeSilent', 'node till-12 has gone silent'),
    27: degraded('SinkFailing', '"alarm" delivers no events: <b>503</b>'),
  };
  for (let shop = 1; shop <= SHOPS; shop++) {
    const labels = { [SET_LABEL]: 'tills' };
    const app = { ...pipeline(), metadata: { name: `tills-shop-${shop}`, namespace: 'shops', labels } };
    app.spec.rollout = { verifyFor: '5m' };
    await createWithStatus(STREAM_APPS, app, statuses[shop] ?? { conditions: [READY] });
  }
}

const look = async (app) => (await fetch(`${ui.url}view.json?app=plant/${app}`)).json();

beforeAll(async () => {
  nodes = new SimulatedNodes(world);
  const running = [line('far', 'plant-b'), line('canary'), line('press', 'plant-a', hourly), line('mover')];
  for (const app of [...running, line('unborn'), line('doomed')]) await nodes.client.create(STREAM_APPS, app);
  await nodes.client.create(STREAM_APP_SETS, {
    ...{ apiVersion: API_VERSION, kind: 'StreamAppSet', metadata: { name: 'ovens', namespace: 'plant' } },
    spec: {
      siteSelector: { matchLabels: { 'headwater.dev/site': 'plant-a' } },
      template: { spec: line('', '$(site)').spec },
    },
  });
  proxy = await startApiProxy(world.cluster().kubeconfig, world.controller.ports.live);
  kubeconfig = `--kubeconfig=${await proxy.kubeconfig()}`;
  await nodes.start(['cloud-1', 'pi-1', 'pi-2']);
  for (const { metadata } of running)
    await waitFor('its Deployments', () => nodes.run('plant', metadata.name).then(() => true));
  nodes.extras.set('press/smooth', { lastError: { message: 'a reading had no unit', ageSeconds: 3 * 3600 } });
  [ui] = await Promise.all([startUi([kubeconfig, '-A']), createShops()]);
  for (const app of ['far', 'canary']) {
    await waitFor(`${app} to be measured`, async () => {
      const { view, history } = await look(app);
      return view.health.state === 'Ready' && view.sinks[0].measuredSeconds > 0 && history.sinks[0].points.length > 0;
    });
  }
  // Both take a while to show, so they begin now, and their tests come late.
  await nodes.cutOff('pi-2');
  nodes.failing.add('canary/smooth');
  const lastError = { message: 'TypeError: reading is undefined', file: 'smooth.ts', line: 7, ageSeconds: 0 };
  nodes.extras.set('canary/smooth', { lastError, deadLetters: { events: 1234, bytes: 250_000 } });
}, 180_000);

afterAll(async () => {
  await ui?.stop();
  nodes?.stop();
  proxy?.stop();
});

/** Waits until a part of the page has the text. */
const sees = (page, selector, text) =>
  waitFor(`${selector} to show ${text}`, async () => {
    const shown = (await page.locator(selector).allInnerTexts()).join('\n');
    if (!(typeof text === 'string' ? shown.includes(text) : text.test(shown))) throw new Error(shown);
    return shown;
  });

async function openApp(app, options?) {
  const page = await open(`${ui.url}?app=plant/${app}`, options);
  await page.waitForSelector('#graph .operator');
  return page;
}

const box = (page, operator) => page.locator(`#graph [data-operator="${operator}"]`);
const focused = (page) =>
  page.evaluate(() => document.activeElement.getAttribute('aria-label') ?? document.activeElement.textContent);
const explain = async (app) => (await headwater(['explain', app, kubeconfig, '-n', 'plant'])).stdout;

/** With HEADWATER_SCREENSHOTS set to a folder, leaves a picture of the page there, in light and in dark. */
async function photograph(page, name) {
  for (const colorScheme of process.env.HEADWATER_SCREENSHOTS ? ['dark', 'light'] : []) {
    await page.emulateMedia({ colorScheme });
    await page.screenshot({
      path: join(process.env.HEADWATER_SCREENSHOTS, `${name}-${colorScheme}.png`),
      fullPage: true,
    });
  }
}

test('a healthy app is live and within its target, shows its kinds, and dates an old error', async () => {
  const page = await openApp('press');
  await sees(page, '#summary', /41\.1 ms\s+Measured; predicted .*; within its target/);
  await sees(page, '#source', /^Live/);
  await sees(page, '#operators .error.past', 'Past error, 3 h ago: a reading had no unit');
  expect(await page.innerText('#health')).toBe('');
  expect(await page.innerText('#operators')).toMatch(/mqtt source[^]*1h windows[^]*function sink/);
  expect(await page.locator('.stream.aside').textContent()).toContain('smooth → audit (late): 0/s');
  expect(await page.innerText('#summary')).not.toContain('Bottleneck');
  await photograph(page, 'healthy');
});

test('an app that never ran has only guesses', async () => {
  const page = await openApp('unborn');
  expect(await box(page, 'sensors').locator('.detail').textContent()).toContain('guess 10/s');
  expect(await page.innerText('#summary')).toMatch(/Not measured[^]*at a guessed load/);
  expect(await page.innerText('#summary')).not.toContain('within');
  await photograph(page, 'never-ran');
});

test('the keyboard selects without scrolling, keeps its place, and is told when Find has no match', async () => {
  const page = await openApp('press');
  await box(page, 'smooth').focus();
  await page.keyboard.press('Space');
  expect(await page.innerText('#selection')).toMatch(/^smooth on pi-1/);
  expect([await page.evaluate(() => scrollY), await focused(page)]).toEqual([0, 'smooth on pi-1']);
  await page.fill('h2 input', 'nothing');
  expect(await page.innerText('#found')).toBe('No operator matches');

  await page.focus('select');
  await page.keyboard.press('ArrowDown');
  await sees(page, '#health', 'Starting');
  expect([new URL(page.url()).search, await focused(page)]).toEqual(['?app=plant/unborn', 'StreamApp']);
  await page.goBack();
  await sees(page, '#operators', 'audit');
});

test.each([390, 700])('at %d px, Tab and Find bring each operator out from under the labels', async (width) => {
  const page = await openApp('press', { viewport: { width, height: 844 } });
  const isClear = (operator) =>
    box(page, operator).evaluate((element) => {
      const [own, frame] = [element, element.closest('#graph')].map((one) => one.getBoundingClientRect());
      const labels = [...document.querySelectorAll('.labels .lane > *')].map((one) => one.getBoundingClientRect());
      const overlaps = ({ left, right, top, bottom }) =>
        left < own.right && own.left < right && top < own.bottom && own.top < bottom;
      const isOnTop = element.contains(document.elementFromPoint(own.left + 8, (own.top + own.bottom) / 2));
      return frame.left <= own.left && own.right <= frame.right && isOnTop && !labels.some(overlaps);
    });
  for (const operator of ['alarm', 'sensors']) {
    await page.fill('h2 input', operator);
    expect([operator, await isClear(operator)]).toEqual([operator, true]);
  }
  const steps = [
    ['Tab', 'sensors'],
    ['Tab', 'smooth'],
    ['Tab', 'alarm'],
    ['Shift+Tab', 'smooth'],
    ['Shift+Tab', 'sensors'],
  ];
  for (const [key, operator] of steps) {
    await page.keyboard.press(key);
    expect([await focused(page), await isClear(operator)]).toEqual([expect.stringMatching(operator), true]);
  }
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(width);
});

test('a selection holds the page still, which then says that it is paused', async () => {
  const page = await openApp('press');
  await page.locator('#operators td', { hasText: '1h windows' }).selectText();
  const paused = await sees(page, '#source', /^Paused at/);
  for (let polls = 0; polls < 2; polls++) await page.waitForResponse(/view\.json/);
  expect([await page.innerText('#source'), await page.evaluate(() => String(getSelection()).trim())]).toEqual([
    paused,
    '1h windows',
  ]);
  await photograph(page, 'selection');
  await page.evaluate(() => getSelection().removeAllRanges());
  await sees(page, '#source', /^Live/);
});

test.each([
  ['its own server', () => (ui.child.kill('SIGSTOP'), () => ui.child.kill('SIGCONT'))],
  ['the API server', () => proxy.hang()],
])('while %s does not answer, the page is not live', async (_, hang) => {
  const page = await openApp('press');
  const release = hang();
  try {
    await sees(page, '#source', /^No answer since/);
    expect([await page.innerText('#failure'), await page.innerText('#state')]).toEqual([
      expect.stringContaining('is old'),
      '',
    ]);
    await photograph(page, 'no-answer');
  } finally {
    release();
  }
  await sees(page, '#source', /^Live/);
});

test('a deleted app says so, and no other takes its place', async () => {
  const page = await openApp('doomed');
  await nodes.client.delete(STREAM_APPS, (await nodes.client.get(STREAM_APPS, line('doomed').metadata)).metadata);
  await sees(page, '#failure', 'StreamApp "plant/doomed" has been deleted');
  expect([await page.innerText('h1'), await page.isVisible('#graph')]).toEqual(['plant/doomed', false]);
  await photograph(page, 'deleted');
});

test('a move in progress shows the place that the operator leaves, and the one that it goes to', async () => {
  const page = await openApp('mover');
  await nodes.client.apply(
    STREAM_APPS,
    line('mover', 'plant-a', ({ operators }) => (operators[1].placement = { tier: 'cloud' })),
  );
  await sees(page, '#summary', /Moving\s+Moving "smooth" from pi-1 to cloud-1/);
  expect([await laneOf(page, 'smooth'), await page.locator('#graph .ghost').count()]).toEqual(['cloud-1', 1]);
  await sees(page, '#state', /^Progressing$/);
  await photograph(page, 'move');
});

test('a failing app leads with its error, on a phone too, and claims no latency', async () => {
  const page = await openApp('canary', PHONE);
  await sees(page, '#health', /^EventsFailing "smooth" fails on all .*reading is undefined \(smooth\.ts:7\)/);
  await sees(
    page,
    '#health',
    'keeps 1,234 failed events. To list them: headwater dead-letters list canary smooth -n plant',
  );
  await sees(page, '#summary', /Latency at alarm\s+No events/);
  const { y, height } = await page.locator('#health').boundingBox();
  expect(y + height).toBeLessThan(PHONE.viewport.height);
  await sees(page, '#state', /^Failing$/);
  expect(await page.locator('#graph .failing').getAttribute('data-operator')).toBe('smooth');
  expect(await page.innerText('main')).not.toMatch(/within|predicted 0/);
  await photograph(page, 'failing-phone');
  await page.setViewportSize({ width: 1280, height: 900 });
  await photograph(page, 'failing');

  const text = await explain('canary');
  expect(text).toMatch(/^StreamApp plant\/canary: Failing\n {2}EventsFailing: "smooth" fails on all/);
  expect(text).not.toMatch(/, met|\b0s\b/);
});

test('in a cut, what is old is marked, and the backlog has a size and a time until full', async () => {
  const page = await openApp('far');
  await sees(page, '#summary', /No events\s+It has delivered no event for \w+; last measured at 41\.1 ms/);
  await sees(page, '#summary', /About [\d.]+ KiB\s+smooth → alarm: [\d.]+ KiB, full in \d+ h/);
  await sees(page, '#operators', /sensors.*was 20\/s, \d+ \w+ ago[^]*alarm.*\t0\/s/);
  await sees(page, '#state', /^Unreachable$/);
  expect(await page.innerText('#chart .key')).toContain('alarm was 41.1 ms');
  expect(await page.textContent('#graph')).toContain('no contact with eu-west');
  await photograph(page, 'cut');
  await page.setViewportSize(PHONE.viewport);
  await photograph(page, 'cut-phone');
});

describe('the overview', () => {
  const rows = (page, selector = '#entries > ul > li > .row') => page.locator(`${selector} a`).allInnerTexts();

  test("has every app and set, worst first, with each rollout's progress", async () => {
    const page = await open(ui.url);
    await sees(page, '#entries', 'plant/canary');
    expect(await rows(page)).toEqual([
      'plant/canary',
      'shops/tills',
      'plant/far',
      'plant/mover',
      'plant/ovens',
      'plant/unborn',
      'plant/press',
    ]);
    const shops = [27, 12, 3].map((shop) => `shops/tills-shop-${shop}`);
    expect(await rows(page, '.set li')).toEqual([...shops, 'plant/ovens-plant-a']);
    const set = await page.innerText('.set');
    expect(set).toContain(`Revision 2 is going out in wave 2 of 3; 3 of ${SHOPS} sites have it`);
    expect(set).toMatch(/<b>503<\/b>[^]*Generation 1 is on trial, \w+ of 5m/);
    await photograph(page, 'overview');
    await page.setViewportSize(PHONE.viewport);
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
    await photograph(page, 'overview-phone');

    await page.fill('.toolbar input', 'nowhere');
    await sees(page, '#entries', 'Nothing matches "nowhere"');
    await page.fill('.toolbar input', 'shop-19');
    await page.click('a:text-is("shops/tills-shop-19")');
    await sees(page, '#operators', 'smooth');
    expect(new URL(page.url()).search).toBe('?app=shops/tills-shop-19');
  });

  test('follows a change by its watch, without listing again, and keeps the focus', async () => {
    const page = await open(`${ui.url}?set=shops/tills`);
    await page.focus('a:text-is("shops/tills-shop-12")');
    const since = proxy.requests.length;
    const conditions = [condition('Stalled', 'EditRolledBack', 'generation 2 was taken back')];
    await nodes.patchStatus(STREAM_APPS, { namespace: 'shops', name: 'tills-shop-20' }, { conditions });
    await sees(page, '#counts', '1 stalled');
    expect((await rows(page, '.set li')).slice(0, 3)).toEqual([27, 20, 12].map((shop) => `shops/tills-shop-${shop}`));
    expect(await focused(page)).toBe('shops/tills-shop-12');
    expect(proxy.requests.slice(since).filter((url) => !/limit=1$|watch=true|\/leases\//.test(url))).toEqual([]);
    await photograph(page, 'set');
  });

  test("serves a user who may only get and list one namespace's apps, and stays in that namespace", async () => {
    const kubectl = (...args) => world.cluster().kubectl('-n', 'shops', 'create', ...args);
    const [token] = await Promise.all([
      kubectl('serviceaccount', 'clerk').then(() => kubectl('token', 'clerk')),
      kubectl('role', 'clerk', '--verb=get,list', '--resource=streamapps'),
      kubectl('rolebinding', 'clerk', '--role=clerk', '--serviceaccount=shops:clerk'),
    ]);
    const own = await startUi([`--kubeconfig=${await proxy.kubeconfig(token.trim())}`, '-n', 'shops']);
    try {
      const page = await open(own.url);
      await sees(page, '#remarks', /may not list the StreamAppSets[^]*cannot tell whether a controller/);
      expect((await rows(page)).slice(0, 2)).toEqual(['tills-shop-27', 'tills-shop-20']);
      expect(await (await fetch(`${own.url}view.json?app=plant/press`)).json()).toMatchObject({ isGone: true });
      await page.close();
    } finally {
      await own.stop();
    }
  });

  test('needs no StreamAppSet CRD', async () => {
    await world.cluster().kubectl('delete', 'crd', 'streamappsets.headwater.dev');
    const page = await open(ui.url);
    await waitFor('the apps to stand alone', async () => (await rows(page)).includes('shops/tills-shop-27'));
    expect([await page.innerText('#failure'), await page.innerText('#remarks')]).toEqual(['', '']);
  });
});

test('with its controller lost, no app is called Ready and no figure is present', async () => {
  const [page, overview] = [await openApp('press'), await open(ui.url)];
  await world.controller.stop();
  await sees(page, '#health', /^NoController[^]*Only the app's status is shown/);
  expect([await page.innerText('#state'), await page.innerText('#source')]).toEqual(['Unknown', 'No controller']);
  expect(await box(page, 'smooth').locator('.detail').textContent()).toContain('was 20/s');
  expect(await page.innerText('#summary')).not.toContain('within');
  await sees(overview, '#remarks', 'No controller leads');
  expect(await overview.locator('.chip.ready').count()).toBe(0);
  await photograph(page, 'lost-controller');
  await photograph(overview, 'lost-controller-overview');
});
