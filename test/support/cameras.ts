// The camera example in the lab, fed and read from outside, with a load that a test can change while it runs.
import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parse } from 'yaml';
import { run, urgently } from '../../lab/system/run.ts';
import { tool } from '../../lab/tools/toolchain.ts';
import type { Workspace } from '../../lab/workspace.ts';
import { ROOT } from '../../scripts/paths.ts';

export const APP = 'camera-analytics';
export const CAMERAS = ['door', 'belt', 'press', 'yard'];

const example = () => parse(readFileSync(join(ROOT, 'examples', APP, 'app.yaml'), 'utf8'));

/** The CPU time that this machine takes for a megapixel at full quality, so that a load means the same anywhere. */
async function secondsPerMegapixel(): Promise<number> {
  const timing = `
    const { default: detect } = await import('data:text/javascript,' + encodeURIComponent(process.argv[1]));
    const times = Array.from({ length: 21 }, () => {
      const before = process.cpuUsage();
      detect({ data: { megapixels: 4 } }, { quality: 5, reportQuality() {} });
      const { user, system } = process.cpuUsage(before);
      return (user + system) / 4e6;
    });
    console.log(times.sort((a, b) => a - b)[10]);`;
  const { code } = example().spec.operators[1].function;
  return Number(
    await run(['setsid', ...urgently([await tool('node24'), '--input-type=module', '--eval', timing, '--', code])]),
  );
}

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
  #secondsPerMegapixel = 0;

  constructor(space: Workspace) {
    this.#space = space;
  }

  /** Runs the app with its source and sink on `node`, at `site`. No frames are sent until `offer`. */
  async start(site: string, node: string) {
    const { lab } = this.#space;
    lab.setCpuPriority('highest');
    this.#space.defer(() => lab.setCpuPriority('normal'));
    this.#secondsPerMegapixel = await secondsPerMegapixel();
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
    const megapixels = cores / framesPerSecond / this.#secondsPerMegapixel;
    this.#feed.send({ url: this.#sourceUrl, framesPerSecond, megapixels });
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
