import { afterAll, expect, jest, test } from '@jest/globals';
import { mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { Log } from '../../src/runtime/log/log.ts';
import { Spool } from '../../src/runtime/log/spool.ts';

const root = mkdtempSync(join(tmpdir(), 'headwater-log-'));
afterAll(() => rmSync(root, { recursive: true }));

/** Record `seq` puts that number on a stream and in the state. Returns where in the file each record ends. */
function write(count: number, segmentBytes?: number) {
  const folder = mkdtempSync(join(root, 'log-'));
  const log = new Log(folder, segmentBytes);
  log.checkpoint();
  const ends = Array.from({ length: count }, (_, seq) => {
    const entry = { stream: 's', epoch: 1, seq, byte: seq, count: 1, offset: 0, length: 1 };
    const { segment } = log.append({ timeMs: 1, entries: [entry], changes: [['last', String(seq), 0]] }, [
      Uint8Array.of(seq),
    ]);
    return 'headwater log 1\n'.length + segment.bytes;
  });
  return { log, folder, ends, file: join(folder, readdirSync(folder)[0]) };
}

function recover(folder: string) {
  const log = new Log(folder);
  log.begin();
  let lost = 0;
  const spool = new Spool(log, 's', (events) => (lost += events));
  const [waiting, sent] = [spool.events, []];
  for (let batch; (batch = spool.at(0)); spool.shift()) sent.push(batch.bytes[0]);
  log.close();
  return { waiting, sent, lost, last: log.committed.state.get('last')?.[1], damaged: log.damage.records };
}

const upTo = (count: number) => Array.from({ length: count }, (_, index) => index);

test('a log cut short at any byte gives back its whole records, with state and output in step', () => {
  const property = fc.property(fc.nat(), (place) => {
    const { log, folder, file, ends } = write(8);
    log.close();
    const at = place % ends[7];
    writeFileSync(file, readFileSync(file).subarray(0, at));
    const whole = ends.filter((end) => end <= at).length;
    const last = whole === 0 ? undefined : String(whole - 1);
    expect(recover(folder)).toEqual({ waiting: whole, sent: upTo(whole), lost: 0, last, damaged: 0 });
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test('a corrupt byte never yields a wrong event, and costs nothing before it', () => {
  const property = fc.property(fc.nat(), fc.integer({ min: 1, max: 255 }), (place, flip) => {
    const { log, folder, file, ends } = write(8);
    log.close();
    const bytes = readFileSync(file);
    const at = 16 + (place % (bytes.length - 16));
    bytes[at] ^= flip;
    writeFileSync(file, bytes);
    const { waiting, sent, lost } = recover(folder);
    const whole = ends.filter((end) => end <= at).length;
    expect(sent.slice(0, whole)).toEqual(upTo(whole));
    expect(sent).toEqual(upTo(8).filter((seq) => sent.includes(seq)));
    expect(sent.length + lost).toBe(waiting);
  });
  fc.assert(property, { seed: 1, numRuns: 40 });
});

test('a damaged record is skipped and counted, and those after it are kept', () => {
  const { log, folder, file, ends } = write(4);
  log.close();
  const bytes = readFileSync(file);
  bytes[ends[1] - 1] ^= 1;
  writeFileSync(file, bytes);
  expect(recover(folder)).toEqual({ waiting: 4, sent: [0, 2, 3], lost: 1, last: '3', damaged: 1 });
});

test('a log in a later format is refused and left as it is', () => {
  const { log, folder, file } = write(1);
  log.close();
  writeFileSync(file, 'headwater log 2\nanything');
  expect(() => new Log(folder)).toThrow('is in log format 2, but this release reads format 1');
  expect(readFileSync(file, 'utf8')).toBe('headwater log 2\nanything');
});

test('segments whose events are acknowledged are removed, and the state outlives them', async () => {
  const { log, folder } = write(100, 1000);
  const spool = new Spool(log, 's', () => undefined);
  const segments = readdirSync(folder).length;
  while (spool.at(0).seq < 95) spool.shift();
  await log.sync();
  await log.reclaim();
  log.close();

  expect(segments).toBeGreaterThan(10);
  expect(readdirSync(folder).length).toBeLessThanOrEqual(3);
  expect(recover(folder)).toMatchObject({ sent: [95, 96, 97, 98, 99], lost: 0, last: '99' });
});

test("the operator's clock goes on over a restart, though the wall clock was stepped before it", () => {
  const { log, folder } = write(1);
  const stepped = Date.now() + 3_600_000;
  const clock = jest.spyOn(Date, 'now').mockReturnValue(stepped);
  log.saveProgress();
  log.close();
  const differenceMs = new Log(folder).nowMs() - log.nowMs();
  clock.mockRestore();
  expect(Math.abs(differenceMs)).toBeLessThan(60_000);
});
