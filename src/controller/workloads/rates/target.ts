// Which address the controller may scrape. An author chooses the port and the path, and never the host. Pure.
import { BlockList, isIP } from 'node:net';
import type { PodObject } from '../../cluster/objects.ts';
import { Unreadable } from './fetch.ts';
import type { Endpoint } from './presets.ts';

export interface PodNetwork {
  /** The CIDR ranges that the cluster gives this pod's node. */
  ranges: readonly string[];
  /** Every known pod of its node. */
  neighbours: readonly PodObject[];
}

export function isCidr(text: string): boolean {
  const [, address = '', bits] = /^([^/%]+)\/(\d{1,3})$/.exec(text) ?? [];
  return isIP(address) !== 0 && Number(bits) <= (isIP(address) === 4 ? 32 : 128);
}

function isWithin(address: string, ranges: readonly string[]): boolean {
  const family = isIP(address) === 4 ? 'ipv4' : 'ipv6';
  const list = new BlockList();
  for (const [network = '', bits] of ranges.filter(isCidr).map((range) => range.split('/')))
    if (isIP(network) === isIP(address)) list.addSubnet(network, Number(bits), family);
  return isIP(address) !== 0 && list.check(address, family);
}

/** Throws `Unreadable` if the pod's address may be anything but its own. */
export function targetOf(pod: PodObject, { port, path }: Endpoint, { ranges, neighbours }: PodNetwork): URL {
  const { address = '', isHostNetwork, node = '' } = pod;
  if (isHostNetwork) throw new Unreadable("uses its node's network, which is never scraped; use promql");
  // Some network plugins let an annotation choose a pod's address.
  if (!isWithin(address, ranges)) {
    throw new Unreadable(
      `has an address outside the pod ranges of ${node}; use promql, or have the administrator set the chart's workloads.podNetworks`,
    );
  }
  if (neighbours.some((other) => other.address === address && other.metadata.uid !== pod.metadata.uid))
    throw new Unreadable('shares its address with another pod');
  // The path starts with "/", so nothing in it can change the host.
  return new URL(`http://${isIP(address) === 6 ? `[${address}]` : address}:${port}${path}`);
}
