// The cameras and their reader, as a process at a site: `camera-feed.js HOST CAMERA...`. It is apart from the test,
// whose own process a busy machine holds up, and which would then offer its load in bursts.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const [host, ...cameras] = process.argv.slice(2);
let load = { url: '', framesPerSecond: 0, cpuSeconds: 0 };
process.on('message', (next) => (load = next)).on('disconnect', () => process.exit());

const reader = createServer((request, response) => {
  json(request).then(
    (result) => (process.send({ result }), response.writeHead(204).end()),
    () => response.destroy(),
  );
});
await once(reader.listen(0, host), 'listening');
process.send({ readerUrl: `http://${host}:${reader.address().port}` });

let dueMs = performance.now();
for (let frame = 0; ; frame++) {
  dueMs = Math.max(dueMs + 1000 / (load.framesPerSecond || 10), performance.now() - 500);
  await sleep(Math.max(0, dueMs - performance.now()));
  const { url, framesPerSecond, cpuSeconds } = load;
  if (framesPerSecond === 0) continue;
  const subject = cameras[frame % cameras.length];
  const event = { specversion: '1.0', id: randomUUID(), source: 'test', type: 'frame', subject, data: { cpuSeconds } };
  const headers = { 'content-type': 'application/cloudevents+json' };
  fetch(url, { method: 'POST', headers, body: JSON.stringify(event) }).then(
    (response) => response.ok && process.send({ sent: true }),
    () => {},
  );
}
