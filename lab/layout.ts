// The sites and nodes of a lab, and the addresses that follow from them.
import * as z from 'zod';
import { Tier } from '../src/api/names.ts';

const Name = z
  .string()
  .regex(/^[a-z0-9]([-a-z0-9]{0,30}[a-z0-9])?$/, 'use up to 32 lower-case letters, digits and "-"');

const NodeLayout = z.strictObject({
  name: Name,
  /** The CPU that its pods share. Absent: the whole machine. */
  cores: z.number().min(0.1).optional(),
  memoryMiB: z.int().min(256).optional(),
  /** The disk that holds its pods' volumes. It takes only the room of what is written to it. */
  diskMiB: z.int().min(64).default(32_768),
});

const SiteLayout = z.strictObject({ name: Name, tier: Tier, nodes: z.array(NodeLayout).min(1).max(200) });

const distinct = (things: { name: string }[]): boolean =>
  new Set(things.map(({ name }) => name)).size === things.length;

export const Layout = z.strictObject({
  /** The first holds the control plane. */
  sites: z
    .array(SiteLayout)
    .min(1)
    .max(100)
    .refine(distinct, 'two sites have the same name')
    .refine((sites) => distinct(sites.flatMap(({ nodes }) => nodes)), 'two nodes have the same name'),
  /** Of the link between any two sites. */
  roundTripMs: z.number().min(0).default(75),
  megabitsPerSecond: z.number().positive().default(20),
});
export type Layout = z.infer<typeof Layout>;

export const DEFAULT_LAYOUT = Layout.parse({
  sites: [
    { name: 'cloud', tier: 'cloud', nodes: [{ name: 'cloud-1' }] },
    {
      name: 'plant-a',
      tier: 'edge',
      nodes: [
        { name: 'plant-a-1', cores: 0.6, memoryMiB: 2048 },
        { name: 'plant-a-2', cores: 0.6, memoryMiB: 2048 },
      ],
    },
    { name: 'plant-b', tier: 'edge', nodes: [{ name: 'plant-b-1', cores: 1.5, memoryMiB: 4096 }] },
  ],
});

export const POD_RANGE = '10.128.0.0/9';

/** The first site's gateway, where the API server and CoreDNS listen. */
export const CONTROL_PLANE_ADDRESS = '10.77.0.1';
export const API_PORT = 6443;

export interface Site {
  name: string;
  tier: Tier;
  index: number;
  gateway: string;
  nodeRange: string;
  podRange: string;
}

export interface LabNode extends z.infer<typeof NodeLayout> {
  site: Site;
  /** Within its site. */
  index: number;
  address: string;
  podRange: string;
}

export function locate(layout: Layout): { sites: Site[]; nodes: LabNode[] } {
  const sites: Site[] = [];
  const nodes: LabNode[] = [];
  for (const [i, { name, tier, nodes: members }] of layout.sites.entries()) {
    const [lan, pods] = [`10.77.${i}`, `10.${128 + i}`];
    const site = { name, tier, index: i, gateway: `${lan}.1`, nodeRange: `${lan}.0/24`, podRange: `${pods}.0.0/16` };
    sites.push(site);
    for (const [j, node] of members.entries()) {
      nodes.push({ ...node, site, index: j, address: `${lan}.${11 + j}`, podRange: `${pods}.${j + 1}.0/24` });
    }
  }
  return { sites, nodes };
}

export function named<T extends { name: string }>(kind: string, things: T[], name: string): T {
  const found = things.find((thing) => thing.name === name);
  if (found) return found;
  throw new Error(`the lab has no ${kind} "${name}"; it has ${things.map((thing) => thing.name).join(', ')}`);
}
