// The wide-area link between two sites: a tap device at each, joined by wirefilter, which delays or drops
// frames. It stands in for netem, which some kernels lack.
import { once } from 'node:events';
import { mkdir, writeFile } from 'node:fs/promises';
import { connect } from 'node:net';
import type { Site } from '../layout.ts';
import { urgently } from '../system/run.ts';
import { waitFor } from '../system/wait.ts';
import { tool } from '../tools/toolchain.ts';
import { ip, siteNetwork } from './network.ts';
import type { Sandbox } from './sandbox.ts';

export interface LinkShape {
  roundTripMs?: number;
  /** In each direction. */
  megabitsPerSecond?: number;
}

// wirefilter exits when its input ends.
const WITH_ENDLESS_INPUT = 'sleep infinity | "$@"';

const deviceTo = (site: Site): string => `wan${site.index}`;
const hardwareAddress = (site: Site): string => `02:77:00:00:02:${site.index.toString(16)}`;

export class Link {
  readonly #sandbox: Sandbox;
  readonly #ends: [Site, Site];

  constructor(sandbox: Sandbox, a: Site, b: Site) {
    if (a.index === b.index) throw new Error(`a link joins two different sites, not ${a.name} to itself`);
    this.#sandbox = sandbox;
    this.#ends = a.index < b.index ? [a, b] : [b, a];
  }

  async create(shape: LinkShape): Promise<void> {
    await this.#startWire();
    for (const [here, there] of this.#directions) {
      const device = deviceTo(there);
      await ip(this.#sandbox, siteNetwork(here), [
        `link set ${device} address ${hardwareAddress(here)} up`,
        `neighbour add ${there.gateway} lladdr ${hardwareAddress(there)} dev ${device} nud permanent`,
        ...[there.nodeRange, there.podRange].map(
          (range) => `route add ${range} via ${there.gateway} dev ${device} onlink src ${here.gateway}`,
        ),
      ]);
    }
    await this.shape(shape);
  }

  /** Changes what is given and leaves the rest. */
  async shape({ roundTripMs, megabitsPerSecond }: LinkShape): Promise<void> {
    if (roundTripMs !== undefined) await this.#tellWire(`delay ${roundTripMs / 2}`);
    if (megabitsPerSecond === undefined) return;
    const bucket = ['tbf', 'rate', `${Math.round(megabitsPerSecond * 1e6)}bit`, 'burst', '16kb', 'latency', '100ms'];
    for (const [here, there] of this.#directions) {
      const qdisc = ['qdisc', 'replace', 'dev', deviceTo(there), 'root', ...bucket];
      await this.#sandbox.run(siteNetwork(here), [await tool('tc'), ...qdisc]);
    }
  }

  /** Drops every frame, and tells neither end. */
  cut(): Promise<void> {
    return this.#tellWire('loss 100');
  }

  heal(): Promise<void> {
    return this.#tellWire('loss 0');
  }

  get #directions(): [Site, Site][] {
    const [a, b] = this.#ends;
    return [
      [a, b],
      [b, a],
    ];
  }

  get #name(): string {
    return `link-${this.#ends[0].index}-${this.#ends[1].index}`;
  }

  get #home(): string {
    return `/run/${this.#name}`;
  }

  async #startWire(): Promise<void> {
    const [a, b] = this.#ends;
    // wirefilter splits its two plugs at the first colon, so the first cannot be a URL.
    // An empty name makes it read one from this file instead.
    const settings = this.#sandbox.reach(`${this.#home}/.vde2`);
    await mkdir(settings, { recursive: true });
    await writeFile(`${settings}/default.switch`, `tap://${deviceTo(b)}\n`);
    const wire = [await tool('wirefilter'), '-v', `:tap://${deviceTo(a)}`, '-M', `${this.#home}/control`];
    const command = urgently(['sh', '-c', WITH_ENDLESS_INPUT, 'sh', ...wire]);
    this.#sandbox.start(this.#name, siteNetwork(a), command, { env: { HOME: this.#home } });
    // wirefilter makes its two devices and its control socket one after another, and answers only when it has all.
    const answers = (): Promise<boolean> => this.heal().then(() => true);
    await waitFor(`the link from ${a.name} to ${b.name}`, answers, { timeoutSeconds: 30, intervalSeconds: 0.05 });
    await ip(this.#sandbox, siteNetwork(a), [`link set ${deviceTo(a)} netns ${siteNetwork(b)}`]);
  }

  async #tellWire(command: string): Promise<void> {
    const socket = connect(this.#sandbox.reach(`${this.#home}/control`)).setEncoding('utf8');
    let answer = '';
    socket.on('data', (text: string) => (answer += text)).write(`${command}\n`);
    try {
      while (!/1\d{3} .*\n/.test(answer)) await once(socket, 'data', { signal: AbortSignal.timeout(10_000) });
    } finally {
      socket.destroy();
    }
    if (!answer.includes('1000 Success')) throw new Error(`wirefilter refused "${command}": ${answer}`);
  }
}
