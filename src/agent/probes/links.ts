import type { LinkReport, Peer } from '../../protocol/node.ts';
import { udpWireBytes } from '../../model/wire-bytes.ts';
import { pause } from '../../system/pause.ts';
import { nowSeconds } from '../time.ts';
import { Bandwidth } from './bandwidth.ts';
import { PACKET_BYTES } from './packet.ts';
import { RoundTrips } from './round-trip.ts';
import type { Arrival, Prober } from './socket.ts';

/** A jittered pause before each train, so that the link's queue drains and two agents seldom send at once. */
const TRAIN_GAP_SECONDS = { least: 0.2, spread: 0.4 };

const PING_BYTES = 2 * udpWireBytes(PACKET_BYTES);

interface Link {
  peer: Peer;
  roundTrips: RoundTrips;
  bandwidth: Bandwidth;
  stop: AbortController;
}

/** Measures the link to each peer in the orders. */
export class Links {
  readonly #prober: Prober;
  readonly #bytesPerDay: number;
  readonly #links = new Map<string, Link>();
  #isMeasuring = false;

  constructor(prober: Prober, bandwidthProbeBytesPerDay: number) {
    this.#prober = prober;
    this.#bytesPerDay = bandwidthProbeBytesPerDay;
  }

  /** Probes these peers from now on, and no others. */
  follow(peers: readonly Peer[]): void {
    const wanted = new Map(peers.map((peer) => [peer.node, peer]));
    for (const [node, link] of this.#links) {
      if (wanted.has(node) && wanted.get(node)?.isReturn === link.peer.isReturn) continue;
      link.stop.abort();
      this.#links.delete(node);
    }
    for (const peer of peers) {
      const known = this.#links.get(peer.node);
      if (known) known.peer = peer;
      else this.#start(peer);
    }
  }

  report(): LinkReport[] {
    return [...this.#links.values()].map(({ peer, roundTrips, bandwidth }) => ({
      peer: peer.node,
      roundTripSeconds: roundTrips.seconds,
      bitsPerSecond: bandwidth.bitsPerSecond,
      isReturn: peer.isReturn,
      probeBytesPerSecond:
        roundTrips.seconds && Math.round(PING_BYTES / roundTrips.gapSeconds + bandwidth.wireBytesPerSecond),
    }));
  }

  #start(peer: Peer): void {
    const bandwidth = new Bandwidth(this.#bytesPerDay);
    const link = { peer, roundTrips: new RoundTrips(peer.isReturn), bandwidth, stop: new AbortController() };
    this.#links.set(peer.node, link);
    void this.#watch(link);
  }

  async #watch(link: Link): Promise<void> {
    const { roundTrips, stop } = link;
    while (await pause(1e3 * roundTrips.gapSeconds * (0.8 + 0.4 * Math.random()), stop.signal)) {
      void this.#prober.ping(link.peer.address).then((seconds) => {
        roundTrips.add(seconds);
        if (seconds !== undefined) void this.#measureIfDue(link);
      });
    }
  }

  /** Measures one link's bandwidth at a time, since all of a node's links may share its uplink. */
  async #measureIfDue(link: Link): Promise<void> {
    const roundTripSeconds = link.roundTrips.seconds;
    if (this.#isMeasuring || roundTripSeconds === undefined) return;
    if (!link.bandwidth.isDue(roundTripSeconds, nowSeconds())) return;
    this.#isMeasuring = true;
    await link.bandwidth.measure((cars) => this.#sendTrain(link, cars), roundTripSeconds, nowSeconds());
    this.#isMeasuring = false;
  }

  async #sendTrain(link: Link, cars: number): Promise<Arrival | undefined> {
    const gapSeconds = TRAIN_GAP_SECONDS.least + TRAIN_GAP_SECONDS.spread * Math.random();
    return (await pause(1e3 * gapSeconds, link.stop.signal))
      ? this.#prober.sendTrain(link.peer.address, cars)
      : undefined;
  }
}
