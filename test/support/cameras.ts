// The camera example in the lab, fed and read from outside, with a load that a test can change while it runs.
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import { urgently } from '../../lab/system/run.ts';
import type { Workspace } from '../../lab/workspace.ts';
import { ROOT } from '../../scripts/paths.ts';

export const APP = 'camera-analytics';
export const CAMERAS = ['door', 'belt', 'press', 'yard'];

const example = () => parse(readFileSync(join(ROOT, 'examples', APP, 'app.yaml'), 'utf8'));

/**
 * Stands in for the example's search, and works by the CPU's clock. A shared machine's speed wanders, so a
 * fixed amount of work would be another load in each minute of a test.
 */
const DETECT = `
  const cpuSeconds = () => Object.values(process.cpuUsage()).reduce((sum, micros) => sum + micros / 1e6, 0);
  export default ({ subject, data }, { quality, reportQuality }) => {
    for (const end = cpuSeconds() + (data.cpuSeconds * quality) / 5; cpuSeconds() < end; );
    reportQuality(Math.sqrt(quality / 5));
    return { camera: subject, quality };
  };`;

export interface Stretch {
  /** By the kernel's account of the node's pods. */
  busyCores: number;
  /** In each second. */
  headroomPercents: number[];
  sent: number;
  results: { camera: string; quality: number }[];
  /** The levels among the results, from the lowest. */
  levels: number[];
}

export class Cameras {
  /** Edit it, then `apply`. */
  readonly app = example();
  readonly detect = this.app.spec.operators[1];
  readonly results: Stretch['results'] = [];
  sent = 0;
  readonly #space: Workspace;
  #feed: ChildProcess;
  #sourceUrl = '';

  constructor(space: Workspace) {
    this.#space = space;
  }

  /** Runs the app with its source and sink on `node`, at `site`. No frames are sent until `offer`. */
  async start(site: string, node: string) {
    const { lab } = this.#space;
    lab.setCpuPriority('highest');
    this.#space.defer(() => lab.setCpuPriority('normal'));
    this.detect.function.code = DETECT;
    const [source, , sink] = this.app.spec.operators;
    Object.assign(source, { source: { http: {} }, placement: { node } });
    Object.assign(sink, { sink: { http: { url: await this.#startFeed(site) } }, placement: { node } });
    await this.apply();
    this.#sourceUrl = `http://${(await this.#space.get('service', `${APP}-${source.name}`)).spec.clusterIP}`;
  }

  async apply() {
    await this.#space.apply(this.app);
    await this.#space.untilAppReady(APP);
  }

  /** `cores` is what these frames take at full quality. */
  offer(framesPerSecond: number, cores: number) {
    this.#feed.send({ url: this.#sourceUrl, framesPerSecond, cpuSeconds: cores / framesPerSecond });
  }

  /** What happens on `node` over the next seconds. */
  async watch(node: string, seconds: number): Promise<Stretch> {
    return (await this.stretches(node, seconds).next()).value;
  }

  /** Gives the last `seconds` on `node`: once that many have passed, and then after each further second. */
  async *stretches(node: string, seconds: number): AsyncGenerator<Stretch> {
    const machine = this.#space.lab.node(node);
    const sample = () => ({
      ms: performance.now(),
      cpu: machine.podCpuSeconds(),
      sent: this.sent,
      results: this.results.length,
    });
    const busyCores = (from, to) => (1000 * (to.cpu - from.cpu)) / (to.ms - from.ms);
    for (const samples = [sample()]; ; samples.shift()) {
      while (samples.length <= seconds) samples.push(await sleep(1000).then(sample));
      const [first, last] = [samples[0], samples[seconds]];
      const results = this.results.slice(first.results);
      yield {
        busyCores: busyCores(first, last),
        headroomPercents: samples.slice(1).map((to, i) => 100 * (1 - busyCores(samples[i], to) / machine.node.cores!)),
        sent: last.sent - first.sent,
        results,
        levels: [...new Set(results.map(({ quality }) => quality))].sort(),
      };
    }
  }

  /** Returns the URL at which it takes results. */
  async #startFeed(site: string): Promise<string> {
    const { lab } = this.#space;
    const script = join(import.meta.dirname, 'camera-feed.js');
    const [program, ...args] = urgently(lab.at(site, [process.execPath, script, lab.site(site).gateway, ...CAMERAS]));
    this.#feed = spawn(program, args, { detached: true, stdio: ['ignore', 'ignore', 'inherit', 'ipc'] });
    this.#space.defer(() => this.#feed.kill());
    const [{ readerUrl }] = await once(this.#feed, 'message');
    this.#feed.on('message', ({ result }) => (result ? this.results.push(result) : this.sent++));
    return readerUrl;
  }
}
