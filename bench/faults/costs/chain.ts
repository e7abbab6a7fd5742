// An HTTP source, a counter and an HTTP sink that share a disk, with the client and the receiver that time them.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import type { ScratchDisk } from '../../../lab/disk/scratch.ts';
import { LocalPipeline } from '../../../lab/pipeline/pipeline.ts';
import { portOf } from '../../../lab/system/ports.ts';
import { waitFor } from '../../../lab/system/wait.ts';
import { tool } from '../../../lab/tools/toolchain.ts';
import type { SyncMode } from '../../../src/api/spec.ts';
import { sum } from '../../../src/model/estimators.ts';
import { cpuSeconds } from '../../support/process.ts';
import { chain } from '../app.ts';
import { postEvents } from '../outside.ts';

const CONNECTIONS = 16;
const BATCH_EVENTS = 100;
/** At full speed, the client waits while this many events are in the pipeline, so that no backlog builds up. */
const MAX_UNDER_WAY = 20_000;
/** It brings an event's data to about 200 bytes. */
const PAD = 'x'.repeat(180);

const COUNTER = `export default ({ data }, { state }) => {
  state.set('count', (state.get('count') ?? 0) + 1);
  return { ...data, count: state.get('count') };
};`;

const Batch = z.array(z.object({ data: z.object({ seq: z.int() }) }));

export interface ChainOptions {
  sync?: SyncMode;
  dist?: string;
  disk?: ScratchDisk;
  nodeFlags?: string[];
}

export interface Throughput {
  eventsPerSecond: number;
  eventsPerCpuSecond: number;
}

export interface Latencies {
  deliveriesMs: number[];
  acknowledgementsMs: number[];
}

export class TimedChain {
  readonly #server = createServer((request, response) => {
    json(request).then(
      (body) => {
        const events = Batch.parse(body);
        this.#arrived += events.length;
        for (const { data } of events) this.#onArrival?.(data.seq);
        response.writeHead(204).end();
      },
      () => response.destroy(),
    );
  });
  #pipeline: LocalPipeline | undefined;
  #url = '';
  #sent = 0;
  #arrived = 0;
  #onArrival: ((seq: number) => void) | undefined;

  async start({ sync, disk, ...podOptions }: ChainOptions): Promise<void> {
    await once(this.#server.listen(0, '127.0.0.1'), 'listening');
    const operators = [
      { name: 'in', source: { http: {} } },
      { name: 'count', function: { code: COUNTER } },
      { name: 'out', sink: { http: { url: `http://127.0.0.1:${portOf(this.#server)}`, mode: 'Batch' as const } } },
    ];
    const spec = { operators, streams: chain(operators), storage: { sync } };
    const pipeline = (this.#pipeline = new LocalPipeline(spec, await tool('node24')));
    const options = { ...podOptions, on: pipeline.addNode('node', { disk }) };
    await pipeline.start({ in: options, count: options, out: options });
    this.#url = pipeline.pod('in').url('ingest');
  }

  async stop(): Promise<void> {
    await this.#pipeline?.stop();
    this.#server.close().closeAllConnections();
  }

  /** At full speed, from the first request until the last event has arrived. */
  async throughput(seconds: number): Promise<Throughput> {
    const before = { events: this.#arrived, cpuSeconds: this.#cpuSeconds(), ms: performance.now() };
    const flood = async (): Promise<void> => {
      while (performance.now() - before.ms < seconds * 1000) {
        await (this.#sent - this.#arrived < MAX_UNDER_WAY ? this.#send(BATCH_EVENTS) : sleep(5));
      }
    };
    await Promise.all(Array.from({ length: CONNECTIONS }, flood));
    await this.#untilEmpty();
    const events = this.#arrived - before.events;
    return {
      eventsPerSecond: (1000 * events) / (performance.now() - before.ms),
      eventsPerCpuSecond: events / (this.#cpuSeconds() - before.cpuSeconds),
    };
  }

  /** Each event is sent on time, whether or not the last has been answered. */
  async latencies(eventsPerSecond: number, seconds: number): Promise<Latencies> {
    const sentMs = new Map<number, number>();
    const sinceSent = (seq: number): number => performance.now() - (sentMs.get(seq) ?? NaN);
    const deliveriesMs: number[] = [];
    const answers: Promise<number>[] = [];
    this.#onArrival = (seq) => deliveriesMs.push(sinceSent(seq));
    for (const startMs = performance.now(); answers.length < eventsPerSecond * seconds;) {
      await sleep(Math.max(0, startMs + (1000 * answers.length) / eventsPerSecond - performance.now()));
      sentMs.set(this.#sent, performance.now());
      answers.push(this.#send(1).then(sinceSent));
    }
    const acknowledgementsMs = await Promise.all(answers);
    await this.#untilEmpty();
    this.#onArrival = undefined;
    return { deliveriesMs, acknowledgementsMs };
  }

  /** Resolves with the first event's number, once all are acknowledged. */
  async #send(events: number): Promise<number> {
    const first = this.#sent;
    const data = Array.from({ length: events }, () => ({ seq: this.#sent++, pad: PAD }));
    if (!(await postEvents(this.#url, data))) throw new Error('the source refused an event');
    return first;
  }

  #untilEmpty(): Promise<boolean> {
    return waitFor('every event', () => this.#arrived >= this.#sent, { intervalSeconds: 0.005 });
  }

  #cpuSeconds(): number {
    return sum(this.#pipeline?.allPods.map(({ pid }) => cpuSeconds(pid)) ?? []);
  }
}
