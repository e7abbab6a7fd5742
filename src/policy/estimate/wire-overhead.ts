// What the network carries beyond the data of events. For small events that is most of a metered link's bill.
import { type Cluster, findNode } from '../../model/cluster.ts';
import { sum } from '../../model/estimators.ts';
import type { PipelineStream } from '../../model/pipeline.ts';
import type { PlacementProblem } from '../../model/problem.ts';
import { KEEP_ALIVE_BYTES_PER_SECOND } from '../../model/wire-bytes.ts';
import type { Measurements } from './profile.ts';

/** With fewer events than this, a connection's greeting would pass for their overhead. */
const LEAST_EVENTS = 20;

/**
 * The overhead since the pods started, or nothing if none counts it. It is taken from the operators that hear from
 * another site, whose traffic is billed, or with none of those from all.
 */
export function wireOverheadOf(
  { pipeline, cluster, start }: PlacementProblem,
  measurements: Measurements,
): Pick<Cluster, 'eventOverheadBytes' | 'keepAliveBytesPerSecond'> {
  if (![...measurements.values()].some(({ last }) => last.wireBytes)) return {};
  const siteOf = (operator: string): string | undefined => findNode(cluster, start.get(operator))?.site;
  const crossing = pipeline.streams.filter(({ from, to }) => siteOf(from) !== siteOf(to));
  return {
    eventOverheadBytes: overheadOn(crossing, measurements) ?? overheadOn(pipeline.streams, measurements),
    keepAliveBytesPerSecond: KEEP_ALIVE_BYTES_PER_SECOND,
  };
}

function overheadOn(streams: readonly PipelineStream[], measurements: Measurements): number | undefined {
  const totals = [...new Set(streams.map(({ to }) => to))].flatMap((name) => {
    const {
      wireBytes,
      received = 0,
      receivedBytes = 0,
      inputs = [],
      uptimeSeconds = 0,
    } = measurements.get(name)?.last ?? {};
    const keepAliveBytes = inputs.length * uptimeSeconds * KEEP_ALIVE_BYTES_PER_SECOND;
    return wireBytes && received >= LEAST_EVENTS
      ? [{ received, bytes: wireBytes - receivedBytes - keepAliveBytes }]
      : [];
  });
  const events = sum(totals.map(({ received }) => received));
  return events > 0 ? Math.max(0, Math.round(sum(totals.map(({ bytes }) => bytes)) / events)) : undefined;
}
