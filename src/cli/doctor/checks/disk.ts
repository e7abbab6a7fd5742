// An agent measures the kubelet's file system, which holds emptyDirs and, as a rule, local volumes too.
import { formatBytes } from '../../../api/units.ts';
import { keyOf } from '../../../kube/resource.ts';
import { type Facts, gapsOf, measurementsOf } from '../facts.ts';
import { about, nodeSubject, type Outcome, type Subject, subjectOf } from '../finding.ts';

/** A disk with less than this above the floor gets a warning, in percent of its size. */
const MARGIN_PERCENT = 5;

const FREE_ROOM =
  'Free some room there: journalctl --vacuum-size=100M and, if images can be pulled again, crictl rmi --prune.';

interface Disk {
  name: string;
  freeBytes: number;
  totalBytes: number;
  freePercent: number;
}

export function checkDisk(facts: Facts): Outcome {
  const { nodes, apps, operators, claims, live } = facts;
  const { heard, gaps } = measurementsOf(facts);
  const floorPercent = live.value?.minFreeDiskPercent ?? 0;
  const disks = [...heard.values()]
    .flatMap(({ node: name, disk }): Disk[] =>
      disk?.totalBytes ? [{ name, ...disk, freePercent: (100 * disk.freeBytes) / disk.totalBytes }] : [],
    )
    .sort((a, b) => a.freePercent - b.freePercent);
  const freeText = ({ freePercent, freeBytes }: Disk): string =>
    `${Math.floor(freePercent)}% free, ${formatBytes(freeBytes)}`;
  const between = (least: number, under: number): Subject[] =>
    disks
      .filter(({ freePercent }) => freePercent >= least && freePercent < under)
      .map((disk) => nodeSubject(disk, freeText(disk)));
  const budgets = budgetsByNode(facts);
  const short = disks.flatMap((disk) => {
    const [roomBytes, budgetBytes = 0] = [
      disk.freeBytes - (disk.totalBytes * floorPercent) / 100,
      budgets.get(disk.name),
    ];
    const isShort = disk.freePercent >= floorPercent + MARGIN_PERCENT && budgetBytes > roomBytes;
    return isShort ? nodeSubject(disk, `${formatBytes(roomBytes)} for ${formatBytes(budgetBytes)}`) : [];
  });
  const pressed = (nodes.value ?? []).filter(({ hasDiskPressure }) => hasDiskPressure);
  const blocked = (apps.value ?? []).filter(({ reasons }) => reasons.includes('DiskLow'));
  const unmeasured = [...heard.values()].filter(({ disk }) => !disk?.totalBytes);
  return {
    verified: disks[0] && `the fullest is on ${disks[0].name}: ${freeText(disks[0])}`,
    findings: [
      ...gaps,
      ...gapsOf(apps, operators, claims),
      ...about(
        pressed.map(({ metadata }) => nodeSubject(metadata)),
        {
          severity: 'failure',
          reason: 'DiskPressure',
          message: 'The kubelets of these nodes are evicting pods for want of disk.',
          fix: FREE_ROOM,
        },
      ),
      ...about([...between(0, floorPercent), ...blocked.map(({ metadata }) => subjectOf('StreamApp', metadata))], {
        severity: 'failure',
        reason: 'DiskLow',
        message: 'Operators here take no more events, for want of disk.',
        fix: `${FREE_ROOM} If a spool has filled it, headwater explain APP names the receiver to mend.`,
      }),
      ...about(between(floorPercent, floorPercent + MARGIN_PERCENT), {
        severity: 'warning',
        reason: 'DiskNearlyLow',
        message: `These disks are close to ${floorPercent}% free, under which operators take no more events.`,
        fix: FREE_ROOM,
      }),
      ...about(short, {
        severity: 'warning',
        reason: 'NoRoomForSpools',
        message:
          'These disks have less room than their operators ask for, so a long outage may fill them before the spools are full.',
        fix: "Use larger disks, or lower the streams' buffer.maxBytes. If the claims are on another disk, look at that one.",
      }),
      ...about(
        unmeasured.map(({ node }) => nodeSubject({ name: node })),
        {
          severity: 'unknown',
          reason: 'DiskNotMeasured',
          message: 'The agents of these nodes report no disk: they are of an earlier release, or cannot read it.',
          fix: 'Let the upgrade reach them, or run df /var/lib/kubelet there.',
        },
      ),
    ],
  };
}

/** The disk that each node's operators ask for: their ephemeral storage, and their claims. */
function budgetsByNode({ operators, claims }: Facts): Map<string, number> {
  const uncounted = new Map(claims.value?.map(({ metadata, bytes }) => [keyOf(metadata), bytes]));
  const budgets = new Map<string, number>();
  for (const { node = '', metadata, claim = '', ephemeralBytes } of operators.value ?? []) {
    const key = keyOf({ namespace: metadata.namespace, name: claim });
    budgets.set(node, (budgets.get(node) ?? 0) + ephemeralBytes + (uncounted.get(key) ?? 0));
    // Two pods share a claim in a rollout.
    uncounted.delete(key);
  }
  return budgets;
}
