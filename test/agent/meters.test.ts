import { afterAll, describe, expect, test } from '@jest/globals';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CpuMeter } from '../../src/agent/cpu.ts';
import { Bandwidth, MEASUREMENT_BYTES } from '../../src/agent/probes/bandwidth.ts';
import { decode, encode } from '../../src/agent/probes/packet.ts';
import { RoundTrips } from '../../src/agent/probes/round-trip.ts';
import { CAR_BYTES } from '../../src/agent/probes/socket.ts';
import { readSettings } from '../../src/agent/settings.ts';
import { SpeedMeter } from '../../src/agent/speed.ts';

describe("the node's load", () => {
  const directory = mkdtempSync(join(tmpdir(), 'headwater-cpu-'));
  afterAll(() => rmSync(directory, { recursive: true }));

  function readAll(...texts: string[]) {
    const meter = new CpuMeter(join(directory, 'stat'));
    return texts.map((text, seconds) => {
      writeFileSync(join(directory, 'stat'), `${text}\nintr 1 2 3\n`);
      return meter.busyCores(seconds);
    });
  }

  test('stolen time is busy, waiting for a disk is not, and guest time counts once', () => {
    expect(readAll('cpu  0 0 0 0 0 0 0 0 0 0', 'cpu  100 10 20 200 40 5 5 20 50 0')).toEqual([
      undefined,
      expect.closeTo(1.6),
    ]);
  });

  test('totals that go back give no figure for that slot', () => {
    expect(readAll('cpu  500 0 0 500', 'cpu  10 0 0 10', 'cpu  60 0 0 60')).toEqual([
      undefined,
      undefined,
      expect.closeTo(0.5),
    ]);
  });

  test('a file of another kind is an error', () => {
    expect(() => readAll('MemTotal: 1 kB')).toThrow('no "cpu" line');
  });
});

test('a core that idles at a third of its clock is timed until its governor has raised that', async () => {
  // As `ondemand` does, it looks at the load every 100 ms, so it needs up to two looks to see a whole busy period.
  let busySeconds = 0;
  const meter = new SpeedMeter(() => {
    const seconds = busySeconds < 0.2 ? 3 * 0.0032 : 0.0032;
    busySeconds += seconds;
    return seconds;
  });
  expect(meter.speed).toBeUndefined();
  await meter.measure();
  expect(meter.speed).toBeCloseTo(0.15, 6);
});

describe('round trips', () => {
  test('slow probes do not move the figure, a changed link does within 16 s, and a dead one has none', () => {
    const trips = new RoundTrips();
    const after = (samples: (number | undefined)[]) => {
      for (const seconds of samples) trips.add(seconds);
      return trips.seconds;
    };
    expect(after([0.3, 0.01, 0.2, 0.4, 0.011, 0.09, 0.1, 0.05])).toBe(0.011);
    expect(after(Array(16 / trips.gapSeconds).fill(0.08))).toBe(0.08);
    expect(after(Array(8).fill(undefined))).toBeUndefined();
  });

  test('a probe that was altered, cut short or signed with another key is ignored', () => {
    const packet = { kind: 'Answer', id: 7, bytes: 1200, microseconds: 5 } as const;
    const datagram = encode('key', packet);
    expect(decode('key', datagram)).toEqual(packet);
    expect(decode('other', datagram)).toBeUndefined();
    expect(decode('key', datagram.subarray(0, 20))).toBeUndefined();
    expect(decode('key', datagram.fill(9, 8, 9))).toBeUndefined();
  });
});

describe('bandwidth', () => {
  const BYTES_PER_DAY = 6 * 2 ** 20;

  function link(bitsPerSecond: number) {
    const trains: number[] = [];
    const send = async (cars: number) => {
      trains.push(cars * CAR_BYTES);
      const bytes = Math.floor(cars / 2) * CAR_BYTES;
      return { bytes, seconds: (8 * bytes) / bitsPerSecond };
    };
    return { send, trains, sentBytes: () => trains.reduce((total, bytes) => total + bytes, 0) };
  }

  test.each([2e6, 20e6, 1e9])(
    'a link of %d bit/s is measured, and never queued up for a tenth of a second',
    async (rate) => {
      const [bandwidth, { send, trains, sentBytes }] = [new Bandwidth(BYTES_PER_DAY), link(rate)];
      await bandwidth.measure(send, 0.05, 0);
      expect(bandwidth.bitsPerSecond).toBeCloseTo(rate, 0);
      expect((8 * Math.max(...trains)) / rate).toBeLessThan(0.1);
      expect(sentBytes()).toBeLessThanOrEqual(MEASUREMENT_BYTES);
    },
  );

  test('a link whose round trip never rests is measured again and again, but within the budget', async () => {
    const [bandwidth, { send, sentBytes }] = [new Bandwidth(BYTES_PER_DAY), link(1e9)];
    for (let seconds = 0; seconds < 86_400; seconds += 20) {
      const roundTrip = seconds % 40 ? 0.02 : 0.2;
      if (bandwidth.isDue(roundTrip, seconds)) await bandwidth.measure(send, roundTrip, seconds);
    }
    expect(sentBytes()).toBeGreaterThan(BYTES_PER_DAY);
    expect(sentBytes()).toBeLessThanOrEqual(BYTES_PER_DAY + 3 * MEASUREMENT_BYTES);
  });

  test('a lost train leaves the old figure, and a budget of 0 sends nothing', async () => {
    const bandwidth = new Bandwidth(BYTES_PER_DAY);
    await bandwidth.measure(link(5e6).send, 0.05, 0);
    await bandwidth.measure(async () => undefined, 0.05, 1);
    expect(bandwidth.bitsPerSecond).toBeCloseTo(5e6, 0);
    expect(new Bandwidth(0).isDue(0.05, 1e9)).toBe(false);
  });
});

test.each([
  ['HEADWATER_NODE_NAME', '', 'HEADWATER_NODE_NAME is not set; set it to the name of this node'],
  ['HEADWATER_CONTROLLER_URL', 'controller:7420', 'is "controller:7420"; set it to the controller\'s https:// URL'],
  ['HEADWATER_PROBES_PORT', '70000', 'HEADWATER_PROBES_PORT is "70000"; set it to a port number'],
  ['HEADWATER_BANDWIDTH_PROBE_MIB_PER_DAY', '6Mi', 'is "6Mi"; set it to a number, or 0 for none'],
])('a bad %s is named, with the way out', (name, value, message) => {
  const env = { HEADWATER_NODE_NAME: 'pi', HEADWATER_CONTROLLER_URL: 'http://controller:7420', [name]: value };
  expect(() => readSettings(env)).toThrow(message);
});
