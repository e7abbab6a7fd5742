import { afterEach, expect, jest, test } from '@jest/globals';
import { PassThrough } from 'node:stream';
import { setImmediate as turn, setTimeout as sleep } from 'node:timers/promises';
import { UploadEvicted, Uploads, UploadStalled } from '../../../src/runtime/http/uploads.ts';

const LIMITS = { maxBodyBytes: 1000, maxHeldBytes: 2000, stallMs: 30_000 };
afterEach(() => void jest.useRealTimers());

function upload(uploads: Uploads, bytes: number, use: (...args) => Promise<unknown> = async (body) => body.length) {
  const stream = new PassThrough();
  const result = uploads.read(stream, use).catch((error) => error);
  stream.write(Buffer.alloc(bytes));
  return { stream, result };
}

test('the upload that has held the most for the longest makes room for a new one', async () => {
  const uploads = new Uploads(LIMITS);
  const [small, large] = [upload(uploads, 100), upload(uploads, 990)];
  await sleep(50);
  const fresh = upload(uploads, 1000);
  await turn();
  for (const { stream } of [small, large, fresh]) stream.end();
  expect(await Promise.all([small.result, large.result, fresh.result])).toEqual([100, expect.any(UploadEvicted), 1000]);
});

test('bodies count until they are placed, with what they inflate to, and no longer', async () => {
  const uploads = new Uploads(LIMITS);
  let place;
  const held = upload(uploads, 10, (_, charge) => (charge(1900), new Promise((resolve) => (place = resolve))));
  held.stream.end();
  await turn();
  expect(await upload(uploads, 100).result).toBeInstanceOf(UploadEvicted);
  place();
  await held.result;
  const next = upload(uploads, 1000);
  next.stream.end();
  expect(await next.result).toBe(1000);
});

test('a slow upload arrives whole and in order, and a silent one is cut off', async () => {
  jest.useFakeTimers({ doNotFake: ['nextTick', 'setImmediate'] });
  const uploads = new Uploads(LIMITS);
  const [slow, silent] = [upload(uploads, 0, async (body) => body), upload(uploads, 1)];
  const bytes = Buffer.from(Array.from({ length: 600 }, (_, index) => index));
  for (const byte of bytes) {
    slow.stream.write(Buffer.of(byte));
    await turn();
    jest.advanceTimersByTime(1000);
  }
  slow.stream.end();
  expect([await slow.result, await silent.result]).toEqual([bytes, expect.any(UploadStalled)]);
});
