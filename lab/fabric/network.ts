// Each site is a network namespace with a bridge, and acts as the router of the nodes plugged into it.
import { SERVICE_RANGE } from '../cluster/credentials.ts';
import type { LabNode, Site } from '../layout.ts';
import { tool } from '../tools/toolchain.ts';
import type { Sandbox } from './sandbox.ts';

export const siteNetwork = (site: Site): string => `site-${site.name}`;
export const nodeNetwork = (node: LabNode): string => `node-${node.name}`;

const ROUTER_SETTINGS = [
  'ip_forward=1',
  ...['all', 'default'].flatMap((device) => [`conf/${device}/send_redirects=0`, `conf/${device}/rp_filter=0`]),
];

/** Runs several `ip` commands on one network. */
export async function ip(sandbox: Sandbox, network: string, commands: string[]): Promise<void> {
  await sandbox.run(network, [await tool('ip'), '-batch', '-'], commands.map((line) => `${line}\n`).join(''));
}

async function addRouter(sandbox: Sandbox, network: string): Promise<void> {
  await sandbox.addNetwork(network);
  const script = 'for setting; do echo "${setting#*=}" >"/proc/sys/net/ipv4/${setting%=*}"; done';
  await sandbox.run(network, ['sh', '-ec', script, 'sh', ...ROUTER_SETTINGS]);
}

export async function addSite(sandbox: Sandbox, site: Site): Promise<void> {
  await addRouter(sandbox, siteNetwork(site));
  await ip(sandbox, siteNetwork(site), [
    'link set lo up',
    // A bridge with no address of its own would change it whenever a node is unplugged.
    'link add lan address 02:77:00:00:00:01 type bridge',
    `address add ${site.gateway}/24 dev lan`,
    'link set lan up',
  ]);
}

/** Gives a node a new network and a cable to its site. The site's outside clients reach Services through its first node. */
export async function plugIn(sandbox: Sandbox, node: LabNode): Promise<void> {
  await addRouter(sandbox, nodeNetwork(node));
  await ip(sandbox, siteNetwork(node.site), [
    `link add port${node.index} type veth peer name eth0 netns ${nodeNetwork(node)}`,
    `link set port${node.index} master lan up`,
    `route replace ${node.podRange} via ${node.address}`,
    ...(node.index === 0 ? [`route replace ${SERVICE_RANGE} via ${node.address}`] : []),
  ]);
  await ip(sandbox, nodeNetwork(node), [
    'link set lo up',
    `link set eth0 address 02:77:00:00:01:${node.index.toString(16)} up`,
    `address add ${node.address}/24 dev eth0`,
    `route add default via ${node.site.gateway}`,
    `route add unreachable ${node.podRange}`,
  ]);
}

/** Afterwards nothing answers at the node's address, not even with a reset. */
export async function unplug(sandbox: Sandbox, node: LabNode): Promise<void> {
  await ip(sandbox, siteNetwork(node.site), [`link delete port${node.index}`]);
  await sandbox.removeNetwork(nodeNetwork(node));
}

/** Drops, at the site's router, all traffic between other sites and these addresses of a node. None undoes that. */
export async function blockUplink(sandbox: Sandbox, node: LabNode, addresses: string[]): Promise<void> {
  const chain = `ip uplinks node${node.index}`;
  const commands = [
    'add table ip uplinks',
    `add chain ${chain} { type filter hook forward priority 0; }`,
    `flush chain ${chain}`,
    ...addresses.flatMap((address) => [
      `add rule ${chain} oifname "wan*" ip saddr ${address} drop`,
      `add rule ${chain} iifname "wan*" ip daddr ${address} drop`,
    ]),
  ];
  await sandbox.run(siteNetwork(node.site), [await tool('nft'), commands.join('; ')]);
}
