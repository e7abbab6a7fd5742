// A pipeline whose every event is numbered twice, by its source and by a stateful function, and checked outside.
import { expect } from '@jest/globals';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { waitFor } from '../../lab/system/wait.ts';

/** `life` tells one process of the function from another. */
export const COUNT = `
const life = Math.random();
export default (event, { state }) => {
  state.set('count', (state.get('count') ?? 0) + 1);
  return { seq: event.data.seq, count: state.get('count'), life };
};`;

/** An HTTP server at a site that keeps the data of each event. While it is closed, a backlog builds up before it. */
export async function receiver(space, site) {
  const events = [];
  let refused;
  const server = createServer((request, response) => {
    if (refused !== undefined) {
      refused++;
      response.writeHead(503, { 'retry-after': '1' }).end();
      return;
    }
    json(request).then(
      (data) => events.push(data) && response.end(),
      () => response.destroy(),
    );
  });
  return {
    events,
    sink: { http: { url: await space.serve(site, server) } },
    async close() {
      refused = 0;
      await waitFor('a backlog', () => refused >= 3, { timeoutSeconds: 120 });
    },
    open() {
      refused = undefined;
    },
    untilMore(count = 10) {
      const wanted = events.length + count;
      return waitFor(`${count} more events`, () => events.length >= wanted, { timeoutSeconds: 120 });
    },
  };
}

/** Every event came once and in order, and the function's state never fell behind. */
export function expectExact(events) {
  expect(events.length).toBeGreaterThan(0);
  expect(events.map(({ seq, count }) => [seq, count])).toEqual(events.map((_, index) => [index, index + 1]));
}

/** The same, but for repeats, which a sink may make after it has been killed. */
export function expectWhole(events) {
  expectExact([...new Map(events.map((event) => [`${event.seq} ${event.count}`, event])).values()]);
}

/** The messages of an app's Events with this reason. */
export async function noticesOf(space, app, reason) {
  const { items } = await space.get('events', `--field-selector=involvedObject.name=${app},reason=${reason}`);
  return items.map(({ message }) => message);
}

export function untilNotice(space, app, reason) {
  const probe = async () => (await noticesOf(space, app, reason))[0];
  return waitFor(`the Event ${reason}`, probe, { timeoutSeconds: 180, intervalSeconds: 1 });
}

/** `sensors -> count -> alarm`, with both ends placed by `ends`. */
export function countingApp(name, { ends, sink, count = {}, placement = {}, rate = 10, ...more }) {
  return {
    apiVersion: 'headwater.dev/v1alpha1',
    kind: 'StreamApp',
    metadata: { name },
    spec: {
      ...more,
      placement: { interval: '2s', ...placement },
      operators: [
        { name: 'sensors', source: { generator: { rate } }, placement: ends },
        { name: 'count', ...(count.container ? {} : { function: { code: COUNT } }), ...count },
        { name: 'alarm', sink, placement: ends },
      ],
      streams: [
        { from: 'sensors', to: 'count' },
        { from: 'count', to: 'alarm' },
      ],
    },
  };
}

/** Waits until the app's status passes a test, and returns it. */
export function untilStatus(space, app, test, timeoutSeconds = 180) {
  const probe = async () => {
    const status = await space.status(app);
    if (test(status)) return status;
    throw new Error(JSON.stringify(status));
  };
  return waitFor(`the status of ${app}`, probe, { timeoutSeconds, intervalSeconds: 0.5 });
}
