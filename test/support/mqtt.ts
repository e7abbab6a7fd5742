// MQTT sources and sinks in this process, against Mosquitto. Each test has its own, so that tests can run side by side.
import { test } from '@jest/globals';
import { lookup } from 'node:dns';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { LocalBroker } from '../../lab/pipeline/broker.ts';
import { portOf } from '../../lab/system/ports.ts';
import { tool } from '../../lab/tools/toolchain.ts';
import { MqttSink, MqttSource } from '../../src/api/bodies.ts';
import { mqttSink } from '../../src/runtime/bodies/mqtt/sink.ts';
import { mqttSource } from '../../src/runtime/bodies/mqtt/source.ts';
import { encodeBatch } from '../../src/runtime/events/batch.ts';
import { Meter } from '../../src/runtime/meter.ts';
import { until } from './pipeline.ts';

export const PUBLISH = 3;
export const SUBSCRIBE = 8;

const SETTINGS = {
  operator: 'out',
  outlets: [],
  quality: 1,
  qualityLevels: 1,
  throughputPercent: 100,
  clockOffsetMs: 0,
};

export function eventOf(data, fields = {}) {
  const payload = { format: 'Json', data: JSON.stringify(data) };
  return {
    id: 'id',
    source: '/test',
    type: 'reading',
    time: '2025-01-01T00:00:00Z',
    bornMs: 0,
    rank: 0,
    payload,
    ...fields,
  };
}

/** The first whole packet's size, if the bytes hold one. */
function packetSize(bytes) {
  for (let at = 1, length = 0; at < bytes.length; at++) {
    length += (bytes[at] & 127) * 128 ** (at - 1);
    if (bytes[at] < 128) return at + 1 + length <= bytes.length ? at + 1 + length : undefined;
  }
  return undefined;
}

class Rig {
  stops = [];

  constructor(protocolVersion) {
    this.protocolVersion = protocolVersion;
    this.isVersion5 = protocolVersion === 5;
  }

  async start(settings = []) {
    this.broker = await LocalBroker.start(await tool('mosquitto'), settings);
    this.stops.push(() => this.broker.stop());
    return this.broker;
  }

  /** Returns the messages that a subscriber gets, as they come. */
  async subscriber(filter = '#', options = {}) {
    const [client, packets] = [await this.broker.client({ protocolVersion: 5, ...options }), []];
    client.on('message', (topic, payload, { properties }) =>
      packets.push({ topic, data: JSON.parse(String(payload)), properties: properties?.userProperties }),
    );
    await client.subscribeAsync(filter, { qos: 1 });
    return packets;
  }

  /** Stands before the broker, for faults that Mosquitto does not have. `judge` says whether a client's packet goes on. */
  async proxy(judge) {
    const server = createServer({ noDelay: true }, (near) => {
      const far = connect({ port: this.broker.port, host: '127.0.0.1', noDelay: true });
      const faults = {
        hangUp: () => void near.end(),
        mute: () => far.unpipe(near),
        answer: (...answer) => void near.write(Buffer.from(answer)),
      };
      let bytes = Buffer.alloc(0);
      near.on('data', (chunk) => {
        bytes = Buffer.concat([bytes, chunk]);
        for (let size; (size = packetSize(bytes)); bytes = bytes.subarray(size)) {
          const packet = bytes.subarray(0, size);
          if (!near.writableEnded && judge({ type: packet[0] >> 4, packet, ...faults })) far.write(packet);
        }
      });
      far.pipe(near);
      for (const socket of [near, far]) socket.on('error', () => undefined);
      near.on('close', () => far.destroy());
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    this.stops.push(() => server.close());
    return `mqtt://127.0.0.1:${portOf(server)}`;
  }

  #surround(instance, clusterId) {
    const [logs, errors] = [[], []];
    const logger = { info: (message) => logs.push(message), warn: () => undefined };
    const meter = new Meter(logger);
    const problem = meter.problem.bind(meter);
    meter.problem = (failure) => (errors.push(failure.message), problem(failure));
    const pod = { logger, meter, config: { app: { namespace: 'plant', name: 'press' }, instance, clusterId } };
    const untilError = (pattern) =>
      until(
        `an error like ${pattern}`,
        () => errors.find((one) => pattern.test(one)) ?? Promise.reject(new Error(errors.join('\n'))),
      );
    return {
      surroundings: { pod, lookup, credentialsDirectory: join(this.broker.folder, 'none') },
      meter,
      logs,
      errors,
      untilError,
    };
  }

  sink(fields) {
    const { surroundings, ...seen } = this.#surround('out');
    const config = MqttSink.parse({
      url: this.broker.url,
      protocolVersion: this.protocolVersion,
      topic: 'out',
      ...fields,
    });
    const processor = mqttSink(config, surroundings).open();
    const { signal } = new AbortController();
    this.stops.push(() => processor.close());
    const send = (events) => {
      const slices = [{ bytes: encodeBatch(events, 0), emittedMs: 0, skip: 0, count: events.length }];
      return processor.process({ from: 'in', slices, settings: SETTINGS }, signal);
    };
    return { ...seen, send };
  }

  /** A later source that is given an earlier one's `memory` is its successor. Without it, it is of an app applied anew. */
  source(fields, { memory = new Map(), clusterId } = {}) {
    const { surroundings, ...seen } = this.#surround('in', clusterId);
    const config = MqttSource.parse({ url: this.broker.url, protocolVersion: this.protocolVersion, ...fields });
    const taken = [];
    const gate = {
      hasRoom: true,
      offer: (draft) => taken.push(draft),
      recall: (key) => memory.get(key),
      remember: (key, value) => memory.set(key, value),
      whenSafe: (action) => action(),
      flush: () => Promise.resolve(),
    };
    const listener = mqttSource(config, surroundings).listen(gate);
    this.stops.push(() => listener.close());
    return {
      ...seen,
      memory,
      taken,
      data: () => taken.map(({ payload }) => JSON.parse(payload.data)),
      close: () => listener.close(),
      subscribed: (times = 1) =>
        until('the subscription', () => seen.logs.filter((one) => one === 'subscribed').length >= times),
      untilTaken: (count) => until(`${count} messages`, () => taken.length >= count),
      setRoom(hasRoom) {
        gate.hasRoom = hasRoom;
        if (hasRoom) listener.resume();
      },
    };
  }
}

export function testMqtt(name, body, versions = ['3.1.1', 5]) {
  test.concurrent.each(versions)(`MQTT %s: ${name}`, async (version) => {
    const rig = new Rig(version);
    try {
      await body(rig);
    } finally {
      for (const stop of rig.stops.reverse()) await stop();
    }
  });
}
